// Draws a view with Plotly. No other file knows the library.

// By matplotlib's name: Plotly's, and the shape for the legend.
const SYMBOLS = {
  o: ["circle", "circle(50%)"],
  s: ["square", "inset(8%)"],
  "^": ["triangle-up", "polygon(50% 0, 100% 90%, 0 90%)"],
  D: ["diamond", "polygon(50% 0, 100% 50%, 50% 100%, 0 50%)"],
  v: ["triangle-down", "polygon(0 10%, 100% 10%, 50% 100%)"],
  P: [
    "cross",
    "polygon(33% 0, 67% 0, 67% 33%, 100% 33%, 100% 67%, 67% 67%, 67% 100%, 33% 100%, 33% 67%, 0 67%, 0 33%, 33% 33%)",
  ],
  X: [
    "x",
    "polygon(25% 0, 50% 25%, 75% 0, 100% 25%, 75% 50%, 100% 75%, 75% 100%, 50% 75%, 25% 100%, 0 75%, 25% 50%, 0 25%)",
  ],
  "<": ["triangle-left", "polygon(0 50%, 90% 0, 90% 100%)"],
  ">": ["triangle-right", "polygon(10% 0, 100% 50%, 10% 100%)"],
};
const CROWD = 200; // a series of more points has small markers
const MOST_GREY_MARKERS = 2000; // more are slow to draw, so a line's steady points then have none

// Plotly reads tags and entities in its labels.
const plotlyText = (text, characters) =>
  wrapped(text, characters)
    .map((line) => line.replace(/[&<>]/g, (each) => `&#${each.charCodeAt(0)};`))
    .join("<br>");

class Plot {
  // The library is run only now, so that the answer and the tables don't wait for it.
  static load(root, handlers) {
    return new Promise((resolve, onerror) => {
      const onload = () => resolve(new Plot(root, handlers));
      document.head.append(element("script", { src: root.dataset.library, onload, onerror }));
    });
  }

  constructor(root, handlers) {
    Object.assign(this, { root, handlers });
  }

  // Names are long, so an axis of them runs down the side.
  oriented(x, y) {
    return this.view.x.names ? [y, x] : [x, y];
  }

  // Null if it is not drawn. Series stand a little apart within a name, lest one hide another.
  placeOf(point) {
    const { x, y } = this.view;
    const values = [x, y].map((axis) => axis.values[point.index]);
    if ([x, y].some((axis, n) => values[n] === null || (axis.isLog && values[n] <= 0))) return null;
    return this.oriented(values[0] + (this.shifts.get(point) ?? 0), values[1]);
  }

  // In pixels from the plot's corner. Null if it is not drawn, or is outside the zoom.
  pixelOf(point) {
    const place = this.placeOf(point);
    if (!place) return null;
    const [across, up] = [this.root.layout.xaxis, this.root.layout.yaxis].map(
      ({ type, range: [from, to] }, n) =>
        ((type === "log" ? Math.log10(place[n]) : place[n]) - from) / (to - from),
    );
    if ([across, up].some((share) => share < -0.001 || share > 1.001)) return null;
    const [area, whole] = [this.root.querySelector(".nsewdrag"), this.root].map((each) =>
      each.getBoundingClientRect(),
    );
    return [
      area.left - whole.left + across * area.width,
      area.bottom - whole.top - up * area.height,
    ];
  }

  // A point with no value breaks the line.
  trace(some, { colour, marker, dash }, size, mode) {
    const at = some.map((point) => this.placeOf(point));
    return {
      x: at.map((place) => place?.[0] ?? null),
      y: at.map((place) => place?.[1] ?? null),
      customdata: some.map((point) => point.number),
      mode,
      hoverinfo: "none",
      line: { color: colour, width: size / 4.5, dash },
      marker: {
        symbol: SYMBOLS[marker][0],
        size,
        line: { color: colour, width: 1.5 },
        color: some.some((point) => point.unsteady)
          ? some.map((point) => (point.unsteady ? "white" : colour))
          : colour,
      },
    };
  }

  errorBars(some, color) {
    const [error_x, error_y] = this.oriented(this.view.x, this.view.y).map(
      ({ values, intervals }) => {
        const reach = (end) =>
          some.map(
            ({ index }) => intervals[index] && Math.abs(intervals[index][end] - values[index]),
          );
        return intervals
          ? { array: reach(1), arrayminus: reach(0), color, thickness: 1.2, width: 3 }
          : { visible: false };
      },
    );
    return { error_x, error_y };
  }

  // The grey series' points, with a null after each series.
  get greyPoints() {
    const { series, hasGrey } = this.view;
    return series.flatMap((one) => (hasGrey && !one.ticked ? [...one.points, null] : []));
  }

  // One shape, since Plotly would give each of thousands of lines in a trace its own element.
  greyLines() {
    const places = this.view.hasLines ? this.greyPoints.map((p) => p && this.placeOf(p)) : [];
    const path = places.map((at, n) => (at ? `${places[n - 1] ? "L" : "M"}${at}` : "")).join("");
    const line = { color: data.style.grey, width: 0.7 };
    return path ? [{ type: "path", path, line, layer: "between" }] : [];
  }

  // The first is invisible, and lets the pointer find the points that have no marker.
  greyTraces() {
    const style = { colour: data.style.grey, marker: "o" };
    const joined = this.greyPoints;
    const isDrawn = (point) => point && this.placeOf(point);
    const crowded = this.view.hasLines && joined.length > MOST_GREY_MARKERS;
    const isOnLine = (n) => isDrawn(joined[n - 1]) || isDrawn(joined[n + 1]);
    const marked = joined.filter(
      (point, n) => point && (!crowded || point.unsteady || !isOnLine(n)),
    );
    const unseen = crowded ? joined.filter(isDrawn) : [];
    return [this.trace(unseen, style, 4, "none"), this.trace(marked, style, 4, "markers")];
  }

  traces() {
    const { series, hasLines, hasGrey, x } = this.view;
    const ticked = series.filter((one) => one.ticked);
    const behind = (nth) => (ticked.length > 1 ? 1 - nth / (ticked.length - 1) : 0.5);
    const size = (one, nth) => (one.points.length > CROWD ? 4 : hasLines ? 7 + 4 * behind(nth) : 9);
    this.shifts = new Map(
      x.names
        ? ticked.flatMap((one, nth) => one.points.map((point) => [point, 0.25 - 0.5 * behind(nth)]))
        : [],
    );
    const picked = picks.points.filter((point) =>
      series.some((one) => (one.ticked || hasGrey) && one.points.includes(point)),
    );
    return [
      ...this.greyTraces(),
      // Later lines are thinner, so that one which coincides with another doesn't hide it.
      ...ticked.map((one, nth) => ({
        ...this.trace(
          one.points,
          one.style,
          size(one, nth),
          hasLines ? "lines+markers" : "markers",
        ),
        ...this.errorBars(one.points, one.style.colour),
      })),
      {
        ...this.trace(picked, { colour: "#222", marker: "o" }, 0, "markers+text"),
        marker: { symbol: "circle-open", size: 22, color: "#222", line: { width: 2 } },
        text: picked.map((point) => picks.letterOf(point)),
        textfont: { weight: "bold" },
        textposition: "top center",
        cliponaxis: false,
        hoverinfo: "skip",
      },
    ];
  }

  axisLayout(axis, zoom, characters) {
    const usual = {
      title: {
        text: plotlyText(axis.title + (axis.isLog ? ", logarithmic" : ""), characters),
        standoff: 10,
      },
      type: axis.isLog ? "log" : "linear",
      automargin: true,
      gridcolor: "#e8e8e8",
      showline: true,
      linecolor: "#444",
      zeroline: false,
      exponentformat: "none",
      // As in the figures, curves start from zero, and a scatter fills its frame.
      rangemode: this.view.x.isKey && !data.verdicts ? "tozero" : "normal",
      ...(axis.isLog && { minorloglabels: "complete" }),
    };
    const names = axis.names && {
      tickvals: axis.names.length > FEW_NAMES ? [] : range(axis.names.length),
      ticktext: axis.names
        .slice(0, FEW_NAMES)
        .map((name) => plotlyText(name, Math.min(44, this.root.clientWidth / 22))),
      showgrid: false, // its lines go between the names, to show which points are whose
      minor: {
        showgrid: axis.names.length <= FEW_NAMES,
        tick0: 0.5,
        dtick: 1,
        gridcolor: data.style.grey,
      },
      range: [axis.names.length - 0.5, -0.5],
    };
    return { ...usual, ...names, ...(zoom && { range: zoom }) };
  }

  async draw(view) {
    this.view = view;
    const zoom = state.all("zoom").map(Number);
    const zooms =
      zoom.length === 4 && zoom.every(Number.isFinite) ? [zoom.slice(0, 2), zoom.slice(2)] : [];
    const [across, up] = this.oriented(view.x, view.y);
    const layout = {
      xaxis: this.axisLayout(across, zooms[0], this.root.clientWidth / (up.names ? 16 : 9)),
      yaxis: this.axisLayout(up, zooms[1], 50),
      margin: { l: 20, r: 16, t: 24, b: 20 },
      font: { family: "system-ui, sans-serif", size: 13, color: "#222" },
      showlegend: false,
      hovermode: "closest",
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger scrolls the page
    };
    const labelled = up.names?.length <= FEW_NAMES ? layout.yaxis.ticktext : [];
    const lines = Math.max(0, ...labelled.map((text) => text.split("<br>").length));
    layout.height = Math.max(460, 90 + labelled.length * (10 + 17 * lines));
    layout.width = this.root.clientWidth;
    const traces = this.traces();
    layout.shapes = this.greyLines();
    const isFirst = !this.root.layout;
    await Plotly.react(this.root, traces, layout, {
      displayModeBar: false,
      showTips: false,
      doubleClick: false,
      showAxisRangeEntryBoxes: false,
    });
    if (isFirst) this.listen();
  }

  listen() {
    const pointOf = (event) => points.get(event.points[0].customdata);
    this.root.on("plotly_hover", (event) => this.handlers.hover(pointOf(event)));
    this.root.on("plotly_unhover", () => this.handlers.hover(null));
    this.root.on("plotly_click", (event) => this.handlers.click(pointOf(event)));
    this.root.on("plotly_relayout", () => this.handlers.zoom(this.ranges().flat()));
  }

  ranges() {
    return [this.root.layout.xaxis.range, this.root.layout.yaxis.range];
  }

  // The ranges that are `factor` times as wide, around a point if it is drawn.
  zoomed(factor, point) {
    const place = point && this.placeOf(point);
    return this.ranges().flatMap(([from, to], n) => {
      const isLog = this.oriented(this.view.x, this.view.y)[n].isLog;
      const middle = place ? (isLog ? Math.log10(place[n]) : place[n]) : (from + to) / 2;
      return [-1, 1].map((side) => middle + (side * factor * (to - from)) / 2);
    });
  }
}
