"""How fast the simulator and a sweep are on this host. docs/simulator.md has the method."""

import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from coresweep.model.sweep import load_sweep
from coresweep.support.paths import ROOT
from coresweep.targets.sim.target import SimTarget

REPEATS = 3
JOBS = 2
WIRE_SPEED = """
[traffic]
load_mbps = 956  # at 957, the wire is so nearly full that a queue takes seconds to settle
packets = 81_300  # a simulated second
[sweep]
"system.placement" = ["single_core", "two_core", "a|a_copier|driver+tx_mux|rx_mux"]
"""


def simulator_speed(scratch: Path) -> None:
    target = SimTarget()
    target.build([])
    (scratch / "wire.toml").write_text(WIRE_SPEED)
    print(f"Host seconds a simulated second at wire speed, median of {REPEATS} (at most 4 wanted):")
    for point in load_sweep(scratch / "wire.toml").points:
        ratios = []
        for _ in range(REPEATS):
            started = time.perf_counter()
            result = target.run(point)
            host_seconds = time.perf_counter() - started
            if result.status != "ok" or not result.point["carried"]:
                sys.exit(f"{point.swept} did not carry wire speed {result.reason}")
            simulated_us = result.point["warmup_us"] + result.point["window_us"]
            ratios.append(host_seconds / (simulated_us / 1e6))
        print(f"  {statistics.median(ratios):5.2f}  {point.swept['system.placement']}")


def sweep_speed(scratch: Path) -> None:
    command = Path(sys.executable).with_name("coresweep")
    config = ROOT / "configs/placements.toml"
    started = time.perf_counter()
    sweep = subprocess.Popen(
        [command, "run", config, "--out", scratch / "sweep", "--jobs", str(JOBS)],
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(sweep.pid, 0)
    seconds = time.perf_counter() - started
    if status != 0:
        sys.exit("the sweep failed")
    print(
        f"configs/placements.toml with figures, {JOBS} jobs: {seconds:.0f} s (at most 120 wanted)"
    )
    print(f"Its largest process: {usage.ru_maxrss / 1024:.0f} MB (under 500 wanted)")


if __name__ == "__main__":
    print(f"Host: {platform.machine()}, {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as folder:
        simulator_speed(Path(folder))
        sweep_speed(Path(folder))
