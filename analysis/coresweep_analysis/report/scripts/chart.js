// The chart's controls, and the words around it.

const option = (value, text) => element("option", { value }, text);

function metricOptions() {
  return [...grouped(data.metrics, whoseText)].map(([whose, some]) => {
    const mainFirst = [...some].sort((a, b) => b.isMain - a.isMain);
    return element(
      "optgroup",
      { label: `Of ${whose}` },
      ...mainFirst.map(({ name, label }) => option(name, label)),
    );
  });
}

// As in the figures: values that span decades get a logarithmic axis. Swept ones must also crowd
// at its low end.
function suitsLog(axis, some) {
  const values = [...new Set(some.map((point) => axis.values[point.index]))]
    .filter((value) => value !== null)
    .sort((a, b) => a - b);
  const crowded = !axis.isKey || values[values.length >> 1] < values.at(-1) / 4;
  return (
    !axis.isWhole && values[0] > 0 && values.at(-1) / values[0] > data.style.logRatio && crowded
  );
}

class Chart {
  constructor() {
    this.legend = new Legend(() => this.draw());
    const keys = element(
      "optgroup",
      { label: "Swept" },
      ...data.keys.map(({ name, label }) => option(name, label)),
      option("point", "Point"),
    );
    byId("y").append(...metricOptions());
    byId("x").append(keys, ...metricOptions());
    for (const name of ["x", "y"]) {
      byId(name).onchange = () =>
        this.choose({ [name]: byId(name).value, [`log-${name}`]: null, zoom: null });
      byId(`log-${name}`).onchange = () =>
        this.choose({ [`log-${name}`]: byId(`log-${name}`).checked, zoom: null });
    }
    byId("grey").onchange = () => this.choose({ grey: byId("grey").checked });
    byId("unzoom").onclick = () => this.choose({ zoom: null });
    this.holders = data.keys.map((key) => this.holder(key));
    byId("holders").append(...this.holders);
    this.draw();
    this.start();
  }

  holder(key) {
    const values = [...new Set(key.texts)].filter(Boolean);
    const select = element(
      "select",
      { name: key.name },
      option("", `all ${values.length}`),
      ...values.map((text) => option(text, text)),
    );
    select.value = heldValue(key) ?? "";
    select.onchange = () => this.choose({ [`only.${key.name}`]: select.value || null, zoom: null });
    return element("label", { className: "field" }, key.label, select);
  }

  async start() {
    const root = byId("plot");
    try {
      this.plot = await Plot.load(root, {
        hover: (point) => this.cursor.show(point),
        click: (point) => picks.toggle(point),
        zoom: (zoom) => this.choose({ zoom }),
      });
    } catch {
      const missing =
        `The chart needs the file ${root.dataset.library}, which is missing. ` +
        "“coresweep report” writes it again.";
      byId("frame").replaceWith(element("p", { className: "warning" }, missing));
      return;
    }
    this.cursor = new Cursor(this);
    picks.listeners.push(() => this.draw());
    await this.draw();
    new ResizeObserver(() => root.clientWidth !== root.layout.width && this.draw()).observe(root);
    performance.mark("chart drawn");
  }

  choose(changes) {
    state.set(changes);
    this.draw();
  }

  async draw() {
    const view = (this.view = currentView());
    const every = view.series.flatMap((one) => one.points);
    for (const name of ["x", "y"]) {
      const axis = view[name];
      axis.isLog = !axis.names && state.flag(`log-${name}`, suitsLog(axis, every));
      byId(name).value = axis.name;
      Object.assign(byId(`log-${name}`), { checked: axis.isLog, disabled: Boolean(axis.names) });
    }
    this.holders.forEach((holder, n) => {
      holder.hidden = data.keys[n].name === view.x.name;
    });
    byId("grey").checked = view.hasGrey;
    byId("unzoom").ariaDisabled = String(!state.get("zoom"));
    const held = view.held.map(([key, value]) => `${key.label} = ${value}`).join(", ");
    byId("chart-title").textContent =
      `${view.y.label} against ${view.x.label}${held && `, with ${held}`}`;
    byId("chart-target").textContent = targetOf([view.x.label, view.y.label]);
    byId("chart-notes").textContent = this.notes().join(" ");
    this.legend.draw(view);
    await this.plot?.draw(view);
    this.cursor?.follow();
  }

  // A gap is easy to miss, so each is counted.
  notes() {
    const { x, y, series, hasGrey } = this.view;
    const shown = series.filter((one) => one.ticked || hasGrey).flatMap((one) => one.points);
    const reason = (point) => {
      if (point.problem) return "without a result";
      if ([x, y].some((axis) => axis.values[point.index] === null)) {
        return point.starved ? "with a starved client, and so no value" : "with no value";
      }
      return [x, y].some((axis) => axis.isLog && axis.values[point.index] <= 0)
        ? "at zero, which a logarithmic axis lacks"
        : "";
    };
    const groups = grouped(shown, reason);
    const drawn = groups.get("") ?? [];
    const gaps = [...groups]
      .filter(([why]) => why)
      .map(([why, some]) => `${counted(some.length, "point")} ${why}`);
    const starving = drawn.filter((point) => point.starved).length;
    return [
      gaps.length && `Not drawn: ${gaps.join("; ")}.`,
      starving && `A client is starved at ${counted(starving, "point")} drawn here.`,
      drawn.some((point) => point.unsteady) && "A hollow point is not steady.",
      (x.intervals || y.intervals) && "Error bars are 95% intervals of the mean over repeats.",
      x.names?.length > FEW_NAMES &&
        `The ${counted(x.names.length, "value")} of ${x.label} are too many to label.`,
    ].filter(Boolean);
  }
}
