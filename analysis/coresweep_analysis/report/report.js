// Sorts, filters and pages the tables, and draws placements. Text is only ever added as text.

const details = JSON.parse(document.getElementById("details").textContent);
const collator = new Intl.Collator("en", { numeric: true });

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function loaded(className, name, percent) {
  const amount = element("span", {}, percent === null ? "" : ` ${percent.toFixed(1)}%`);
  const bar = element("span", { className }, element("span", {}, name), amount);
  bar.style.setProperty("--load", `${percent ?? 0}%`);
  return bar;
}

function drawCores(cores) {
  const boxes = cores.map(([core, percent, components]) =>
    element("div", { className: "core" }, loaded("total", `core ${core}`, percent),
      ...components.map(([name, share]) => loaded("component", name, share))));
  return element("div", { className: "cores" }, ...boxes);
}

function panel(point) {
  const [cores, bottleneck, command] = details[point];
  const made = element("div", { className: "panel" }, drawCores(cores));
  if (bottleneck) made.append(element("p", {}, `${bottleneck[0].toUpperCase()}${bottleneck.slice(1)}.`));
  if (command) made.append(element("pre", {}, command));
  return made;
}

// A cell may be "=3", "≥ 200" or "12.5 ± 0.3".
function numberIn(cell) {
  return parseFloat(cell.replace(/^[=≥ ]+/, ""));
}

function matcher(query, numeric) {
  const [, relation = "=", digits] = query.match(/^(<=|>=|<|>|=)?\s*(-?\d*\.?\d+)$/) ?? [];
  if (numeric && digits !== undefined) {
    const bound = Number(digits);
    return (cell) => {
      const value = numberIn(cell);
      return relation.includes(value < bound ? "<" : value > bound ? ">" : value === bound ? "=" : "?");
    };
  }
  const words = query.toLowerCase().split(/\s+/);
  return (cell) => words.every((word) => cell.toLowerCase().includes(word));
}

class Listing {
  constructor(root) {
    const table = root.querySelector("table");
    this.body = table.tBodies[0];
    this.headings = [...table.tHead.rows[0].cells];
    this.kinds = this.headings.map((heading) => heading.dataset.kind);
    this.rows = [
      ...[...this.body.rows].map((row) => [...row.cells].map((cell) => cell.textContent)),
      ...JSON.parse(root.querySelector("script").textContent),
    ];
    this.sorted = this.rows;
    this.filters = this.headings.map((heading, column) => this.equip(heading, column));
    table.tHead.append(element("tr", {}, ...this.filters.map((box) => element("td", {}, box))));
    this.status = element("span", { role: "status" });
    const [previous, next] = [["Previous", -PAGE_ROWS], ["Next", PAGE_ROWS]].map(([text, step]) =>
      element("button", { hidden: this.rows.length <= PAGE_ROWS, onclick: () => this.turn(step) }, text));
    root.append(element("p", { className: "pager" }, previous, next, this.status));
    this.filter();
  }

  isNumeric(column) {
    return ["number", "point"].includes(this.kinds[column]);
  }

  equip(heading, column) {
    const label = heading.textContent;
    heading.replaceChildren(element("button", { onclick: () => this.sort(column) }, label));
    if (this.isNumeric(column)) heading.className = "number";
    return element("input", { size: 1, ariaLabel: `Filter ${label}`, oninput: () => this.filter() });
  }

  // Rising, falling, then as at first. A cell with no number is last either way.
  sort(column) {
    const heading = this.headings[column];
    const order = { null: "ascending", ascending: "descending" }[heading.getAttribute("aria-sort")];
    for (const each of this.headings) each.removeAttribute("aria-sort");
    this.sorted = this.rows;
    if (order) {
      heading.setAttribute("aria-sort", order);
      const sign = order === "ascending" ? 1 : -1;
      const numeric = this.isNumeric(column);
      const compare = numeric
        ? (a, b) => Number.isNaN(a) - Number.isNaN(b) || sign * (a - b) || 0
        : (a, b) => sign * collator.compare(a, b);
      this.sorted = this.rows
        .map((row) => [numeric ? numberIn(row[column]) : row[column], row])
        .sort(([a], [b]) => compare(a, b))
        .map(([, row]) => row);
    }
    this.filter();
  }

  filter() {
    this.kept = this.sorted;
    this.filters.forEach((box, column) => {
      if (!box.value.trim()) return;
      const matches = matcher(box.value.trim(), this.isNumeric(column));
      this.kept = this.kept.filter((row) => matches(row[column]));
    });
    this.first = 0;
    this.show();
  }

  turn(step) {
    if (this.first + step < 0 || this.first + step >= this.kept.length) return;
    this.first += step;
    this.show();
  }

  show() {
    const page = this.kept.slice(this.first, this.first + PAGE_ROWS);
    this.body.replaceChildren(...page.map((row) => this.drawRow(row)));
    const all = this.kept.length < this.rows.length ? ` (filtered from ${this.rows.length})` : "";
    const range = page.length ? `Rows ${this.first + 1} to ${this.first + page.length} of ` : "Rows: ";
    this.status.textContent = range + this.kept.length + all;
  }

  drawRow(row) {
    const point = row[this.kinds.indexOf("point")];
    const [cores] = details[point];
    return element("tr", {}, ...row.map((text, column) => {
      const cell = element("td", { className: this.kinds[column] }, text);
      if (this.kinds[column] === "point") {
        cell.replaceChildren(this.opener(point));
      } else if (this.kinds[column] === "placement" && cores.some(([, , held]) => held.length)) {
        cell.title = text;
        if (/[+|]/.test(text)) cell.replaceChildren(); // a name stays above its drawing
        cell.append(drawCores(cores));
      }
      return cell;
    }));
  }

  opener(point) {
    const button = element("button", { ariaExpanded: "false", ariaLabel: `Point ${point}` }, point);
    button.onclick = () => {
      const row = button.closest("tr");
      const opens = button.ariaExpanded === "false";
      button.ariaExpanded = String(opens);
      if (opens) {
        row.after(element("tr", {}, element("td", { colSpan: this.kinds.length }, panel(point))));
      } else {
        row.nextElementSibling.remove();
      }
    };
    return button;
  }
}

for (const section of document.querySelectorAll(".featured")) {
  section.append(panel(section.dataset.point));
}
for (const root of document.querySelectorAll(".listing")) new Listing(root);
