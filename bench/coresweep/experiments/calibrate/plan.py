"""What to fit, and to what: from a plan's file, result folders and the command line."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from coresweep.experiments.calibrate.measured import Measurement, Series, read_results, read_series
from coresweep.model.machine import Machine, load_machine
from coresweep.support.errors import InputError, prefixed, suggest
from coresweep.support.files import Table, read_toml, validate
from coresweep.support.paths import MACHINES, stems
from coresweep.support.text import check_name


class PlanFile(Table):
    description: str = ""  # of the machine
    data: str = ""  # whose measurements they are
    machine: str = "imx8mm_unfitted"
    fit: list[str] = Field(default=[])  # by default, every constant that has a range
    results: list[str] = Field(default=[])
    series: dict[str, Series] = Field(default={})


@dataclass(frozen=True)
class Plan:
    description: str
    data: str
    start: Machine
    extends: str  # how a file in the output folder names that profile
    constants: list[str]
    measurements: list[Measurement]


def load_plan(sources: Sequence[Path], out: Path, machine: str | None, fit: list[str]) -> Plan:
    files = [path for path in sources if not path.is_dir()]
    for path in files:
        if path.suffix.lower() == ".csv":
            raise InputError(
                f"{path}: a CSV file does not say what system was measured; name it in a plan, as "
                "docs/reference/calibration.md shows"
            )
    if len(files) > 1:
        raise InputError(f"{files[1]}: give one plan, and any number of result folders")
    path = files[0] if files else Path("plan")
    document = read_toml(path) if files else {}
    with prefixed(path):
        file = validate(PlanFile, document)

    measurements = []
    for name, series in file.series.items():
        with prefixed(f"series.{name}"):
            measurements += read_series(name, series, path)
    folders = [path.parent / each for each in file.results] + [p for p in sources if p.is_dir()]
    for folder in folders:
        measurements += read_results(folder)
    for series_name in dict.fromkeys(each.series for each in measurements):
        check_name(series_name, "a series")
    if not measurements:
        raise InputError(f"{sources[0]}: has no steady point of seL4 with a measured CPU")

    name, folder = (machine, Path()) if machine else (file.machine, path.parent)
    start = load_machine(name, folder)
    names = [*file.series, *(each.resolve().name for each in folders)]
    return Plan(
        description=file.description or Path(name).stem.removesuffix("_unfitted"),
        data=file.data or ", ".join(names),
        start=start,
        extends=name if name in stems(MACHINES, ".toml") else os.path.relpath(folder / name, out),
        constants=_constants(start, name, fit or file.fit),
        measurements=measurements,
    )


def _constants(start: Machine, profile: str, asked: list[str]) -> list[str]:
    free = [name for name, (low, high) in start.ranges.items() if low < high]
    if not free:
        raise InputError(f"{profile}: has no [ranges], and so nothing to fit")
    for name in asked:
        if name not in free:
            raise InputError(f"fit: {profile} gives {name} no range; {suggest(name, free)}")
    constants = list(dict.fromkeys(asked)) or free
    for name in constants:
        low, high = start.ranges[name]
        if not low <= start.cost(name) <= high:
            raise InputError(f"{profile}: {name} is outside its range, {low:g} to {high:g}")
        start.with_costs({name: low}), start.with_costs({name: high})  # refuses what can't be set
    return constants
