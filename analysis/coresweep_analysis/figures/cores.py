"""Each core's utilisation over load, and the parts of it that are the kernel's and polling."""

from operator import methodcaller

from matplotlib.axes import Axes

from coresweep_analysis.figures import curves
from coresweep_analysis.figures.column import HEIGHT, Named, panel
from coresweep_analysis.figures.sheet import Sheet, wrapped
from coresweep_analysis.results import Results
from coresweep_analysis.views import Series, View

ROWS = {"busy_percent": "Busy (% of the core)", "kernel_percent": "In the kernel (% of the core)"}
POLLING = {"polling_percent": "Polling (% of the core)"}

views = curves.views_over_x


def _used(view: View) -> list[int]:
    rows = (row for series in view.series for point in series.points for row in point.cores)
    return sorted({row["core"] for row in rows if row["busy_percent"]})


def _rows(view: View) -> dict[str, str]:
    rows = (row for series in view.series for point in series.points for row in point.cores)
    return ROWS | POLLING if any(row.get("polling_percent") for row in rows) else ROWS


def draw(results: Results, view: View) -> Sheet | None:
    if not (used := _used(view)):
        return None
    rows, across = _rows(view), len(view.series)
    size = 0.8 + max(2.1 * across, 8.2), 1 + 2.1 * len(rows)
    sheet = Sheet(results, view, "utilisation of each core", *size)
    grid = sheet.panels(len(rows), across, sharex=True, sharey="row")
    for (column, label), row in zip(rows.items(), grid, strict=True):
        for series, axes in zip(view.series, row, strict=True):
            _draw_panel(sheet, axes, series, column, used)
        _scale_y(row, column, label)
    inches = (sheet.figure.get_figwidth() - 1.2) / across
    for series, axes in zip(view.series, grid[0], strict=True):
        axes.set_title(wrapped(series.title, inches, 10), fontweight="bold")
    curves.scale_x(sheet, grid)
    sheet.figure.align_ylabels()
    sheet.notes += _notes(view)
    return sheet


def columns(results: Results, view: View) -> Named:
    for n, series in enumerate(view.series, start=1):
        own = View(view.fixed, [series])
        title = "utilisation of each core" + f", for {series.label}" * bool(series.label)
        for column, label in _rows(own).items() if _used(own) else ():
            sheet, axes = panel(results, own, title)
            _draw_panel(sheet, axes, series, column, _used(own))
            _scale_y([axes], column, wrapped(label, HEIGHT - 0.3, 8))
            curves.scale_x(sheet, [[axes]])
            sheet.notes += _notes(own)
            yield f"{column}-{n}", sheet


def _draw_panel(sheet: Sheet, axes: Axes, series: Series, column: str, used: list[int]) -> None:
    for nth, core in enumerate(used):
        style = curves.nested_style(nth, len(used))
        sheet.name_line(f"core {core}", style)
        if any(point.core(core, "busy_percent") > 0 for point in series.points):
            curves.plot(sheet, axes, [series], methodcaller("core", core, column), style)


def _scale_y(panels: list[Axes], column: str, label: str) -> None:
    curves.scale_y(panels, label, at_least=0 if column == "kernel_percent" else 100)


def _notes(view: View) -> list[str]:
    simulated = all(point.target == "sim" for point in view.points)
    lock = "includes" if simulated else "on seL4 leaves out"
    notes = [
        f"Busy includes the kernel's time, which {lock} waiting for its lock. "
        "Idle cores are left out."
    ]
    if _rows(view) != ROWS:
        notes.append("Busy includes polling too: the turns that found nothing to do.")
    return notes
