"""Whether a finding holds. One rule serves all, and no config can set a tolerance."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

from coresweep.model.columns import Column
from coresweep.model.statistics import TIE
from coresweep.model.study import Finding, Reading
from coresweep.store.record import Record
from coresweep_analysis.study.reading import Run

# Tighter than the default profile's error on data left out of its fit, so that "holds" is a test.
TOLERANCE = 0.10
TOLERANCE_POINTS = 3

HOLDS, DIFFERS, UNTESTABLE, NO_RESULT = "holds", "differs", "can't be tested here", "no result"
WORDS = (HOLDS, DIFFERS, UNTESTABLE, NO_RESULT)
RULE = (
    f"A published number holds if ours is within {TOLERANCE:.0%} of it. If the number is itself "
    f"a percentage by which two figures differ, {TOLERANCE_POINTS} points will do too. “Same”, "
    f"“above” and “below” are decided by a tie of {TIE:.0%}, or of {100 * TIE:g} points for such a "
    "percentage."
)
REDUCTIONS: dict[str, Callable[[list[float]], float]] = {"max": max, "min": min, "mean": fmean}

Place = tuple[str, float]  # a variant and an x


@dataclass(frozen=True)
class Verdict:
    word: str
    value: float = math.nan
    parts: tuple[float, ...] = ()  # the two figures of a comparison
    unsteady: bool = False  # it rests on a point that is not steady
    extrapolated: str = ""
    points: tuple[Record, ...] = ()  # all that it read
    deciding: tuple[Place, ...] = ()  # for each reading, the point that gave its number


def bounds(finding: Finding) -> tuple[float, float]:
    """Between which our number must lie for the finding to hold."""
    published = finding.published or 0
    tie = 100 * TIE if finding.against else TIE * abs(published)
    error = max(TOLERANCE * abs(published), TOLERANCE_POINTS if finding.against else 0)
    low, high = {
        "about": (-error, error),
        "same": (-tie, tie),
        "above": (tie, math.inf),
        "below": (-math.inf, -tie),
        "at_least": (-tie, math.inf),
        "at_most": (-math.inf, tie),
    }[finding.relation]
    return published + low, published + high


def judge(finding: Finding, run: Run) -> Verdict:
    if not finding.ours:
        return Verdict(UNTESTABLE)
    value, points, place = _read(finding.ours, run)
    places = [place]
    unsteady = _is_unsteady(finding.ours, points)
    parts: tuple[float, ...] = ()
    if finding.against:
        base, more, place = _read(finding.against, run)
        places.append(place)
        parts, points = (value, base), points + more
        unsteady = unsteady or _is_unsteady(finding.against, more)
        value = 100 * (value / base - 1) if base else math.nan
    if math.isnan(value):
        return Verdict(NO_RESULT)
    low, high = bounds(finding)
    ways = dict.fromkeys(way for p in points for way in p.text("extrapolated").split(", ") if way)
    word = HOLDS if low <= value <= high else DIFFERS
    return Verdict(word, value, parts, unsteady, ", ".join(ways), tuple(points), tuple(places))


def _is_unsteady(reading: Reading, points: list[Record]) -> bool:
    """One client's figure is steady if that client is, whatever its neighbours do."""
    client = Column.parse(reading.measure).client
    return any(point.is_unsteady(client) for point in points)


def _read(reading: Reading, run: Run) -> tuple[float, list[Record], Place]:
    """NaN if any of its points has no value, since the rest would pass for the whole. The
    place of a mean is its line's end."""
    measure, at = Column.parse(reading.measure), reading.at
    lines = {
        name: run.lines[name] if isinstance(at, str) else {at: run.lines[name][at]}
        for name in reading.variants or run.lines
    }
    points = [point for line in lines.values() for point in line.values()]
    if any(math.isnan(measure(point)) for point in points):
        return math.nan, points, ("", math.nan)
    along = REDUCTIONS[at if isinstance(at, str) else "max"]
    values = {name: along(list(map(measure, line.values()))) for name, line in lines.items()}
    name = (min if reading.take == "min" else max)(values, key=values.__getitem__)
    giving = (x for x, point in lines[name].items() if measure(point) == values[name])
    return values[name], points, (name, max(giving, default=max(lines[name])))
