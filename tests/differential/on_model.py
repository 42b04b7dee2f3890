"""Running a scenario on the simulator, which keeps time as QEMU does with -icount."""

from functools import cache

import traces
from scenario import HERE, PLAYER, Platform

from coresweep.build.programs import OWN_RUNTIME
from coresweep.build.simulator import build_with_simulator
from coresweep.model.board import DEFAULT_BOARD, load_board
from coresweep.model.machine import load_machine
from coresweep.model.system_table import System
from coresweep.support.compiler import cached_build, digest, package_folder
from coresweep.support.paths import COMPONENTS, SIM
from coresweep.targets.sim.elf import read_program
from coresweep.targets.sim.loader import LoadedSystem
from coresweep.targets.sim.process import machine_plan, simulate
from own_programs import build_programs

BOARD = load_board(DEFAULT_BOARD)
PLATFORM = Platform(irq=BOARD.timer.irq, beacon=BOARD.dma_base, gpt=BOARD.timer.address)
CLOCKS = {"clock_mhz": 1000, "counter_hz": 62_500_000, "gpt_hz": 62_500_000}

# About how many instructions the real kernel's paths have, from the gaps between its events.
KERNEL_COSTS = {
    "call_cycles": 270,
    "reply_recv_cycles": 340,
    "signal_cycles": 480,
    "signal_switch_cycles": 610,
    "irq_cycles": 520,
    "fast_signal_cycles": 210,
    "folded_send_cycles": 200,
    "trap_cycles": 96,  # half is whole ticks, so a budget is always overrun alike, as in QEMU
}


@cache
def own_player():
    inputs = (digest(PLAYER.parent, ".c"), digest(COMPONENTS, ".c", ".h", ".ld"))
    built = cached_build(
        "test-player", inputs, lambda out: build_programs({"player": [PLAYER]}, OWN_RUNTIME, out)
    )
    return (built / "player.elf").read_bytes()


@cache
def recorder():
    def make(out):
        build_with_simulator([HERE / "record.c"], out / "record")

    inputs = (digest(SIM, ".c", ".h"), digest(HERE, ".c"), package_folder("unicorn"))
    return cached_build("test-record", inputs, make) / "record"


def _kernel_costs(scenario, path_scale):
    costs = KERNEL_COSTS | scenario.costs
    scaled = {name: round(path_scale * cycles) for name, cycles in costs.items()}
    return scaled | {"trap_cycles": costs["trap_cycles"]}


def run_on_model(scenario, kernel, elf=None, path_scale=1):
    """`path_scale` stretches the kernel's code paths, as another compiler would."""
    elf = elf or own_player()
    files = scenario.files(PLATFORM, read_program(elf).entry) | {"player.elf": elf}
    system = LoadedSystem(files["scenario.system"], files.__getitem__, BOARD.ram)
    machine = load_machine("imx8mm_unfitted", HERE)
    settings = {
        **{name: 0 for name in machine.constants("smp") if name.endswith("_cycles")},
        **CLOCKS,
        **_kernel_costs(scenario, path_scale),
        "instruction_cycles": 1,
        "dual_issue": 0,
        "kernel_slowdown": 1,
        "cores": 4 if scenario.smp else 1,
        "benchmark_kernel": int(kernel.endswith("benchmark")),
        "beacon": PLATFORM.beacon,
        "run_us": 1_000_000,
    }
    output = simulate(recorder(), machine_plan(machine, BOARD, System(), settings) + system.lines)
    assert output["status"] == "ok", output["reason"]
    return traces.from_records(scenario, output["records"])
