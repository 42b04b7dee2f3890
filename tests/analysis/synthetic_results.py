"""Small result folders whose right answers are known, and a way to look inside their figures."""

import csv
import itertools
import json
import math
from importlib import import_module

import matplotlib.style

from coresweep_analysis.answer import answer_of
from coresweep_analysis.figures.style import RC
from coresweep_analysis.folder import read_folder
from coresweep_analysis.listings import listings_of

LOAD, PLACEMENT, POLICY = "traffic.load_mbps", "system.placement", "system.tx_policy"
ONE_CORE = "a+driver+rx_mux"


def write_folder(folder, sweep, model=lambda swept: {}, clients=("a",), target="sim"):
    """`model` gives a point's `capacity` for each client, and any cells that it wants to set."""
    tables = {name: [] for name in ("points", "flows", "cores", "components")}
    for number, values in enumerate(itertools.product(*sweep.values())):
        swept = dict(zip(sweep, values, strict=True))
        given = model(swept)
        capacity = given.get("capacity", math.inf)
        loads = {c: swept.get(f"clients.{c}.load_mbps", swept.get(LOAD, 100)) for c in clients}
        placement = swept.get(PLACEMENT, ONE_CORE)

        def add(table, number=number, given=given, **row):
            tables[table].append({"point": number} | {k: given.get(k, v) for k, v in row.items()})

        polling = {key: given[key] for key in given.keys() & {"polling_percent"}}
        add(
            "points",
            status="ok",
            reason="",
            steady=True,
            carried=max(loads.values()) <= capacity,
            target=target,
            placement=placement,
            **swept,
            cpu_percent=max(loads.values()) / 10,
            what_if="",
            **{k: given[k] for k in ("capacity_mbps", "jain_index", "extrapolated") if k in given},
            **polling,
        )
        for nth, (client, load) in enumerate(loads.items()):
            achieved = given.get("shares", {}).get(client, min(load, capacity))
            add(
                "flows",
                client=client,
                offered_mbps=load,
                demand_mbps=load * given.get("replies", 1),
                achieved_mbps=achieved,
                corrupt=0,
                loss_percent=max(0, 100 * (1 - achieved / load)),
                rtt_p50_us=load + nth,
                rtt_p99_us=2 * load + nth,
            )
        for core, group in enumerate(placement.split("|")):
            names = group.split("+")
            shares = {"busy_percent": 10 * len(names), "kernel_percent": 3 * len(names)}
            add("cores", core=core, **shares, **polling)
            for name in names:
                shares = {"busy_percent": 10, "kernel_percent": 3}
                add("components", component=name, core=core, **shares, **polling)
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
            writer.writeheader()
            for row in rows:
                writer.writerow(
                    {k: json.dumps(v) if type(v) is bool else v for k, v in row.items()}
                )
    manifest = {
        "format": 1,
        "complete": True,
        "name": "trial",
        "target": target,
        "experiment": {"system": {"machine": "toy"}, "sweep": sweep},
        "machine_profiles": {"toy": {"description": "a made-up machine"}},
    }
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def answer(folder):
    return answer_of(read_folder(folder)).for_terminal()


def views_of(folder, kind):
    return import_module(f"coresweep_analysis.figures.{kind}").views(read_folder(folder))


def figure_of(folder, kind, nth=0):
    module, results = import_module(f"coresweep_analysis.figures.{kind}"), read_folder(folder)
    with matplotlib.style.context(["default", RC]):
        return module.draw(results, module.views(results)[nth]).finish()


def points_of(line):
    return [(x, y) for x, y in line.get_xydata().tolist() if not math.isnan(y)]


def legend_of(figure):
    return [text.get_text() for legend in figure.legends for text in legend.get_texts()]


def words_around(figure):
    return " ".join(text.get_text().replace("\n", " ") for text in figure.texts)


def write_table(folder, name, header, rows):
    with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])


def add_to_manifest(folder, **entries):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | entries))


def add_intervals(folder, column, means, margins, client=""):
    """For points 0, 1 and so on."""
    pairs = enumerate(zip(means, margins, strict=True))
    rows = [(n, client, column, mean, mean - by, mean + by, 5) for n, (mean, by) in pairs]
    write_table(folder, "intervals", "point,client,column,mean,low,high,repeats", rows)


def listing(folder, stem):
    """One of the report's tables, as columns by their headings."""
    [found] = [each for each in listings_of(read_folder(folder)) if each.stem == stem]
    labels = (heading.label for heading in found.headings)
    return dict(zip(labels, map(list, zip(*found.rows, strict=True)), strict=True))


def answer_text(folder):
    return " ".join(" ".join(answer(folder)).split())
