"""How a command ends when it is stopped, or can't go on."""

import errno
import io
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from coresweep.support.console import messages, shown
from coresweep.support.errors import InputError
from coresweep.support.locking import keeping_locks
from coresweep.support.processes import stop_runs

STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
BAD_INPUT, STOPPED, UNREAD = 2, 128 + signal.SIGINT, 128 + signal.SIGPIPE
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def run_to_its_end(command: Callable[[], object]) -> None:
    stopped = False

    def stop(*_: object) -> NoReturn:  # by an exception, so that a board is released
        nonlocal stopped
        stopped = True
        stop_runs()
        raise KeyboardInterrupt

    heeded = [each for each in STOPPING if signal.getsignal(each) is not signal.SIG_IGN]
    if isinstance(sys.stdout, io.TextIOWrapper):
        # By lines, so that a failed write is noticed here and not as Python ends.
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    try:
        try:
            for each in heeded:
                signal.signal(each, stop)
            with keeping_locks():
                command()
        finally:
            for each in heeded:
                signal.signal(each, signal.SIG_DFL)
    except BaseException as error:
        # A library may have turned the KeyboardInterrupt into an error of its own.
        sys.exit(STOPPED if stopped else _status_after(error))
    finally:
        _drop_what_cannot_be_written()


def _status_after(error: BaseException) -> int:
    if isinstance(error, SystemExit) and isinstance(error.__context__, BrokenPipeError):
        return UNREAD  # Typer's 1 would say that a point failed
    if not isinstance(error, InputError | OSError | MemoryError):
        raise error
    with suppress(OSError):
        messages.print(shown(f"coresweep: {_in_words(error)}"))
    return BAD_INPUT


def _in_words(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory; finished points are kept, and fewer --jobs or points need less"
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    where = f"{error.filename2 or error.filename}: " if error.filename else ""
    advice = "; make room, and run the same command again" if error.errno in NO_ROOM else ""
    return f"{where}{error.strerror}{advice}"


def _drop_what_cannot_be_written() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
