"""A CSV file of measurements, as typed or as a spreadsheet saves it."""

import csv
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from coresweep.support.errors import InputError
from coresweep.support.files import read_text

SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class Line:
    where: str
    cells: dict[str, str]
    decimal_comma: bool

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def optional(self, column: str) -> float | None:
        cell = self.text(column)
        if not cell:
            return None
        mark = "," if self.decimal_comma else r"\."
        if re.fullmatch(rf"(\d+({mark}\d*)?|{mark}\d+)([eE][-+]?\d+)?", cell):
            value = float(cell.replace(",", "."))
            if math.isfinite(value):
                return value
        example = "1234,5" if self.decimal_comma else "1234.5"
        raise InputError(
            f"{self.where}: {column} is {cell!r}, but should be a number such as {example}, "
            "with no sign, unit or thousands mark"
        )

    def number(self, column: str) -> float:
        if (value := self.optional(column)) is None:
            raise InputError(f"{self.where}: {column} is empty")
        return value


def read_sheet(
    path: Path, required: Collection[str], aliases: Mapping[str, str] | None = None
) -> list[Line]:
    """The rows under the first line that has these columns. Names are in lower case."""
    lines = read_text(path).splitlines(keepends=True)
    try:
        start, separator, header = _find_header(lines, required, aliases or {})
        reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
        rows = [(start + reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error
    # A comma that thousands would never have tells that all commas are decimal.
    decimal_comma = any(
        re.fullmatch(r"\d+,(\d{1,2}|\d{4,})", cell) for _, cells in rows for cell in cells
    )
    sheet = []
    for number, cells in rows:
        if not any(cells):
            continue
        if any(cells[len(header) :]) or any(header[len(cells) :]):
            raise InputError(f"{path}: line {number} has {len(cells)} cells, not {len(header)}")
        named = {name or f"column {i + 1}": cells[i] for i, name in enumerate(header[: len(cells)])}
        sheet.append(Line(f"{path}: line {number}", named, decimal_comma))
    return sheet


def _find_header(
    lines: list[str], required: Collection[str], aliases: Mapping[str, str]
) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines, start=1):
        for separator in SEPARATORS:
            (cells,) = csv.reader([line], delimiter=separator, skipinitialspace=True)
            names = (cell.strip().lower() for cell in cells)
            header = [aliases.get(re.sub(r"[\s_-]+", "_", name), name) for name in names]
            if set(required) <= set(header):
                if twice := [name for name in header if name and header.count(name) > 1]:
                    raise ValueError(f"has the column {twice[0]} twice")
                return number, separator, header
    raise ValueError(f"no line names the columns {', '.join(required)}")
