"""Ways to run coresweep from a test: as a user does, or a point at a time."""

import csv
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from coresweep.model.board import DEFAULT_BOARD, load_board
from coresweep.model.metrics import TABLES
from coresweep.model.sweep import load_sweep
from coresweep.targets.lab.local import QEMU_BOARD

COMMAND = Path(sys.executable).with_name("coresweep")
FILES = [f"{name}.csv" for name, table in TABLES.items() if not table.optional]
BOARD, QEMU_VIRT = load_board(DEFAULT_BOARD), load_board(QEMU_BOARD)


def coresweep(*arguments, **options):
    command = [COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def started(*arguments, **options):
    """As from a terminal: a test run in the background would pass on its ignored signals."""

    def heed_signals():
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    return subprocess.Popen([COMMAND, *map(str, arguments)], preexec_fn=heed_signals, **options)


def table(folder, name):
    with (folder / f"{name}.csv").open() as file:
        return list(csv.DictReader(file))


def points_of(text, **files):
    """The points of an experiment, given its text and that of other TOML files beside it."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in {"x": text, **files}.items():
            Path(scratch, f"{name}.toml").write_text(content)
        return load_sweep(Path(scratch, "x.toml")).points


def results_of(target, text, **files):
    """Run every point. Each must be ok: no corrupt reply, and every buffer home at the end."""
    results = []
    for point in points_of(text, **files):
        results.append(target.run(point))
        assert results[-1].status == "ok", (point.swept, results[-1].reason)
    return results


def achieved(result):
    return [flow["achieved_mbps"] for flow in result.flows]
