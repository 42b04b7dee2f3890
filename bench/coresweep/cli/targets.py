"""From --target, --lab and --scheduler to a target."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from coresweep.cli.options import TARGETS
from coresweep.support.console import messages
from coresweep.support.errors import InputError, suggest
from coresweep.support.paths import LABS
from coresweep.targets.lab.file import load_lab
from coresweep.targets.lab.local import host_lab, qemu_lab
from coresweep.targets.lab.target import LabTarget
from coresweep.targets.protocol import Target
from coresweep.targets.sim.target import SimTarget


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
