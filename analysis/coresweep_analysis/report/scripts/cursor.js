// The point under the pointer or the keyboard, and its exact values.

function readingOf(axis, point) {
  const [value, interval] = [axis.values[point.index], axis.intervals?.[point.index]];
  const text = value === null ? "no value" : exact(value);
  const span = interval ? ` (95% interval ${interval.map(exact).join(" to ")})` : "";
  return element("div", {}, `${axis.label}: `, element("b", {}, text), span);
}

class Cursor {
  constructor(chart) {
    this.chart = chart;
    this.point = null;
    const frame = byId("frame");
    frame.onfocus = () => frame.matches(":focus-visible") && this.move(0, 0);
    frame.onblur = () => this.hide();
    frame.onkeydown = (event) => {
      const act = !(event.ctrlKey || event.metaKey || event.altKey) && this.actions()[event.key];
      if (!act) return;
      event.preventDefault();
      act();
    };
  }

  actions() {
    const { chart, point } = this;
    const pick = () => point && picks.toggle(point);
    const zoom = (factor) => () => chart.choose({ zoom: chart.plot.zoomed(factor, point) });
    const steps = [
      ["ArrowLeft", "ArrowRight"],
      ["ArrowUp", "ArrowDown"],
    ];
    const [[back, on], [above, below]] = chart.view.x.names ? steps.reverse() : steps;
    return {
      [back]: () => this.move(0, -1),
      [on]: () => this.move(0, 1),
      [above]: () => this.move(-1, 0),
      [below]: () => this.move(1, 0),
      Home: () => this.move(0, -Infinity),
      End: () => this.move(0, Infinity),
      Enter: pick,
      " ": pick,
      Escape: () => this.hide(),
      "+": zoom(0.5),
      "=": zoom(0.5),
      "-": zoom(2),
      0: () => chart.choose({ zoom: null }),
    };
  }

  // It stops at gaps too, to say why they are there.
  move(bySeries, byPoints) {
    const { x, series, hasGrey } = this.chart.view;
    const shown = series.filter((one) => one.ticked || hasGrey);
    const within = (list, nth) => list[Math.max(0, Math.min(nth, list.length - 1))];
    const now = shown.findIndex((one) => one.points.includes(this.point));
    if (now < 0) return this.show(shown[0]?.points[0]);
    const some = within(shown, now + bySeries).points;
    if (!bySeries) return this.show(within(some, some.indexOf(this.point) + byPoints));
    const distance = (point) => Math.abs(x.values[point.index] - x.values[this.point.index]);
    if (!some.includes(this.point))
      this.show(some.reduce((best, point) => (distance(point) < distance(best) ? point : best)));
  }

  hide() {
    byId("reading").replaceChildren();
    byId("ring").hidden = true;
  }

  // After the chart is drawn again.
  follow() {
    if (byId("reading").firstChild) this.show(this.point);
  }

  show(point) {
    if (!point) return this.hide();
    this.point = point;
    const { view, plot } = this.chart;
    const [reading, ring, pixel] = [byId("reading"), byId("ring"), plot.pixelOf(point)];
    const verdict = data.verdicts?.find(({ numbers }) => numbers.includes(point.number))?.label;
    const picked = picks.letterOf(point) && `picked as ${picks.letterOf(point)}`;
    reading.replaceChildren(
      element(
        "div",
        { className: "why" },
        [`Point ${point.number}`, point.target, verdict, picked].filter(Boolean).join(", "),
      ),
      ...[view.y, view.x]
        .filter((axis) => metrics.has(axis.name))
        .map((axis) => readingOf(axis, point)),
      ...keysOf(point).map((key) =>
        element("div", {}, ...breakable(`${key.label} = ${key.texts[point.index]}`)),
      ),
      element("div", { className: "caveat" }, caveatsOf(point).join(" ")),
    );
    ring.hidden = !pixel;
    const [left, top] = pixel ?? [0, 0];
    Object.assign(ring.style, { left: `${left}px`, top: `${top}px` });
    // Above or below the point, so that it is never covered, and inside the frame.
    const room = byId("frame").clientWidth - reading.offsetWidth;
    const above = top - reading.offsetHeight - 18;
    reading.style.left = `${Math.max(0, Math.min(left - reading.offsetWidth / 2, room))}px`;
    reading.style.top = `${above < 0 ? top + 18 : above}px`;
  }
}
