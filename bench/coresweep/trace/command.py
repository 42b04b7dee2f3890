"""`coresweep trace`."""

import json
import sys
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from coresweep.commands.options import Config, Settings
from coresweep.config.duplicates import without_duplicates
from coresweep.config.overrides import parse_settings
from coresweep.config.sweep import Point, Sweep, load_sweep
from coresweep.errors import InputError
from coresweep.sim.process import SimulatorKilledError
from coresweep.sim.target import SimTarget
from coresweep.trace.events import trace_of
from coresweep.trace.recording import PS_PER_MS, record
from coresweep.trace.summary import summary

SHORTEST_MS, LONGEST_MS = 0.001, 1_000_000


def trace(
    config: Config,
    out: Annotated[Path, typer.Option(help="The trace, as JSON, for ui.perfetto.dev.")],
    point: Annotated[
        int | None, typer.Option(min=0, help="Which point of a sweep, as in points.csv.")
    ] = None,
    ms: Annotated[float, typer.Option(help="How much of the window to keep, from its start.")] = 10,
    settings: Settings = None,
) -> None:
    """Write one simulated point as a Perfetto trace, and say where its time goes."""
    if not SHORTEST_MS <= ms <= LONGEST_MS:
        raise InputError(f"--ms {ms:g}: should be from {SHORTEST_MS} to {LONGEST_MS:,}")
    sweep = without_duplicates(load_sweep(config, settings=parse_settings(settings or ())))
    chosen = _one_point(sweep, point)
    if out.is_dir() or (out.exists() and out.samefile(config)):
        raise InputError(f"--out {out}: is a folder or the experiment; name a file for the trace")
    target = SimTarget()
    try:
        (chosen,) = target.adapt([chosen])
    except InputError as error:
        raise InputError(f"{config}: {error}") from error
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        recording = record(target, chosen, ms)
    except SimulatorKilledError as error:
        _fail(point, "failed", str(error))
    result = recording.result
    if traced := recording.output.get("traced"):
        out.write_text(json.dumps(trace_of(recording), separators=(",", ":")), encoding="utf-8")
        if result.status == "ok":
            print("\n".join(summary(recording)), end="\n\n")
        kept_ms = (traced["to_ps"] - traced["from_ps"]) / PS_PER_MS
        kept = f"{kept_ms:.4g} ms of a window of {result.point['window_us'] / 1000:.4g}"
        print(f"Trace: {out} ({kept}{', which is all that fits' if traced['filled'] else ''})")
    if result.status != "ok":
        _fail(point, result.status, result.reason)


def _one_point(sweep: Sweep, number: int | None) -> Point:
    choices = f"--point 0 to {len(sweep.points) - 1}"
    if number is None and len(sweep.points) > 1:
        raise InputError(f"{sweep.path}: its sweep has several points; choose with {choices}")
    if number is not None and number >= len(sweep.points):
        raise InputError(f"--point {number}: {sweep.path} has {choices}")
    return sweep.points[number or 0]


def _fail(number: int | None, status: str, reason: str) -> NoReturn:
    print(f"point {number or 0}: {status}: {reason}", file=sys.stderr)
    raise typer.Exit(1)
