"""Results as the text of their CSV files."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from types import NoneType

from coresweep.model.metrics import TABLES
from coresweep.model.result import PERCENTILES, Result, Row

TYPES = {"number": (int, float), "whole": (int,), "text": (str,), "flag": (bool,)}


def result_files(
    axes: Sequence[str], labels: Sequence[Row], results: Sequence[Result]
) -> dict[str, str]:
    """`labels` has what was known of each point before it ran."""

    def rows(name: str) -> Iterator[Row]:
        for number, (label, result) in enumerate(zip(labels, results, strict=True)):
            yield from (row | {"point": number} for row in _rows_of(name, label, result))

    files: dict[str, str] = {}
    for name in (name for name, table in TABLES.items() if not table.optional):
        files |= table_file(name, rows(name), axes)
    return files | {f"consoles/{n}.txt": r.console for n, r in enumerate(results) if r.console}


def _rows_of(table: str, label: Row, result: Result) -> list[Row]:
    if table == "points":
        caveat = " ".join(filter(None, (label.get("caveat"), result.text("caveat"))))
        return [label | result.summary | {"caveat": caveat}]
    if table == "rtt":
        return [
            {"client": client, "percentile": percentile, "rtt_us": round(rtt_us, 3)}
            for client, rtts_us in result.rtts_us.items()
            for percentile, rtt_us in zip(PERCENTILES, rtts_us, strict=True)
        ]
    return list(getattr(result, table))


def table_file(name: str, rows: Iterable[Row], named: Sequence[str] = ()) -> dict[str, str]:
    """`named` are the columns that take the place of the table's placeholder."""
    columns, types = ["point"], {}
    for metric in TABLES[name].every_column():
        columns += named if metric.placeholder else [metric.name]
        types[metric.name] = (*TYPES[metric.type], NoneType)

    def checked(row: Row) -> Row:
        for column, value in row.items():
            if not isinstance(value, types.get(column, object)):
                raise TypeError(f"{name}.{column} is {value!r}, which metrics.toml does not allow")
        return row

    return {f"{name}.csv": csv_text(columns, map(checked, rows))}


def csv_text(columns: Sequence[str], rows: Iterable[Row]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").rstrip(".")
    return value
