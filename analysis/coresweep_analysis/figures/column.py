"""Figures for one column of a paper. A wide figure's panels won't fit, so each gets a sheet."""

import math
from collections.abc import Iterator, Sequence

from coresweep.model.columns import ACHIEVED, CAPACITY, CPU, P99, Column
from coresweep.store.record import Record
from coresweep_analysis.figures import curves, front, predicted, progress, rtt, timeline
from coresweep_analysis.figures.bars import bar_column
from coresweep_analysis.figures.sheet import COLUMN_WIDTH, Sheet, wrapped
from coresweep_analysis.figures.style import BLUE, measured
from coresweep_analysis.ranking import rank_placements, ranking_tie_rule
from coresweep_analysis.results import Results
from coresweep_analysis.starvation import starvation_lines
from coresweep_analysis.views import View
from coresweep_analysis.wording import load_scope

HEIGHT = 2.2
RANKED_ROWS = 8
LABEL_POINTS = 7

Named = Iterator[tuple[str, Sheet]]


def column_sheets(results: Results, kind: str, view: View) -> Named:
    """Each with a word for its file's name. A client goes by its number: a name is any text."""
    totals = [CAPACITY if results.finds_capacity else ACHIEVED, CPU]
    clients = list(enumerate(results.clients, start=1))

    def of_each(*names: str) -> dict[str, Column]:
        return {f"{name}-{n}": Column(name, client) for name in names for n, client in clients}

    match kind:
        case "front" | "progress":
            draw = front.draw if kind == "front" else progress.draw
            yield "all", draw(results, view, COLUMN_WIDTH)
        case "predicted":
            for n, name in enumerate(predicted.columns_of(view), start=1):
                sheet = Sheet(results, view, f"predicted {name}", COLUMN_WIDTH, 2.9)
                predicted.draw_panel(sheet, sheet.panels(1, 1)[0][0], name)
                yield str(n), sheet
        case "rtt":
            for n, client in clients:
                sheet = Sheet(results, view, f"RTT of client {client}", COLUMN_WIDTH, HEIGHT)
                [panels] = sheet.panels(1, 1)
                rtt.draw_panel(sheet, panels[0], client)
                curves.scale_y(panels, "RTT (µs)", may_be_log=True)
                yield str(n), sheet
        case "timeline":
            for n, series in enumerate(view.series, start=1):
                sheet = Sheet(results, View((), [series]), series.label, COLUMN_WIDTH, HEIGHT)
                [panels] = sheet.panels(1, 1)
                timeline.draw_panel(sheet, panels[0], series.points[0])
                timeline.label_axes(panels)
                yield str(n), sheet
        case "ranking":
            yield "top", _ranking(results, view)
        case "throughput":
            yield from _curves(results, view, {column.name: column for column in totals})
        case "latency":
            yield from _curves(results, view, of_each("rtt_p50_us", "rtt_p99_us"))
        case "clients" | "policies":
            yield from _curves(results, view, of_each("achieved_mbps"))
        case "variants":
            rows = [(series.label, series.points[0]) for series in view.series]
            for column in (*totals, P99):
                if measured(column(point) for _, point in rows):
                    yield column.name, _bars(results, view, column, rows)


def _curves(results: Results, view: View, columns: dict[str, Column]) -> Named:
    for word, column in columns.items():
        if not measured(map(column, view.points)):
            continue
        label = column.label(len(results.clients))
        sheet = Sheet(results, view, label, COLUMN_WIDTH, HEIGHT)
        sheet.columns.append(column.name)
        grid = sheet.panels(1, 1)
        curves.plot_view(sheet, grid[0][0], column)
        if column.name == "achieved_mbps":
            demand = Column("demand_mbps", column.subject)
            curves.plot_demand(sheet, grid[0][0], view.series, [demand])
        log = column.name.startswith("rtt")
        curves.scale_y(grid[0], wrapped(label, HEIGHT - 0.3, 8), may_be_log=log)
        curves.scale_x(sheet, grid)
        yield word, sheet


def _ranking(results: Results, view: View) -> Sheet:
    ranking = rank_placements(results, view.points)
    column = ranking[0].capacity.decided_by
    rows = []
    for entry in ranking[:RANKED_ROWS]:
        capacity = entry.capacity
        label = f"{entry.rank_text}. {entry.name}"
        if column == CPU and capacity.carried:
            label += f", at {'≥' * capacity.lower_bound}{capacity.load_mbps:g} Mb/s"
        elif column == CPU:
            label += ", no verdict" if capacity.lower_bound else ", no load carried"
        rows.append((label, capacity.carried if column == CPU else capacity.deciding))
    sheet = _bars(results, view, column, rows)
    sheet.notes += starvation_lines(results, view.points)
    rule = {CPU: f"load{load_scope(results)} carried, then CPU", CAPACITY: "capacity"}
    sheet.notes.append(
        f"The first {len(rows)} of {len(ranking)} by {rule.get(column, 'peak: none is carried')}. "
        f"“=” marks a tie: {ranking_tie_rule(ranking)}."
    )
    return sheet


def _bars(
    results: Results, view: View, column: Column, rows: Sequence[tuple[str, Record | None]]
) -> Sheet:
    """Each label has the whole width, in blank rows above its bar."""
    lines: list[str] = []
    points: list[Record | None] = []
    values: list[float | None] = []
    for label, point in rows:
        above = wrapped(label, COLUMN_WIDTH - 0.2, LABEL_POINTS).splitlines()
        lines += [*above, ""]
        points += [*[None] * len(above), point]
        values += [*[None] * len(above), column(point) if point else math.nan]
    label = column.label(len(results.clients))
    sheet = Sheet(results, view, label, COLUMN_WIDTH, 0.55 + 0.13 * len(lines))
    sheet.columns.append(column.name)
    [[axes]] = sheet.panels(1, 1)
    hollow = [bool(point and point.unsteady) for point in points]
    intervals = [column.interval(point) if point else None for point in points]
    bar_column(sheet, axes, values, BLUE, hollow=hollow, intervals=intervals)
    for y, line in enumerate(lines):
        place = axes.get_yaxis_transform()
        axes.text(0.01, y, line, transform=place, va="center", size=LABEL_POINTS, in_layout=False)
    axes.grid(False)
    axes.set_xlabel(label)
    return sheet
