"""A result folder in memory. A value that was not measured is NaN."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from coresweep.store.tables import Row

OS = "system.os"
LINUX = "linux"
PLACEMENT = "system.placement"
POLICY = "system.tx_policy"
LOAD = "traffic.load_mbps"
SEED = "traffic.seed"
VARIANT = "variant"

USUAL_MAX_LOSS_PERCENT = 0.1
EDGE_ERROR = 0.02  # of a throughput, from the replies that cross the edges of its window

Settings = tuple[tuple[str, str], ...]
Interval = tuple[float, float]  # of a mean over repeats, at 95%


@dataclass(frozen=True)
class Rerun:
    """A point with one of the profile's constants changed."""

    ok: bool
    carried: bool
    achieved_mbps: float
    cpu_percent: float


@dataclass(eq=False)
class Point:
    """A point that is not ok has no flows, cores or CPU, so nothing can draw it as data."""

    number: int
    status: str
    reason: str
    steady: bool | None
    carried: bool | None
    target: str
    placement: str
    what_if: str
    caveat: str
    swept: dict[str, str]
    cpu_percent: float
    polling_percent: float = math.nan
    per_packet: dict[str, float] = field(default_factory=dict)
    extrapolated: str = ""
    bottleneck: str = ""
    bottleneck_where: str = ""
    bottleneck_percent: float = math.nan
    bottleneck_binds: bool | None = None
    second_bottleneck: str = ""
    second_bottleneck_where: str = ""
    cpu_margin_percent: float = math.nan  # of one window, at about 99%
    flows: dict[str, Row] = field(default_factory=dict)
    cores: dict[int, Row] = field(default_factory=dict)
    components: list[Row] = field(default_factory=list)
    stages: dict[str, list[tuple[str, float]]] = field(default_factory=dict)  # by client, in µs
    reruns: dict[str, Rerun] = field(default_factory=dict)  # by "constant = value"
    jain_index: float = math.nan
    capacity_mbps: float = math.nan
    capacity_runs: float = math.nan
    as_run: Settings = ()  # `swept` as in the table, before any key was added or dropped
    # By client and column. The client of a column of points.csv is "".
    intervals: dict[tuple[str, str], Interval] = field(default_factory=dict)
    rtts_us: dict[str, dict[float, float]] = field(default_factory=dict)  # by client, percentile
    predicted: dict[str, tuple[float, float]] = field(default_factory=dict)  # and measured
    # By client: each step's start and end in ms, and its Mb/s.
    timeline: dict[str, list[tuple[float, float, float]]] = field(default_factory=dict)
    events: list[Row] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def unsteady(self) -> bool:
        return self.ok and self.steady is False

    @property
    def undecided(self) -> bool:
        """Every client kept up, but the window was too noisy to call the load carried."""
        return self.unsteady and all(row.get("client_carried") for row in self.flows.values())

    @property
    def at_capacity(self) -> bool:
        return not math.isnan(self.capacity_mbps)

    @property
    def on_one_core(self) -> bool:
        return self.placement not in ("", LINUX) and "|" not in self.placement

    @property
    def placement_by_core(self) -> str:
        """Group i is core i, which the canonical form, being sorted, does not promise."""
        groups = self.placement.split("|")
        core_of = {row["component"]: row["core"] for row in self.components}
        by_core = {core_of.get(group.partition("+")[0]): group for group in groups}
        if None in by_core:
            return self.placement
        return "|".join(by_core.get(core, "") for core in range(max(core_of.values()) + 1))

    def flow(self, client: str, column: str) -> float:
        return float(self.flows[client][column]) if client in self.flows else math.nan

    def is_unsteady(self, client: str) -> bool:
        """The point's verdict stands in where the client has none of its own."""
        steady = self.flows.get(client, {}).get("client_steady")
        return self.unsteady if steady is None else not steady

    @property
    def figures(self) -> str:
        """All that was measured, as text so that NaN equals NaN."""
        flows = [self.flows[client] | {"point": None} for client in sorted(self.flows)]
        loads = sorted((row["component"], row["busy_percent"]) for row in self.components)
        verdicts = self.status, self.steady, self.carried
        totals = self.cpu_percent, self.capacity_mbps, self.jain_index
        return repr((verdicts, totals, flows, loads, self.timeline))

    def core(self, core: int, column: str) -> float:
        return float(self.cores[core][column]) if core in self.cores else math.nan

    def total(self, column: str) -> float:
        """Over all clients; NaN if one of them lacks it, since a part would pass for the whole."""
        return math.fsum(row[column] for row in self.flows.values()) if self.flows else math.nan

    def settings(self, keys: Iterable[str]) -> Settings:
        return tuple((key, self.swept[key]) for key in keys)


def grouped(points: Iterable[Point], keys: Sequence[str]) -> dict[Settings, list[Point]]:
    """The points that agree in these keys, in the sweep's order."""
    groups: dict[Settings, list[Point]] = {}
    for point in points:
        groups.setdefault(point.settings(keys), []).append(point)
    return groups


@dataclass(frozen=True)
class Aim:
    """A search's objective or, with a bound, one of its limits."""

    column: str
    sign: int  # 1 if less is better, -1 if more is
    bound: float = math.nan


@dataclass(frozen=True, eq=False)
class Trial:
    point: Point
    eligible: bool
    values: dict[str, float]  # of each aim's column


@dataclass(frozen=True)
class Search:
    objectives: list[Aim]
    limits: list[Aim]
    constraints: list[str]  # in words, the limits included
    must_carry: bool
    budget: int
    candidates: int
    exhaustive: bool
    trials: list[Trial]  # in the order tried
    best: list[Trial]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(aim.column for aim in (*self.objectives, *self.limits)))

    @property
    def has_front(self) -> bool:
        return len(self.objectives) > 1


@dataclass
class Results:
    name: str
    manifest: dict[str, Any]
    points: list[Point]
    clients: list[str]
    numeric: set[str]  # the swept keys whose values are numbers
    unplaced: list[Point] = field(default_factory=list)  # imported failures, whose load is unknown
    search: Search | None = None

    @property
    def every_point(self) -> list[Point]:
        return sorted([*self.points, *self.unplaced], key=lambda point: point.number)

    @cached_property
    def axes(self) -> dict[str, int]:
        """The keys that do vary, each with its number of values."""
        counts = {key: len(grouped(self.points, [key])) for key in self.points[0].swept}
        return {key: count for key, count in counts.items() if count > 1}

    @cached_property
    def finds_capacity(self) -> bool:
        return any(point.at_capacity for point in self.points)

    @cached_property
    def load_key(self) -> str | None:
        """None where a load that is given is only where a search for capacity starts."""
        if self.search or self.finds_capacity:
            return None
        if LOAD in self.axes:
            return LOAD
        return self._longest(key for key in self.axes if key.endswith(".load_mbps"))

    @cached_property
    def x_key(self) -> str | None:
        """What curves run over: the load, or else a quantity. A seed is a name, not a quantity."""
        if self.search:  # its points are on no grid
            return None
        quantities = (key for key in self.axes if key in self.numeric and key != SEED)
        return self.load_key or self._longest(quantities)

    def _longest(self, keys: Iterable[str]) -> str | None:
        return max(keys, key=self.axes.__getitem__, default=None)

    def axes_but(self, *keys: str | None) -> list[str]:
        return [key for key in self.axes if key not in keys]

    def load_mbps(self, point: Point) -> float:
        """The swept load; if none is swept, that of all clients together."""
        if point.at_capacity:
            return point.capacity_mbps
        return float(point.swept[self.load_key]) if self.load_key else point.total("offered_mbps")

    def is_carried(self, point: Point, client: str) -> bool:
        """Whether this client's load is, whatever becomes of the others'."""
        if client not in point.flows:
            return False
        row = point.flows[client]
        if row.get("client_carried") is not None:
            return bool(row["client_carried"])
        if point.carried or len(point.flows) == 1:
            return bool(point.carried)
        limit = self.value_at(point, "traffic.max_loss_percent")
        max_loss = float(USUAL_MAX_LOSS_PERCENT if limit is None else limit)
        asked = row["offered_mbps"] if math.isnan(row["demand_mbps"]) else row["demand_mbps"]
        if row["sent_mbps"] > 0 and row["offered_mbps"] > 0:
            asked *= row["sent_mbps"] / row["offered_mbps"]  # random arrivals send more or less
        edges = EDGE_ERROR + (1 / row["sent"] if row["sent"] > 0 else 0)
        keeps_pace = row["achieved_mbps"] >= (1 - max_loss / 100 - edges) * asked
        return bool(keeps_pace and not row["loss_percent"] > max_loss)

    @cached_property
    def clients_at_the_swept_load(self) -> list[str]:
        loads = [(point, self.load_mbps(point)) for point in self.points if point.ok]
        return [
            client
            for client in self.clients
            if all(math.isclose(p.flow(client, "offered_mbps"), x, abs_tol=1e-5) for p, x in loads)
        ]

    @cached_property
    def variants(self) -> dict[str, dict[str, Any]]:
        """Each variant's value of every key that some variant sets."""
        return self.setting("experiment", "variants") or {}

    def varies(self, key: str) -> bool:
        return key in self.axes or any(key in values for values in self.variants.values())

    def value_at(self, point: Point, key: str) -> Any:  # noqa: ANN401 (it is JSON)
        """A key's value at this point, wherever it was set."""
        own = self.variants.get(point.swept.get(VARIANT, ""), {}) | point.swept
        return own.get(key, self.setting("experiment", *key.split(".")))

    def is_emulated(self, point: Point) -> bool:
        """Also where QEMU stands in for a board."""
        return point.target == "qemu" or str(self.setting("board")).startswith("qemu")

    def setting(self, *path: str) -> Any:  # noqa: ANN401 (it is JSON)
        """A value from the manifest, or None: an imported folder's manifest may say little."""
        value: Any = self.manifest
        for name in path:
            value = value.get(name) if isinstance(value, dict) else None
        return value
