"""Our system beside sDDF 0.7's echo server, in one run. docs/performance.md has the method."""

import argparse
import os
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

from coresweep.model.machine import Machine, load_machine
from coresweep.support.errors import InputError
from coresweep.targets.count.packets import count_packets
from coresweep.targets.sim.target import SimTarget
from peer.contenders import Contender, ours, sddf
from peer.simulated import Bench

LOADS_MBPS = (100, 957)
CORES = (1, 2)
SEEDS = (1, 2, 3)

Figures = dict[str, float]


def emulated(contender: Contender) -> Figures:
    figures = {}
    for burst, counts in count_packets(contender.image).items():
        user, kernel = (counts.total(f"{side}_instructions") for side in ("user", "kernel"))
        figures[f"burst of {burst}: user instructions"] = user
        figures[f"burst of {burst}: all instructions"] = user + kernel
        figures[f"burst of {burst}: kernel entries"] = counts.total("kernel_entries")
    return figures


def simulated(contender: Contender, machine: Machine, seeds: tuple[int, ...]) -> Figures:
    figures = {}
    for cores in CORES:
        bench = Bench(SimTarget(), contender, machine, cores)
        for load in LOADS_MBPS:
            results = [bench.run(load, seed) for seed in seeds]
            where = f"{cores} core, {load} Mb/s"
            if not all(result.point["carried"] for result in results):
                where += " (not carried)"
            figures[f"{where}: CPU %"] = fmean(each.point["cpu_percent"] for each in results)
            flows = [each.flows[0] for each in results]
            figures[f"{where}: mean RTT, us"] = fmean(flow["rtt_mean_us"] for flow in flows)
            figures[f"{where}: worst p99 RTT, us"] = max(flow["rtt_p99_us"] for flow in flows)
        figures[f"{cores} core, 64 bytes: capacity, Mb/s"] = bench.capacity_mbps(seeds)
    return figures


def show(title: str, mine: Figures, theirs: Figures) -> None:
    print(f"\n{title:46} coresweep      sDDF     ratio")
    for (name, own), (their_name, other) in zip(mine.items(), theirs.items(), strict=True):
        print(f"  {max(name, their_name, key=len):44}{own:10.1f}{other:10.1f}{own / other:10.3f}")


def show_range(pool: ThreadPoolExecutor, both: list[Contender], machine: Machine) -> None:
    def ratios(changed: Machine) -> list[float]:
        mine, theirs = (simulated(each, changed, SEEDS[:1]).values() for each in both)
        return [own / other for own, other in zip(mine, theirs, strict=True)]

    ends = list(machine.at_its_ends())
    names = simulated(both[0], machine, SEEDS[:1])
    table = zip(*pool.map(ratios, [changed for _, _, changed in ends]), strict=True)
    print(f"\nRatios over {len(ends)} profiles, each with one constant at an end of its range")
    for name, column in zip(names, table, strict=True):
        print(f"  {name:44}{min(column):10.3f} to {max(column):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path, help="its loader.img for qemu_virt_aarch64, release")
    parser.add_argument("description", type=Path, help="its .system for imx8mm_evk, smp-benchmark")
    parser.add_argument("--machine", default="imx8mm")
    parser.add_argument("--ends", action="store_true", help="also across the profile's ranges")
    parser.add_argument(
        "--system", default="", type=tomllib.loads, help="our [system] keys, as TOML"
    )
    options = parser.parse_args()
    machine = load_machine(options.machine, Path())
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        both = [ours(Path(scratch), options.system), sddf(options.image, options.description)]
        show("Emulated, a packet on the real kernel", *map(emulated, both))
        figures = pool.map(lambda each: simulated(each, machine, SEEDS), both)
        show(f"Simulated, with {options.machine}", *figures)
        if options.ends:
            show_range(pool, both, machine)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
