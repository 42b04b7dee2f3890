"""Errors that are the user's to mend, and so are shown without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


class InputError(Exception):
    """Bad input, or something missing from the machine. The exit status is 2."""


class FolderError(InputError):
    """A result folder that can't be read. The message names the file and the cause."""


class PointError(Exception):
    """One point has no result. The sweep goes on."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(reason)
        self.status = status


@contextmanager
def prefixed(where: object) -> Iterator[None]:
    """Say in which file, or under which key, the bad input is."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from error


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """A write that finds the disk full does not say to which file it was."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(path)
        raise


def suggest(wrong: str, known: Iterable[str]) -> str:
    """The end of an error message: the nearest known name, or else all of them."""
    names = {name.lower(): name for name in known}
    nearest = get_close_matches(wrong.lower(), names, n=1)
    if nearest:
        return f"did you mean {names[nearest[0]]}?"
    return f"choose from {', '.join(names.values())}"
