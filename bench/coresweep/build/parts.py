"""A user's own components, policies and applications, made ready to compile."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from coresweep.model.user_code import COMPONENT, DEFINES_A_STAGE, Part, Parts, hooks_of, is_simple
from coresweep.support.compiler import zig
from coresweep.support.errors import InputError

REGISTERED = re.compile(r'\(struct registered\)\s*\{\s*"([^"]*)"')  # by lib/registry.h


@contextmanager
def staged(parts: Parts, flags: Sequence[str]) -> Iterator[list[Path]]:
    """Their sources, in a folder that holds only what was hashed. Errors name the user's files."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "own")
        for name, text in (file for part in parts for file in part.files):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(text)
        sources = [root / part.source for part in parts]
        try:
            for part, source in zip(parts, sources, strict=True):
                zig("clang", *flags, "-E", "-P", source, "-o", expanded := Path(scratch, "out.i"))
                preprocessed = expanded.read_text(errors="replace")
                _check_name(part, preprocessed)
                _check_params(part, preprocessed)
            yield sources
        except InputError as error:
            home = parts[0].home
            said = str(error).removeprefix("zig failed:\n").replace(str(root), str(home))
            names = ", ".join(str(home / part.source) for part in parts)
            raise InputError(f"can't build {names}:\n{said}") from error


def _check_name(part: Part, preprocessed: str) -> None:
    """With another name it would build, and its component would fault at boot."""
    names = REGISTERED.findall(preprocessed)
    if part.kind == COMPONENT:
        if part.replaces or not is_simple(part):
            return
        names = re.findall(rf"{DEFINES_A_STAGE}\s*(\w+)", part.code)
        if names == [part.name] and len(hooks_of(part)) != 1:
            raise InputError(
                f"{part.source} should give either .inspects or .changes in its {part.kind.macro}"
            )
    if names != [part.name]:
        found = f"names itself {names[0]!r}" if names else "registers nothing"
        raise InputError(
            f"{part.source} {found}; it should end with one {part.kind.macro}({part.name}, ...), "
            "with its file's name"
        )


def _check_params(part: Part, preprocessed: str) -> None:
    """The harness reads them from the text. A sweep of one that is not compiled would be flat."""
    compiled = set(re.findall(r'param_read\("(\w+)"', preprocessed))
    if odd := compiled ^ {each.name for each in part.params}:
        raise InputError(
            f"{part.source} must declare the parameter {min(odd)} itself, and not in a header, a "
            "macro or an #if"
        )
