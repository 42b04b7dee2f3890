"""A sweep's settings ranked by one column, under each load."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache

from coresweep.model.columns import Column
from coresweep.model.objective import Objective
from coresweep.store.record import Record, Settings
from coresweep_analysis.results import Results, grouped
from coresweep_analysis.starvation import starved_at
from coresweep_analysis.ties import are_tied, shared_ranks, within_noise

# A designer can't choose these, so each of their values has a ranking of its own.
LOADS = re.compile(r".*\.(load_mbps|outstanding)")
CIRCUMSTANCES = re.compile(
    r"(traffic|wire|crashes|timeline)\..*|system\.(machine|engine|link_mbps)|target|repeat"
    r"|clients\.[^.]*\.(payload|reply_payload|replies|work|work_mix|think_us|protocol)"
)
SHOWN = 4  # rankings in the answer and in the figure


class Tier(IntEnum):
    """No value, however good, lifts a point out of its tier."""

    FINE, NOT_CARRIED, NO_VALUE, STARVES = range(4)


@dataclass(frozen=True, eq=False)
class Entry:
    point: Record
    value: float
    tier: Tier
    choice: Settings

    @property
    def is_measured(self) -> bool:
        return self.tier <= Tier.NOT_CARRIED


@dataclass(frozen=True, eq=False)
class Standing:
    """The points that differ only in what a designer chooses."""

    condition: Settings
    ties: list[list[Entry]]  # best first, and so is each tie
    failed: list[Record]

    @cached_property
    def entries(self) -> list[Entry]:
        return [entry for tie in self.ties for entry in tie]

    @property
    def winner(self) -> Entry:
        return self.ties[0][0]

    @cached_property
    def ranks(self) -> dict[Entry, int]:
        places = {entry: place for place, entry in enumerate(self.entries, start=1)}
        return {entry: places[tie[0]] for tie in self.ties for entry in tie}

    @cached_property
    def rank_texts(self) -> dict[Entry, str]:
        return {e: f"{'=' * (len(tie) > 1)}{self.ranks[e]}" for tie in self.ties for e in tie}

    @property
    def best(self) -> list[Entry]:
        """Empty if every setting starves a client or has no value."""
        return self.ties[0] if self.winner.is_measured else []

    @property
    def beaten(self) -> list[Entry]:
        """Those that lose by their value alone."""
        others = self.entries[len(self.ties[0]) :] if self.best else []
        return [entry for entry in others if entry.tier == self.winner.tier]

    @property
    def spread(self) -> float:
        return gap(self.winner.value, self.beaten[-1].value) if self.beaten else 0


def gap(one: float, other: float) -> float:
    """From 0 for equal values to 1 for nothing against something."""
    return abs(one - other) / (max(abs(one), abs(other)) or 1)


def is_alike(column: Column, one: Entry, other: Entry) -> bool:
    return are_tied(column, (one.point, one.value), (other.point, other.value))


class Standings:
    def __init__(self, results: Results, objective: Objective) -> None:
        self.results, self.objective, self.column = results, objective, objective.column
        axes = list(results.axes)
        others = [key for key in axes if not LOADS.fullmatch(key)]
        self.choices = [key for key in others if not CIRCUMSTANCES.fullmatch(key)] or others or axes
        points = results.points
        if search := results.search:
            points = [trial.point for trial in search.trials if trial.eligible]
        self.each = [
            self._standing(condition, same)
            for condition, same in grouped(points, results.axes_but(*self.choices)).items()
            if any(point.ok for point in same)
        ]

    @property
    def has_values(self) -> bool:
        return any(not math.isnan(e.value) for standing in self.each for e in standing.entries)

    @cached_property
    def deciding(self) -> Standing:
        """Where the choice matters most, among the loads that the winner copes with."""

        def weight(standing: Standing) -> tuple[bool, bool, float, bool]:
            point, client = standing.winner.point, self.column.client
            copes = self.results.is_carried(point, client) if client else _is_carried(point)
            return bool(standing.best), copes, standing.spread, len(standing.ties) > 1

        return max(reversed(self.each), key=weight)

    @cached_property
    def shown(self) -> list[Standing]:
        """The deciding one and others from first to last, in the sweep's order."""
        if len(self.each) <= SHOWN:
            return self.each
        chosen = (self.deciding, self.each[-1], self.each[0], *self.each[len(self.each) // 2 :])
        return sorted(list(dict.fromkeys(chosen))[:SHOWN], key=self.each.index)

    @cached_property
    def starving(self) -> set[Settings]:
        """The choices that starve a client under some load."""
        return {e.choice for s in self.each for e in s.entries if e.tier == Tier.STARVES}

    @cached_property
    def overall(self) -> list[Settings]:
        """Every choice: those that ever starve a client last, and the rest by how often they are
        best, and then by their place in the deciding ranking."""
        wins = dict.fromkeys((e.choice for s in (self.deciding, *self.each) for e in s.entries), 0)
        for entry in (entry for standing in self.each for entry in standing.best):
            wins[entry.choice] += 1
        return sorted(wins, key=lambda choice: (choice in self.starving, -wins[choice]))

    def _standing(self, condition: Settings, points: Sequence[Record]) -> Standing:
        def order(entry: Entry) -> tuple[int, float]:
            return entry.tier, self.objective.sign * entry.value if entry.is_measured else 0

        def is_level(one: Entry, other: Entry) -> bool:
            alike = not one.is_measured or is_alike(self.column, one, other)
            return one.tier == other.tier and alike

        def is_near(one: Entry, other: Entry) -> bool:
            pair = (one.point, one.value), (other.point, other.value)
            return one.tier == other.tier and within_noise(self.column, *pair)

        entries = sorted((self._entry(point) for point in points if point.ok), key=order)
        ties: dict[int, list[Entry]] = {}
        for entry, rank in zip(entries, shared_ranks(entries, is_level, is_near), strict=True):
            ties.setdefault(rank, []).append(entry)
        return Standing(condition, list(ties.values()), [p for p in points if not p.ok])

    def _entry(self, point: Record) -> Entry:
        value, tier = self.column(point), Tier.FINE
        if starved_at(self.results, point):
            tier = Tier.STARVES
        elif math.isnan(value):
            tier = Tier.NO_VALUE
        elif self.objective.must_carry and not _is_carried(point):
            tier = Tier.NOT_CARRIED
        return Entry(point, value, tier, point.settings(self.choices))


def _is_carried(point: Record) -> bool:
    """It has the benefit of a doubt that comes only of noise, or of a table that does not say."""
    return point.carried is not False or point.undecided


@lru_cache(maxsize=1)  # the answer, a figure and a table all ask
def standings_of(results: Results) -> Standings | None:
    """None if there is nothing to rank by. QEMU's timing would rank only its jitter."""
    if not results.objective or all(map(results.is_emulated, results.points)):
        return None
    standings = Standings(results, results.objective)
    return standings if standings.has_values else None
