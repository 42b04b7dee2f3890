"""What is looked for: columns to minimise or maximise, and limits on others."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from coresweep.model.columns import CAPACITY, CORES_USED, Aim, Column
from coresweep.model.objective import column_named
from coresweep.model.result import Result
from coresweep.model.statistics import TIE
from coresweep.support.errors import InputError


@dataclass(frozen=True)
class Goal:
    objectives: tuple[Aim, ...]
    limits: tuple[Aim, ...] = ()
    carried: bool = True

    @property
    def aims(self) -> tuple[Aim, ...]:
        return self.objectives + self.limits

    def values(self, result: Result, cores_used: int) -> list[float | None]:
        return [value_of(aim.column, result, cores_used) for aim in self.aims]

    def costs(self, result: Result, cores_used: int) -> tuple[float, ...] | None:
        """The objectives, with less always better. None if the point is ruled out."""
        if not result.ok or (self.carried and not result.carried):
            return None
        costs = []
        for aim, value in zip(self.aims, self.values(result, cores_used), strict=True):
            if value is None or (aim.bound is not None and aim.sign * (value - aim.bound) > 0):
                return None
            costs.append(aim.sign * value)
        return tuple(costs[: len(self.objectives)])


def value_of(column: Column, result: Result, cores_used: int) -> float | None:
    value = cores_used if column == CORES_USED and result.ok else column(result)
    return None if math.isnan(value) else value


def best_of(costs: Sequence[tuple[float, ...] | None]) -> list[int]:
    """Which are beaten by no other, by the first objective. Of equals, the first."""
    best: list[int] = []
    least = math.inf
    for cost, index in sorted((cost, index) for index, cost in enumerate(costs) if cost):
        if not best or (len(cost) > 1 and cost[-1] < least):
            best.append(index)
            least = cost[-1]
    return best


def winners_of(costs: Sequence[tuple[float, ...] | None]) -> list[int]:
    """The best, less any that gains only a tie in one column for a real loss in the other."""
    front = {index: cost for index in best_of(costs) if (cost := costs[index])}
    for index, cost in list(front.items()):
        for other in list(front.values()):
            gaps = [(a - b) / (max(abs(a), abs(b)) or 1) for a, b in zip(cost, other, strict=True)]
            if min(gaps) > -TIE and max(gaps) > TIE:
                front.pop(index, None)
    return list(front)


def parse_goal(
    minimise: Sequence[str],
    maximise: Sequence[str],
    require: Sequence[str],
    clients: Collection[str],
    *,
    carried: bool,
) -> Goal:
    objectives = [
        *(Aim(_column(f"--minimise {text}", text, clients), 1) for text in minimise),
        *(Aim(_column(f"--maximise {text}", text, clients), -1) for text in maximise),
    ]
    if not 1 <= len({aim.column for aim in objectives}) == len(objectives) <= 2:
        raise InputError(
            "give one column to --minimise or --maximise, or two different ones for their "
            "Pareto front; for example, --minimise cpu_percent"
        )
    limits = tuple(_limit(text, clients) for text in require)
    if CAPACITY in {aim.column for aim in limits} - {aim.column for aim in objectives}:
        raise InputError(
            f"--require {CAPACITY}: every column would be measured at each point's own capacity; "
            "set the load that must be carried instead, with --set traffic.load_mbps=N"
        )
    return Goal(tuple(objectives), limits, carried)


def _limit(text: str, clients: Collection[str]) -> Aim:
    where = f"--require {text}"
    parts = re.fullmatch(r"\s*([\w.]+)\s*([<>])=\s*(\d+\.?\d*|\.\d+)\s*", text)
    if not parts:
        raise InputError(f"{where}: should be a column, <= or >=, and a number: 'rtt_p99_us<=500'")
    return Aim(_column(where, parts[1], clients), 1 if parts[2] == "<" else -1, float(parts[3]))


def _column(where: str, text: str, clients: Collection[str]) -> Column:
    if (column := column_named(where, text, clients)).metric.subject == "core":
        raise InputError(f"{where}: a search can't name a core, since it renumbers them")
    return column
