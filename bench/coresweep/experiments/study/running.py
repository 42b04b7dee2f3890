"""A study's folder: one journal for all its points, and a result folder for each sweep."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from rich.console import Console

from coresweep.experiments.measuring import measuring
from coresweep.experiments.provenance import manifest_of
from coresweep.experiments.study.plan import Plan
from coresweep.experiments.sweep import tables_of, warn_of_waste
from coresweep.model.result import Result
from coresweep.model.study import CONFIGURED, TUNED
from coresweep.store import replaced
from coresweep.store.folder import clear, open_folder, refuse_if_it_holds, refuse_other_kinds
from coresweep.store.layout import (
    CHART_LIBRARY,
    COLUMN_FILE,
    DATA,
    FORMAT,
    JOURNAL,
    MANIFEST,
    REPORT,
    STUDY,
    WRITTEN,
)
from coresweep.targets.protocol import Target

FINDINGS = "findings.csv"
RUNS = (CONFIGURED, TUNED)
KEPT = (STUDY, *(f"{run}/*/{name}" for run in RUNS for name in (MANIFEST, *DATA)))


def run_study(
    plans: list[Plan], target: Target, out: Path, jobs: int, console: Console
) -> dict[str, list[Result]]:
    """Each sweep's results, by its folder within `out`."""
    _check_folder(out)
    sweeps = {f"{run}/{plan.name}": sweep for plan in plans for run, sweep in plan.sweeps.items()}
    for plan in plans:
        warn_of_waste(plan.sweeps[CONFIGURED], target, console)
    every_point = [point for sweep in sweeps.values() for point in sweep.points]
    index = {
        "format": FORMAT,
        "runs": list(plans[0].sweeps),
        "experiments": {
            plan.name: plan.declaration.model_dump(exclude_defaults=True) for plan in plans
        },
    }
    with measuring(every_point, target, out, jobs, console) as measurer:
        shared = measurer.folder
        held = _check_folder(out)  # again, now that it is ours
        if held.get("complete"):
            replaced.keep(out, KEPT)
        shared.write(STUDY, _json(index | {"complete": False}))
        _clear(out, held)
        points = {measurer.key(point): point for point in every_point}
        measurer.announce_finished(list(points.values()), "distinct points")
        measured = measurer.measure(list(points.values()), "distinct points")
        by_key = dict(zip(points, measured, strict=True))
        results = {
            name: [by_key[measurer.key(point)] for point in sweep.points]
            for name, sweep in sweeps.items()
        }
        written: dict[str, str] = {}
        for name, sweep in sweeps.items():
            with open_folder(out / name) as folder:
                tables = tables_of(sweep, target, results[name])
                folder.finish(manifest_of(sweep, measurer.where, measurer.sources), tables)
            written |= {f"{name}/{file}": text for file, text in tables.items()}
        seconds = round(measurer.host_seconds, 2)
        shared.write(STUDY, _json(index | {"complete": True, "point_seconds": seconds}))
        replaced.settle(out, written)
    return results


def _json(index: dict[str, Any]) -> str:
    return json.dumps(index, indent=1, ensure_ascii=False) + "\n"


def _check_folder(out: Path) -> dict[str, Any]:
    """The index of the study that is there, if one is."""
    refuse_other_kinds(out, STUDY)
    with suppress(OSError, ValueError, LookupError, TypeError):
        held: dict[str, Any] = json.loads((out / STUDY).read_bytes())
        if held["runs"][0] == CONFIGURED:
            return held
    refuse_if_it_holds(out, STUDY, FINDINGS, *WRITTEN, f"figures/{TUNED}", *RUNS)
    return {}


def _clear(out: Path, held: dict[str, Any]) -> None:
    """An earlier study's files must not pass for this one's."""
    figures = [*out.glob("figures/*"), *out.glob(f"figures/{TUNED}/*")]
    names = "|".join(map(re.escape, held.get("experiments", ())))
    own = re.compile(rf"({names})(\.png|\.pdf|{COLUMN_FILE})")
    drawn = [path for path in figures if own.fullmatch(path.name)]
    for path in (out / REPORT, out / CHART_LIBRARY, out / FINDINGS, *drawn):
        path.unlink(missing_ok=True)
    for run in RUNS:
        for inner in filter(Path.is_dir, list(out.glob(f"{run}/*"))):
            for name in (MANIFEST, JOURNAL):
                (inner / name).unlink(missing_ok=True)
            clear(inner)
            _remove_if_empty(inner)
        _remove_if_empty(out / run)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
