"""How fast the simulator and a sweep are on this host."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from coresweep.support.paths import ROOT
from coresweep.targets.sim.target import SimTarget
from evaluation import COMMAND, Row, host, point_of, write_table

REPEATS, JOBS = 3, 2
PLACEMENTS = ("single_core", "two_core", "a|a_copier|driver+tx_mux|rx_mux")
WIRE_SPEED = """
[traffic]
load_mbps = 956  # at 957, the wire is so nearly full that a queue takes seconds to settle
packets = 81_300  # a simulated second
"""


def simulator_speed() -> Iterator[Row]:
    target = SimTarget()
    for placement in PLACEMENTS:
        target.build([point := point_of(f'system.placement = "{placement}"{WIRE_SPEED}')])
        ratios = []
        for _ in range(REPEATS):
            started = time.perf_counter()
            result = target.run(point)
            host_seconds = time.perf_counter() - started
            if not result.carried:
                sys.exit(f"{placement} did not carry wire speed {result.reason}")
            simulated_us = result.point["warmup_us"] + result.point["window_us"]
            ratios.append(host_seconds / (simulated_us / 1e6))
        what = f"host seconds per simulated second, `{placement}`"
        yield {"measure": what, "result": f"{statistics.median(ratios):.1f}", "goal": "at most 4"}


def sweep_speed(scratch: Path) -> Iterator[Row]:
    run = ["run", f"{ROOT}/configs/placements.toml", "--out", f"{scratch}/out", f"--jobs={JOBS}"]
    started = time.perf_counter()
    sweep = subprocess.Popen([*COMMAND, *run], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(sweep.pid, 0)
    seconds, megabytes = time.perf_counter() - started, usage.ru_maxrss / 1024
    if status != 0:
        sys.exit("the sweep failed")
    yield {"measure": "the whole sweep", "result": f"{seconds:.0f} s", "goal": "at most 120 s"}
    yield {"measure": "its peak memory", "result": f"{megabytes:.0f} MB", "goal": "under 500 MB"}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_table("speed", [*simulator_speed(), *sweep_speed(Path(folder))], host())
