"""How much load a variant carries, and the order of placements that follows from it."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

from coresweep.model.columns import ACHIEVED, CAPACITY, CPU, Column
from coresweep.model.keys import PLACEMENT
from coresweep.model.statistics import TIE
from coresweep.store.record import Record
from coresweep_analysis.results import Results, grouped
from coresweep_analysis.ties import Valued, are_tied, shared_ranks, tie_rule, within_noise

TIE_MARK = "“=” marks a tie with the first of that rank, or with the one above"


@dataclass(frozen=True)
class Capacity:
    """One variant over the swept loads."""

    points: list[Record]  # by rising load
    carried: Record | None  # the highest load that is carried, with none below it overloaded
    limit: Record | None  # the lowest load that is not
    peak: Record | None
    load_mbps: float  # 0 if none is carried

    @property
    def cpu_percent(self) -> float:
        return self.carried.value("cpu_percent") if self.carried else math.nan

    @property
    def peak_mbps(self) -> float:
        return self.peak.total("achieved_mbps") if self.peak else math.nan

    @property
    def deciding(self) -> Record | None:
        """At the load by which it is ranked."""
        return self.carried or self.peak

    @property
    def searched(self) -> bool:
        """Its load was found by trials, not taken from a grid."""
        return bool(self.carried and self.carried.at_capacity)

    @property
    def is_closed_loop(self) -> bool:
        return bool(self.deciding and self.deciding.is_closed_loop)

    @property
    def decided_by(self) -> Column:
        if self.is_closed_loop:
            return ACHIEVED
        return CAPACITY if self.searched else CPU if self.carried else ACHIEVED

    @property
    def extrapolated(self) -> str:
        return self.deciding.text("extrapolated") if self.deciding else ""

    @property
    def lower_bound(self) -> bool:
        """The next load has no verdict, so the variant may well carry it."""
        limit = self.limit
        return limit is not None and (not limit.ok or limit.carried is None or limit.undecided)


def capacity_of(results: Results, points: Sequence[Record]) -> Capacity:
    rising = sorted(points, key=results.load_mbps)
    carried = list(takewhile(lambda point: point.carried or point.undecided, rising))
    while carried and carried[-1].undecided:
        carried.pop()
    measured = [point for point in rising if not math.isnan(point.total("achieved_mbps"))]
    return Capacity(
        points=rising,
        carried=carried[-1] if carried else None,
        limit=rising[len(carried)] if len(carried) < len(rising) else None,
        peak=max(measured, key=lambda point: point.total("achieved_mbps"), default=None),
        load_mbps=results.load_mbps(carried[-1]) if carried else 0,
    )


@dataclass(frozen=True)
class Ranked:
    rank: int
    sharing: int  # how many have this rank, itself included
    capacity: Capacity

    @property
    def example(self) -> Record:
        return self.capacity.points[0]

    @property
    def name(self) -> str:
        return self.example.swept[PLACEMENT]

    @property
    def rank_text(self) -> str:
        return f"={self.rank}" if self.sharing > 1 else str(self.rank)


def rank_placements(results: Results, points: Sequence[Record]) -> list[Ranked]:
    """Best first. The points differ only in placement and load. Each needs an ok point."""
    capacities = [
        capacity_of(results, same)
        for same in grouped(points, [PLACEMENT]).values()
        if any(point.ok for point in same)
    ]
    capacities.sort(key=merit)
    ranks = shared_ranks(capacities, _ties, partial(_ties, alike=within_noise))
    sharing = Counter(ranks)
    return [Ranked(r, sharing[r], c) for r, c in zip(ranks, capacities, strict=True)]


def single_core(ranking: Sequence[Ranked]) -> Ranked | None:
    return next((entry for entry in ranking if entry.example.on_one_core), None)


def worst_known(ranking: Sequence[Ranked]) -> tuple[str, Ranked | None]:
    """The last placement and a word for it. One that is last for lack of a result doesn't count."""
    known = [entry for entry in ranking if entry.rank > 1 and not entry.capacity.lower_bound]
    worst = known[-1] if known else None
    return "worst" if worst is ranking[-1] else "worst known", worst


def tie_text(ranking: Sequence[Ranked], entry: Ranked) -> str:
    """What to say after naming an entry. Its neighbours count, whichever tie they fell in."""
    others = sum(_ties(entry.capacity, other.capacity) for other in ranking if other is not entry)
    if entry.rank == 1:
        tied = max(entry.sharing, others + 1)
        return f" (1 of {tied} tied)" if tied > 1 else ""
    repeated = any(point.intervals for point in entry.capacity.points)
    how = "within its interval" if repeated else f"within {TIE:.0%}"
    return f" ({others} more {how})" if others else ""


def ranking_tie_rule(ranking: Sequence[Ranked]) -> str:
    """To follow "a tie is"."""
    points = [point for entry in ranking if (point := entry.capacity.deciding)]
    if ranking[0].capacity.searched:
        return tie_rule("capacity", CAPACITY, points)
    if ranking[0].capacity.is_closed_loop:
        return tie_rule("throughput", ACHIEVED, points)
    return f"the same load, and {tie_rule('CPU', CPU, points)}"


def merit(capacity: Capacity) -> tuple[float, float]:
    """The best is the least."""
    # With no load carried there is no CPU to compare, and the cheapest may be doing the least.
    cost = capacity.cpu_percent if capacity.carried else -capacity.peak_mbps
    mbps = capacity.peak_mbps if capacity.is_closed_loop else capacity.load_mbps
    return -mbps, math.inf if math.isnan(cost) else cost


def _ties(
    first: Capacity, other: Capacity, alike: Callable[[Column, Valued, Valued], bool] = are_tied
) -> bool:
    one, two, column = first.deciding, other.deciding, first.decided_by
    if not (one and two):
        return one is two
    measured = first.searched or (first.is_closed_loop and other.is_closed_loop)
    if column != other.decided_by or (not measured and first.load_mbps != other.load_mbps):
        return False
    return alike(column, (one, column(one)), (two, column(two)))
