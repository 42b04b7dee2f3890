// Every choice is kept in the address, after its "#". So it survives Back and reload, and a link
// shares it. An address may outlive its report, so readers ignore a value that names nothing.

const state = {
  params: new URLSearchParams(location.hash.slice(1)),

  get(key) {
    return this.params.get(key);
  },

  all(key) {
    return this.params.getAll(key);
  },

  flag(key, usual) {
    return this.params.has(key) ? this.get(key) === "true" : usual;
  },

  // Null removes a key, and a list gives it several values.
  set(changes) {
    for (const [key, value] of Object.entries(changes)) {
      this.params.delete(key);
      for (const each of [value ?? []].flat()) this.params.append(key, each);
    }
    history.replaceState(null, "", `#${this.params}`);
  },
};

function rememberSection(section) {
  const key = `${section.id}.open`;
  const usual = section.open;
  section.open = state.flag(key, usual);
  section.addEventListener("toggle", () => {
    if (section.open !== state.flag(key, usual)) state.set({ [key]: section.open });
  });
}

addEventListener("hashchange", () => location.reload());
