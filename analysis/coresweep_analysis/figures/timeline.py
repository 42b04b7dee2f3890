"""Throughput over time, with crashes, their outages and changes of policy marked."""

import re

from matplotlib.axes import Axes
from matplotlib.patches import Patch

from coresweep.store.record import Record
from coresweep_analysis.figures.column import Named, panel
from coresweep_analysis.figures.sheet import Sheet, wrapped
from coresweep_analysis.figures.style import COLOURS, GREY, INK, Style
from coresweep_analysis.labels import in_words, name_words
from coresweep_analysis.results import Results
from coresweep_analysis.views import Series, View
from coresweep_analysis.wording import payload_text, settings_text

PANELS = 4
MOST_NAMED = 8
DASHES = ("-", "--", ":", "-.")


def views(results: Results) -> list[View]:
    series = [
        Series(settings_text(point.settings(results.axes), bare=True), [point])
        for point in results.points
        if point.timeline
    ]
    return [View((), series[start : start + PANELS]) for start in range(0, len(series), PANELS)]


def draw(results: Results, view: View) -> Sheet:
    sheet = Sheet(results, view, "throughput over time", 9, 0.5 + 2.2 * len(view.series))
    panels = [row[0] for row in sheet.panels(len(view.series), 1, sharex=True, sharey=True)]
    for axes, series in zip(panels, view.series, strict=True):
        draw_panel(sheet, axes, series.points[0])
        axes.set_title(wrapped(series.label, 8), loc="left")
    label_axes(panels)
    sheet.notes += _notes(results, view)
    return sheet


def columns(results: Results, view: View) -> Named:
    for n, series in enumerate(view.series, start=1):
        title = "throughput over time" + f", with {series.label}" * bool(series.label)
        sheet, axes = panel(results, View((), [series]), title)
        draw_panel(sheet, axes, series.points[0])
        label_axes([axes])
        sheet.notes += _notes(results, sheet.view)
        yield str(n), sheet


def _notes(results: Results, view: View) -> list[str]:
    notes = [f"Throughput counts {payload_text(results, view.points)}."]
    if any(point.intervals for point in view.points):
        notes.append("It is the mean of the repeats, and every repeat's events are marked.")
    return notes


def label_axes(panels: list[Axes]) -> None:
    for axes in panels:
        axes.set_ylabel("Achieved (Mb/s)")
        axes.set_ylim(0, 1.3 * max(each.dataLim.y1 for each in panels) or 1)  # room for names
    panels[-1].set_xlabel("Time since boot (ms)")


def draw_panel(sheet: Sheet, axes: Axes, point: Record) -> None:
    for nth, client in enumerate(sorted({row["client"] for row in point.timeline})):
        style: Style = {
            "color": COLOURS[nth % len(COLOURS)],
            "linestyle": DASHES[nth % len(DASHES)],
        }
        starts, ends, rates = zip(*point.timeline_of(client), strict=True)
        axes.stairs(rates, [starts[0], *ends], baseline=None, linewidth=1.3, **style)
        sheet.name_line(f"client {client}", style)
    outages_ms: dict[tuple[float, str], float] = {}
    for row in point.events:
        name = {"change": row["detail"], "link_down": "link drops"}.get(row["event"])
        name = name or f"{row['component']} crashes"
        outage_ms = (row.get("outage_us") or 0) / 1000
        outages_ms[row["at_ms"], name] = max(outage_ms, outages_ms.get((row["at_ms"], name), 0))
    for (at_ms, name), outage_ms in outages_ms.items():
        if outage_ms:
            axes.axvspan(at_ms, at_ms + outage_ms, color=GREY, alpha=0.5, linewidth=0)
            label = "until every client has answered a later request"
            sheet.legend[label] = Patch(color=GREY, alpha=0.5)
        if len(outages_ms) <= MOST_NAMED:
            axes.axvline(at_ms, color=INK, linewidth=0.8, linestyle=":")
            text = " " + name.replace(", ", "\n ")
            if sheet.narrow:  # there is no room beside it
                words = re.sub(
                    r"\w+", lambda word: name_words(word[0]), in_words(sheet.results, name)
                )
                sheet.notes.append(f"The dotted line at {at_ms:.4g} ms marks this: {words}.")
                continue
            axes.text(at_ms, 0.98, text, va="top", fontsize=8, transform=axes.get_xaxis_transform())
