"""Is anybody there, and does it answer properly?"""

import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from coresweep.model.traffic_table import TCP_ECHO_PORT
from coresweep.support.errors import PointError
from coresweep.targets.generators.builtin import run_builtin
from coresweep.targets.generators.flows import Flow, Timing

RETRY_S = 0.25
TCP_PATIENCE_S = 1


def await_answer(flow: Flow, patience_s: float, check: Callable[[], None]) -> bool:
    """An answer also shows that any earlier backlog has gone. `check` may raise to stop the wait.
    A client echoes TCP whatever its application.

    ipbench looks at neither a reply's bytes nor its length, so this is its only check of them."""
    is_plain = not (flow.protocol == "ping" or flow.reply_payload or flow.requests)
    request = os.urandom(max(flow.sizes))
    deadline = time.monotonic() + patience_s
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
        link.settimeout(RETRY_S)
        while time.monotonic() < deadline:
            check()
            sent_at = time.monotonic()
            with suppress(OSError):
                if _echoes(link, flow, request) if is_plain else _by_generator(flow):
                    return True
            time.sleep(max(0, sent_at + RETRY_S - time.monotonic()))
    return False


def _by_generator(flow: Flow) -> bool:
    """It knows what a right reply is. One user sends a request or two."""
    once = replace(flow, outstanding=1, think_s=RETRY_S / 10, timeout_s=RETRY_S, arrivals="even")
    (seen,) = run_builtin([once], Timing(0, RETRY_S / 5)).flows
    if seen.corrupt:
        raise PointError("invalid", f"{flow.host} gave a wrong reply to a lone request")
    return bool(seen.received)


def _echoes(link: socket.socket, flow: Flow, request: bytes) -> bool:
    if flow.protocol == "udp" and flow.app == "echo":
        reply = _by_udp(link, (flow.host, flow.port), request)
    else:
        reply = _by_tcp((flow.host, flow.port if flow.app == "echo" else TCP_ECHO_PORT), request)
    if reply != request:
        reason = f"{flow.host} answered {len(request)} bytes with {len(reply)} that differ"
        raise PointError("invalid", reason)
    return True


def _by_udp(link: socket.socket, address: tuple[str, int], request: bytes) -> bytes:
    link.connect(address)
    link.send(request)
    return link.recv(2 * len(request))


def _by_tcp(address: tuple[str, int], request: bytes) -> bytes:
    with socket.create_connection(address, TCP_PATIENCE_S) as link:
        link.sendall(request)
        with link.makefile("rb") as stream:
            reply = stream.read(len(request))
    if len(reply) < len(request):
        raise ConnectionResetError
    return reply
