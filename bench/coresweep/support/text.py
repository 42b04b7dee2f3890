"""Users' names that become cells of our tables, and lines in a terminal."""

import unicodedata

from coresweep.support.errors import InputError

FORMULA_STARTS = ("=", "+", "-", "@")
UNPRINTABLE = {"Cc", "Cs", "Zl", "Zp"}  # controls, bytes that are no text, and line breaks


def printable(text: str) -> str:
    """For a terminal, which would obey an escape in what a board or a file has said."""
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in UNPRINTABLE else c for c in text)


def check_printable(name: str, what: str) -> None:
    if not name.isprintable() and printable(name) != name:
        raise InputError(f"{what}: {name!r} has a character that can't be printed; rename it")


def check_name(name: str, what: str) -> None:
    check_printable(name, what)
    if name.lstrip().startswith(FORMULA_STARTS):
        raise InputError(
            f"{what}: {name!r} starts with {name.lstrip()[0]}, so a spreadsheet would take it for "
            "a formula; start it with something else"
        )
