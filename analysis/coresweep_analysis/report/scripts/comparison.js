// The two picked points side by side, and B less A by metric, core, component and stage.

const rounded = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 4,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
  useGrouping: false,
});
const signed = (text, value) => `${value > 0 ? "+" : value < 0 ? "-" : ""}${text}`;

// A row has a `label`, perhaps a `group`, and a value and perhaps an interval for each picked point.
function metricRows(pair, isOfCore) {
  const every = state.flag("every-metric", false);
  return data.metrics
    .filter((metric) => metric.whose.startsWith("core ") === isOfCore && (every || metric.isMain))
    .map((metric) => ({
      label: isOfCore ? metric.label : metric.label.replace(`, ${whoseText(metric)}`, ""),
      group: isOfCore ? "" : whoseText(metric),
      values: pair.map(({ index }) => metric.values[index]),
      intervals: pair.map(({ index }) => metric.intervals?.[index]),
    }));
}

// Matches each point's [name, value] entries by name. What only B has goes where B has it.
function matched(lists) {
  const maps = lists.map((entries) => {
    const seen = new Map();
    return new Map(
      entries.map(([name, value]) => {
        seen.set(name, (seen.get(name) ?? 0) + 1);
        return [seen.get(name) > 1 ? `${name} (${seen.get(name)})` : name, value];
      }),
    );
  });
  const names = [];
  for (const map of maps) {
    let at = -1;
    for (const name of map.keys()) {
      if (names.includes(name)) at = names.indexOf(name);
      else names.splice(++at, 0, name);
    }
  }
  return names.map((label) => ({ label, values: maps.map((map) => map.get(label) ?? null) }));
}

// One that ran on several cores counts once, with its time on all of them.
function componentRows(pair) {
  const parts = pair.map(({ cores = [] }) =>
    grouped(
      cores.flatMap(([core, held]) => held.map(([name, load]) => ({ core, name, load }))),
      ({ name }) => name,
    ),
  );
  const total = (some) =>
    some.some(({ load }) => load === null) ? null : some.reduce((sum, { load }) => sum + load, 0);
  return matched(parts.map((byName) => [...byName].map(([name, some]) => [name, total(some)]))).map(
    (row) => {
      const cores = parts
        .map((byName) =>
          byName
            .get(row.label)
            ?.map(({ core }) => core)
            .join(", "),
        )
        .filter(Boolean);
      return { ...row, label: `${row.label} (core ${[...new Set(cores)].join(" → ")})` };
    },
  );
}

function stageRows(pair) {
  const byClient = pair.map(({ stages }) => new Map(stages));
  const clients = [...new Set(byClient.flatMap((stages) => [...stages.keys()]))].sort();
  return clients.flatMap((client) =>
    matched(
      byClient.map((stages) => {
        const [path, times] = stages.get(client) ?? [];
        return times?.map((time, step) => [data.paths[path][step], time]) ?? [];
      }),
    ).map((row) => ({ ...row, group: `client ${client}` })),
  );
}

function valueCell(value, interval) {
  if (value === null) return element("td", { className: "number" }, "n/a");
  const margin = interval
    ? ` ± ${rounded.format(((interval[1] - interval[0]) / 2).toPrecision(2))}`
    : "";
  return element(
    "td",
    { className: "number", title: exact(value) },
    rounded.format(value) + margin,
  );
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
    element(
      "td",
      { className: "number" },
      signed(rounded.format(Math.abs(difference)), difference),
    ),
    element("td", { className: "number" }, percent + (overlap ? " ≈" : "")),
    element("td", { className: "bar" }, bar),
  ];
}

function drawDifferences(id, rows, hasOneUnit) {
  const known = rows.filter(({ values }) => values.some((value) => value !== null));
  const isPair = picks.points.length > 1;
  const headings = ["", "A", ...(isPair ? ["B", "B − A", "Change", ""] : [])];
  const bodies = [...grouped(known, ({ group }) => group ?? "")].map(([group, some]) => {
    const scale =
      hasOneUnit &&
      Math.max(
        ...some.map(({ values: [a, b] }) => (a === null || b === null ? 0 : Math.abs(b - a))),
      );
    const heading = element(
      "tr",
      {},
      element("th", { scope: "rowgroup", colSpan: headings.length }, group),
    );
    return element(
      "tbody",
      {},
      ...(group ? [heading] : []),
      ...some.map((row) =>
        element(
          "tr",
          {},
          element("th", { scope: "row" }, row.label),
          ...row.values.map((value, n) => valueCell(value, row.intervals?.[n])),
          ...(isPair ? differenceCells(row, scale) : []),
        ),
      ),
    );
  });
  const head = element(
    "tr",
    {},
    ...headings.map((text) => element(text ? "th" : "td", { className: "number" }, text)),
  );
  byId(id)
    .querySelector("table")
    .replaceChildren(element("thead", {}, head), ...bodies);
  byId(id).hidden = !known.length;
}

function card(point, pair) {
  const settings = keysOf(point).map((key) => {
    const differs = pair.some(({ index }) => key.texts[index] !== key.texts[point.index]);
    return element(
      "li",
      {},
      `${key.label} = `,
      element(differs ? "mark" : "span", {}, ...breakable(key.texts[point.index])),
    );
  });
  const title = element(
    "h3",
    {},
    element("span", { className: "letter" }, picks.letterOf(point)),
    ` Point ${point.number}, ${point.target}`,
  );
  return element("div", { className: "card" }, title, element("ul", {}, ...settings), panel(point));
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
  byId("noise").textContent =
    pair.length < 2
      ? ""
      : data.metrics.some(
            ({ intervals }) => intervals && pair.every(({ index }) => intervals[index]),
          )
        ? "“±” is the 95% interval of the mean over repeats. “≈” marks two intervals that overlap, so the difference may be chance."
        : "These points do not both have repeats, so a small difference may be chance.";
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
