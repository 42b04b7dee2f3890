"""`extends`: an experiment that starts from another's settings."""

from pathlib import Path

from coresweep.support.errors import InputError, suggest
from coresweep.support.files import Document, merged, read_toml
from coresweep.support.paths import CONFIGS, stems
from coresweep.support.text import check_printable


def read_experiment(path: Path, extended_by: tuple[Path, ...] = ()) -> Document:
    check_printable(str(path), "the experiment's file")
    if path.resolve() in extended_by:
        raise InputError(f"{path}: extends itself")
    document = read_toml(path)
    if "extends" not in document:
        return document
    name = str(document.pop("extends"))
    shipped = stems(CONFIGS, ".toml")
    base = CONFIGS / f"{name}.toml" if name in shipped else path.parent / name
    if not base.is_file():
        raise InputError(
            f"{path}: extends: {name!r} is no experiment of ours and no file in {path.parent}; "
            + suggest(name, shipped)
        )
    inherited = read_experiment(base, (*extended_by, path.resolve()))
    return merged(inherited, document, whole=("placement", "system.placement"))
