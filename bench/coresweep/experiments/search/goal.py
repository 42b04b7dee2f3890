"""What is looked for: columns to minimise or maximise, and limits on others."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from coresweep.model.result import Result, Row
from coresweep.support.errors import InputError, suggest
from coresweep_analysis.starvation import starved_among

TIE = 0.02  # as in a ranking
CAPACITY = "capacity_mbps"
CORES_USED = "cores_used"
LEAST = "least_mbps"  # the worst served client's achieved_mbps
OF_A_POINT = (
    *("cpu_percent", "polling_percent", "jain_index", CAPACITY, CORES_USED),
    *(f"{what}_per_packet" for what in ("cycles", "kernel_entries", "ipis", "instructions")),
    "shared_lines_per_packet",
)
# Columns of flows.csv, and how the clients' values make one.
OF_A_FLOW: dict[str, Callable[[list[float]], float]] = {
    **dict.fromkeys(("achieved_mbps", "offered_mbps"), math.fsum),
    **dict.fromkeys((f"rtt_{what}_us" for what in ("min", "mean", "p50", "p99", "max")), max),
    "loss_percent": max,
    LEAST: min,
}


@dataclass(frozen=True)
class Column:
    name: str
    client: str = ""

    def __str__(self) -> str:
        return f"{self.name}.{self.client}" if self.client else self.name

    def of(self, result: Result, cores_used: int) -> float | None:
        if result.status != "ok":
            return None
        if self.name in OF_A_POINT:
            return (result.point | {CORES_USED: cores_used}).get(self.name)
        key = "achieved_mbps" if self.name == LEAST else self.name
        flows = [flow for flow in result.flows if self.client in ("", flow["client"])]
        if key.startswith("rtt_") and _lacks_replies(flows, starved_among(result.flows)):
            return None  # the few replies that it gets, or its neighbours', must not keep a limit
        if key == "loss_percent" and any(flow.get("achieved_mbps") == 0 for flow in flows):
            return None  # a stalled TCP stream loses nothing
        measured = [flow[key] for flow in flows if flow.get(key) is not None]
        return OF_A_FLOW[self.name](measured) if measured else None


def _lacks_replies(flows: Sequence[Row], starved: Collection[str]) -> bool:
    return any(
        flow["client"] in starved or flow.get("achieved_mbps") == 0 or flow.get("received") == 0
        for flow in flows
    )


@dataclass(frozen=True)
class Aim:
    column: Column
    sign: int  # 1 if less is better, -1 if more is
    bound: float | None = None  # that a limit allows

    def __str__(self) -> str:
        if self.bound is None:
            return f"{'minimise' if self.sign > 0 else 'maximise'} {self.column}"
        return f"{self.column} {'<=' if self.sign > 0 else '>='} {self.bound:g}"


@dataclass(frozen=True)
class Goal:
    objectives: tuple[Aim, ...]
    limits: tuple[Aim, ...] = ()
    carried: bool = True

    @property
    def aims(self) -> tuple[Aim, ...]:
        return self.objectives + self.limits

    def values(self, result: Result, cores_used: int) -> list[float | None]:
        return [aim.column.of(result, cores_used) for aim in self.aims]

    def costs(self, result: Result, cores_used: int) -> tuple[float, ...] | None:
        """The objectives, with less always better. None if the point is ruled out."""
        if result.status != "ok" or (self.carried and not result.point["carried"]):
            return None
        costs = []
        for aim, value in zip(self.aims, self.values(result, cores_used), strict=True):
            if value is None or (aim.bound is not None and aim.sign * (value - aim.bound) > 0):
                return None
            costs.append(aim.sign * value)
        return tuple(costs[: len(self.objectives)])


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
    if Column(CAPACITY) in {aim.column for aim in limits} - {aim.column for aim in objectives}:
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
    name, _, client = text.strip().partition(".")
    known = [*OF_A_POINT, *OF_A_FLOW]
    if name.lower() not in known:
        raise InputError(f"{where}: no such column; {suggest(name, known)}")
    if client and name.lower() in OF_A_POINT:
        raise InputError(f"{where}: {name} is of a whole point, not of a client")
    if client and client not in clients:
        raise InputError(f"{where}: no such client; {suggest(client, clients)}")
    return Column(name.lower(), client)
