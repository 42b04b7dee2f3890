"""What every figure has around its panels: title, target, settings, legend and notes."""

from typing import Any

from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.text import Text

from coresweep_analysis.figures.style import HOLLOW, INK, TARGET, Style
from coresweep_analysis.results import Results
from coresweep_analysis.views import View
from coresweep_analysis.wording import broken, count, settings_text, setup_text, target_lines

# In inches.
MIN_WIDTH = 7.0
COLUMN_WIDTH = 3.3  # of a two-column paper
MARGIN = 0.12
GAP = 0.06
CHARACTER_EM = 0.58  # a little above the font's average, so that wrapped text stays inside


def wrapped(text: str, inches: float, points: float = 9) -> str:
    columns = int(inches * 72 / (points * CHARACTER_EM))
    return "\n".join(broken(text, columns))


def grid_of(count: int) -> tuple[int, int]:
    """The rows and columns for so many panels."""
    columns = 2 if count == 4 else min(count, 3)
    return -(-count // columns), columns


class Sheet:
    def __init__(
        self, results: Results, view: View, title: str, width: float, height: float
    ) -> None:
        """The size is that of the panels. The sheet grows to hold the words around them.
        At COLUMN_WIDTH it leaves the title and the settings to the paper's caption."""
        self.narrow = width == COLUMN_WIDTH
        self.results, self.view = results, view
        self.title = f"{results.name}: {title}"
        self.title += f", with {settings_text(view.fixed)}" if view.fixed else ""
        self.figure = Figure(figsize=(width if self.narrow else max(width, MIN_WIDTH), height))
        self._canvas = FigureCanvasAgg(self.figure)
        self.legend: dict[str, Artist] = {}
        self.notes: list[str] = []
        self.columns: list[str] = []  # those that are drawn; it matters only if one is an RTT
        self.has_hollow = False
        self.has_intervals = False
        self.has_background = False
        self.names_series = True

    def panels(self, rows: int, columns: int, **options: Any) -> list[list[Axes]]:  # noqa: ANN401
        return [list(row) for row in self.figure.subplots(rows, columns, squeeze=False, **options)]

    def tiles(self, count: int, *, sharey: bool = False) -> list[Axes]:
        panels = [axes for row in self.panels(*grid_of(count), sharey=sharey) for axes in row]
        for spare in panels[count:]:
            spare.remove()
        return panels[:count]

    def name_line(self, label: str, style: Style) -> None:
        self.legend[label] = Line2D([], [], **style)

    def finish(self) -> Figure:
        points = self.view.points
        if self.view.background:
            self.notes.append("Best and worst are by load carried, then CPU.")
        if self.view.background and not self.has_background:
            points = [point for series in self.view.series for point in series.points]
            self.notes.append(f"Not drawn: {count(len(self.view.background), 'other placement')}.")
        if self.has_hollow:
            hollow = {"marker": "o", "color": INK, "markerfacecolor": HOLLOW, "linestyle": ""}
            self.name_line("hollow: not steady", hollow)
        if self.names_series and any("|" in series.label for series in self.view.series):
            self.notes.append("In a placement, + joins a core's components and | parts the cores.")
        if failed := sum(not point.ok for point in points):
            self.notes.append(f"Not drawn: {count(failed, 'point')} without a result.")
        if self.has_intervals:
            self.notes.append("Error bars are 95% intervals of the mean over repeats.")
        if any(point.at_capacity for point in points):
            self.notes.append("Each point is measured at its own capacity.")
        target = target_lines(self.results, points, self.columns, brief=self.narrow)
        if self.narrow:
            above = [self._text(" ".join(target), 7, color=TARGET)]
        else:
            above = [
                self._text(self.title, 11, fontweight="bold"),
                self._text("\n".join(target), 8.5, color=TARGET),
                self._text(setup_text(self.results, points), 8, color=INK),
            ]
        notes = self._text(" ".join(self.notes), 7 if self.narrow else 8, color=INK)
        below = [self._legend(), notes]
        self._stack([a for a in above if a], [a for a in below if a])
        return self.figure

    def _text(self, text: str, size: float, **style: Any) -> Text | None:  # noqa: ANN401
        if not text:
            return None
        room = self.figure.get_figwidth() - 2 * MARGIN
        artist = self.figure.text(0, 0, "", fontsize=size, va="top", **style)
        for share in (1.12, 1.05, 1, 0.9, 0.75, 0.5):  # letters differ in width, so try and see
            artist.set_text(wrapped(text, share * room, size))
            if self._inches(artist)[0] <= room:
                break
        return artist

    def _legend(self) -> Legend | None:
        room = self.figure.get_figwidth() - 2 * MARGIN
        handles = list(self.legend.values())
        if not handles:
            return None
        most, size = min(len(handles), 8), rcParams["legend.fontsize"] if self.narrow else 9
        for columns, share in (*((n, 1) for n in range(most, 0, -1)), (1, 0.75), (1, 0.5)):
            labels = [wrapped(label, share * (room - 0.6), size) for label in self.legend]
            legend = self.figure.legend(
                handles, ["?"] * len(labels), ncols=columns, loc="upper center", borderaxespad=0
            )
            # Set afterwards, since matplotlib hides a label that starts with an underscore.
            for text, label in zip(legend.get_texts(), labels, strict=True):
                text.set_text(label)
            if share == 0.5 or self._inches(legend)[0] <= room:
                return legend
            legend.remove()
        return None

    def _inches(self, artist: Artist) -> tuple[float, float]:
        box = artist.get_window_extent()
        return box.width / self.figure.dpi, box.height / self.figure.dpi

    def _stack(self, above: list[Text], below: list[Text | Legend]) -> None:
        width, body = self.figure.get_size_inches()
        heights = {artist: self._inches(artist)[1] + GAP for artist in (*above, *below)}
        foot = sum(heights[artist] for artist in below) + GAP
        total = MARGIN + sum(heights[artist] for artist in above) + body + foot
        self.figure.set_size_inches(width, total)
        for artists, top in ((above, total - MARGIN), (below, foot)):
            for artist in artists:
                if isinstance(artist, Legend):
                    artist.set_bbox_to_anchor((0.5, top / total))
                else:
                    artist.set_position((MARGIN / width, top / total))
                artist.set_in_layout(False)
                top -= heights[artist]
        # Once, here, and not again for each file: it takes longer than the drawing.
        rect = (GAP / width, foot / total, 1 - 2 * GAP / width, body / total)
        ConstrainedLayoutEngine(rect=rect, w_pad=GAP, h_pad=GAP).execute(self.figure)
