"""The page of result columns, from metrics.toml."""

from coresweep.model.metrics import DERIVED, TABLES, MetricTable
from coresweep.store.layout import FORMAT
from manual.page import Page, Section

CLIENTS = {
    "sum": " A search or study that names no client gets their sum.",
    "most": " A search or study that names no client gets the worst one's.",
}


def _section(title: str, table: MetricTable) -> Section:
    rows: list[tuple[str, ...]] = []
    for name, each in table.columns.items():
        combined = CLIENTS.get(str(each.clients), "") if not each.percent_of else ""
        rows.append((f"`{name}`", each.unit, each.meaning + combined))
    if included := " and ".join(f"`{name}.csv`" for name in table.includes):
        rows.append(("the others", "", f"The repeat's own values of the columns of {included}."))
    return Section(title, table.about, rows)


def columns_page() -> Page:
    return Page(
        "Columns",
        f"This page lists every column of a [result folder](results.md), in format {FORMAT}. Each "
        "table begins with `point`, the point's number from 0, on which the tables join. A value "
        'that could not be measured is empty. "Per packet" means per request answered. With '
        "repeats, the tables hold means. A search or a study names a client's or a core's value as "
        "`rtt_p99_us.a` or `busy_percent.0`. The tables keep a starved client's RTT, but it is "
        "that of the few requests that got through, so searches, studies, comparisons and figures "
        "treat it as not measured",
        "bench/coresweep/model/metrics.toml",
        ("column", "unit", "meaning"),
        [
            *(_section(f"`{name}.csv`", table) for name, table in TABLES.items()),
            _section("Derived columns", DERIVED),
        ],
    )
