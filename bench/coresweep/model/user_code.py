"""The Tx policies and applications that an experiment names: ours, or its user's own.

A point carries the text of the user's parts that it names, and of no others. So what is compiled is
what was hashed, and a file that a point does not use can't move its figures.
"""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path

from coresweep.model.experiment import Experiment
from coresweep.support.errors import InputError, prefixed, suggest
from coresweep.support.paths import COMPONENTS, stems

LONGEST_NAME = 47  # NAME_SIZE in lib/config.h, less the terminator


@dataclass(frozen=True)
class Kind:
    noun: str
    folder: str  # beside the experiment
    ours: str  # in components/
    macro: str


TX_POLICY = Kind("Tx policy", "policies", "mux/policy", "TX_POLICY")
APPLICATION = Kind("application", "apps", "client/apps", "APP")


@dataclass(frozen=True)
class Part:
    """One of the user's."""

    kind: Kind
    name: str
    files: tuple[tuple[str, bytes], ...]  # it and its folder's headers, by their paths from `home`
    home: Path = field(compare=False)

    @property
    def source(self) -> str:
        return f"{self.kind.folder}/{self.name}.c"


Parts = tuple[Part, ...]


def digests(parts: Parts) -> dict[str, str]:
    return {path: hashlib.sha256(text).hexdigest() for part in parts for path, text in part.files}


class Shelf:
    """What the experiments in one folder can name. Each file is read once."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._found: dict[tuple[Kind, str], Part | None] = {}

    def parts_of(self, experiment: Experiment) -> Parts:
        """The user's own among those that it names. Every name is checked."""
        policies = {"system": experiment.system.tx_policy} | {
            f"changes.{name}": change.tx_policy for name, change in experiment.changes.items()
        }
        named = {
            f"{table}.tx_policy": (TX_POLICY, name)
            for table, name in policies.items()
            if name is not None
        } | {f"clients.{name}.app": (APPLICATION, c.app) for name, c in experiment.clients.items()}
        own = {key: part for key, each in named.items() if (part := self.find(key, *each))}
        if experiment.system.os == "linux":
            for key in (key for key, part in own.items() if part.kind == APPLICATION):
                raise InputError(f"{key}: the Linux baseline only echoes")
            return ()
        return tuple(sorted(set(own.values()), key=lambda part: part.source))

    def find(self, key: str, kind: Kind, name: str) -> Part | None:
        """None if it is one of ours. `key` is for the message if it is nobody's."""
        if (kind, name) not in self._found:
            with prefixed(key):
                self._found[kind, name] = self._read(kind, name)
        return self._found[kind, name]

    def _read(self, kind: Kind, name: str) -> Part | None:
        folder = self._home / kind.folder
        source = folder / f"{name}.c"
        ours, theirs = stems(COMPONENTS / kind.ours, ".c"), stems(folder, ".c")
        if name in ours and name in theirs:
            raise InputError(
                f"{source} has the name of coresweep's own {kind.noun}; rename the file, and the "
                f"name in its {kind.macro}(...)"
            )
        if name in ours:
            return None
        if name not in theirs:
            known = dict.fromkeys([*ours, *theirs])
            raise InputError(
                f"no {kind.noun} is called {name!r}; {suggest(name, known)} "
                f"(your own go in {folder}/)"
            )
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or len(name) > LONGEST_NAME:
            raise InputError(
                f"{source}: its name should be a C identifier of up to {LONGEST_NAME} characters"
            )
        # An editor's lock file is a link to nothing.
        paths = [source, *filter(Path.is_file, sorted(folder.rglob("*.h")))]
        files = ((path.relative_to(self._home).as_posix(), path.read_bytes()) for path in paths)
        return Part(kind, name, tuple(files), self._home)
