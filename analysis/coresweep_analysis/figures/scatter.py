"""Marks for points that lie on no line."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from coresweep.store.record import Record
from coresweep_analysis.figures.sheet import Sheet
from coresweep_analysis.figures.style import BLUE, GREY, HOLLOW, ORANGE, Style

RULED_OUT: Style = {"color": GREY, "marker": "s", "markersize": 3.5, "linestyle": ""}
ELIGIBLE: Style = {"color": BLUE, "marker": "o", "markersize": 4, "linestyle": ""}
BEST: Style = {"color": ORANGE, "marker": "D", "markersize": 6, "linestyle": "", "zorder": 4}
MAX_NUMBERED = 12

Mark = tuple[Record, float, float]


def scatter(sheet: Sheet, axes: Axes, marks: Sequence[Mark], style: Style, label: str = "") -> None:
    for hollow in (False, True):
        if places := [(x, y) for point, x, y in marks if point.unsteady == hollow]:
            fill = HOLLOW if hollow else style["color"]
            axes.plot(*zip(*places, strict=True), **style, markerfacecolor=fill)
            sheet.has_hollow |= hollow
    if marks and label:
        sheet.name_line(label, style)


def number(axes: Axes, marks: Sequence[Mark]) -> None:
    """Each point's number beside it, unless they are too many to read."""
    for point, x, y in marks if len(marks) <= MAX_NUMBERED else ():
        axes.annotate(str(point.number), (x, y), (6, -3), textcoords="offset points", fontsize=8)
