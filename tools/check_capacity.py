"""Compare traffic.find_capacity with a fine grid of ordinary runs, in the simulator."""

import sys
import tempfile
from pathlib import Path

from rich.console import Console

from coresweep.experiments.measuring import Measurer
from coresweep.model.adaptation import with_loads, with_traffic
from coresweep.model.sweep import load_sweep
from coresweep.store.folder import open_folder
from coresweep.targets.sim.target import SimTarget

SYSTEMS = {
    "cpu": "clients.a.work = 20\ntraffic.payload = 256",
    "small_packets": "traffic.payload = 64",
    "budget": 'system.placement = "two_core"\ncomponents.driver.budget_us = 40\n'
    "traffic.payload = 512",
    "wire": "",
    "two_clients": "clients = {a.work = 10, b = {work = 2, load_mbps = 250}}\n"
    "traffic.payload = 512",
    "two_states": 'system.placement = "two_core"\nclients.a.work = 30\ntraffic.payload = 256\n'
    "clients.b = {work = 2, load_mbps = 250}",
    "5%_loss": "traffic = {payload = 256, max_loss_percent = 5}",
}
STEP = 0.005
STEPS = range(-5, 4)  # off by half a step, so that no load of the grid is the answer


def check(name: str, measurer: Measurer, target: SimTarget, config: Path) -> None:
    config.write_text(SYSTEMS[name])
    (point,) = target.adapt(load_sweep(config).points)
    before = measurer.host_seconds
    (found,) = measurer.measure([with_traffic(point, find_capacity=True)], "")
    seconds = measurer.host_seconds - before
    scales = [1 + STEP * (step + 0.5) for step in STEPS]
    grid = [
        with_loads(point, {flow["client"]: scale * flow["offered_mbps"] for flow in found.flows})
        for scale in scales
    ]
    carried = [result.carried for result in measurer.measure(grid, "")]
    highest = max((s for s, ok in zip(scales, carried, strict=True) if ok), default=0)
    print(
        f"{name}: {found.point['capacity_mbps']:.1f} Mb/s in {found.point['capacity_runs']} runs "
        f"and {seconds:.1f} s; the grid's highest is {highest - 1:+.2%} from it, of "
        f"{''.join('C' if ok else '.' for ok in carried)} {found.point['caveat']}",
        flush=True,
    )


def main() -> None:
    target = SimTarget()
    with tempfile.TemporaryDirectory() as scratch, open_folder(Path(scratch)) as folder:
        measurer = Measurer(folder, target, 1, Console(quiet=True))
        for name in sys.argv[1:] or SYSTEMS:
            check(name, measurer, target, Path(scratch, "system.toml"))


if __name__ == "__main__":
    main()
