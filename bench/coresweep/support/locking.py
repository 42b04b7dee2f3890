"""One writer to a folder at a time. A lock ends with its process, so a kill leaves none behind."""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from coresweep.support.errors import InputError

_held: set[Path] = set()
_commands: list[ExitStack] = []


@contextmanager
def keeping_locks() -> Iterator[None]:
    """Locks taken in here last to its end, so nobody gets between a sweep and its report."""
    with ExitStack() as locks:
        _commands.append(locks)
        locks.callback(_commands.pop)
        yield


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """The folder that it is in. A folder itself can't be locked over NFS."""
    with ExitStack() as own:
        if (real := file.resolve()) not in _held:
            stack = _commands[-1] if _commands else own
            try:
                fcntl.flock(stack.enter_context(file.open("ab")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise InputError(
                    f"{file.parent}: another sweep or report is writing there"
                ) from error
            _held.add(real)
            stack.callback(_held.remove, real)
        yield
