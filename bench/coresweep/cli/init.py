"""`coresweep init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from coresweep.support.errors import InputError
from coresweep.support.paths import STARTER


def init(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The project's folder, which is made if need be.")
    ] = Path(),
) -> None:
    """Write a starter project: experiments, a placement, a Tx policy, an application, a filter."""
    files = {
        folder / path.relative_to(STARTER): path.read_bytes()
        for path in sorted(STARTER.rglob("*"))
        if path.is_file()
    }
    for parent in dict.fromkeys(parent for path in files for parent in path.parents):
        if parent.exists() and not parent.is_dir():
            raise InputError(f"{parent}: is a file, and the project needs a folder of that name")
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("xb") as file:
                file.write(content)
            print(f"wrote {path}")
        except FileExistsError:
            print(f"kept  {path}, which was there")
    experiment, out = (_as_argument(folder / name) for name in ("first.toml", "results/first"))
    print(f"Next: coresweep run {experiment} --out {out}")


def _as_argument(path: Path) -> str:
    return shlex.quote(f"./{path}" if str(path).startswith("-") else str(path))
