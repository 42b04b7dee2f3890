"""A process that gives the board back if we are killed and can't do so ourselves."""

import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

# Its input closes when we end, even by SIGKILL. The last line says what is left to do.
SCRIPT = """
while read -r line; do left=$line; done
case $left in
    cancel) sleep 1; exec timeout "$2" sh -c "$3";;
    release) sleep "$1"; exec timeout "$2" sh -c "$4";;
esac
"""


class Standby:
    def __init__(
        self,
        commands: tuple[str, str],
        folder: Path,
        environment: Mapping[str, str],
        *,
        console_ends_s: float,
        limit_s: float,
    ) -> None:
        """`commands` are `cancel` and `release`, which waits until the console must have ended."""
        self._process = subprocess.Popen(
            ["sh", "-c", SCRIPT, "sh", str(console_ends_s), str(limit_s), *commands],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            cwd=folder,
            env=environment,
            start_new_session=True,
        )

    def entrust(self, name: str) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{name}\n".encode())

    def close(self) -> None:
        with self._process:
            self.entrust("nothing")
