"""Telling a run that was printed twice from a load that was run twice."""

from collections import defaultdict, deque

from coresweep.support.errors import InputError
from coresweep.targets.generators.ipbench_columns import COLUMNS
from coresweep.targets.generators.ipbench_run import Run


def merged_with_summary(sweep: list[Run], summary: list[Run], notes: list[str]) -> list[Run]:
    """Each run once. A log that was cut may have a run in only one of the two."""
    unmatched: dict[str, deque[Run]] = defaultdict(deque)
    for run in sweep:
        unmatched[run.figures].append(run)
    added = []
    for row in summary:
        if unmatched[row.figures]:
            original = unmatched[row.figures].popleft()
            original.table = row.table
            original.absorb(row)
        else:
            added.append(row)
    left = {run.setting: run for runs in unmatched.values() for run in runs if not run.failure}
    for row in added:
        if rival := left.get(row.setting):
            raise InputError(
                f"line {row.line}: the summary's run at {row.values['requested'] / 1e6:g} Mb/s "
                f"differs from line {rival.line} in {_difference(row, rival)}; delete the wrong one"
            )
    if repeated := len(summary) - len(added):
        notes.append(
            f"the summary from line {summary[0].line} repeats {repeated} of the runs above it, "
            "which count once"
        )
    return sweep + added


def _difference(one: Run, other: Run) -> str:
    for key, value in one.values.items():
        if value != other.values[key]:
            return f"{COLUMNS[key]} ({value}, not {other.values[key]})"
    return "its CPU figures"


def without_reprints(runs: list[Run], notes: list[str]) -> list[Run]:
    """No two real runs agree to the bit and the cycle, so a later table's equal row is a copy."""
    first: dict[str, Run] = {}
    kept, copies = [], []
    for run in runs:
        original = first.setdefault(run.figures, run)
        if original.table == run.table or run.failure:
            kept.append(run)
        else:
            original.absorb(run)
            copies.append(f"line {run.line} is a copy of line {original.line} and is left out")
    if copies:
        notes.append(copies[0] + f" ({len(copies)} copies in all)" * (len(copies) > 1))
    return kept
