"""Reads what a search looked for and what it tried."""

import math
import re
from pathlib import Path
from typing import Any

from coresweep.store.tables import FolderError, Parser, flag, number, read_table, whole
from coresweep_analysis.results import Aim, Point, Search, Trial

SIGNS = {"minimise": 1, "maximise": -1, "<=": 1, ">=": -1}
LIMIT = re.compile(r"([\w.]+) ([<>]=) ([\d.]+(?:e[+-]\d+)?)")
CARRIED = "every client's load carried"


def read_search(folder: Path, summary: dict[str, Any], points: dict[int, Point]) -> Search:
    try:
        objectives = [Aim(str(o["column"]), SIGNS[o["sense"]]) for o in summary["objectives"]]
        constraints = [str(text) for text in summary["constraints"]]
        matches = filter(None, map(LIMIT.fullmatch, constraints))
        limits = [Aim(found[1], SIGNS[found[2]], float(found[3])) for found in matches]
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
    trials = _trials(path, objectives, limits, points)
    if lacking := [n for n in best if n not in trials or not trials[n].eligible]:
        raise FolderError(f"{path}: has no eligible row for point {lacking[0]}, which is best")
    tried, chosen = [trials[n] for n in sorted(trials)], [trials[n] for n in best]
    must_carry = CARRIED in constraints
    return Search(objectives, limits, constraints, must_carry, *sizes, exhaustive, tried, chosen)


def _trials(
    path: Path, objectives: list[Aim], limits: list[Aim], points: dict[int, Point]
) -> dict[int, Trial]:
    columns: dict[str, Parser] = {aim.column: number for aim in (*objectives, *limits)}
    trials = {}
    for row in read_table(path, {"point": whole, "eligible": flag, **columns}):
        n, eligible = row.pop("point"), bool(row.pop("eligible"))
        if n not in points:
            raise FolderError(f"{path}: has a row for point {n}, which points.csv lacks")
        if n in trials:
            raise FolderError(f"{path}: has two rows for point {n}")
        if eligible and (not points[n].ok or any(map(math.isnan, row.values()))):
            raise FolderError(f"{path}: point {n} is eligible, but has no result")
        trials[n] = Trial(points[n], eligible, row)
    return trials
