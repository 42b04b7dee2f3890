"""A result folder as cases: what was measured under each combination of the swept keys."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coresweep.experiments.repeats import student
from coresweep.store.tables import FolderError, Parser, number, read_table, whole
from coresweep_analysis.folder import read_folder
from coresweep_analysis.results import PLACEMENT, SEED, Point, Results, Settings
from coresweep_analysis.starvation import starved_at

CAPACITY, CPU, ACHIEVED = "capacity_mbps", "cpu_percent", "achieved_mbps"
NAME = re.compile(r"[^+|]+")  # of a placement: its file may have been edited
RTTS = ("rtt_mean_us", "rtt_p99_us")
SLIGHT_LOSS_PERCENT = 10
INTERVALS: dict[str, Parser] = {
    **{"point": whole, "client": str, "column": str},
    **{"low": number, "high": number, "repeats": whole},
}

Subject = tuple[str, str]  # a column, and its client or nothing


@dataclass(frozen=True)
class Estimate:
    mean: float
    deviation: float = math.nan  # of one run
    count: int = 1


@dataclass(frozen=True)
class Case:
    """A point, or those that differ only in their seed."""

    number: int
    problem: str  # why it is not ok
    carried: bool
    carried_clients: set[str]
    starved_clients: set[str]
    timed_clients: set[str]  # whose RTT is not just that of a full queue
    estimates: dict[Subject, Estimate]
    offered_mbps: float
    seeds: tuple[str, ...] | None  # None unless they decide every figure, as in the simulator
    even: bool
    packets: int


class Side:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.results: Results = read_folder(path)
        self.axes = list(self.results.manifest["experiment"].get("sweep", {}))
        rows = read_table(path / "points.csv", {"point": whole, CAPACITY: number}, [CAPACITY])
        self._capacities = {row["point"]: row[CAPACITY] for row in rows}
        self._spreads: dict[tuple[int, str, str], tuple[float, int]] = {}
        intervals = path / "intervals.csv"
        for row in read_table(intervals, INTERVALS) if intervals.exists() else ():
            count, margin = row["repeats"], (row["high"] - row["low"]) / 2
            if count < 2 or not margin >= 0:
                raise FolderError(
                    f"{intervals}: point {row['point']}: {row['column']} needs two repeats or "
                    "more, and a low that is at most its high"
                )
            deviation = margin * math.sqrt(count) / student(count - 1)
            self._spreads[row["point"], row["column"], row["client"]] = deviation, count

    def cases(self, keys: Sequence[str], *, named_placements: bool) -> dict[Settings, Case]:
        groups: dict[Settings, list[Point]] = {}
        seen: Counter[object] = Counter()
        for point in self.results.points:
            values = {key: _spelt(self.results.value_at(point, key)) for key in keys}
            if PLACEMENT in keys and not (named_placements and NAME.fullmatch(values[PLACEMENT])):
                values[PLACEMENT] = point.placement
            # Points that nothing tells apart are matched in their order.
            identity = (*values.values(), point.swept.get(SEED))
            seen[identity] += 1
            if seen[identity] > 1:
                values["copy"] = str(seen[identity])
            groups.setdefault(tuple(values.items()), []).append(point)
        return {settings: self._case(points) for settings, points in groups.items()}

    def _case(self, points: Sequence[Point]) -> Case:
        first, value = points[0], self.results.value_at
        each = list(map(self._estimates, points))
        shared = [subject for subject in each[0] if all(subject in other for other in each)]
        seeds = (f"{value(p, SEED)} x{value(p, 'traffic.repeats') or 1}" for p in points)
        return Case(
            first.number,
            next((f"{p.status}: {p.reason}" for p in points if not p.ok), ""),
            all(point.carried for point in points),
            {c for c in first.flows if all(self.results.is_carried(p, c) for p in points)},
            {client for point in points for client in starved_at(self.results, point)},
            {c for c in first.flows if all(self._is_timed(p, c) for p in points)},
            {subject: _pooled([other[subject] for other in each]) for subject in shared},
            first.total("offered_mbps"),
            tuple(sorted(seeds)) if first.target == "sim" else None,
            value(first, "traffic.arrivals") in (None, "even"),
            int(value(first, "traffic.packets") or 0),
        )

    def _is_timed(self, point: Point, client: str) -> bool:
        """A lossy wire keeps a client from being carried, and leaves its latency as it was."""
        lost = point.flow(client, "loss_percent")
        settled = not point.is_unsteady(client) and 0 < lost <= SLIGHT_LOSS_PERCENT
        return settled or self.results.is_carried(point, client)

    def _estimates(self, point: Point) -> dict[Subject, Estimate]:
        means = {(CAPACITY, ""): self._capacities[point.number], (CPU, ""): point.cpu_percent}
        for client in point.flows:
            means |= {(column, client): point.flow(client, column) for column in (ACHIEVED, *RTTS)}
        return {
            subject: Estimate(mean, *self._spreads.get((point.number, *subject), (math.nan, 1)))
            for subject, mean in means.items()
            if point.ok and not math.isnan(mean)
        }


def _spelt(value: Any) -> str:  # noqa: ANN401 (it is JSON)
    """As read_folder spells a swept value."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _pooled(estimates: Sequence[Estimate]) -> Estimate:
    if len(estimates) == 1:
        return estimates[0]
    means = [each.mean for each in estimates]
    return Estimate(statistics.fmean(means), statistics.stdev(means), len(means))
