"""Reads a result folder of format 1, and checks that its tables belong together."""

import json
import math
from bisect import insort
from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

from coresweep.store.tables import (
    FolderError,
    Parser,
    Row,
    flag,
    given,
    number,
    one_of,
    read_table,
    whole,
)
from coresweep_analysis.results import (
    LINUX,
    OS,
    PLACEMENT,
    POLICY,
    VARIANT,
    Point,
    Rerun,
    Results,
    grouped,
)
from coresweep_analysis.search_file import read_search

FORMAT = 1
POLLING = "polling_percent"

PER_PACKET = tuple(
    f"{what}_per_packet" for what in ("cycles", "instructions", "kernel_entries", "ipis")
)
OF_ALL_CLIENTS = ("jain_index", "capacity_mbps", "capacity_runs")
BOTTLENECK: dict[str, Parser] = {
    "bottleneck": str,
    "bottleneck_where": str,
    "bottleneck_percent": number,
    "bottleneck_binds": flag,
    "second_bottleneck": str,
    "second_bottleneck_where": str,
}
CPU_MARGIN = "cpu_margin_percent"
POINTS: dict[str, Parser] = {
    "point": whole,
    "status": one_of("ok", "failed", "timeout", "invalid"),
    "reason": str,
    "steady": flag,
    "carried": flag,
    "target": one_of("sim", "qemu", "board", "host", "imported"),
    "placement": str,
    "what_if": str,
    "caveat": str,
    "cpu_percent": number,
    POLLING: number,
    "extrapolated": str,
    **BOTTLENECK,
    CPU_MARGIN: number,
    **dict.fromkeys((*PER_PACKET, *OF_ALL_CLIENTS), number),
}
FLOW_MEASURES = (
    *("offered_mbps", "demand_mbps", "achieved_mbps", "corrupt", "loss_percent"),
    *("rtt_mean_us", "rtt_p50_us", "rtt_p99_us", "own_cpu_percent", "sent", "sent_mbps"),
)
FLOW_VERDICTS = ("client_steady", "client_carried")
FLOWS: dict[str, Parser] = {
    "client": str,
    **dict.fromkeys(FLOW_MEASURES, number),
    **dict.fromkeys(FLOW_VERDICTS, flag),
}
CORES: dict[str, Parser] = {
    "core": whole,
    **dict.fromkeys(("busy_percent", "kernel_percent", POLLING), number),
}
COMPONENTS: dict[str, Parser] = {"component": str, **CORES}
STAGES: dict[str, Parser] = {"client": str, "step": whole, "stage": str, "mean_us": number}
RERUNS: dict[str, Parser] = {
    **{"constant": str, "value": number, "status": POINTS["status"], "carried": flag},
    **{"achieved_mbps": number, "cpu_percent": number},
}
INTERVALS: dict[str, Parser] = {"client": str, "column": str, "low": given, "high": given}
RTT: dict[str, Parser] = {"client": str, "percentile": given, "rtt_us": given}
TIMELINE: dict[str, Parser] = {
    "client": str,
    **dict.fromkeys(("start_ms", "end_ms", "achieved_mbps"), given),
}
EVENTS: dict[str, Parser] = {
    **dict.fromkeys(("repeat", "component", "detail", "client"), str),
    **{
        "event": one_of("crash", "fault", "change", "link_down"),
        "at_ms": given,
        "outage_us": number,
    },
}
PREDICTED: dict[str, Parser] = {"column": str, "predicted": given, "measured": number}


def read_folder(folder: Path) -> Results:
    manifest = read_manifest(folder)
    axes = _axis_parsers(manifest)
    points = _points(folder / "points.csv", axes)
    optional: tuple[str, ...] = ("demand_mbps", "rtt_mean_us", "own_cpu_percent")
    optional += ("sent", "sent_mbps", *FLOW_VERDICTS)
    for point, row in _joined(folder / "flows.csv", points, FLOWS, ["client"], *optional):
        point.flows[row["client"]] = row
    for point, row in _joined(folder / "cores.csv", points, CORES, ["core"], POLLING):
        point.cores[row["core"]] = row
    key, optional = ["component", "core"], ("kernel_percent", POLLING)
    for point, row in _joined(folder / "components.csv", points, COMPONENTS, key, *optional):
        point.components.append(row)
    _add_stages(folder / "stages.csv", points)
    _add_reruns(folder / "reruns.csv", points)
    _add_statistics(folder, points)
    ordered = [points[n] for n in sorted(points)]
    unplaced = [point for point in ordered if not all(point.swept.values())]
    ordered = [point for point in ordered if all(point.swept.values())]
    if not ordered:
        raise FolderError(f"{folder / 'points.csv'}: no point has a value for each swept key")
    ordered = _with_linux_once(ordered, manifest["experiment"])
    if "search" not in manifest:
        ordered = _without_duplicates(ordered)
    _tell_apart(ordered)
    return Results(
        name=str(manifest.get("name") or folder.resolve().name),
        manifest=manifest,
        points=ordered,
        unplaced=unplaced,
        clients=_clients(folder / "flows.csv", ordered),
        numeric={key for key, parse in axes.items() if parse is _quantity},
        search=read_search(folder, manifest["search"], points) if "search" in manifest else None,
    )


def read_manifest(folder: Path) -> dict[str, Any]:
    if not folder.is_dir():
        cause = "is a file, not a result folder" if folder.exists() else "no such folder"
        raise FolderError(f"{folder}: {cause}")
    path = folder / "manifest.json"
    try:
        manifest = json.loads(path.read_bytes())
    except OSError as error:
        raise FolderError(f"{path}: {error.strerror}; is this a result folder?") from error
    except ValueError as error:
        raise FolderError(f"{path}: is not JSON ({error})") from error
    if not isinstance(manifest, dict) or type(manifest.get("format")) is not int:
        raise FolderError(f'{path}: has no "format" number; is this a result folder?')
    if manifest["format"] != FORMAT:
        raise FolderError(
            f"{path}: is of format {manifest['format']}, and this version of coresweep reads "
            f"only format {FORMAT}"
        )
    if not manifest.get("complete", True):
        kept = f". Finished ones are in {folder / 'earlier'}" * any(folder.glob("earlier/[0-9]*"))
        raise FolderError(
            f"{path}: the sweep is incomplete; if it is no longer running, run it again to go on"
            + kept
        )
    experiment = manifest.get("experiment")
    sweep = experiment.get("sweep", {}) if isinstance(experiment, dict) else None
    if not isinstance(sweep, dict) or not all(isinstance(v, list) for v in sweep.values()):
        raise FolderError(f'{path}: "experiment" should have a "sweep" of keys and their lists')
    variants = manifest["experiment"].get("variants", {})
    if not isinstance(variants, dict) or not all(isinstance(v, dict) for v in variants.values()):
        raise FolderError(f'{path}: "variants" should have a table of keys for each variant')
    for key, values in sweep.items():
        if key.endswith(".load_mbps") and _axis_parser(values) is not _quantity:
            raise FolderError(f"{path}: the sweep's {key} should be a list of numbers")
    if not isinstance(manifest.get("settings", {}), dict):
        raise FolderError(f'{path}: "settings" should be a table of keys and their values')
    return manifest


def _axis_parsers(manifest: dict[str, Any]) -> dict[str, Parser]:
    sweep = manifest["experiment"].get("sweep", {})
    return {key: _axis_parser(values) for key, values in sweep.items()}


def _axis_parser(values: list[Any]) -> Parser:
    """One spelling for each value, whatever a spreadsheet made of 100.0 or true."""
    types = set(map(type, values))
    if types == {bool}:
        return one_of("true", "false")
    return _quantity if types <= {int, float} else _name


def _name(cell: str) -> str:
    if not cell:
        raise ValueError("one of the sweep's values")
    return cell


def _quantity(cell: str) -> str:
    if cell.isdecimal():  # a seed has more digits than a float keeps
        return str(int(cell))
    return cell and repr(number(cell)).removesuffix(".0")


def _points(path: Path, axes: dict[str, Parser]) -> dict[int, Point]:
    points = {}
    optional = ["what_if", "caveat", "extrapolated", POLLING, CPU_MARGIN, *BOTTLENECK, *PER_PACKET]
    for row in read_table(path, POINTS | axes, [*optional, *OF_ALL_CLIENTS]):
        n = row.pop("point")
        if n in points:
            raise FolderError(f"{path}: has two rows for point {n}")
        swept = {key: row.pop(key) for key in axes}
        per_packet = {key: row.pop(key) for key in PER_PACKET}
        points[n] = point = Point(number=n, swept=swept, per_packet=per_packet, **row)
        point.as_run = point.settings(axes)
        if point.ok and (empty := [key for key, value in swept.items() if not value]):
            raise FolderError(f"{path}: point {n}: {empty[0]} is empty, but should be a number")
        if not point.ok:
            point.cpu_percent, point.polling_percent, point.carried = math.nan, math.nan, False
            point.bottleneck, point.bottleneck_binds, point.per_packet = "", None, {}
            point.jain_index = point.capacity_mbps = point.capacity_runs = math.nan
    if not points:
        raise FolderError(f"{path}: has no rows")
    return points


def _joined(
    path: Path, points: dict[int, Point], columns: dict[str, Parser], key: list[str], *optional: str
) -> Iterator[tuple[Point, Row]]:
    """Each row of an ok point, with that point."""
    seen, identity_of = set(), itemgetter("point", *key)
    for row in read_table(path, {"point": whole, **columns}, optional):
        if row["point"] not in points:
            raise FolderError(f"{path}: has a row for point {row['point']}, which points.csv lacks")
        if (identity := identity_of(row)) in seen:
            which = ", ".join(f"{name} {row[name]}" for name in ("point", *key))
            raise FolderError(f"{path}: has two rows for {which}")
        seen.add(identity)
        if points[row["point"]].ok:
            yield points[row["point"]], row


def _add_stages(path: Path, points: dict[int, Point]) -> None:
    rows = _joined(path, points, STAGES, ["client", "step"]) if path.exists() else ()
    for point, row in sorted(rows, key=lambda pair: pair[1]["step"]):
        if math.isnan(row["mean_us"]):
            raise FolderError(f"{path}: point {point.number}: {row['stage']} has no mean_us")
        point.stages.setdefault(row["client"], []).append((row["stage"], row["mean_us"]))


def _add_reruns(path: Path, points: dict[int, Point]) -> None:
    for point, row in _joined(path, points, RERUNS, ["constant", "value"]) if path.exists() else ():
        point.reruns[f"{row['constant']} = {row['value']:g}"] = Rerun(
            row["status"] == "ok", bool(row["carried"]), row["achieved_mbps"], row["cpu_percent"]
        )


def _add_statistics(folder: Path, points: dict[int, Point]) -> None:
    def rows(name: str, columns: dict[str, Parser], *key: str) -> Iterator[tuple[Point, Row]]:
        if (folder / name).exists():
            yield from _joined(folder / name, points, columns, list(key))

    for point, row in rows("intervals.csv", INTERVALS, "client", "column"):
        point.intervals[row["client"], row["column"]] = row["low"], row["high"]
    for point, row in rows("rtt.csv", RTT, "client", "percentile"):
        point.rtts_us.setdefault(row["client"], {})[row["percentile"]] = row["rtt_us"]
    for point, row in rows("predicted.csv", PREDICTED, "column"):
        point.predicted[row["column"]] = row["predicted"], row["measured"]
    for point, row in rows("timeline.csv", TIMELINE, "client", "start_ms"):
        step = row["start_ms"], row["end_ms"], row["achieved_mbps"]
        insort(point.timeline.setdefault(row["client"], []), step)
    for point, row in rows(
        "events.csv", EVENTS, "repeat", "at_ms", "component", "detail", "client"
    ):
        insort(point.events, row, key=itemgetter("at_ms"))


def _clients(path: Path, points: list[Point]) -> list[str]:
    clients = sorted({client for point in points for client in point.flows})
    for point in points:
        missing = [client for client in clients if client not in point.flows]
        if point.ok and (missing or not clients):
            whose = f", client {missing[0]}" if missing else ""
            raise FolderError(f"{path}: has no row for point {point.number}{whose}")
    return clients


def _with_linux_once(points: list[Point], experiment: dict[str, Any]) -> list[Point]:
    """Linux has no placement or Tx policy, so its rows for them repeat one measurement. It takes
    the place of one more placement or policy, and so is drawn and ranked beside ours."""
    kept: dict[object, Point] = {}
    usual_os = experiment.get("system", {}).get("os")
    for point in points:
        variant = experiment.get("variants", {}).get(point.swept.get(VARIANT), {})
        linux = (variant | point.swept).get(OS, usual_os) == LINUX
        if ours := [key for key in (PLACEMENT, POLICY) if key in point.swept]:
            point.swept.pop(OS, None)
        if linux:
            point.placement = LINUX
            point.swept |= dict.fromkeys(ours, LINUX)
        kept.setdefault(point.settings(point.swept) if linux else point.number, point)
    return list(kept.values())


def _without_duplicates(points: list[Point]) -> list[Point]:
    """An older sweep has a row for each spelling of a value, such as 100 and 100.0, or of a
    placement. They are one measurement. Imported runs at one load are several."""
    firsts: dict[object, Point] = {}
    kept = []
    for point in points:
        meant = point.swept | {PLACEMENT: point.placement or point.swept.get(PLACEMENT, "")}
        first = firsts.setdefault((point.target, *meant.values()), point)
        if first is point or point.target == "imported" or point.figures != first.figures:
            kept.append(point)
    return kept


def _tell_apart(points: list[Point]) -> None:
    """Points that no swept key tells apart get a key that does, so that none is drawn over."""
    for point in points:
        point.swept["target"] = point.target
    for same in grouped(points, list(points[0].swept)).values():
        for nth, point in enumerate(same, start=1):
            point.swept["repeat"] = str(nth)
