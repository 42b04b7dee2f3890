// The two picked points side by side, and B less A by metric, core, component and stage.

const rounded = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 4,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
  useGrouping: false,
});
const signed = (text, value) => `${value > 0 ? "+" : value < 0 ? "-" : ""}${text}`;

const numberCell = (text, title = "") => element("td", { className: "number", title }, text);

function valueCell(value, interval) {
  if (value === null) return numberCell("n/a");
  const margin = interval ? (interval[1] - interval[0]) / 2 : 0;
  if (!margin) return numberCell(rounded.format(value) + (interval ? " ± 0" : ""), exact(value));
  const places = Math.max(0, 1 - Math.floor(Math.log10(margin))); // for two digits of the margin
  return numberCell(`${value.toFixed(places)} ± ${margin.toFixed(places)}`, exact(value));
}

// A bar is the difference as a share of `scale`. Rows of mixed units have none, and use the change.
function differenceCells({ values: [a, b], intervals: [one, other] = [] }, scale) {
  if (a === null || b === null)
    return [valueCell(null), element("td", {}), element("td", { className: "bar" })];
  const difference = Number(exact(b)) - Number(exact(a));
  const change = difference && difference / Math.abs(a);
  const overlap = difference && one && other && one[0] <= other[1] && other[0] <= one[1];
  const share = overlap ? 0 : Math.max(-1, Math.min(scale ? difference / scale : change, 1));
  const bar = element("span", { className: share < 0 ? "less" : "more" });
  bar.style.width = `${50 * Math.abs(share)}%`;
  const percent = Number.isFinite(change)
    ? signed(`${Math.abs(100 * change).toFixed(1)}%`, change)
    : "";
  return [
    numberCell(signed(rounded.format(Math.abs(difference)), difference)),
    numberCell(percent + (overlap ? " ≈" : "")),
    element("td", { className: "bar" }, bar),
  ];
}

function drawGroup(group, rows, hasOneUnit) {
  const sizes = rows.map(({ values: [a, b] }) => (a === null || b === null ? 0 : Math.abs(b - a)));
  const scale = hasOneUnit && Math.max(...sizes);
  const body = element("tbody", {});
  if (group) body.insertRow().append(element("th", { scope: "rowgroup", colSpan: 6 }, group));
  for (const row of rows) {
    const cells = row.values.map((value, n) => valueCell(value, row.intervals?.[n]));
    if (cells.length > 1) cells.push(...differenceCells(row, scale));
    body.insertRow().append(element("th", { scope: "row" }, row.label), ...cells);
  }
  return body;
}

function drawDifferences(id, rows, hasOneUnit) {
  const known = rows.filter(({ values }) => values.some((value) => value !== null));
  const head = element("tr", {});
  for (const text of ["", "A", ...(picks.points.length > 1 ? ["B", "B − A", "Change", ""] : [])]) {
    head.append(element(text ? "th" : "td", { className: "number" }, text));
  }
  const groups = [...grouped(known, ({ group }) => group)];
  const bodies = groups.map(([group, some]) => drawGroup(group, some, hasOneUnit));
  const table = byId(id).querySelector("table");
  table.replaceChildren(element("thead", {}, head), ...bodies);
  byId(id).hidden = !known.length;
}

function card(point, pair) {
  const settings = keysOf(point).map(({ label, texts }) => {
    const differs = pair.some(({ index }) => texts[index] !== texts[point.index]);
    const value = element(differs ? "mark" : "span", {}, ...breakable(texts[point.index]));
    return element("li", {}, `${label} = `, value);
  });
  const letter = element("span", { className: "letter" }, picks.letterOf(point));
  const title = element("h3", {}, letter, ` Point ${point.number}, ${point.target}`);
  return element("div", { className: "card" }, title, element("ul", {}, ...settings), panel(point));
}

function noiseText(pair) {
  if (data.metrics.some(({ intervals }) => pair.every(({ index }) => intervals?.[index]))) {
    return (
      "“±” is the 95% interval of the mean over repeats. " +
      "“≈” marks two intervals that overlap, so the difference may be chance. " +
      "Cores, components and stages have no intervals."
    );
  }
  return pair.length > 1 ? "Without repeats of both points, a small difference may be chance." : "";
}

function drawComparison() {
  const pair = picks.points;
  byId("differences").hidden = byId("picked").hidden = !pair.length;
  byId("pick-help").hidden = pair.length > 1;
  byId("swap").hidden = pair.length < 2;
  byId("picked-names").textContent = pair
    .map((point) => `${picks.letterOf(point)}: point ${point.number}`)
    .join(", ");
  byId("cards").replaceChildren(...pair.map((point) => card(point, pair)));
  byId("noise").textContent = noiseText(pair);
  drawDifferences("by-metric", metricRows(pair, false), false);
  drawDifferences("by-core", metricRows(pair, true), true);
  drawDifferences("by-component", componentRows(pair), true);
  drawDifferences("by-stage", stageRows(pair), true);
}

function startComparison() {
  byId("every-metric").checked = state.flag("every-metric", false);
  byId("every-metric").onchange = (event) => {
    state.set({ "every-metric": event.target.checked });
    drawComparison();
  };
  byId("swap").onclick = () => picks.set(picks.points.reverse());
  byId("unpick").onclick = () => {
    picks.set([]);
    byId("compare").focus({ preventScroll: true }); // the button has just gone
  };
  picks.listeners.push(drawComparison);
  drawComparison();
}
