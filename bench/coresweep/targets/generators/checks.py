"""Is anybody there, and does it echo properly?"""

import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress

from coresweep.support.errors import PointError
from coresweep.targets.generators.ports import TCP_ECHO_PORT, UDP_ECHO_PORT

RETRY_S = 0.25
TCP_PATIENCE_S = 1


def await_echo(
    host: str, payload: int, patience_s: float, check: Callable[[], None], *, tcp: bool = False
) -> bool:
    """An answer also shows that any earlier backlog has gone. `check` may raise to stop the wait.
    A client echoes TCP whatever its application.

    ipbench looks at neither a reply's bytes nor its length, so this is its only check of them."""
    request = os.urandom(payload)
    deadline = time.monotonic() + patience_s
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
        link.settimeout(RETRY_S)
        while time.monotonic() < deadline:
            check()
            sent_at = time.monotonic()
            with suppress(OSError):
                reply = _by_tcp(host, request) if tcp else _by_udp(link, host, request)
                if reply != request:
                    reason = f"{host} answered {payload} bytes with {len(reply)} that differ"
                    raise PointError("invalid", reason)
                return True
            time.sleep(max(0, sent_at + RETRY_S - time.monotonic()))
    return False


def _by_udp(link: socket.socket, host: str, request: bytes) -> bytes:
    link.connect((host, UDP_ECHO_PORT))
    link.send(request)
    return link.recv(2 * len(request))


def _by_tcp(host: str, request: bytes) -> bytes:
    with socket.create_connection((host, TCP_ECHO_PORT), TCP_PATIENCE_S) as link:
        link.sendall(request)
        with link.makefile("rb") as stream:
            reply = stream.read(len(request))
    if len(reply) < len(request):
        raise ConnectionResetError
    return reply
