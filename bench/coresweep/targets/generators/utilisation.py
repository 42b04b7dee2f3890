"""The controller's side of ipbench's cpu_target_lukem protocol, for use without ipbench."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

from coresweep.model.traffic_table import UTILISATION_PORT
from coresweep.support.errors import PointError
from coresweep.targets.generators.flows import Timing

LONGEST_REPLY = 1 << 20
START_DELAY_S = 0.05  # START took a moment to arrive, so the window closes as much later


def window_arguments(timing: Timing) -> str:
    return f"warmup_ms={round(1000 * timing.warmup_s)},window_ms={round(1000 * timing.window_s)}"


class UtilisationService:
    def __init__(self, host: str, timing: Timing, patience_s: float) -> None:
        self._host = host
        with self._errors_explained():
            self._socket = socket.create_connection((host, UTILISATION_PORT), patience_s)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._replies = self._socket.makefile("rb")
            self._expect("100")
            setup = f'SETUP args::"{window_arguments(timing)}"'
            for command in ("HELLO", "LOAD cpu_target_lukem", setup):
                self._socket.sendall(f"{command}\n".encode())
                self._expect("200")

    def start(self) -> None:
        with self._errors_explained():
            self._socket.sendall(b"START\n")

    def stop(self) -> str:
        time.sleep(START_DELAY_S)
        with self._errors_explained():
            self._socket.sendall(b"STOP\n")
            self._expect("220")
            length = int(self._expect("Content-length:"))
            body = self._replies.read(min(length, LONGEST_REPLY))
            if len(body) < length:
                raise ValueError("its figures were cut short")
        return body.decode(errors="replace")

    def close(self) -> None:
        self._replies.close()
        self._socket.close()

    def _expect(self, start: str) -> str:
        line = self._replies.readline(256).decode(errors="replace").strip()
        if not line.startswith(start):
            raise ValueError(f"it said {line!r}" if line else "it closed the connection")
        return line.removeprefix(start)

    @contextmanager
    def _errors_explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            status = "timeout" if isinstance(error, TimeoutError) else "failed"
            where = f"{self._host}:{UTILISATION_PORT}"
            raise PointError(status, f"the utilisation service at {where}: {error}") from error
