"""Reads a study's folder: its index, and a result folder for each experiment and run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from coresweep.model.keys import VARIANT
from coresweep.model.study import Declaration
from coresweep.store.layout import STUDY
from coresweep.store.reading import read_json
from coresweep.store.record import Record
from coresweep.support.errors import FolderError
from coresweep.support.files import Table
from coresweep_analysis.folder import read_folder
from coresweep_analysis.results import Results


class Index(Table):
    format: Literal[1]
    complete: bool
    runs: list[Literal["configured", "tuned"]] = Field(min_length=1)
    experiments: dict[str, Declaration] = Field(min_length=1)
    point_seconds: float = 0


@dataclass(frozen=True)
class Run:
    """One experiment's results, as configured or tuned."""

    results: Results
    lines: dict[str, dict[float, Record]]  # by variant, and then by x in rising order


@dataclass(frozen=True)
class Experiment:
    name: str
    declaration: Declaration
    runs: dict[str, Run]


def read_study(folder: Path) -> list[Experiment]:
    path = folder / STUDY
    try:
        index = Index.model_validate(read_json(path))
    except ValidationError as error:
        first = error.errors()[0]
        raise FolderError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
    if not index.complete:
        raise FolderError(
            f"{path}: the study is incomplete; if it is no longer running, run it again to go on"
        )
    for name in index.experiments:
        if Path(name).name != name or name in ("", ".."):
            raise FolderError(f"{path}: {name!r} is no name of a folder")
    return [
        Experiment(name, each, {run: _run(folder / run / name, each) for run in index.runs})
        for name, each in index.experiments.items()
    ]


def _run(folder: Path, declaration: Declaration) -> Run:
    results = read_folder(folder)
    if not (key := results.x_key):
        raise FolderError(f"{folder}: sweeps no quantity, so its figure has no x axis")
    lines: dict[str, dict[float, Record]] = {p.swept.get(VARIANT, ""): {} for p in results.points}
    for point in sorted(results.points, key=lambda point: float(point.swept[key])):
        lines[point.swept.get(VARIANT, "")][float(point.swept[key])] = point
    for use in declaration.uses():
        for name in use.variants or lines:
            if name not in lines or (use.x is not None and use.x not in lines[name]):
                raise FolderError(f"{folder / 'points.csv'}: lacks a point that {use.where} needs")
    return Run(results, lines)
