"""`coresweep trace`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from coresweep.cli.one_point import fail, print_what_if, simulated_point
from coresweep.cli.options import Config, PointNumber, Settings
from coresweep.experiments.trace.events import trace_of
from coresweep.experiments.trace.recording import PS_PER_MS, record
from coresweep.experiments.trace.summary import summary
from coresweep.support.errors import InputError, PointError
from coresweep.targets.sim.process import SimulatorKilledError
from coresweep.targets.sim.target import SimTarget

SHORTEST_MS, LONGEST_MS = 0.001, 1_000_000


def trace(
    config: Config,
    out: Annotated[Path, typer.Option(help="The trace, as JSON, for ui.perfetto.dev.")],
    point: PointNumber = None,
    ms: Annotated[float, typer.Option(help="How much of the window to keep, from its start.")] = 10,
    settings: Settings = None,
) -> None:
    """Write one simulated point as a Perfetto trace, and say where its time goes."""
    if not SHORTEST_MS <= ms <= LONGEST_MS:
        raise InputError(f"--ms {ms:g}: should be from {SHORTEST_MS} to {LONGEST_MS:,}")
    target = SimTarget()
    chosen = simulated_point(target, config, point, settings)
    if out.is_dir() or (out.exists() and out.samefile(config)):
        raise InputError(f"--out {out}: is a folder or the experiment; name a file for the trace")
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        recording = record(target, chosen, ms)
    except SimulatorKilledError as error:
        fail(point, "failed", str(error))
    except PointError as error:
        fail(point, error.status, str(error))
    result = recording.result
    if traced := recording.output.get("traced"):
        out.write_text(json.dumps(trace_of(recording), separators=(",", ":")), encoding="utf-8")
        print_what_if(chosen)
        if result.ok:
            print("\n".join(summary(recording)), end="\n\n")
        kept_ms = (traced["to_ps"] - traced["from_ps"]) / PS_PER_MS
        kept = f"{kept_ms:.4g} ms of a window of {result.point['window_us'] / 1000:.4g} ms"
        print(f"Trace: {out} ({kept}{', which is all that fits' if traced['filled'] else ''})")
    if not result.ok:
        fail(point, result.status, result.reason)
