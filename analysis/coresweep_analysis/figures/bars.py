"""A column of horizontal bars with their values, for figures with a row for each variant."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from coresweep.model.statistics import Interval
from coresweep_analysis.figures.curves import error_bars
from coresweep_analysis.figures.sheet import Sheet
from coresweep_analysis.figures.style import HOLLOW, measured
from coresweep_analysis.wording import amount

ROOM_FOR_VALUES = 1.5


def bar_column(
    sheet: Sheet,
    axes: Axes,
    values: Sequence[float | None],
    colour: str | Sequence[str],
    *,
    hollow: Sequence[bool] = (),
    texts: Sequence[str] = (),
    intervals: Sequence[Interval | None] = (),
) -> None:
    """Row 0 is at the top. None leaves a row blank, and NaN says that it has no value."""
    rows = {y: value for y, value in enumerate(values) if value is not None}
    highs = {y: interval[1] for y, interval in enumerate(intervals) if interval}
    longest = max([*measured(rows.values()), *highs.values()], default=0) or 1
    for y, value in rows.items():
        end = 0 if math.isnan(value) else highs.get(y, value)
        text = texts[y] if texts else amount(value)
        axes.text(end + longest / 30, y, text, va="center", fontsize=8, in_layout=False)
    drawn = {y: value for y, value in rows.items() if not math.isnan(value)}
    edges = [colour if isinstance(colour, str) else colour[y] for y in drawn]
    fills = [HOLLOW if hollow and hollow[y] else edge for y, edge in zip(drawn, edges, strict=True)]
    sheet.has_hollow |= HOLLOW in fills
    bars = axes.barh(list(drawn), list(drawn.values()), 0.62, edgecolor=edges, linewidth=0.8)
    for bar, fill in zip(bars, fills, strict=True):
        bar.set(facecolor=fill, in_layout=False)
    error_bars(sheet, axes, enumerate(intervals), "black", across=True)
    axes.set(xlim=(0, longest * ROOM_FOR_VALUES), ylim=(len(values) - 0.4, -0.6), yticks=[])
    axes.xaxis.set_major_locator(MaxNLocator(3) if any(drawn.values()) else NullLocator())
