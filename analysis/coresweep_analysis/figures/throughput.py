"""Throughput and CPU over load. Two panels, not two y axes on one, so that many series fit."""

from coresweep.model.columns import ACHIEVED, CAPACITY, CPU, Column
from coresweep_analysis.figures.column import Named, over_x, totals
from coresweep_analysis.figures.curves import plot_demand, plot_view, scale_x, scale_y, views_over_x
from coresweep_analysis.figures.sheet import Sheet
from coresweep_analysis.results import Results
from coresweep_analysis.views import View
from coresweep_analysis.wording import payload_text

views = views_over_x


def draw(results: Results, view: View) -> Sheet:
    sheet = Sheet(results, view, "throughput and CPU", 9, 3.7)
    grid = sheet.panels(1, 2)
    throughput, cpu = grid[0]
    if all(point.at_capacity for point in view.points if point.ok):
        plot_view(sheet, throughput, CAPACITY)
        scale_y([throughput], CAPACITY.label(len(results.clients)))
    else:
        plot_view(sheet, throughput, ACHIEVED)
        plot_demand(sheet, throughput, view.series, [Column("demand_mbps")])
        whose = ", all clients" if len(results.clients) > 1 else ""
        scale_y([throughput], f"Achieved throughput{whose} (Mb/s)")
    plot_view(sheet, cpu, CPU)
    scale_y([cpu], "CPU, all cores (% of a core)", at_least=100)
    scale_x(sheet, grid)
    sheet.notes.append(payload_note(results, view))
    return sheet


def columns(results: Results, view: View) -> Named:
    return over_x(results, view, totals(results), payload_note(results, view))


def payload_note(results: Results, view: View) -> str:
    return f"Load and throughput count {payload_text(results, view.points)}."
