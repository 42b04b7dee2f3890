"""`coresweep import`: runs of ipbench, as a result folder."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from coresweep.experiments.imports.runs import (
    Entry,
    Say,
    as_repeats,
    load_mbps,
    named_files,
    read_batch,
)
from coresweep.experiments.provenance import tool_versions
from coresweep.experiments.repeats import Repeat, combined
from coresweep.model.ceilings import payload_share
from coresweep.model.keys import FILE, LINE, LOAD, PAYLOAD, PROTOCOL
from coresweep.model.result import Result, Row
from coresweep.model.system_table import REAL_LINK_MBPS
from coresweep.model.traffic_table import CARRIED_LOSS
from coresweep.store.folder import check_folder, open_folder
from coresweep.store.layout import IMPORTED
from coresweep.store.writing import csv_text, result_files
from coresweep.support.text import FORMULA_STARTS, printable
from coresweep.targets.generators.flows import Flow, Load
from coresweep.targets.generators.ipbench_run import PERCENT, SEND_TOLERANCE, Run
from coresweep.targets.generators.rows import RESOLUTION, tabulate
from coresweep.targets.probe_readings import add_readings, parse_readings

TARGET = "imported"
BACKLOG_US = 1_000_000
RUN_COLUMNS = (
    *("point", FILE, LINE, LOAD, PAYLOAD, PROTOCOL, "status", "steady", "carried", "cpu_percent"),
    *("achieved_mbps", "sent_mbps", "rtt_mean_us", "rtt_stdev_us"),
)


def import_files(
    paths: Sequence[Path],
    out: Path,
    cores: int,
    protocol: str | None = None,
    *,
    link_mbps: float = REAL_LINK_MBPS,
    repeats: bool = True,
    say: Say = lambda _: None,
) -> list[Result]:
    """Every file is read before anything is written."""
    files = named_files(paths, say)
    entries = read_batch(files, protocol, say)
    points = as_repeats(entries, say) if repeats else [[entry] for entry in entries]
    measured = [[_result(entry.run, cores, link_mbps) for entry in point] for point in points]
    labels = list(map(_labels, points))
    results = list(map(_over_repeats, points, measured))
    protocols = list(dict.fromkeys(entry.run.protocol for entry in entries))
    mixed = [PROTOCOL] * (len(protocols) > 1)
    # Files of one run each are the points of one curve.
    curves = [FILE] * (not repeats and 1 < len(files) < len(entries))
    keys = [*curves, LOAD, PAYLOAD, *mixed]
    axes = {key: list(dict.fromkeys(row[key] for row in labels if key in row)) for key in keys}
    manifest = {
        "name": " ".join(files),
        "target": TARGET,
        "experiment": {
            "sweep": {key: values for key, values in axes.items() if values},
            "traffic": {"protocol": protocols[0]},
        },
        "imported": {
            "files": [path.name for path in files.values()],
            "cores": cores,
            "link_mbps": link_mbps,
        },
        "tool_versions": tool_versions(),
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    tables = result_files([FILE, LINE, LOAD, PAYLOAD, PROTOCOL], labels, results)
    check_folder(out, manifest)
    with open_folder(out) as folder:
        folder.begin(manifest)
        folder.finish(manifest, tables | {IMPORTED: _runs_table(points, measured)})
    return results


def _labels(point: list[Entry]) -> Row:
    """A point of several runs is found by its first. imported.csv has them all."""
    run = point[0].run
    labels: Row = {"target": TARGET, FILE: point[0].file, LINE: run.line, PROTOCOL: run.protocol}
    if not run.failure:
        labels |= {LOAD: load_mbps(run), PAYLOAD: run.values["size"]}
    return labels


def _result(run: Run, cores: int, link_mbps: float = REAL_LINK_MBPS) -> Result:
    if run.failure:
        return Result("failed", run.failure)
    size, offered_mbps = run.values["size"], load_mbps(run)
    achieved_mbps, sent_mbps = run.values["achieved"] / 1e6, run.values["sent"] / 1e6
    tcp = run.protocol == "tcp"
    wire_mbps = link_mbps * payload_share(run.protocol, {size: 1})
    # TCP holds its sender back, and so does a full wire. Neither is the generator's fault.
    held_back = tcp or sent_mbps >= (1 - SEND_TOLERANCE) * wire_mbps
    problem = "" if held_back else run.problem()
    doubt = _doubt(offered_mbps, sent_mbps, achieved_mbps, run.values["mean"])
    flow = Flow("", 0, size, 1, 1e6 * offered_mbps / 8 / size)
    load = Load([run.flow()], not doubt, problem and f"{problem}; for TCP, give --protocol tcp")
    result = tabulate(["a"], [flow], load, None)
    result.point["carried"] &= (1 - CARRIED_LOSS) * sent_mbps <= achieved_mbps
    caveats = [doubt, _add_cpu(result, run, cores)]
    if offered_mbps > wire_mbps:
        result.point["carried"] = False
        caveats.append(
            f"The load is more than a link of {link_mbps:g} Mb/s can carry; if the link was "
            "faster, import with --link-mbps."
        )
    result.point |= {"load_tool": "ipbench", "caveat": " ".join(filter(None, caveats))}
    return result


def _doubt(offered_mbps: float, sent_mbps: float, achieved_mbps: float, rtt_us: int) -> str:
    """Why the run can't show whether its load is carried. Its window's length is not printed."""
    if sent_mbps > (1 + RESOLUTION) * offered_mbps or achieved_mbps > (1 + RESOLUTION) * sent_mbps:
        return (
            "ipbench sent more than was requested, or received more than it sent, so its window "
            "was too short to show what is carried."
        )
    if rtt_us >= BACKLOG_US and achieved_mbps >= (1 - CARRIED_LOSS) * offered_mbps:
        return "The mean RTT is a second or more, so a backlog may still have been growing."
    return ""


def _add_cpu(result: Result, run: Run, cores: int) -> str:
    """Returns a caveat, if the target answered with no figure."""
    readings = parse_readings(run.per_core)
    if readings.cores:
        add_readings(result, readings, run.values["achieved"] / 8 / run.values["size"])
        return ""
    percent = run.cpu_percent
    if run.idle_and_total:
        idle, total = run.idle_and_total
        if idle > total:
            result.invalidate(f"the target's idle count ({idle}) is above its total ({total})")
            return ""
        percent = 100 * (1 - idle / total) if total else math.nan
    if percent is None:
        return ""
    if not math.isfinite(percent):
        return "The target counted no cycles, so there is no CPU figure."
    if not 0 <= percent <= 100:
        result.invalidate(
            f"the target's CPU figure is {percent:g}%, but should be a mean over its cores, from "
            "0 to 100; --cores makes a sum of it"
        )
        return ""
    result.point["cpu_percent"] = percent * cores
    if cores == 1:  # a mean over several cores says nothing of any one
        result.cores.append({"core": 0, "busy_percent": percent})
    return ""


def _over_repeats(point: list[Entry], results: list[Result]) -> Result:
    if len(results) == 1:
        return results[0]
    if len({frozenset(row["core"] for row in result.cores) for result in results}) > 1:
        # A mean would count a core that was not measured as idle.
        results = [replace(result, cores=[], components=[]) for result in results]
    mean = combined([Repeat(None, None, result) for result in results])
    for entry, result in zip(point, results, strict=True):
        if not result.ok:
            return replace(mean, reason=f"{entry.where}: {result.reason}")
    if len({"cpu_percent" in result.point for result in results}) > 1:
        caveat = "Only some repeats have a CPU figure, so there is no mean; see repeats.csv."
        mean.point["caveat"] = f"{mean.point['caveat']} {caveat}".strip()
    return mean


def _runs_table(points: list[list[Entry]], measured: list[list[Result]]) -> str:
    """Each run by itself, with the cells that no other table has a column for."""
    rows = []
    for number, (point, results) in enumerate(zip(points, measured, strict=True)):
        for entry, result in zip(point, results, strict=True):
            run = entry.run
            row = {"point": number} | _labels([entry]) | result.summary
            if not run.failure:
                row |= result.flows[0] | {"sent_mbps": run.values["sent"] / 1e6}
                row["rtt_stdev_us"] = _as_text(run.deviation)
            others = {f"other.{printable(name)}": _as_text(v) for name, v in run.others.items()}
            rows.append({column: row.get(column) for column in RUN_COLUMNS} | others)
    return csv_text(list(dict.fromkeys(column for row in rows for column in row)), rows)


def _as_text(cell: str) -> str:
    """So that a spreadsheet does not take it for a formula."""
    is_number = PERCENT.fullmatch(cell) or cell.removeprefix("-").isdecimal()
    return "'" * (cell.startswith(FORMULA_STARTS) and not is_number) + printable(cell)
