"""earlier/: finished results that a later run has replaced.

The journal is not enough. It may be gone, and another release can use none of its entries.
"""

import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from coresweep.support.compiler import SCRATCH, made_once

EARLIER = "earlier"
FROM_THE_JOURNAL = {"reruns.csv", "predicted.csv"}  # simulated, once the tables are written


def keep(folder: Path, patterns: Iterable[str]) -> None:
    """Copy these files, all or none, to a folder that is named for when they were written."""
    files = [path for pattern in patterns for path in folder.glob(pattern)]
    if not files:
        return

    def copy(into: Path) -> None:
        for path in files:
            (there := into / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, there)

    _remove_scratch(folder)
    written = datetime.fromtimestamp(max(path.stat().st_mtime for path in files), UTC)
    place = folder / EARLIER / f"{written:%Y-%m-%d_%H%M%S}"
    while place.exists() and not _holds(place, folder, files):
        place = place.with_name(f"{place.name}_")
    made_once(place, copy)


def _holds(place: Path, folder: Path, files: list[Path]) -> bool:
    return all(_has(place / path.relative_to(folder), path.read_bytes()) for path in files)


def _has(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def settle(folder: Path, tables: Mapping[str, str]) -> None:
    """Remove the copies that these tables, now written, repeat."""
    for copy in list(folder.glob(f"{EARLIER}/[0-9]*-*_*")):
        held = {path.relative_to(copy).as_posix() for path in copy.rglob("*.csv")}
        if held - tables.keys() <= FROM_THE_JOURNAL and all(
            _has(copy / name, text.encode()) for name, text in tables.items()
        ):
            copy.rename(copy.with_name(f"{SCRATCH}{copy.name}"))  # lest a kill leave half of it
    _remove_scratch(folder)


def _remove_scratch(folder: Path) -> None:
    for scratch in list(folder.glob(f"{EARLIER}/{SCRATCH}*")):
        shutil.rmtree(scratch)
    with suppress(OSError):
        (folder / EARLIER).rmdir()
