"""Running the simulator on one plan."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from coresweep.model.experiment import System
from coresweep.model.machine import Machine
from coresweep.support import processes
from coresweep.support.compiler import package_folder
from coresweep.system.boards import IMX8MM_EVK, Uart

BOARD = IMX8MM_EVK

Output = dict[str, Any]


class SimulatorKilledError(Exception):
    """It gave no verdict, so the point is to be run again rather than recorded."""


def machine_plan(
    machine: Machine, system: System, more: Mapping[str, float], uart: Uart = BOARD.uart
) -> list[str]:
    settings = machine.constants(system.kernel) | {
        "cores": system.usable_cores,
        "benchmark_kernel": int(system.kernel_config == "benchmark"),
        "link_mbps": system.link_mbps,
        "quantum_us": system.quantum_ns / 1000,
        "ram_base": BOARD.ram_base,
        "ram_size": BOARD.ram_size,
        **more,
    }
    return [
        *(f"set {name} {value!r}" for name, value in settings.items()),
        "machine",
        *(f"device {each.kind} {each.address} {each.irq}" for each in (BOARD.nic, BOARD.timer)),
        f"device uart {uart.address} {uart.irq}",
    ]


def simulate(simulator: Path, plan: Iterable[str]) -> Output:
    # One that was built on another host looks for Unicorn where that host has it.
    environment = os.environ | {"LD_LIBRARY_PATH": str(package_folder("unicorn") / "lib")}
    done = processes.run([simulator], "\n".join(plan) + "\n", env=environment)
    if done.returncode != 0:
        code = done.returncode
        how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
        raise SimulatorKilledError(f"the simulator {how} {done.stderr}".strip())
    output: Output = json.loads(done.stdout)
    return output
