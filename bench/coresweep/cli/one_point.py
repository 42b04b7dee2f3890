"""For the commands that look into one simulated point of an experiment."""

import sys
from pathlib import Path
from typing import NoReturn

import typer

from coresweep.model.duplicates import without_duplicates
from coresweep.model.overrides import parse_settings
from coresweep.model.sweep import Point, load_sweep
from coresweep.support.errors import InputError, prefixed
from coresweep.targets.sim.target import SimTarget


def simulated_point(
    target: SimTarget, config: Path, number: int | None, settings: list[str] | None
) -> Point:
    points = without_duplicates(load_sweep(config, settings=parse_settings(settings or ()))).points
    choices = f"--point 0 to {len(points) - 1}"
    if number is None and len(points) > 1:
        raise InputError(f"{config}: its sweep has several points; choose with {choices}")
    if number is not None and number >= len(points):
        raise InputError(f"--point {number}: {config} has {choices}")
    with prefixed(config):
        return target.adapt([points[number or 0]])[0]


def fail(number: int | None, status: str, reason: str) -> NoReturn:
    print(f"point {number or 0}: {status}: {reason}", file=sys.stderr)
    raise typer.Exit(1)
