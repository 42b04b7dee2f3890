"""Our system beside sDDF 0.7's echo server, in one run."""

import argparse
import os
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

from coresweep.model.machine import Machine, load_machine
from coresweep.targets.count.packets import count_packets
from coresweep.targets.sim.target import SimTarget
from evaluation import write_table
from peer.contenders import Contender, ours, sddf
from peer.simulated import Bench

LOADS_MBPS, CORES, SEEDS, CAPACITY_SEEDS = (100, 957), (1, 2), range(1, 11), (1, 2, 3)

# The two systems use these differently, and the fit leaves them uncertain.
VARIED = ("dmb_cycles", "release_cycles", "posted_write_cycles", "device_write_cycles")

Figures = dict[str, float]


def emulated(contender: Contender) -> Figures:
    figures = {}
    for burst, counts in count_packets(contender.image).items():
        user, kernel = (counts.total(f"{side}_instructions") for side in ("user", "kernel"))
        figures[f"burst of {burst}: user instructions"] = user
        figures[f"burst of {burst}: all instructions"] = user + kernel
        figures[f"burst of {burst}: kernel entries"] = counts.total("kernel_entries")
    return figures


def simulated(contender: Contender, machine: Machine, seeds: Sequence[int]) -> Figures:
    figures = {}
    for cores in CORES:
        bench = Bench(SimTarget(), contender, machine, cores)
        for load in LOADS_MBPS:
            results = [bench.run(load, seed) for seed in seeds]
            where = f"{cores}-core, {load} Mb/s"
            if not all(result.point["carried"] for result in results):
                where += " (not carried)"
            figures[f"{where}: CPU, %"] = fmean(each.point["cpu_percent"] for each in results)
            flows = [each.flows[0] for each in results]
            figures[f"{where}: mean RTT, µs"] = fmean(flow["rtt_mean_us"] for flow in flows)
            figures[f"{where}: best p99 RTT, µs"] = min(flow["rtt_p99_us"] for flow in flows)
            figures[f"{where}: worst p99 RTT, µs"] = max(flow["rtt_p99_us"] for flow in flows)
    return figures


def capacities(contender: Contender, machine: Machine) -> Figures:
    benches = (Bench(SimTarget(), contender, machine, cores) for cores in CORES)
    return {
        f"{each.cores}-core, 64 bytes: capacity, Mb/s": each.capacity_mbps(CAPACITY_SEEDS)
        for each in benches
    }


def compared(mine: Figures, theirs: Figures) -> Iterator[dict[str, str]]:
    for (name, own), (their_name, other) in zip(mine.items(), theirs.items(), strict=True):
        row = {"figure": max(name, their_name, key=len), "ours": f"{own:,.1f}"}
        yield row | {"sDDF": f"{other:,.1f}", "ratio": f"{own / other:.2f}"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path, help="its loader.img for qemu_virt_aarch64, release")
    parser.add_argument("description", type=Path, help="its .system for imx8mm_evk, smp-benchmark")
    parser.add_argument("--machine", default="imx8mm")
    parser.add_argument("--ends", action="store_true", help="also with other plausible costs")
    parser.add_argument("--system", default="", type=tomllib.loads, help="our [system], as TOML")
    options = parser.parse_args()
    machine = load_machine(options.machine, Path())
    trial = bool(options.system) or options.machine != "imx8mm" or not options.ends
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        both = [ours(Path(scratch), options.system), sddf(options.image, options.description)]
        write_table("sddf_emulated", list(compared(*map(emulated, both))), trial=trial)
        rows = list(compared(*pool.map(lambda each: simulated(each, machine, SEEDS), both)))

        def ratios(changed: Machine) -> list[float]:
            mine, theirs = (simulated(each, changed, SEEDS[:1]).values() for each in both)
            return [own / other for own, other in zip(mine, theirs, strict=True)]

        if options.ends:
            others = [each for name, _, each in machine.at_its_ends("full") if name in VARIED]
            ends = pool.map(ratios, others)
            for row, *ratio in zip(rows, *ends, strict=True):
                row["with other costs"] = f"{min(ratio):.2f} to {max(ratio):.2f}"
        rows += compared(*pool.map(lambda each: capacities(each, machine), both))
        write_table("sddf_simulated", rows, trial=trial)


if __name__ == "__main__":
    main()
