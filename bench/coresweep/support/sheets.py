"""A CSV file as typed columns, whether we wrote it, a person typed it or a spreadsheet saved it."""

import csv
import io
import math
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coresweep.support.errors import InputError
from coresweep.support.files import MAX_FILE_MB, read_text

if TYPE_CHECKING:
    from pandas import DataFrame

LARGEST_OWN_MB = 2000
SEPARATORS = ",;\t|"
NUMBER = re.compile(r"-?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
# A comma that could not be one between thousands.
DECIMAL_COMMA = re.compile(r"-?\d+,(\d{1,2}|\d{4,})")

Parser = Callable[[str], Any]  # its ValueError says what the cell should be


def number(cell: str) -> float | None:
    if not cell:
        return None
    if not NUMBER.fullmatch(cell) or not math.isfinite(float(cell)):
        raise ValueError("a number such as 1234.5, with a decimal point and no unit")
    return int(cell) if cell.isdecimal() else float(cell)  # a seed has more digits than a float


def given(cell: str) -> float:
    if (value := number(cell)) is None:
        raise ValueError("a number")
    return value


def whole(cell: str) -> int:
    if not float(value := given(cell)).is_integer():
        raise ValueError("a whole number")
    return int(value)


def flag(cell: str) -> bool | None:
    return one_of("true", "false")(cell) == "true" if cell else None


def one_of(*words: str) -> Callable[[str], str]:
    def parse(cell: str) -> str:
        if cell.lower() not in words:
            raise ValueError(" or ".join(words))
        return cell.lower()

    return parse


def read_sheet(
    path: Path,
    parsers: Mapping[str, Parser],
    required: Collection[str],
    aliases: Mapping[str, str] | None = None,
    *,
    ours: bool = False,
) -> "DataFrame":
    """The rows under the header, by line number. A column that has no parser stays text.
    A file that was `ours` may be large, has decimal points, and has no cells beyond its header."""
    import pandas as pd  # here, since it is slow to import

    lines = list(io.StringIO(read_text(path, LARGEST_OWN_MB if ours else MAX_FILE_MB)))
    names = {loose_name(name): name for name in parsers} | dict(aliases or {})
    try:
        start, separator, header = _find_header(lines, required, parsers, names)
        sheet = pd.read_csv(
            io.StringIO("".join(lines[start - 1 :])),
            sep=separator,
            names=range(max(line.count(separator) for line in lines) + 1),
            dtype=object,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            engine="python",  # the other can't tell a short row from one with empty cells
        ).iloc[1:]
        sheet.index += start
        sheet = _under(header, sheet, ours)
        cells = {cell for name in sheet if name in parsers for cell in sheet[name].unique()}
        pointed = any("." in cell and NUMBER.fullmatch(cell) for cell in cells)
        commas = not (ours or pointed) and any(map(DECIMAL_COMMA.fullmatch, cells))
        for name in filter(parsers.__contains__, header):
            values = _parsed(name, sheet[name].drop_duplicates().to_dict(), parsers[name], commas)
            sheet[name] = pd.Series([*map(values.get, sheet[name].tolist())], sheet.index, object)
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error
    return sheet


def loose_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.lower())


def _find_header(
    lines: list[str], required: Collection[str], exact: Collection[str], names: Mapping[str, str]
) -> tuple[int, str, list[str]]:
    """The first line that has the required columns. A title may stand above it."""
    missing = list(required)
    for line_number, line in enumerate(lines, start=1):
        for separator in SEPARATORS:
            cells = map(
                str.strip, next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            )
            header = [
                name if name in exact else names.get(loose_name(name), name) for name in cells
            ]
            missing = min(missing, [name for name in required if name not in header], key=len)
            if not missing:
                if twice := [name for name in header if name in exact and header.count(name) > 1]:
                    raise ValueError(f"has the column {twice[0]} twice")
                return line_number, separator, header
    raise ValueError(f"its header lacks the column {', '.join(missing)}")


def _under(header: list[str], sheet: "DataFrame", ours: bool) -> "DataFrame":
    """The rows that are not blank, each of which must fit the header."""
    import numpy as np
    import pandas as pd

    present = sheet.notna()
    lengths = present.sum(axis=1)
    # NumPy is far quicker at this than pandas.
    cells = np.asarray(np.frompyfunc(str.strip, 1, 1)(np.where(present, sheet, "")))
    filled = np.flatnonzero(cells.astype(bool).any(axis=1))
    sheet = pd.DataFrame(cells[filled], sheet.index[filled], dtype=object)
    named = max(nth for nth, name in enumerate(header, start=1) if name)
    lengths, spilt = lengths[sheet.index], (sheet.iloc[:, len(header) :] != "").any(axis=1)
    for line in sheet.index[(lengths > len(header) if ours else spilt) | (lengths < named)]:
        advice = "; is it cut short?" * (int(lengths[line]) < named)
        raise ValueError(f"line {line} has {lengths[line]} cells, not {len(header)}{advice}")
    titles = [name or f"column {nth}" for nth, name in enumerate(header, start=1)]
    sheet = sheet.iloc[:, : len(header)].set_axis(titles, axis=1)
    return sheet.loc[:, ~sheet.columns.duplicated()]


def _parsed(name: str, cells: dict[Any, str], parse: Parser, commas: bool) -> dict[str, Any]:
    """Each distinct cell's value. Most cells repeat, and are parsed once."""
    values = {}
    for line, cell in cells.items():
        try:
            values[cell] = parse(cell.replace(",", ".") if commas and parse is not str else cell)
        except ValueError as error:
            shown = repr(cell) if cell else "empty"
            raise ValueError(f"line {line}: {name} is {shown}, but should be {error}") from error
    return values
