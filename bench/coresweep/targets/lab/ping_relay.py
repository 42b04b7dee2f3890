"""Runs QEMU, and carries ICMP to its guest, which QEMU's user-mode network does not.

    ping_relay.py PORT GATEWAY HOST=GUEST,... QEMU_COMMAND...

A UDP datagram to HOST:PORT holds an ICMP message for GUEST, and gets the guest's answer. Two of
QEMU's filters put frames in beside the user-mode network and copy the guest's out, so this needs
no privilege. It is run as a script, and so imports nothing of coresweep's.
"""

import socket
import struct
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress

IPV4, ARP = b"\x08\x00", b"\x08\x06"
ARP_REQUEST = bytes.fromhex("0001 0800 06 04 0001")
ECHO_REPLY = b"\0"
BUFFER_BYTES = 4 << 20


class Guest:
    def __init__(self, address: str, gateway: str, listen_at: tuple[str, int]) -> None:
        self.ip, self._gateway = socket.inet_aton(address), socket.inet_aton(gateway)
        self.mac = b""
        self.asker: tuple[str, int] | None = None
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)
        self.socket.bind(listen_at)

    def frame_of(self, message: bytes) -> bytes:
        """In the gateway's name. Until the guest's MAC is known, it asks for that instead."""
        own_mac = b"\x52\x55" + self._gateway  # as QEMU makes it
        if not self.mac:
            question = ARP_REQUEST + own_mac + self._gateway + bytes(6) + self.ip
            return (b"\xff" * 6 + own_mac + ARP + question).ljust(60, b"\0")
        start = struct.pack("!BxH4xBB", 0x45, 20 + len(message), 64, socket.IPPROTO_ICMP)
        addresses = self._gateway + self.ip
        checksum = -int.from_bytes(start + addresses) % 0xFFFF
        packet = start + checksum.to_bytes(2) + addresses + message
        return (self.mac + own_mac + IPV4 + packet).ljust(60, b"\0")

    def hear(self, frame: bytes) -> None:
        if frame[12:14] == ARP and frame[28:32] == self.ip:
            self.mac = frame[22:28]
        is_own = frame[12:14] == IPV4 and frame[26:34] == self.ip + self._gateway
        if (
            is_own
            and frame[23] == socket.IPPROTO_ICMP
            and frame[34:35] == ECHO_REPLY
            and self.asker
        ):
            self.socket.sendto(frame[34 : 14 + int.from_bytes(frame[16:18])], self.asker)


def _pass_in(guest: Guest, inward: socket.socket, lock: threading.Lock) -> None:
    with suppress(OSError):  # QEMU has ended
        while True:
            message, guest.asker = guest.socket.recvfrom(2048)
            frame = guest.frame_of(message)
            with lock:
                inward.sendall(len(frame).to_bytes(4) + frame)


def _frames(outward: socket.socket) -> Iterator[bytes]:
    with outward.makefile("rb") as stream:
        while length := stream.read(4):
            yield stream.read(int.from_bytes(length))


def main(port: str, gateway: str, pairs: str, *command: str) -> int:
    routes = (pair.split("=") for pair in pairs.split(","))
    guests = [Guest(address, gateway, (host, int(port))) for host, address in routes]
    (inward, its_inward), (outward, its_outward) = socket.socketpair(), socket.socketpair()
    with its_inward, its_outward:
        ends = its_inward.fileno(), its_outward.fileno()
        options = [
            *("-chardev", f"socket,id=in,fd={ends[0]}", "-chardev", f"socket,id=out,fd={ends[1]}"),
            *("-object", "filter-redirector,id=inward,netdev=net,queue=tx,indev=in"),
            *("-object", "filter-mirror,id=outward,netdev=net,queue=rx,outdev=out"),
        ]
        qemu = subprocess.Popen([*command, *options], pass_fds=ends)
    lock = threading.Lock()
    for guest in guests:
        threading.Thread(target=_pass_in, args=(guest, inward, lock), daemon=True).start()
    for frame in _frames(outward):
        for guest in guests:
            guest.hear(frame)
    return qemu.wait()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
