// Reads what is typed in a filter box. Commas part alternatives, and all of one's terms must hold.

class UnreadableFilter extends Error {}

const NUMBER = String.raw`[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?`;
const BOUND = new RegExp(`^(<=|>=|!=|<|>|=)?(${NUMBER})$`);
const RANGE = new RegExp(`^(${NUMBER})?\\.\\.(${NUMBER})?$`);

const anyOfAll =
  (alternatives) =>
  (...cell) =>
    alternatives.some((terms) => terms.every((holds) => holds(...cell)));

// Bounds judge the true value. A bare number also matches a cell that is shown as that number.
function numberTerm(term) {
  if (term === "n/a") return (_, value) => value === null;
  const [isRange, from, to] = term.match(RANGE) ?? [];
  if (isRange && (from || to)) {
    const [low, high] = [Number(from ?? -Infinity), Number(to ?? Infinity)];
    if (low > high) throw new UnreadableFilter(`Put the lower end first, as in ${to}..${from}.`);
    return (_, value) => value !== null && low <= value && value <= high;
  }
  const [isBound, relation, digits] = term.match(BOUND) ?? [];
  if (!isBound)
    throw new UnreadableFilter(
      `“${term}” is not a number, a bound such as <500 or a range such as 100..500.`,
    );
  const bound = Number(digits);
  if (!relation)
    return (text, value) => value === bound || parseFloat(text.replace(/^[=≥ ]+/, "")) === bound;
  const signs = relation === "!=" ? "<>" : relation;
  return (_, value) =>
    value !== null && signs.includes(value < bound ? "<" : value > bound ? ">" : "=");
}

function numberFilter(query) {
  if (/\d,\d/.test(query)) {
    throw new UnreadableFilter(
      "Write 1000 or 1.5 with no comma, and put a space after a comma between values.",
    );
  }
  const tidy = query
    .toLowerCase()
    .replaceAll("≥", ">=")
    .replaceAll("≤", "<=")
    .replace(/([<>=])\s+/g, "$1")
    .replace(/\s*\.\.\s*(?=[-+.\d])/g, "..");
  const alternatives = tidy
    .split(",")
    .map((part) => part.match(/\S+/g))
    .filter(Boolean);
  if (alternatives.some((terms) => terms.filter((term) => !/^[<>!]/.test(term)).length > 1)) {
    alternatives.flat().forEach(numberTerm); // an unreadable term has the better message
    throw new UnreadableFilter("Put a comma between values, as in 100, 200.");
  }
  return alternatives.map((terms) => terms.map(numberTerm));
}

function textTerm(term) {
  if (term === "!") throw new UnreadableFilter("Put a word straight after “!”, as in !fifo.");
  if (term.startsWith("!")) {
    const holds = textTerm(term.slice(1));
    return (text) => !holds(text);
  }
  if (!term.startsWith('"')) return (text) => text.toLowerCase().includes(term);
  if (!/^".*"$/.test(term)) throw new UnreadableFilter("A quotation mark is not closed.");
  return (text) => text.toLowerCase() === term.slice(1, -1);
}

function textFilter(query) {
  const alternatives = [[]];
  for (const term of query.toLowerCase().match(/!?"[^"]*"?|,|[^\s,]+/g) ?? []) {
    if (term === ",") alternatives.push([]);
    else alternatives.at(-1).push(textTerm(term));
  }
  return alternatives.filter((terms) => terms.length);
}

// A box that keeps its text under `key`. Its `matches(text, value)` is null while it is empty or
// can't be read.
class FilterBox {
  constructor(key, label, isNumeric, changed) {
    this.parse = isNumeric ? numberFilter : textFilter;
    this.error = element("div", {
      className: "error",
      role: "alert",
      id: `error-${FilterBox.made++}`,
    });
    this.input = element("input", {
      size: 1,
      ariaLabel: label,
      autocomplete: "off",
      spellcheck: false,
      value: state.get(key) ?? "",
    });
    this.input.setAttribute("aria-describedby", this.error.id);
    this.input.oninput = () => {
      state.set({ [key]: this.input.value || null });
      this.read();
      changed();
    };
    this.read();
  }

  static made = 0;

  read() {
    let problem = "";
    this.matches = null;
    try {
      const alternatives = this.parse(this.input.value);
      if (alternatives.length) this.matches = anyOfAll(alternatives);
    } catch (error) {
      if (!(error instanceof UnreadableFilter)) throw error;
      problem = `This filter is ignored. ${error.message}`;
    }
    this.error.textContent = problem;
    this.input.ariaInvalid = String(Boolean(problem));
  }
}
