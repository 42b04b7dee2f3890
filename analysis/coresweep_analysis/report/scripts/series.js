// Divides the points into the chart's series, by the choices in `state`.

const FEW_SERIES = 12; // up to this, all are drawn at first, and each keeps its colour
const FEW_NAMES = 40; // up to this, an axis of names is labelled, and in the sweep's order

const places = new Map(data.leaders.map((number, place) => [number, place]).reverse());
const bestPlace = (some) =>
  some.reduce((best, point) => Math.min(best, places.get(point.number) ?? Infinity), Infinity);

// In the sweep's order if they are few, and otherwise with the leaders first.
function ordered(groups, few) {
  if (groups.length <= few) return groups;
  const ranked = groups.map((group) => [bestPlace(group), group]);
  return ranked.sort(([a], [b]) => a - b || 0).map(([, group]) => group);
}

// An axis has a `values` for each point. One of names has their places in `names`.
function axisOf(name) {
  if (metrics.has(name)) return { ...metrics.get(name), title: metrics.get(name).label };
  if (name === "point")
    return { name, label: "Point", title: "Point", values: [...points.keys()], isWhole: true };
  const key = data.keys.find((each) => each.name === name);
  if (!key) return null;
  if (key.isQuantity)
    return { ...key, isKey: true, values: key.texts.map((text) => (text ? Number(text) : null)) };
  const textOf = (point) => key.texts[point.index];
  const names = ordered([...grouped(data.points.filter(textOf), textOf).values()], FEW_NAMES).map(
    ([first]) => textOf(first),
  );
  const place = new Map(names.map((each, n) => [each, n]));
  return { ...key, isKey: true, names, values: key.texts.map((text) => place.get(text) ?? null) };
}

function heldValue(key) {
  const value = state.get(`only.${key.name}`);
  return value && key.texts.includes(value) ? value : null;
}

function paletteStyle(nth) {
  const { colours, markers } = data.style;
  const dash = ["solid", "dash", "dot"][Math.floor(nth / colours.length) % 3];
  return { colour: colours[nth % colours.length], marker: markers[nth % markers.length], dash };
}

// What the chart shows. The points of a series agree in every key but x, so a line may join them.
// Where x is no swept quantity there are no lines.
function currentView() {
  const x = axisOf(state.get("x")) ?? axisOf(data.first.x);
  const y = axisOf(metrics.has(state.get("y")) ? state.get("y") : data.first.y);
  const held = data.keys
    .filter((key) => key.name !== x.name)
    .map((key) => [key, heldValue(key)])
    .filter(([, value]) => value);
  const within = (point) => held.every(([key, value]) => key.texts[point.index] === value);
  const along = x.isKey ? x.name : data.first.along;
  const free = data.keys.filter(
    (key) => key.name !== along && !held.some(([other]) => other === key),
  );
  const sameKeys = (point) => JSON.stringify(free.map((key) => key.texts[point.index]));
  const labelOf = (point) =>
    keysOf(point, free)
      .map((key) => key.prefix + key.texts[point.index])
      .join(", ");
  const series = data.verdicts
    ? data.verdicts.map(({ label, style, numbers }) => ({
        label,
        style,
        points: numbers.map((n) => points.get(n)).filter(within),
      }))
    : ordered([...grouped(data.points.filter(within), sameKeys).values()], FEW_SERIES).map(
        (same) => ({ label: labelOf(same[0]) || "every point", points: same }),
      );
  const at = (point) => x.values[point.index] ?? Infinity;
  for (const one of series) one.points.sort((a, b) => at(a) - at(b) || 0);
  const view = {
    x,
    y,
    held,
    series: series.filter((one) => one.points.length),
    hasLines: Boolean(x.isQuantity && !data.verdicts),
  };
  return tick(view);
}

// `slots` has the ticked series' labels. Among many, a series has its slot's colour, and one that
// is unticked leaves its slot empty, so that the others keep theirs.
function tick(view) {
  const labels = new Set(view.series.map((one) => one.label));
  const few = view.series.length <= FEW_SERIES;
  const saved = state.all("series");
  const applies = saved.length && saved.every((label) => !label || labels.has(label));
  view.slots = applies ? saved : [...labels].slice(0, few ? FEW_SERIES : data.style.colours.length);
  view.series.forEach((one, nth) => {
    one.ticked = view.slots.includes(one.label);
    one.style ??= paletteStyle(few ? nth : Math.max(0, view.slots.indexOf(one.label)));
  });
  view.hasGrey = state.flag("grey", !few);
  return view;
}

function setTicked(view, labels, ticked) {
  const slots = view.slots.map((label) => (!ticked && labels.includes(label) ? "" : label));
  for (const label of ticked ? labels.filter((each) => !slots.includes(each)) : []) {
    slots[slots.includes("") ? slots.indexOf("") : slots.length] = label;
  }
  state.set({ series: slots });
}
