"""A declared figure: our lines, with what was published beside them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from matplotlib.axes import Axes

from coresweep.model.columns import Column
from coresweep.model.study import CONFIGURED, TUNED, Panel
from coresweep_analysis.figures import curves
from coresweep_analysis.figures.sheet import Sheet, grid_of, wrapped
from coresweep_analysis.figures.style import COLOURS, INK, Style, series_style
from coresweep_analysis.study.reading import Experiment
from coresweep_analysis.views import Series, View

# In inches.
WIDTH = 10
ROW_HEIGHT = 3.1
MAX_TICKS = 10

PUBLISHED = "Solid lines are ours. A published value has the colour of our matching curve."
STAR: Style = {"marker": "*", "markersize": 13, "markeredgecolor": "black", "linestyle": ""}
STAR |= {"markeredgewidth": 0.6, "zorder": 4}
ARROW: Style = {"arrowstyle": "->", "color": INK, "linewidth": 0.8, "shrinkA": 5, "shrinkB": 1}
CEILING: Style = {"linestyle": "--", "linewidth": 1, "zorder": 1.8}
CROSSES: Style = {"marker": "x", "markersize": 5, "linestyle": ":", "linewidth": 0.8, "zorder": 3}
UNTUNED: Style = {"linewidth": 3.5, "alpha": 0.2, "zorder": 1.6}


@dataclass(frozen=True)
class Line:
    variant: str
    measure: Column
    label: str


def draw(experiment: Experiment, run: str) -> Sheet:
    return _Drawing(experiment, run).sheet


class _Drawing:
    def __init__(self, experiment: Experiment, run: str) -> None:
        self.experiment, self.name, self.run = experiment, run, experiment.runs[run]
        figure = experiment.declaration.figure
        panels = [(panel, list(self._lines(panel))) for panel in figure.panels]
        shown = dict.fromkeys(line.variant for _, lines in panels for line in lines)
        view = View((), [self._series(name, run) for name in shown])
        rows, columns = grid_of(len(panels))
        self.sheet = sheet = Sheet(self.run.results, view, "", WIDTH, ROW_HEIGHT * rows + 0.3)
        sheet.title = figure.title + (", with the tuned defaults" if run == TUNED else "")
        sheet.columns += (line.measure.name for _, lines in panels for line in lines)
        labels = dict.fromkeys(line.label for _, lines in panels for line in lines)
        self.styles = {label: series_style(nth) for nth, label in enumerate(labels)}
        for label, style in self.styles.items():
            sheet.name_line(label, style)
        cells = sheet.tiles(len(panels))
        alike: dict[str, list[Axes]] = {}
        self.star_sources: set[str] = set()
        for axes, (panel, lines) in zip(cells, panels, strict=True):
            axes.set_title(wrapped(panel.title, WIDTH / columns - 0.5), loc="left")
            self._ours(axes, lines)
            self._series_published(axes, lines)
            self._numbers_published(axes, lines)
            alike.setdefault(lines[0].measure.name, []).append(axes)
        if self.star_sources:
            label = f"measured ({'; '.join(sorted(self.star_sources))}); its arrow points to ours"
            sheet.name_line(label, STAR | {"color": "#dddddd"})
        for name, same in alike.items():
            _scale_y(same, Column(name, ""))
        xs = sorted({x for line in self.run.lines.values() for x in line})
        for start in range(0, len(panels), columns):
            curves.scale_x(sheet, [cells[start : start + columns]])
        for axes in cells:
            if axes.get_xscale() == "log" and len(xs) <= MAX_TICKS:
                axes.set_xticks(xs)
                axes.set_xticks([], minor=True)
                axes.tick_params("x", labelsize=7)
        if any(label.startswith("measured") for label in sheet.legend):
            sheet.notes.append(PUBLISHED)
        sheet.notes += filter(None, [figure.note])

    def _lines(self, panel: Panel) -> Iterator[Line]:
        """A line is named by what tells it from the others on its panel."""
        variants = panel.variants or list(self.run.lines)
        for variant in variants:
            for measure in map(Column.parse, panel.measures):
                if len(panel.measures) == 1:
                    label = variant or measure.whose or "whole system"
                else:
                    label = measure.whose or "all clients"
                    label = f"{variant}: {label}" if len(variants) > 1 else label
                yield Line(variant, measure, label)

    def _series(self, variant: str, run: str) -> Series:
        return Series(variant, list(self.experiment.runs[run].lines[variant].values()))

    def _ours(self, axes: Axes, lines: list[Line]) -> None:
        for nth, line in enumerate(lines):
            style = curves.nested_style(nth, len(lines)) | self.styles[line.label]
            series = self._series(line.variant, self.name)
            curves.plot(self.sheet, axes, [series], line.measure, style)
            if self.name == TUNED:
                before = self._series(line.variant, CONFIGURED)
                faint = UNTUNED | {"color": style["color"]}
                curves.plot(self.sheet, axes, [before], line.measure, faint)
                self.sheet.name_line("faint: as configured", UNTUNED | {"color": INK})

    def _series_published(self, axes: Axes, lines: list[Line]) -> None:
        """A counterpart has its line's colour. Any other series goes wherever its measure is."""
        published = self.experiment.declaration.published
        others = [series for series in published if not series.variant]
        for series in published:
            for text, values in series.values.items():
                measure = Column.parse(text)
                for line in lines:
                    if line.measure == measure and series.variant in (None, line.variant):
                        if series.variant:
                            colour = self.styles[line.label]["color"]
                        else:
                            colour = COLOURS[
                                (len(self.styles) + others.index(series)) % len(COLOURS)
                            ]
                        style = CROSSES | {"color": colour}
                        axes.plot(series.x, values, **style)
                        self.sheet.name_line(f"measured: {series.label} ({series.source})", style)
                        break

    def _numbers_published(self, axes: Axes, lines: list[Line]) -> None:
        """The findings' own numbers, where they are one point of one line, or its ceiling."""
        declaration = self.experiment.declaration
        for finding in declaration.findings:
            reading = finding.ours
            if not reading or finding.against or finding.follow_up or finding.published is None:
                continue
            if finding.relation != "about" or reading.at in ("min", "mean"):
                continue
            for line in lines:
                named = (reading.variants or list(self.run.lines)) == [line.variant]
                if named and line.measure == Column.parse(reading.measure):
                    source = finding.source or declaration.figure.source
                    if isinstance(reading.at, str):
                        self._ceiling(axes, line, finding.published, source)
                    else:
                        self._star(axes, line, (reading.at, finding.published), source)

    def _ceiling(self, axes: Axes, line: Line, y: float, source: str) -> None:
        """It is claimed of every x, so it is no point."""
        axes.axhline(y, **CEILING, color=self.styles[line.label]["color"])
        self.sheet.name_line(f"measured ceiling ({source})", CEILING | {"color": INK})

    def _star(self, axes: Axes, line: Line, at: tuple[float, float], source: str) -> None:
        """With an arrow, since it may land on another line, and would pass for that one's."""
        x, y = at
        style = STAR | {"color": self.styles[line.label]["color"]}
        axes.plot([x], [y], **style, **curves.WHOLE_MARKERS)
        self.star_sources.add(source)
        ours = line.measure(self.run.lines[line.variant][x])
        if not math.isnan(ours):
            axes.annotate("", (x, ours), at, arrowprops=ARROW, zorder=3.5)


def _scale_y(panels: list[Axes], column: Column) -> None:
    """Panels of one column have one scale, so that they compare."""
    unit = column.metric.unit
    curves.scale_y(panels, column.label(), may_be_log=unit == "µs", at_least=100 * ("%" in unit))
    for axes in panels[1:]:
        axes.set_ylabel(panels[0].get_ylabel())
