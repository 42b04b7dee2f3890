"""Each core's utilisation over load, and the parts of it that are the kernel's and polling."""

from operator import methodcaller

from coresweep_analysis.figures import curves
from coresweep_analysis.figures.sheet import Sheet, wrapped
from coresweep_analysis.results import Results
from coresweep_analysis.views import View

ROWS = {"busy_percent": "Busy (% of the core)", "kernel_percent": "In the kernel (% of the core)"}
POLLING = {"polling_percent": "Polling (% of the core)"}

views = curves.views_over_x


def draw(results: Results, view: View) -> Sheet | None:
    points = [point for series in view.series for point in series.points]
    used = sorted({row["core"] for p in points for row in p.cores if row["busy_percent"]})
    if not used:
        return None
    polls = any(point.core(n, "polling_percent") > 0 for point in points for n in used)
    rows = ROWS | POLLING if polls else ROWS
    columns = len(view.series)
    size = 0.8 + max(2.1 * columns, 8.2), 1 + 2.1 * len(rows)
    sheet = Sheet(results, view, "utilisation of each core", *size)
    grid = sheet.panels(len(rows), columns, sharex=True, sharey="row")
    for (column, label), row in zip(rows.items(), grid, strict=True):
        for series, axes in zip(view.series, row, strict=True):
            for nth, core in enumerate(used):
                style = curves.nested_style(nth, len(used))
                sheet.name_line(f"core {core}", style)
                if any(point.core(core, "busy_percent") > 0 for point in series.points):
                    curves.plot(sheet, axes, [series], methodcaller("core", core, column), style)
        curves.scale_y(row, label, at_least=0 if column == "kernel_percent" else 100)
    inches = (sheet.figure.get_figwidth() - 1.2) / columns
    for series, axes in zip(view.series, grid[0], strict=True):
        axes.set_title(wrapped(series.title, inches, 10), fontweight="bold")
    curves.scale_x(sheet, grid)
    sheet.figure.align_ylabels()
    simulated = all(point.target == "sim" for point in view.points)
    lock = "includes" if simulated else "on seL4 leaves out"
    sheet.notes.append(
        f"Busy includes the kernel's time, which {lock} waiting for its lock. "
        "Idle cores are left out."
    )
    if polls:
        sheet.notes.append("Busy includes polling too: the turns that found nothing to do.")
    return sheet
