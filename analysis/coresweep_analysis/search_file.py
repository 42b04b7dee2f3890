"""Reads what a search looked for and what it tried."""

import math
import re
from pathlib import Path
from typing import Any

from coresweep.model.columns import Aim, Column
from coresweep.model.result import number_in
from coresweep.store.reading import read_table, rows_in
from coresweep.store.record import Record
from coresweep.support.errors import FolderError
from coresweep.support.sheets import number
from coresweep_analysis.results import Search, Trial

SIGNS = {"minimise": 1, "maximise": -1, "<=": 1, ">=": -1}
LIMIT = re.compile(r"([\w.]+) ([<>]=) ([\d.]+(?:e[+-]\d+)?)")
CARRIED = "every client's load carried"


def read_search(folder: Path, summary: dict[str, Any], points: dict[int, Record]) -> Search:
    try:
        objectives = [
            Aim(Column.parse(str(o["column"])), SIGNS[o["sense"]]) for o in summary["objectives"]
        ]
        constraints = [str(text) for text in summary["constraints"]]
        matches = filter(None, map(LIMIT.fullmatch, constraints))
        limits = [
            Aim(Column.parse(found[1]), SIGNS[found[2]], float(found[3])) for found in matches
        ]
        best = [int(n) for n in summary["best"]]
        sizes = int(summary["budget"]), int(summary["candidates"])
        exhaustive = summary["exhaustive"] is True
        if len(objectives) not in (1, 2):
            raise ValueError("one or two objectives")
    except (KeyError, TypeError, ValueError) as error:
        raise FolderError(
            f'{folder / "manifest.json"}: "search" is not as a search writes it: {error}'
        ) from error
    path = folder / "search.csv"
    trials = _trials(path, [aim.column for aim in (*objectives, *limits)], points)
    if lacking := [n for n in best if n not in trials or not trials[n].eligible]:
        raise FolderError(f"{path}: has no eligible row for point {lacking[0]}, which is best")
    tried, chosen = [trials[n] for n in sorted(trials)], [trials[n] for n in best]
    must_carry = CARRIED in constraints
    return Search(objectives, limits, constraints, must_carry, *sizes, exhaustive, tried, chosen)


def _trials(path: Path, columns: list[Column], points: dict[int, Record]) -> dict[int, Trial]:
    trials = {}
    for row in rows_in(
        read_table(path.parent, path.stem, dict.fromkeys(map(str, columns), number))
    ):
        n, values = row["point"], {column: number_in(row, str(column)) for column in columns}
        if n not in points:
            raise FolderError(f"{path}: has a row for point {n}, which points.csv lacks")
        if row["eligible"] and (not points[n].ok or any(map(math.isnan, values.values()))):
            raise FolderError(f"{path}: point {n} is eligible, but has no result")
        trials[n] = Trial(points[n], bool(row["eligible"]), values)
    return trials
