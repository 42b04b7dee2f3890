"""From --target, --lab and --scheduler to a target."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from coresweep.cli.options import TARGETS
from coresweep.model.board import Board, load_board
from coresweep.model.sweep import Sweep
from coresweep.support.console import messages
from coresweep.support.errors import InputError, suggest
from coresweep.support.paths import LABS
from coresweep.targets.lab.file import load_lab
from coresweep.targets.lab.local import QEMU_BOARD, host_lab, qemu_lab
from coresweep.targets.lab.target import LabTarget
from coresweep.targets.protocol import Target
from coresweep.targets.sim.target import SimTarget

QEMU_LEASES = 16  # that its DHCP server has


def board_of(name: str, lab: Path | None) -> Board | None:
    """The target's own, if it has one. It decides which build of an external system is read."""
    if name == "board" and lab:
        return load_board(load_lab(lab).board, lab.parent)
    return load_board(QEMU_BOARD) if name == "qemu" else None


def hosts_in(sweep: Sweep) -> int:
    """Those that may have to be reached. In somebody else's system, hosts that are offered no load
    take leases too, and may get the first."""
    clients = max(len(point.experiment.clients) for point in sweep.points)
    return max(clients, QEMU_LEASES) if any(point.external for point in sweep.points) else clients


@contextmanager
def chosen_target(
    name: str, lab: Path | None, clients: int, scheduler: str | None = None
) -> Iterator[Target]:
    if name not in TARGETS:
        raise InputError(f"--target {name}: no such target; {suggest(name, TARGETS)}")
    if scheduler is not None and name != "sim":
        raise InputError(f"--scheduler: is for --target sim, not {name}")
    if scheduler is not None:
        if not find_spec("distributed"):
            raise InputError("--scheduler: needs Dask; pip install 'coresweep[cluster]'")
        from coresweep.targets.cluster.target import cluster_at

        with cluster_at(scheduler, messages) as cluster:
            yield cluster
    elif name == "sim":
        yield SimTarget()
    else:
        target = _lab_target(name, lab, clients)
        try:
            yield target
        finally:
            for warning in dict.fromkeys(target.warnings):
                messages.print(f"coresweep: {warning}")


def _lab_target(name: str, lab: Path | None, clients: int) -> LabTarget:
    if name != "board":
        return LabTarget(name, (qemu_lab if name == "qemu" else host_lab)(clients), Path())
    if lab is None:
        raise InputError(f"--target board needs --lab FILE; there are examples in {LABS}")
    return LabTarget(name, load_lab(lab), lab.parent)
