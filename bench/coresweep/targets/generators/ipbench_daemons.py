"""ipbench's daemons: started here for one point, or reached where the lab keeps them."""

import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

from coresweep.support.errors import PointError
from coresweep.support.processes import ProcessGroup

PATIENCE_S = 10
POLL_S = 0.1


def _ask(host: str, port: int, command: str) -> str:
    with socket.create_connection((host, port), PATIENCE_S) as link, link.makefile("rb") as replies:
        replies.readline()
        link.sendall(f"{command}\n".encode())
        answer = b"".join(replies.readline() for _ in range(3))
        # QUIT would mark the daemon free even in another's test. HELLO is refused, and ends it.
        if command == "STATUS":
            link.sendall(b"HELLO\nQUIT\n" if b"Not running" in answer else b"HELLO\n")
            replies.read()
    return answer.decode(errors="replace")


def _is_free(host: str, port: int) -> bool:
    return "Not running" in _ask(host, port, "STATUS")


@contextmanager
def own_daemons(hosts: Sequence[str], port: int) -> Iterator[None]:
    with closing(ProcessGroup()) as group:
        for host in hosts:  # without -i it would listen on every address
            group.start(["ipbenchd", "-i", host, "-p", str(port)], stdout=subprocess.DEVNULL)
        deadline = time.monotonic() + PATIENCE_S
        for host in hosts:
            while not _listens(host, port):
                if time.monotonic() > deadline:
                    raise PointError("failed", "ipbenchd did not start; try it by hand")
                time.sleep(POLL_S)
        yield


def _listens(host: str, port: int) -> bool:
    with suppress(OSError):
        return _is_free(host, port)
    return False


@contextmanager
def lab_daemons(hosts: Sequence[str], port: int) -> Iterator[None]:
    """A busy daemon is somebody else's, and is left alone. One that we leave hung is reset."""
    for host in hosts:
        try:
            free = _is_free(host, port)
        except OSError as error:
            raise PointError("failed", f"no ipbench daemon at {host}:{port}: {error}") from error
        if not free:
            reason = f"the ipbench daemon at {host} is busy; if it is hung, run `ipbench -r` twice"
            raise PointError("failed", reason)
    try:
        yield
    except BaseException as error:
        for host in hosts:
            if f"HELLO to {host} failed" not in str(error):  # taken since we looked
                _reset(host, port)
        raise


def _reset(host: str, port: int) -> None:
    """The first ABORT kills the test, and a later one notices that it has gone."""
    deadline = time.monotonic() + PATIENCE_S
    with suppress(OSError):
        while not _is_free(host, port) and time.monotonic() < deadline:
            _ask(host, port, "ABORT")
            time.sleep(POLL_S)
