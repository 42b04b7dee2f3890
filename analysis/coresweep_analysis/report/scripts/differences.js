// What is compared between the picked points. A row has a `label` and perhaps a `group`, and for
// each point one of `values` and perhaps one of `intervals`.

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
  const loads = pair.map(() => new Map());
  const places = pair.map(() => new Map());
  pair.forEach(({ cores = [] }, n) => {
    for (const [core, held] of cores) {
      for (const [name, load] of held) {
        const before = loads[n].has(name) ? loads[n].get(name) : 0;
        loads[n].set(name, load === null || before === null ? null : before + load);
        places[n].set(name, [...(places[n].get(name) ?? []), core]);
      }
    }
  });
  return matched(loads.map((byName) => [...byName])).map(({ label, values }) => {
    const cores = new Set(places.flatMap((byName) => byName.get(label)?.join(", ") ?? []));
    return { label: `${label} (core ${[...cores].join(" → ")})`, values };
  });
}

function stageRows(pair) {
  const byClient = pair.map(({ stages }) => new Map(stages));
  const clients = [...new Set(byClient.flatMap((stages) => [...stages.keys()]))].sort();
  const named = ([path, times] = [0, []]) => times.map((us, step) => [data.paths[path][step], us]);
  return clients.flatMap((client) => {
    const rows = matched(byClient.map((stages) => named(stages.get(client))));
    return rows.map((row) => ({ ...row, group: `client ${client}` }));
  });
}
