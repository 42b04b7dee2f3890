"""`extends`: an experiment, a profile or a board that starts from another's settings."""

from collections.abc import Iterator
from functools import partial, reduce
from pathlib import Path

from coresweep.model.keys import WHOLE_TABLES
from coresweep.support.errors import InputError, prefixed, suggest
from coresweep.support.files import Document, merged, read_toml
from coresweep.support.paths import CONFIGS, stems
from coresweep.support.text import check_printable


def find_file(name: str, folder: Path, ours: Path, what: str) -> Path:
    """One of the files in `ours` by its name, or any other by its path from `folder`."""
    if name in (shipped := stems(ours, ".toml")):
        return ours / f"{name}.toml"
    if not (folder / name).is_file():
        raise InputError(
            f"{name!r} is no {what} of ours and no file in {folder}; {suggest(name, shipped)}"
        )
    return (folder / name).resolve()


def lineage(
    path: Path, ours: Path, what: str, extended_by: tuple[Path, ...] = ()
) -> Iterator[tuple[Path, str | None, Document]]:
    """The file after all that it extends: each one's path, its `extends`, and its other keys."""
    if path.resolve() in extended_by:
        raise InputError(f"{path}: extends itself")
    document = read_toml(path)
    name = str(document.pop("extends")) if "extends" in document else None
    if name is not None:
        with prefixed(f"{path}: extends"):
            base = find_file(name, path.parent, ours, what)
        yield from lineage(base, ours, what, (*extended_by, path.resolve()))
    yield path, name, document


def read_experiment(path: Path) -> Document:
    check_printable(str(path), "the experiment's file")
    documents = (each for _, _, each in lineage(path, CONFIGS, "experiment"))
    whole = (*WHOLE_TABLES, *(key.removeprefix("system.") for key in WHOLE_TABLES))
    return reduce(partial(merged, whole=whole), documents)
