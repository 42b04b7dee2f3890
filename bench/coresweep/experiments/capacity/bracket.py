"""Which load to try next, from those that were carried and what the others achieved."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

MOST_RUNS = 10
TIGHT, PROMISED = 1.007, 1.01  # the highest load carried, to the lowest that was not
JUST_UNDER = 0.998
# Far above its capacity a system works differently, so what it achieves there is a rough guide.
FAR, MILD_OVERLOAD = 1.2, 1.08
STRIDE, CLIMB = 4, 1.15
SLIDE = 0.95
# The least step down, after each guess in turn has been wrong.
RETREATS = (1.002, 1.02, 1.08, 1.3, 2, STRIDE)


@dataclass
class Bracket:
    low: float = 0  # carried
    high: float = math.inf  # not carried
    runs: int = 0
    _hints: list[float] = field(default_factory=list)
    _climbs: int = 0
    _retreats: int = 0
    _guessed: bool = False  # whether the last load was
    _sliding: bool = False  # it loses packets long before it is full, so its hints say little

    def carried(self, load: float) -> None:
        self.low, self.runs = load, self.runs + 1

    def not_carried(self, load: float, hints: Sequence[float]) -> None:
        """`hints` are loads that it might carry, the likeliest first."""
        if self.runs > 1 and not self.low and hints and self._hints:
            self._sliding |= hints[0] < SLIDE * self._hints[0]
        self.high, self.runs, self._hints = load, self.runs + 1, list(hints)

    def is_within(self, ratio: float) -> bool:
        return self.high <= ratio * self.low

    @property
    def finished(self) -> bool:
        return self.runs == MOST_RUNS or self.is_within(TIGHT)

    def next_load(self) -> float:
        after_guess, self._guessed = self._guessed, False
        if self.high == math.inf:
            return STRIDE * self.low
        return self._between(after_guess) if self.low else self._below()

    def _below(self) -> float:
        if self._sliding:
            return self.high / 2
        if not self._hints:
            return self.high / STRIDE
        hint = self._hints[0]
        if self.high > FAR * hint:
            return MILD_OVERLOAD * hint
        retreat = self.high / RETREATS[min(self._retreats, len(RETREATS) - 1)]
        self._retreats += 1
        self._guessed = hint * JUST_UNDER <= retreat
        return min(hint * JUST_UNDER, retreat)

    def _between(self, after_guess: bool) -> float:
        hint = next((each for each in self._hints if each > self.low * PROMISED), 0)
        far, middle = self.high > FAR * hint, math.sqrt(self.low * self.high)
        if after_guess and not hint:
            load = self.low * TIGHT * 0.9999  # one more run proves a good guess
        elif hint:
            load = hint * (MILD_OVERLOAD if far else JUST_UNDER)
        else:  # the hints were too low, but seldom are by much
            self._climbs += 1
            load = min(middle, self.low * CLIMB**self._climbs)
        if self._sliding or load >= self.high or not self._can_spare(load):
            return middle
        self._guessed = bool(hint) and not far
        return load

    def _can_spare(self, load: float) -> bool:
        """Whether halving would keep the promise whatever came of this load, or can't anyway."""
        closable: float = PROMISED ** (2 ** (MOST_RUNS - self.runs - 1))
        widest = max(load / self.low, self.high / load)
        return widest <= closable or not self.is_within(closable**2)
