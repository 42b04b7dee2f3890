"""A result folder while a sweep writes it.

Each finished point is appended to a journal under a hash of all that decides its result. A second
run takes what it can from there, so an interrupted sweep goes on, and an edit is never stale.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from coresweep.model.result import Outcome, Result
from coresweep.store import replaced
from coresweep.store.layout import (
    CALIBRATION,
    CHART_LIBRARY,
    DATA,
    DRAWN,
    FORMAT,
    JOURNAL,
    LATEX_TABLES,
    MANIFEST,
    OWN_FIGURE,
    REPORT,
    STUDY,
    WRITTEN,
)
from coresweep.support.errors import InputError, writing_to
from coresweep.support.files import write_whole
from coresweep.support.locking import locked

CONFIG_PLACE = "config_from_folder"


class ResultFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.results: dict[str, Result] = {}
        self.host_seconds: dict[str, float] = {}
        line = b"\n"
        with (path / JOURNAL).open("rb") as journal:
            for line in journal:
                with suppress(ValueError, KeyError, TypeError):  # torn: run the point again
                    entry = json.loads(line)
                    self.host_seconds[entry["key"]] = entry["host_seconds"]
                    self.results[entry["key"]] = Result(**entry["result"])
        if not line.endswith(b"\n"):
            self._append("")

    def record(self, outcome: Outcome) -> None:
        key, seconds = outcome.key, outcome.host_seconds
        self.results[key], self.host_seconds[key] = outcome.result, seconds
        if outcome.final:
            entry = {"key": key, "host_seconds": seconds, "result": vars(outcome.result)}
            self._append(json.dumps(entry, separators=(",", ":")))

    def _append(self, line: str) -> None:
        with writing_to(self.path / JOURNAL), (self.path / JOURNAL).open("ab") as journal:
            journal.write(f"{line}\n".encode())

    def begin(self, manifest: dict[str, Any]) -> None:
        """Tables of an earlier run must not pass for this one's, nor be lost if this one fails."""
        check_folder(self.path, manifest)  # again, now that it is ours
        if _manifest_in(self.path).get("complete", True):
            replaced.keep(self.path, (MANIFEST, *DATA))
        self._write_manifest(manifest, complete=False)
        clear(self.path)

    def finish(self, manifest: dict[str, Any], tables: dict[str, str]) -> None:
        self.add(tables)
        self._write_manifest(manifest, complete=True)
        replaced.settle(self.path, tables)

    def _write_manifest(self, manifest: dict[str, Any], *, complete: bool) -> None:
        whole = {"format": FORMAT, "complete": complete, **manifest}
        if "config" in manifest:
            config = Path(manifest["config"]).resolve()
            whole[CONFIG_PLACE] = os.path.relpath(config, self.path.resolve())
        self.write(MANIFEST, json.dumps(whole, indent=2) + "\n")

    def add(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            self.write(name, text)

    def write(self, name: str, text: str) -> None:
        write_whole(self.path / name, text)


def clear(path: Path) -> None:
    """Of all that a run and its report write. A figure or a table of the user's own stays."""
    for file in [file for pattern in (REPORT, CHART_LIBRARY, *DATA) for file in path.glob(pattern)]:
        file.unlink()
    for file in [file for pattern in DRAWN for file in path.glob(pattern)]:
        if OWN_FIGURE.fullmatch(file.name) or (file.suffix == ".tex" and file.stem in LATEX_TABLES):
            file.unlink()


def _manifest_in(path: Path) -> dict[str, Any]:
    """Empty unless it is one of ours."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        manifest: dict[str, Any] = json.loads((path / MANIFEST).read_bytes())
        if manifest["format"] == FORMAT and {"name", "target"} <= manifest.keys():
            return manifest
    return {}


def refuse_if_it_holds(path: Path, *patterns: str) -> None:
    if path.exists() and not path.is_dir():
        raise InputError(f"--out {path}: is a file, not a folder")
    for file in (file for pattern in patterns for file in path.glob(pattern)):
        raise InputError(f"--out {path}: would overwrite its {file.name}; choose another folder")


def refuse_other_kinds(path: Path, own: str) -> None:
    """`own` is the file by which this kind of folder is known."""
    kinds = {MANIFEST: "an experiment", STUDY: "a study", CALIBRATION: "a calibration"}
    for mark, kind in kinds.items():
        if mark != own and (path / mark).exists():
            raise InputError(
                f"--out {path}: would overwrite its {mark} or mix with {kind}; choose another "
                "folder"
            )


def check_folder(path: Path, ours: Mapping[str, Any]) -> None:
    """Refuse a folder in which the experiment of this manifest would overwrite something else."""
    refuse_other_kinds(path, MANIFEST)
    if not (held := _manifest_in(path)):
        refuse_if_it_holds(path, MANIFEST, *WRITTEN)
    elif (held["name"], held["target"]) != (ours["name"], ours["target"]):
        raise InputError(
            f"--out {path}: holds the experiment {held['name']!r} on {held['target']}; choose "
            "another folder"
        )
    elif CONFIG_PLACE in held and held.get("config_hash") != ours.get("config_hash"):
        # An edit has changed the file that made the folder. A namesake has left that where it was.
        theirs = (path / str(held[CONFIG_PLACE])).resolve()
        if theirs.is_file() and not theirs.samefile(ours["config"]):
            raise InputError(
                f"--out {path}: holds the experiment of {theirs}, which is another file of the "
                "same name; choose another folder"
            )


@contextmanager
def open_folder(path: Path) -> Iterator[ResultFolder]:
    path.mkdir(parents=True, exist_ok=True)
    with locked(path / JOURNAL):
        yield ResultFolder(path)
