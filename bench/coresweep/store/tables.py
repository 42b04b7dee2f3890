"""One CSV file as checked rows. Cells are read as text, so a client may be called NA or true."""

import csv
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

Row = dict[str, Any]
Parser = Callable[[str], Any]


class FolderError(Exception):
    """A result folder that can't be read. The message names the file and the cause."""


def number(cell: str) -> float:
    """NaN for an empty cell: a value that the target can't measure."""
    if not cell:
        return math.nan
    try:
        value = float(cell)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError("a number such as 1234.5, with a decimal point and no unit")
    return value


def given(cell: str) -> float:
    if not cell:
        raise ValueError("a number")
    return number(cell)


def whole(cell: str) -> int:
    try:
        value = float(cell)
    except ValueError:
        value = math.nan
    if not value.is_integer():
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


def read_table(
    path: Path, columns: Mapping[str, Parser], optional: Collection[str] = ()
) -> Iterator[Row]:
    """The named columns of each row. An optional column that is absent reads as empty cells."""
    parsed = read_columns(path, columns, optional)
    return (dict(zip(parsed, row, strict=True)) for row in zip(*parsed.values(), strict=True))


def read_columns(
    path: Path, columns: Mapping[str, Parser], optional: Collection[str] = ()
) -> dict[str, list[Any]]:
    header, lines, rows = read_cells(path)
    if missing := [name for name in columns if name not in header and name not in optional]:
        raise FolderError(f"{path}: its first line lacks the column {', '.join(missing)}")
    if twice := [name for name in columns if header.count(name) > 1]:
        raise FolderError(f"{path}: has the column {twice[0]} twice")
    parsed = {}
    for name, parse in columns.items():
        at = header.index(name) if name in header else None
        cells = [""] * len(rows) if at is None else [row[at] for row in rows]
        values = dict.fromkeys(cells)  # most cells repeat, and are parsed once
        for cell in values:
            try:
                values[cell] = parse(cell.strip())
            except ValueError as error:
                raise FolderError(
                    f"{path}: row {lines[cells.index(cell)]}: {name} is {cell.strip()!r}, "
                    f"but should be {error}"
                ) from error
        parsed[name] = [values[cell] for cell in cells]
    return parsed


def read_cells(path: Path) -> tuple[list[str], list[int], list[Sequence[str]]]:
    """The column names, and the number and cells of each row that is not blank."""
    lines: list[int] = []
    rows: list[Sequence[str]] = []
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            first = file.readline()
            delimiter = csv.Sniffer().sniff(first).delimiter
            reader = csv.reader(chain([first], file), delimiter=delimiter, strict=True)
            header = [name.strip() for name in next(reader)]
            for line, cells in enumerate(reader, start=2):
                if not any(map(str.strip, cells)):
                    continue
                if len(cells) > len(header):
                    raise csv.Error(f"row {line} has {len(cells)} cells, not {len(header)}")
                if len(cells) < len(header):
                    raise FolderError(
                        f"{path}: row {line} has {len(cells)} of {len(header)} cells; "
                        "is it cut short?"
                    )
                lines.append(line)
                rows.append(tuple(cells))  # which, unlike a list, the garbage collector lets be
    except OSError as error:
        raise FolderError(f"{path}: {error.strerror}") from error
    except UnicodeError as error:
        raise FolderError(f"{path}: is not UTF-8 text; save it as CSV UTF-8") from error
    except (ValueError, csv.Error) as error:
        raise FolderError(
            f"{path}: is not a CSV table with its column names on the first line ({error})"
        ) from error
    return header, lines, rows
