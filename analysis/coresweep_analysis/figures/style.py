"""Colours, markers and scales."""

import math
from collections.abc import Iterable
from typing import Any

from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

# Okabe and Ito's colour-blind-safe palette, with Tol's wine in place of its faint yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#882255")
# One more than the colours, so that 72 series differ in the pair.
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">")
BLUE, ORANGE, GREEN = COLOURS[:3]
GREY = "#bbbbbb"
INK = "#444444"
TARGET = "#8a3b00"
HOLLOW = "white"
LOG_RATIO = 30  # values that span more than this get a logarithmic axis

RC: dict[Any, Any] = {
    "text.parse_math": False,  # names come from the user, and may hold $
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # finding a place for a title is slow, and nothing is ever in its way
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-9, 9),
    "grid.color": "#e8e8e8",
    "lines.linewidth": 1.4,
    "lines.markersize": 5,
    "legend.frameon": False,
    "figure.dpi": 150,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}
COLUMN_RC: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7,
    "legend.columnspacing": 1.2,
    "legend.labelspacing": 0.3,
    "svg.hashsalt": "coresweep",  # or else its ids are random
}

Style = dict[str, Any]


def series_style(nth: int) -> Style:
    return {"color": COLOURS[nth % len(COLOURS)], "marker": MARKERS[nth % len(MARKERS)]}


def measured(values: Iterable[float]) -> list[float]:
    return [value for value in values if not math.isnan(value)]


def spans_decades(values: Iterable[float]) -> bool:
    known = measured(values)
    return bool(known) and min(known) > 0 and max(known) / min(known) > LOG_RATIO


def plain_log_ticks(axis: Axis) -> None:
    """Matplotlib's own labels for a logarithmic axis are math text, which is turned off."""
    low, high = axis.get_view_interval()
    subs = (1,) if high / low > 500 else (1, 3) if high / low > LOG_RATIO else (1, 2, 3, 5)
    axis.set_major_locator(LogLocator(subs=subs))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_formatter(NullFormatter())
