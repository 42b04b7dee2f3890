"""configs/ without a checkout: a path into it that names nothing here names the installed file."""

import glob
from pathlib import Path

from coresweep.support.console import messages
from coresweep.support.paths import CONFIGS


def _installed(given: Path, pattern: str) -> list[Path]:
    if given.exists() or given.parts[:1] != (CONFIGS.name,):
        return [given]
    found = sorted(filter(Path.is_file, CONFIGS.parent.glob(pattern)))
    if found:
        messages.print(f"There is no {given} here, so coresweep's own is used.")
    return found or [given]


def one_file(given: Path | None) -> Path | None:
    return given and _installed(given, glob.escape(str(given)))[0]


def every_file(given: list[Path]) -> list[Path]:
    """A shell passes on a pattern that matched nothing."""
    return [path for each in given for path in _installed(each, str(each))]
