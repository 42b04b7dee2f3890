"""Round-trip time over load. A row for each client, as percentiles can't be added or averaged."""

from coresweep.model.columns import Column
from coresweep_analysis.figures.column import Named, of_each_client, over_x
from coresweep_analysis.figures.curves import plot_view, scale_x, scale_y, views_over_x
from coresweep_analysis.figures.sheet import Sheet
from coresweep_analysis.figures.style import measured
from coresweep_analysis.results import Results
from coresweep_analysis.views import View

COLUMNS = {"rtt_p50_us": "median", "rtt_p99_us": "99th percentile"}
NOTE = "RTT is measured to a request's first reply. None is drawn for a starved client."

views = views_over_x


def draw(results: Results, view: View) -> Sheet | None:
    clients = results.clients
    if not measured(p.flow(c, key) for p in view.points for c in clients for key in COLUMNS):
        return None
    sheet = Sheet(results, view, "round-trip time", 9, max(3.7, 0.6 + 2.1 * len(clients)))
    sheet.columns += COLUMNS
    grid = sheet.panels(len(clients), len(COLUMNS), sharex=True, sharey=True)
    for client, row in zip(clients, grid, strict=True):
        for (column, name), axes in zip(COLUMNS.items(), row, strict=True):
            plot_view(sheet, axes, Column(column, client))
            axes.set_title(f"client {client}: {name}")
    scale_y([axes for row in grid for axes in row], "RTT (µs)", may_be_log=True)
    for row in grid[1:]:
        row[0].set_ylabel(grid[0][0].get_ylabel())
    scale_x(sheet, grid)
    sheet.notes.append(NOTE)
    return sheet


def columns(results: Results, view: View) -> Named:
    return over_x(results, view, of_each_client(results, *COLUMNS), NOTE)
