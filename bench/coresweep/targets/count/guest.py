"""An image in QEMU with the counting plugin, to which bursts are sent while it is paused."""

import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from coresweep.build.host import build_count_plugin
from coresweep.support.errors import InputError
from coresweep.support.processes import ProcessGroup
from coresweep.targets.count.table import any_awake
from coresweep.targets.lab.local import USER_NETWORK, find_qemu, loopback_addresses, qemu_command

BOOT_S = 120
REPLY_S = 20
POLL_S = 0.0005
SETTLE_POLLS = 40  # an image whose idle counters spin never sleeps


class Guest:
    def __init__(self, qemu: "subprocess.Popen[bytes]", peer: socket.socket, table: Path) -> None:
        self._qemu, self._peer, self.table = qemu, peer, table

    def _command(self, name: str) -> None:
        """Over QMP. By its answer, QEMU's main loop has taken a turn."""
        assert self._qemu.stdin and self._qemu.stdout
        with suppress(BrokenPipeError):
            os.write(self._qemu.stdin.fileno(), json.dumps({"execute": name}).encode() + b"\n")
        said = []
        for line in self._qemu.stdout:
            if line.startswith(b'{"return"'):
                return
            if line.startswith(b'{"error"'):
                raise InputError(f"QEMU refused {name}: {line.decode().strip()}")
            if not line.startswith(b"{"):
                said.append(line.decode(errors="replace").strip())
        raise InputError(f"QEMU exited: {' '.join(said)}")

    def await_echo(self) -> None:
        """Leaves the guest paused, with nothing in flight."""
        self._command("qmp_capabilities")
        self._peer.settimeout(0.5)
        deadline = time.monotonic() + BOOT_S
        while time.monotonic() < deadline:
            self._command("query-status")
            with suppress(TimeoutError, ConnectionRefusedError):
                self._peer.send(b"anyone there?")
                self._peer.recv(2048)
                break
        else:
            raise InputError(f"the image echoed nothing in {BOOT_S} s")
        with suppress(TimeoutError):
            while self._peer.recv(2048):
                pass
        self._peer.settimeout(REPLY_S)
        self._pause()

    def _pause(self) -> None:
        """Once it has done all that the last burst led to, such as taking Tx buffers back."""
        asleep = 0
        for _ in range(SETTLE_POLLS):
            self._command("query-status")
            time.sleep(POLL_S)
            asleep = 0 if any_awake(self.table) else asleep + 1
            if asleep == 2:
                break
        self._command("stop")

    def echo(self, payloads: list[bytes]) -> None:
        for payload in payloads:
            self._peer.send(payload)
            self._command("query-status")  # QEMU takes one datagram a turn
        self._command("cont")
        try:
            replies = [self._peer.recv(2048) for _ in payloads]
        except TimeoutError:
            raise InputError(f"the image lost part of a burst of {len(payloads)}") from None
        if sorted(replies) != sorted(payloads):
            raise InputError("the image's replies are not its requests, once each")
        self._pause()


@contextmanager
def paused_guest(image: Path, address: str, port: int, cores: int) -> Iterator[Guest]:
    find_qemu()
    if not image.is_file():
        raise InputError(f"{image}: no such file")
    forwarded = (*loopback_addresses(1), 1024 + port % 1024)  # any that needs no privilege
    netdev = f"{USER_NETWORK},hostfwd=udp:{forwarded[0]}:{forwarded[1]}-{address}:{port}"
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(ProcessGroup()) as group,
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as peer,
    ):
        # Links, since a comma in a path would end QEMU's option.
        Path(scratch, "loader.img").symlink_to(image.resolve())
        Path(scratch, "count.so").symlink_to(build_count_plugin())
        command = qemu_command("loader.img", cores, "null", netdev)
        command += ["-qmp", "stdio", "-plugin", "./count.so,table=table"]
        qemu = group.start(command, cwd=scratch, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        peer.connect(forwarded)
        guest = Guest(qemu, peer, Path(scratch, "table"))
        guest.await_echo()
        yield guest
