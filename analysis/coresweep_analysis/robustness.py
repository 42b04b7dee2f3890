"""Which places of a ranking hold when the simulator's weakly known constants are changed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from coresweep.model.result import Row, number_in
from coresweep.model.statistics import TIE
from coresweep.store.record import Record
from coresweep_analysis.ranking import Ranked
from coresweep_analysis.results import Results


@dataclass(frozen=True)
class Verdict:
    entry: Ranked
    overtaken: dict[str, list[str]]  # by which placement, under which changes
    unknown: list[str]  # changes under which it, or a rival, had no result
    reruns: int

    @property
    def wins(self) -> int:
        """A tie counts."""
        return self.reruns - len(set(self.unknown).union(*self.overtaken.values()))

    @property
    def holds(self) -> bool:
        return not self.overtaken and not self.unknown


@dataclass(frozen=True)
class Robustness:
    load_mbps: float
    constants: int
    verdicts: list[Verdict]


def contenders(results: Results, ranking: Sequence[Ranked]) -> list[tuple[Ranked, Record]]:
    """Each placement's point at the load that decides first place: the most that is carried,
    or its own capacity if that was searched for."""
    best = ranking[0].capacity
    load = results.load_mbps(best.carried or best.points[0])
    return [
        (entry, point)
        for entry in ranking
        for point in entry.capacity.points
        if point.ok and point.target == "sim"
        if point.at_capacity or results.load_mbps(point) == load
    ]


def robustness_of(results: Results, ranking: Sequence[Ranked]) -> Robustness | None:
    rerun = [(entry, point) for entry, point in contenders(results, ranking) if point.reruns]
    if len(rerun) < 2:
        return None
    verdicts = []
    for entry, point in rerun:
        overtaken: dict[str, list[str]] = {}
        unknown = []
        for change, own in _reruns(point).items():
            for rival, theirs in rerun:
                other = _reruns(theirs).get(change)
                if rival.rank < entry.rank:
                    continue
                if not (other and own["status"] == other["status"] == "ok"):
                    unknown.append(change)
                elif _beats(other, own):
                    overtaken.setdefault(rival.name, []).append(change)
        verdicts.append(Verdict(entry, overtaken, list(dict.fromkeys(unknown)), len(point.reruns)))
    constants = {row["constant"] for row in rerun[0][1].reruns}
    return Robustness(results.load_mbps(rerun[0][1]), len(constants), verdicts)


def _reruns(point: Record) -> dict[str, Row]:
    return {f"{row['constant']} = {row['value']:g}": row for row in point.reruns}


def _beats(rival: Row, own: Row) -> bool:
    """By the ranking's rule, and by more than a tie."""
    if bool(rival["carried"]) != bool(own["carried"]):
        return bool(rival["carried"])
    sign, column = (1, "cpu_percent") if own["carried"] else (-1, "achieved_mbps")
    theirs, ours = (sign * number_in(row, column) for row in (rival, own))
    return theirs < ours and not math.isclose(theirs, ours, rel_tol=TIE)
