"""What somebody else measured, drawn beside our lines: curves, single numbers and ceilings."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes

from coresweep.model.columns import Column
from coresweep.model.study import Declaration
from coresweep_analysis.figures.curves import WHOLE_MARKERS
from coresweep_analysis.figures.style import INK, Style
from coresweep_analysis.study.reading import Run

STAR: Style = {"marker": "*", "markersize": 12, "markeredgecolor": "black", "linestyle": ""}
STAR |= {"markeredgewidth": 0.6, "zorder": 4}
ARROW: Style = {"arrowstyle": "->", "color": INK, "linewidth": 0.8, "shrinkA": 5, "shrinkB": 1}
CEILING: Style = {"linestyle": (0, (4, 6)), "linewidth": 1.3, "zorder": 1.8}
CROSSES: Style = {"marker": "x", "markersize": 5, "linestyle": ":", "linewidth": 1, "zorder": 3}


@dataclass(frozen=True)
class Quoted:
    """One measure's published values. With no x, its one value is a ceiling."""

    measure: Column
    variant: str | None  # ours that it is the counterpart of
    label: str  # none for a finding's number
    source: str
    xs: Sequence[float]
    ys: Sequence[float]
    joined: bool = False

    @property
    def is_starred(self) -> bool:
        return bool(self.xs) and not self.joined


def quoted_in(declaration: Declaration, run: Run) -> Iterator[Quoted]:
    """The declared series, and the findings' numbers that are one line's point or ceiling."""
    for series in declaration.published:
        joined = series.joined and len(series.x) > 1
        for text, values in series.values.items():
            measure = Column.parse(text)
            yield Quoted(
                measure, series.variant, series.label, series.source, series.x, values, joined
            )
    for finding in declaration.findings:
        reading, y = finding.ours, finding.published
        if not (reading and finding.is_numeric) or finding.against or finding.follow_up:
            continue
        variants = reading.variants or list(run.lines)
        if len(variants) == 1 and y is not None and reading.at not in ("min", "mean"):
            xs = [] if isinstance(reading.at, str) else [reading.at]
            source = finding.source or declaration.figure.source
            yield Quoted(Column.parse(reading.measure), variants[0], "", source, xs, [y])


def draw_quoted(axes: Axes, quoted: Quoted, colour: str, run: Run, nth_ceiling: int) -> Style:
    """Returns the style, for the legend."""
    if not quoted.xs:
        # Every other one fills the gaps, so that two at one height both show.
        dashes: Style = {"color": colour, "linestyle": (5 * (nth_ceiling % 2), (4, 6))}
        axes.axhline(quoted.ys[0], **CEILING | dashes)
        return CEILING | {"color": colour}
    style: Style = (CROSSES if quoted.joined else STAR) | {"color": colour}
    axes.plot(quoted.xs, quoted.ys, **style, **WHOLE_MARKERS)
    if quoted.is_starred and quoted.variant is not None:
        # With an arrow, since a star may land on another line, and would pass for that one's.
        line = run.lines[quoted.variant]
        for x, y in zip(quoted.xs, quoted.ys, strict=True):
            if x in line and not math.isnan(ours := quoted.measure(line[x])):
                axes.annotate("", (x, ours), (x, y), arrowprops=ARROW, zorder=3.5)
    return style


def is_near(quoted: Quoted, run: Run, within: float) -> bool:
    """To its counterpart of ours, at each x that both have."""
    line, pairs = run.lines[quoted.variant or ""], zip(quoted.xs, quoted.ys, strict=True)
    gaps = [abs(quoted.measure(line[x]) - y) for x, y in pairs if x in line]
    return bool(gaps) and all(gap <= within for gap in gaps)


def sources_text(sources: Iterable[str]) -> str:
    """Two parts of one work, as in "Parker 2023, 7.4", name the work once."""
    parts: dict[str, list[str]] = {}
    for source in dict.fromkeys(sources):
        work, _, part = source.partition(", ")
        parts.setdefault(work, []).extend(filter(None, [part]))
    return "; ".join(", ".join([work, *own]) for work, own in parts.items())
