"""Measurements, each with the point that the simulator must run to match it."""

import json
import os
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import Field

from coresweep.calibrate.sheets import Line, read_sheet
from coresweep.commands.concluding import messages, shown
from coresweep.config.files import Document, Table, flattened, nested, read_text
from coresweep.config.schema import Client, Experiment
from coresweep.config.sweep import PLACEMENT, Point, sweep_of
from coresweep.errors import InputError, suggest
from coresweep.folder import IMPORTED
from coresweep.importer import FILE, LOAD, PAYLOAD, PROTOCOL

# The columns that a file must have, and those that it may.
MEASURED = ("load_mbps", "cpu_percent"), ("series", "payload", "achieved_mbps", "rtt_mean_us")
OF_COMPONENTS = ("load_mbps", "component", "busy_percent"), ("series", "kernel_percent")
ALIASES = {"packet_size": "payload", "payload_size": "payload", "payload_bytes": "payload"}
TIMED_TARGETS = ("board", "imported", "sim")


@dataclass
class Measurement:
    series: str
    point: Point
    cpu_percent: float
    achieved_mbps: float | None  # of all clients
    rtt_mean_us: float | None
    simulated: bool = False
    busy_percent: dict[str, float] = field(default_factory=dict)  # by component
    kernel_percent: dict[str, float] = field(default_factory=dict)


class Series(Table):
    """Rows of a CSV file, or an imported folder, and the experiment that they are of."""

    measured: str
    components_measured: str | None = None
    system: dict[str, Any] = Field(default={})
    clients: dict[str, Any] = Field(default={"a": {}})
    components: dict[str, Any] = Field(default={})
    traffic: dict[str, Any] = Field(default={})
    network: dict[str, Any] = Field(default={})


def read_series(name: str, series: Series, plan: Path) -> list[Measurement]:
    document = series.model_dump(exclude={"measured", "components_measured"})
    if isinstance(document["system"].get("external"), str):
        document["system"]["external"] = _expanded(document["system"]["external"])
    path = plan.parent / _expanded(series.measured)
    if path.is_dir():
        return _from_folder(name, path, document, plan)
    lines = _read_typed(path, *MEASURED)
    measurements = []
    for line in _of_series(lines, "series", name, path):
        values = {LOAD: line.number("load_mbps")}
        if payload := line.optional("payload"):
            values[PAYLOAD] = int(payload) if payload.is_integer() else payload
        point, cpu = _point(nested(values, document), plan), line.number("cpu_percent")
        if not 0 < cpu <= (most := 100 * point.experiment.system.usable_cores):
            raise InputError(
                f"{line.where}: cpu_percent is {cpu:g}; under load it is above 0, and this "
                f"system's cores make at most {most}"
            )
        achieved, rtt = line.optional("achieved_mbps"), line.optional("rtt_mean_us")
        measurements.append(Measurement(name, point, cpu, achieved, rtt))
    if series.components_measured:
        path = plan.parent / _expanded(series.components_measured)
        lines = _read_typed(path, *OF_COMPONENTS)
        for line in _of_series(lines, "series", name, path):
            load = line.number("load_mbps")
            same = [m for m in measurements if m.point.experiment.traffic.load_mbps == load]
            if len(same) != 1:
                raise InputError(f"{line.where}: {name} has {len(same)} rows at {load:g} Mb/s")
            if line.text("component") in same[0].busy_percent:
                raise InputError(f"{line.where}: gives {line.text('component')} a second time")
            _add_component(same[0], line)
    return measurements


def _read_typed(path: Path, required: tuple[str, ...], optional: tuple[str, ...]) -> list[Line]:
    """A column that is not read may be what tells the rows apart, so each is named."""
    known = (*required, *optional)
    lines = read_sheet(path, required, {name: name for name in known} | ALIASES)
    filled = dict.fromkeys(column for line in lines for column, cell in line.cells.items() if cell)
    if ignored := [column for column in filled if column not in known]:
        messages.print(
            shown(
                f"coresweep: warning: {path}: these columns are ignored: {', '.join(ignored)}. "
                f"Only {', '.join(known)} are read; other settings belong in the plan."
            )
        )
    return lines


def read_results(folder: Path) -> list[Measurement]:
    """Ours: its manifest says what was run. Each variant in it is a series."""
    manifest = _manifest(folder)
    if manifest["target"] == "imported":
        raise InputError(
            f"{folder}: an import does not say what system was measured; name it in a plan, as "
            "docs/calibration.md shows"
        )
    resolved = dict(manifest["experiment"])
    axes, scheduling = resolved.pop("sweep", {}), resolved.pop("components", {})
    clients: Document = {name: {} for name in resolved["clients"]}
    defaults = Experiment(clients=dict.fromkeys(clients, Client())).model_dump()
    given = {k: v for k, v in flattened(resolved) if v != dict(flattened(defaults)).get(k)}
    not_kept = (PLACEMENT, "system.machine", "system.board")
    given = {k: v for k, v in given.items() if not k.startswith(not_kept)}
    axes = {key: values for key, values in axes.items() if key not in not_kept}
    firsts = {key: values[0] for key, values in axes.items()} | {"system.os": "sel4"}
    where = Path(manifest["name"])  # an external system is looked for from the working directory
    usual = _point(nested(given | firsts | {PLACEMENT: {}}, {"clients": clients}), where).components
    for key, value in flattened(scheduling):
        name, _, setting = key.rpartition(".")
        if name in usual and getattr(usual[name], setting) != value:
            given[f"components.{key}"] = value

    measurements = []
    for line, flows, components in _usable_points(folder):
        swept = {key: _swept_value(line, key, values) for key, values in axes.items()}
        if (given | swept).get("system.os") == "linux":
            continue
        variant = [f"{k}={v}" for k, v in swept.items() if not k.endswith((".load_mbps", ".seed"))]
        name = " ".join([folder.resolve().name, line.text("placement"), *variant])
        values = given | swept | {PLACEMENT: line.text("placement")}
        point = _point(nested(values, {"clients": clients}), where)
        measurements.append(_measurement(name, point, line, flows, components))
    return measurements


def _from_folder(name: str, folder: Path, document: Document, plan: Path) -> list[Measurement]:
    if _manifest(folder)["target"] != "imported":
        raise InputError(f"{folder}: is no import, and needs no series; list it under `results`")
    points = _usable_points(folder)
    if FILE in _manifest(folder)["experiment"].get("sweep", {}):
        if len({line.text(FILE) for line, _, _ in points}) > 1:
            kept = _of_series([line for line, _, _ in points], FILE, name, folder)
            points = [each for each in points if each[0] in kept]
    elif runs := _runs_of_file(folder, name):
        if any(components for _, _, components in points):
            raise InputError(
                f"{folder}: its components' figures are means over its files; to fit to {name} "
                "alone, import with --no-repeats"
            )
        points = [(line, [line], []) for line in runs if _usable(line)]
    measurements = []
    for line, flows, components in points:
        values: Document = {LOAD: line.number(LOAD), PAYLOAD: int(line.number(PAYLOAD))}
        if line.text(PROTOCOL) == "tcp":  # udp may only be the default, which a plan can correct
            values[PROTOCOL] = "tcp"
        point = _point(nested(values, document), plan)
        measurements.append(_measurement(name, point, line, flows, components))
    return measurements


def _runs_of_file(folder: Path, name: str) -> list[Line]:
    """If the series is named after one of several sweeps that were imported as repeats."""
    if not (folder / IMPORTED).exists():
        return []
    runs = read_sheet(folder / IMPORTED, ("point", FILE))
    if not 1 < len({line.text(FILE) for line in runs}) < len(runs):
        return []
    # The user's own columns may have decimal commas, but ours never do.
    own = (line for line in runs if line.text(FILE).lower() == name.lower())
    return [replace(line, decimal_comma=False) for line in own]


def _expanded(path: str) -> str:
    expanded = os.path.expandvars(path)
    if expanded.startswith("$"):
        raise InputError(f"{expanded.partition('/')[0]} is not set")
    return expanded


def _of_series(lines: list[Line], column: str, name: str, path: Path) -> list[Line]:
    """All of them, if the file has no such column."""
    kept = [line for line in lines if line.cells.get(column, name).lower() == name.lower()]
    if lines and (blank := [line for line in lines if line.cells.get(column) == ""]):
        raise InputError(f"{blank[0].where}: {column} is empty")
    for line in lines:
        other = line.cells.get(column, name)
        if other.lower() != name.lower() and _loosely(other) == _loosely(name):
            raise InputError(f"{line.where}: {column} is {other!r}; did you mean {name}?")
    if not kept:
        known = dict.fromkeys(line.text(column) for line in lines)
        raise InputError(
            f"{path}: has no rows of {name}" + f"; {suggest(name, known)}" * bool(known)
        )
    return kept


def _loosely(name: str) -> str:
    """A slip in a series' name would drop its row unseen."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".,;")


def _point(document: Document, path: Path) -> Point:
    points = sweep_of(document, path).points
    if len(points) > 1:
        raise InputError(f"{path}: a series has one placement, not all")
    return points[0]


def _manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads(read_text(folder / "manifest.json"))
        target, _, _ = manifest["target"], manifest["name"], manifest["experiment"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder}: its manifest.json is not a result folder's") from error
    if target not in TIMED_TARGETS or str(manifest.get("board")).startswith("qemu"):
        raise InputError(f"{folder}: was not run on a board, so its times say nothing of one")
    return manifest


def _usable_points(folder: Path) -> list[tuple[Line, list[Line], list[Line]]]:
    """Each steady point that has a CPU figure, with its flows and its components."""
    rows = {name: defaultdict[str, list[Line]](list) for name in ("flows", "components")}
    for name, by_point in rows.items():
        for line in read_sheet(folder / f"{name}.csv", ("point",)):
            by_point[line.text("point")].append(line)
    return [
        (line, rows["flows"][line.text("point")], rows["components"][line.text("point")])
        for line in read_sheet(folder / "points.csv", ("point", "status", "steady", "cpu_percent"))
        if _usable(line)
    ]


def _usable(line: Line) -> bool:
    return (
        (line.text("status").lower(), line.text("steady").lower()) == ("ok", "true")
        and bool(line.text("cpu_percent"))
        and "lower bound" not in line.text("caveat")
    )


def _swept_value(line: Line, key: str, values: list[Any]) -> Any:  # noqa: ANN401 (it is JSON)
    cell = line.text(key.lower())
    for value in values:
        if cell.lower() == str(value).lower() or (
            type(value) in (int, float) and line.optional(key.lower()) == value
        ):
            return value
    raise InputError(f"{line.where}: {key} is {cell!r}, which the manifest's sweep lacks")


def _measurement(
    name: str, point: Point, line: Line, flows: list[Line], components: list[Line]
) -> Measurement:
    rtts = [rtt for flow in flows if (rtt := flow.optional("rtt_mean_us")) is not None]
    measurement = Measurement(
        name,
        point,
        line.number("cpu_percent"),
        sum(flow.number("achieved_mbps") for flow in flows) if flows else None,
        fmean(rtts) if rtts else None,
        simulated=line.text("target") == "sim",
    )
    for component in components:
        if component.text("component") in point.components and component.text("busy_percent"):
            _add_component(measurement, component)
    return measurement


def _add_component(measurement: Measurement, line: Line) -> None:
    name, known = line.text("component"), measurement.point.components
    if name not in known:
        raise InputError(f"{line.where}: the system has no {name!r}; {suggest(name, known)}")
    for column, figures in (
        ("busy_percent", measurement.busy_percent),
        ("kernel_percent", measurement.kernel_percent),
    ):
        if (value := line.optional(column)) is not None:
            figures[name] = figures.get(name, 0) + value
