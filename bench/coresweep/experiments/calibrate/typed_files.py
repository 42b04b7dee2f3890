"""The CSV files of measurements that a plan names."""

import unicodedata
from pathlib import Path

from coresweep.model.result import PMU_EVENTS, Row
from coresweep.store.reading import rows_in
from coresweep.support.console import messages, shown
from coresweep.support.errors import InputError, suggest
from coresweep.support.sheets import Parser, given, loose_name, number, read_sheet

# The columns that a file must have, and those that it may.
MEASURED = ("load_mbps", "cpu_percent"), ("series", "payload", "achieved_mbps", "rtt_mean_us")
OF_COUNTERS = ("load_mbps", *PMU_EVENTS), ("series", "total_cycles")
OF_SEL4BENCH = ("series", "metric", "benchmark", "match", "value"), ()
OF_COMPONENTS = ("load_mbps", "component", "busy_percent"), ("series", "kernel_percent")
ALIASES = dict.fromkeys(("packet_size", "payload_size", "payload_bytes"), "payload")
TEXT = ("series", "component", "metric", "benchmark", "match")


def _parser(column: str, required: bool) -> Parser:
    def amount(cell: str) -> float | None:
        if cell.startswith("-"):
            raise ValueError("a number with no sign")
        value = (given if required else number)(cell)
        return None if value is None else float(value)

    return str if column in TEXT else amount


def read_typed(
    path: Path,
    series: str,
    required: tuple[str, ...],
    optional: tuple[str, ...],
    series_column: str = "series",
    read_elsewhere: tuple[str, ...] = (),
) -> list[Row]:
    """The rows of one series, each with `where` it is."""
    parsers = {name: _parser(name, name in required) for name in (*required, *optional)}
    sheet = read_sheet(path, parsers, required, ALIASES | {loose_name(series_column): "series"})
    known = {*parsers, *read_elsewhere}
    # A column that is not read may be what tells the rows apart.
    if ignored := [name for name in sheet.columns if name not in known and sheet[name].any()]:
        messages.print(
            shown(
                f"coresweep: warning: {path}: these columns are ignored: {', '.join(ignored)}. "
                f"Only {', '.join(parsers)} are read; other settings belong in the plan."
            )
        )
    rows = rows_in(sheet.assign(where=[f"{path}: line {line}" for line in sheet.index]))
    return of_series(rows, "series", series, path)


def of_series(rows: list[Row], column: str, name: str, path: Path) -> list[Row]:
    """All of them, if the file has no such column."""
    for row in rows:
        if not (other := row.get(column, name)):
            raise InputError(f"{row['where']}: {column} is empty")
        if other.lower() != name.lower() and _loosely(other) == _loosely(name):
            raise InputError(f"{row['where']}: {column} is {other!r}; did you mean {name}?")
    if kept := [row for row in rows if row.get(column, name).lower() == name.lower()]:
        return kept
    known = dict.fromkeys(row[column] for row in rows)
    raise InputError(f"{path}: has no rows of {name}" + f"; {suggest(name, known)}" * bool(known))


def _loosely(name: str) -> str:
    """A slip in a series' name would drop its row unseen."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".,;")
