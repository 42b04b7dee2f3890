"""Stand-in labs, and a way to see what a sweep left running."""

import sys
import time
from pathlib import Path

from rich.console import Console

from coresweep.experiments.sweep import run_sweep
from coresweep.model.sweep import load_sweep
from coresweep.targets.lab.file import Lab
from coresweep.targets.lab.local import loopback_addresses
from coresweep.targets.lab.target import LabTarget

# An echo server that can be told to misbehave once it has seen 50 requests.
FLAKY_ECHO = """
import socket, sys
host, fault = sys.argv[1:]
link = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
link.bind((host, 1235))
print("coresweep: NIC up", flush=True)
senders = {}
while True:
    request, sender = link.recvfrom(2048)
    senders[sender] = senders.get(sender, 0) + 1
    if fault == "dies" and senders[sender] > 50:
        sys.exit("panic: out of cheese")
    if fault == "bus error" and senders[sender] > 50:
        print("coresweep: NIC bus error", flush=True)
    if fault in ("hangs", "bus error") and senders[sender] > 50:
        fault = "silent"
    if fault == "halves" or (fault == "corrupts" and senders[sender] == 50):
        request = request[: len(request) // 2]
    if fault != "silent" and (fault != "loses the load" or senders[sender] == 1):
        link.sendto(request, sender)
"""

LIGHT = '[system]\nos = "linux"\n[traffic]\nload_mbps = 5\npackets = 100\nwarmup_s = 0.2\n'


def linux_lab(console, clients=1, **more):
    """Linux on loopback needs no SDK, and goes through the same session as a board."""
    linux = {"console": console, "addresses": loopback_addresses(clients), **more.pop("boot", {})}
    timeouts = {"answer_s": 2, "boot_s": 20} | more.pop("timeouts", {})
    return Lab.model_validate({"board": "maaxboard", "linux": linux, "timeouts": timeouts, **more})


def flaky_console(folder, fault):
    """Faulty at the first boot only."""
    (folder / "flaky.py").write_text(FLAKY_ECHO)
    return (
        f'test -e booted && exec "$IMAGE" $ARGUMENTS; touch booted; '
        f'exec "{sys.executable}" flaky.py "${{ARGUMENTS%%:*}}" "{fault}"'
    )


def sweep_in(lab, folder, text, tidy=True):
    (folder / "x.toml").write_text(text)
    target = LabTarget("host", lab, folder)
    results = run_sweep(
        load_sweep(folder / "x.toml"), target, folder / "out", 1, Console(quiet=True)
    )
    assert not (tidy and left_running(folder))
    return results


def left_running(folder, patience_s=10):
    """Command lines of live processes that inherited this test's mark."""
    deadline = time.monotonic() + patience_s
    while True:
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if f"STARTED_BY_TEST={folder}\0".encode() in (process / "environ").read_bytes():
                    found.append((process / "cmdline").read_bytes())
            except OSError:
                continue
        if not found or time.monotonic() > deadline:
            return found
        time.sleep(0.05)
