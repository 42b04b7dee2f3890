// The list of the chart's series, each with a box to tick.

const MOST_LISTED = 40;

function swatch({ colour, marker, dash }, hasLines) {
  const shape = element("i", {});
  shape.style.clipPath = SYMBOLS[marker][1];
  const made = element("span", { className: `swatch ${hasLines ? dash : ""}` }, shape);
  made.style.color = colour;
  return made;
}

class Legend {
  constructor(changed) {
    this.changed = changed;
    this.finder = new FilterBox("find", "Find a series", false, () => this.draw(this.view));
    this.finder.input.placeholder = "Find a series";
    byId("finder").append(this.finder.input, this.finder.error);
    byId("tick-all").onclick = () => this.tick(this.listed, true);
    byId("tick-none").onclick = () => this.tick(this.view.series, false);
  }

  tick(series, ticked) {
    setTicked(
      this.view,
      series.map((one) => one.label),
      ticked,
    );
    this.changed();
  }

  draw(view) {
    this.view = view;
    const list = byId("series");
    const focused = list.contains(document.activeElement) ? document.activeElement.value : null;
    const found = view.series.filter((one) => this.finder.matches?.(one.label) ?? true);
    this.listed = found.filter(
      (one, nth) => nth < MOST_LISTED || one.ticked || one.label === focused,
    );
    list.replaceChildren(
      ...this.listed.map((one) => {
        const box = element("input", { type: "checkbox", value: one.label, checked: one.ticked });
        box.onchange = () => this.tick([one], box.checked);
        const words = breakable(one.label);
        const starved = [...new Set(one.points.flatMap((point) => point.starved ?? []))].join(", ");
        if (starved && !data.verdicts)
          words.push(element("span", { className: "caveat" }, ` (starves ${starved})`));
        return element(
          "label",
          {},
          box,
          swatch(one.style, view.hasLines),
          element("span", {}, ...words),
        );
      }),
    );
    [...list.querySelectorAll("input")].find((box) => box.value === focused)?.focus();
    byId("finder").hidden = view.series.length <= FEW_SERIES && !this.finder.input.value;
    const ticked = view.series.filter((one) => one.ticked).length;
    const rest =
      this.listed.length < view.series.length ? `, and ${this.listed.length} listed` : "";
    byId("series-count").textContent =
      `${ticked} of ${view.series.length.toLocaleString("en")} ticked${rest}`;
  }
}
