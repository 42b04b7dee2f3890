"""docs/columns.md: the columns that results.py writes, each with its meaning."""

from coresweep.model.result import FORMAT, result_files
from manual.meanings import ABOUT, MEANINGS, POINT, WRITTEN_ELSEWHERE
from manual.page import Page, Section

SWEPT = "KEY"


def headers() -> dict[str, list[str]]:
    """Of every table that a result folder can have."""
    files = result_files([SWEPT], [], [])
    written = {name.removesuffix(".csv"): text.strip().split(",") for name, text in files.items()}
    return written | {name: ["point", *MEANINGS[name]] for name in WRITTEN_ELSEWHERE}


def _rows(table: str, columns: list[str]) -> list[tuple[str, ...]]:
    meanings = {"point": POINT} | MEANINGS.get(table, {})
    elsewhere = {*MEANINGS["points"], *MEANINGS["flows"]} if table == "repeats" else set()
    repeated = [name for name in columns if name in elsewhere and name not in meanings]
    rows: list[tuple[str, ...]] = [
        (f"`{name}`", meanings.get(name, "")) for name in columns if name not in repeated
    ]
    if repeated:
        names = ", ".join(f"`{name}`" for name in repeated)
        rows.append((names, "the repeat's own values of those in `points.csv` and `flows.csv`"))
    return rows


def columns_page() -> Page:
    return Page(
        "Columns",
        f"Every column of a [result folder](results.md), in format {FORMAT}. A value that "
        'could not be measured is empty. "Per packet" is per request answered. With '
        "[repeats](statistics.md#repeats), the tables hold means",
        "bench/coresweep/manual/meanings.py",
        ("column", "meaning"),
        [
            Section(f"`{table}.csv`", ABOUT.get(table, ""), _rows(table, columns))
            for table, columns in headers().items()
        ],
    )
