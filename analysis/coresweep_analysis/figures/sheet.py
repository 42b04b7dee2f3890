"""What every figure has around its panels: title, target, settings, legend and notes."""

from itertools import accumulate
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
from matplotlib.transforms import offset_copy

from coresweep_analysis.captions import Source, source_lines, tag
from coresweep_analysis.figures.style import HOLLOW, INK, TARGET, Style
from coresweep_analysis.labels import in_words, label_in_words
from coresweep_analysis.results import Results
from coresweep_analysis.views import View
from coresweep_analysis.wording import broken, count, settings_text, setup_text

# In inches.
MIN_WIDTH = 7.0
COLUMN_WIDTH = 3.3  # of a two-column paper
MARGIN = 0.12
GAP = 0.06
CHARACTER_EM = 0.58  # a little above the font's average, so that wrapped text stays inside
PLACEMENT_NOTE = "In a placement, + joins a core's components and | parts the cores."


def wrapped(text: str, inches: float, points: float = 9) -> str:
    columns = int(inches * 72 / (points * CHARACTER_EM))
    return "\n".join(broken(text, columns))


def grid_of(count: int) -> tuple[int, int]:
    """The rows and columns for so many panels."""
    columns = 2 if count == 4 else min(count, 3)
    return -(-count // columns), columns


def legend_under(axes: Axes, styles: dict[str, Style], room: float) -> float:
    """A panel's own legend, below its x axis. Returns about how many inches it takes."""
    labels = [wrapped(label, room - 0.3, 8) for label in styles]
    half = -(-len(labels) // 2)
    widths = (max(map(len, part), default=0) for part in (labels[:half], labels[half:]))
    columns = 2 if sum(widths) * 8 * 0.9 * CHARACTER_EM / 72 + 0.85 < room else 1
    points = 32 + 11 * axes.get_xlabel().count("\n")
    below = offset_copy(axes.transAxes, axes.get_figure(), y=-points, units="points")  # type: ignore[arg-type]
    legend = axes.legend(
        [Line2D([], [], **style) for style in styles.values()],
        ["?"] * len(labels),
        ncols=columns,
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=below,
        borderaxespad=0,
        columnspacing=1,
        labelspacing=0.3,
        fontsize=8,
    )
    _set_labels(legend, labels)
    return 0.1 + 0.15 * -(-sum(label.count("\n") + 1 for label in labels) // columns)


def _set_labels(legend: Legend, labels: list[str]) -> None:
    """Set afterwards, since matplotlib hides a label that starts with an underscore."""
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


class Sheet:
    def __init__(
        self, results: Results, view: View, title: str, width: float, height: float
    ) -> None:
        """The size is that of the panels. The sheet grows to hold the words around them.
        At COLUMN_WIDTH its labels are put in words, and all else but a tag goes in `caption`."""
        self.narrow = self.is_captioned = self.rewords = width == COLUMN_WIDTH
        self.sources: list[Source] = []  # by default, the view's points
        self.title_style: Style = {"size": 11, "fontweight": "bold"}
        self.beside = ""  # what it shows besides its points, for the tag
        self.caption, self.caveats = "", list[str]()
        self.results, self.view = results, view
        self.title = f"{results.name}: {title}"
        self.title += f", with {settings_text(view.fixed)}" if view.fixed else ""
        self.figure = Figure(figsize=(width if self.narrow else max(width, MIN_WIDTH), height))
        self.canvas = FigureCanvasAgg(self.figure)
        self.legend: dict[str, Artist] = {}
        self.notes: list[str] = []
        self.columns: list[str] = []  # those that are drawn; it matters only if one is an RTT
        self.has_hollow = False
        self.has_intervals = False
        self.has_background = False
        self.names_series = True
        self.counts_unsteady = False  # in one line, in place of each such point's caveat

    def panels(self, rows: int, columns: int, **options: Any) -> list[list[Axes]]:  # noqa: ANN401
        return [list(row) for row in self.figure.subplots(rows, columns, squeeze=False, **options)]

    def tiles(self, count: int, *, sharey: bool = False) -> list[Axes]:
        panels = [axes for row in self.panels(*grid_of(count), sharey=sharey) for axes in row]
        for spare in panels[count:]:
            spare.remove()
        return panels[:count]

    def name_line(self, label: str, style: Style) -> None:
        self.legend[label] = Line2D([], [], **style)

    def grow(self, inches: float) -> None:
        self.figure.set_figheight(self.figure.get_figheight() + inches)

    def narrow_to(self, height: float) -> None:
        self.narrow = self.is_captioned = self.rewords = True
        self.figure.set_size_inches(COLUMN_WIDTH, height)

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
            self.notes.append(PLACEMENT_NOTE)
        if failed := sum(not point.ok for point in points):
            self.notes.append(f"Not drawn: {count(failed, 'point')} without a result.")
        if self.has_intervals:
            self.notes.append("Error bars are 95% intervals of the mean over repeats.")
        if any(point.at_capacity for point in points):
            self.notes.append("Each point is measured at its own capacity.")
        if self.is_captioned:
            sources = self.sources or [Source(self.results, points)]
            self._write_caption(sources)
            above = [self._text(tag(sources, self.beside), 7, color=TARGET)]
        else:
            counts = self.counts_unsteady
            target = source_lines(self.results, points, self.columns, counts_unsteady=counts)
            above = [
                self._text(self.title, **self.title_style),
                self._text("\n".join(target), 8.5, color=TARGET),
                self._text(setup_text(self.results, points), 8, color=INK),
            ]
        notes = "" if self.is_captioned else " ".join(self.notes)
        below = [self._legend(), self._text(notes, 8, color=INK)]
        self._stack([a for a in above if a], [a for a in below if a])
        return self.figure

    def _write_caption(self, sources: list[Source]) -> None:
        self.caveats = [line for source in sources for line in source.caveats(self.columns)]
        title, *notes = (self.title, *(note for note in self.notes if note != PLACEMENT_NOTE))
        if self.rewords:
            title, *notes = (in_words(self.results, text) for text in (title, *notes))
        settings = [source.settings() for source in sources]
        title += "." * (not title.endswith((".", "?", "!")))
        self.caption = " ".join(
            filter(None, [title, *self.caveats, *settings, *dict.fromkeys(notes)])
        )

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
        most, size = min(len(handles), 8), rcParams["legend.fontsize"] if self.is_captioned else 9
        names = [label_in_words(self.results, k) if self.rewords else k for k in self.legend]
        # Laying out a legend is slow, so those that even narrow letters would overflow are skipped.
        widths = sorted(0.4 * size / 72 * min(len(label), 40) + 0.5 for label in names)
        most = max(1, sum(inches <= room for inches in accumulate(widths[:most])))
        for columns, share in (*((n, 1) for n in range(most, 0, -1)), (1, 0.75), (1, 0.5)):
            labels = [wrapped(label, share * (room - 0.6), size) for label in names]
            legend = self.figure.legend(
                handles, ["?"] * len(labels), ncols=columns, loc="upper center", borderaxespad=0
            )
            _set_labels(legend, labels)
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
