"""Which places of a ranking or a search hold when the simulator's uncertain costs are changed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from coresweep.model.machine import CROSS_CORE, EARLIER_CROSS_CORE
from coresweep.model.result import Row, number_in
from coresweep.model.statistics import TIE
from coresweep.store.record import Record
from coresweep_analysis.ranking import Ranked
from coresweep_analysis.results import Results, Search, Trial
from coresweep_analysis.search import eligible_in_order, nearest_misses, trial_name
from coresweep_analysis.wording import count

RULED_OUT = math.inf  # the rank of a point that broke a search's constraints


@dataclass(frozen=True)
class Contender:
    name: str
    rank: float
    rank_text: str
    point: Record


@dataclass(frozen=True)
class Verdict:
    entry: Contender
    overtaken: dict[str, list[str]]  # by which rival, under which changes
    ruled_out: list[str]  # changes under which it broke a search's constraints
    unknown: list[str]  # changes under which it, or a rival, had no result
    reruns: int

    @property
    def wins(self) -> int:
        """A tie counts."""
        return self.reruns - len({*self.unknown, *self.ruled_out}.union(*self.overtaken.values()))

    @property
    def holds(self) -> bool:
        return self.wins == self.reruns


@dataclass(frozen=True)
class Robustness:
    rerun: list[Contender]
    verdicts: list[Verdict]

    @property
    def varied(self) -> str:
        """To follow "with"."""
        names = {row["constant"] for row in self.rerun[0].point.reruns}
        if set(CROSS_CORE) <= names <= set(EARLIER_CROSS_CORE):
            return "each cost of crossing cores at the ends of its interval"
        which = f"each of {len(names)} uncertain hardware costs" if len(names) > 1 else min(names)
        return f"{which} at the ends of its interval"


def contenders(results: Results, ranking: Sequence[Ranked]) -> list[Contender]:
    """Each placement's point at the load that decides first place: the most that is carried,
    or its own capacity if that was searched for."""
    best = ranking[0].capacity
    if best.is_closed_loop:  # reruns compare CPU at one load, and each of these has its own
        return []
    load = results.load_mbps(best.carried or best.points[0])
    return [
        Contender(entry.name, entry.rank, entry.rank_text, point)
        for entry in ranking
        for point in entry.capacity.points
        if point.ok and point.target == "sim"
        if point.at_capacity or results.load_mbps(point) == load
    ]


def search_contenders(results: Results) -> list[Contender]:
    """The best point, and then its rivals. Empty unless a search has one best point.

    Runners-up take turns with the near misses that would win if other costs let them in."""
    search = results.search
    if not search or not search.best or search.has_front:
        return []
    (aim,) = search.objectives
    best, *others = eligible = eligible_in_order(search)
    misses = nearest_misses(search)
    better = [t for t in misses if aim.sign * (t.values[aim.column] - best.values[aim.column]) < 0]
    in_turn = filter(None, chain(*zip_longest(others, better)))
    ranks: dict[Trial, float] = {trial: rank for rank, trial in enumerate(eligible, start=1)}
    return [
        Contender(trial_name(results, t), rank := ranks.get(t, RULED_OUT), str(rank), t.point)
        for t in dict.fromkeys([best, *in_turn, *misses])
    ]


def robustness_of(among: Sequence[Contender], search: Search | None = None) -> Robustness | None:
    """None if they were not rerun."""
    rerun = [each for each in among if each.point.reruns]
    if len(rerun) < 2:
        return None
    ranked = (each for each in rerun if each.rank != RULED_OUT)
    return Robustness(rerun, [_verdict(each, rerun, search) for each in ranked])


def first_place_text(among: Sequence[Contender], search: Search | None = None) -> str:
    """Empty if they were not rerun."""
    if not (found := robustness_of(among, search)):
        return ""
    first = found.verdicts[0]
    text = (
        f"First place is {'robust' if first.holds else 'uncertain'}: it won {first.wins} of "
        f"{count(first.reruns, 'rerun')} with {found.varied}, counting ties."
    )
    text += f" It broke the constraints in {len(first.ruled_out)}." if first.ruled_out else ""
    return text + (f" {len(first.unknown)} had no result." if first.unknown else "")


def _verdict(entry: Contender, rerun: list[Contender], search: Search | None) -> Verdict:
    overtaken: dict[str, list[str]] = {}
    ruled_out, unknown = [], []
    for change, own in _reruns(entry.point).items():
        if search and own["status"] == "ok" and not own.get("eligible"):
            ruled_out.append(change)
            continue
        for rival in (each for each in rerun if each.rank >= entry.rank):
            other = _reruns(rival.point).get(change)
            if not (other and own["status"] == other["status"] == "ok"):
                unknown.append(change)
            elif _beats(other, own, search):
                overtaken.setdefault(rival.name, []).append(change)
    unknown = list(dict.fromkeys(unknown))
    return Verdict(entry, overtaken, ruled_out, unknown, len(entry.point.reruns))


def _reruns(point: Record) -> dict[str, Row]:
    return {f"{row['constant']} = {row['value']:g}": row for row in point.reruns}


def _beats(rival: Row, own: Row, search: Search | None) -> bool:
    """By the search's goal or the ranking's rule, and by more than a tie."""
    if search:
        needed, sign, column = "eligible", search.objectives[0].sign, "objective"
    elif own.get("capacity_mbps") is not None:
        needed, sign, column = "carried", -1, "capacity_mbps"
    elif own["carried"]:
        needed, sign, column = "carried", 1, "cpu_percent"
    else:
        needed, sign, column = "carried", -1, "achieved_mbps"
    if bool(rival.get(needed)) != bool(own.get(needed)):
        return bool(rival.get(needed))
    theirs, ours = (sign * number_in(row, column) for row in (rival, own))
    return theirs < ours and not math.isclose(theirs, ours, rel_tol=TIE)
