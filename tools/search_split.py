"""Proposes layouts for configs/split.toml, as the keys of its variants.

A local search, in short simulations, for the most that the worst served of four clients gets.
No two clients share a core. A step moves one other component. Or, on 8 cores, it changes whether
those that are alone on a core poll; and on 4, where the driver can starve a client, its budget.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations
from typing import Any

from coresweep.model.sweep import sweep_of
from coresweep.support.errors import InputError
from coresweep.support.files import nested, read_toml
from coresweep.support.paths import CONFIGS
from coresweep.targets.sim.target import SimTarget

CLIENTS = "abcd"
HALVES = {"driver_tx": "driver", "rx_mux_free": "rx_mux", "tx_mux_free": "tx_mux"}
SPLITS = {"split driver": ["driver_tx"], "split muxes": ["rx_mux_free", "tx_mux_free"]}
GAIN = 1.01
OVERLOAD_MBPS = {4: 135, 8: 250}  # to each client, by the number of cores
PERIOD_US = 400
QUICK = {"traffic.packets": 1000, "traffic.max_warmup_packets": 2500}
COMMON = ("system", "clients", "traffic")
TARGET = SimTarget()


@dataclass(frozen=True)
class Layout:
    cores: tuple[frozenset[str], ...]
    budget_us: int  # of each of the driver's threads
    polls: bool = False

    @property
    def names(self) -> list[str]:
        return sorted(name for core in self.cores for name in core)

    def moved(self, name: str, to: int | None) -> "Layout":
        cores = (core | {name} if n == to else core - {name} for n, core in enumerate(self.cores))
        return replace(self, cores=tuple(cores))

    def core_of(self, name: str) -> int:
        return next(n for n, core in enumerate(self.cores) if name in core)

    def canonical(self) -> "Layout":
        """Cores are alike, and so are clients."""

        def renamed(order: tuple[str, ...]) -> list[list[str]]:
            new = {
                f"{old}{end}": f"{to}{end}"
                for old, to in zip(CLIENTS, order, strict=True)
                for end in ("", "_copier")
            }
            cores = (sorted(new.get(name, name) for name in core) for core in self.cores)
            return sorted(cores, key=lambda core: (not core, core))

        return replace(self, cores=tuple(map(frozenset, min(map(renamed, permutations(CLIENTS))))))

    def keys(self) -> dict[str, Any]:
        names = self.names
        groups = ["+".join(sorted(core)) for core in self.cores if core]
        keys: dict[str, Any] = {"system.cores": len(self.cores)}
        keys |= {"system.driver": "split"} if "driver_tx" in names else {}
        keys |= {"system.muxes": "split"} if "rx_mux_free" in names else {}
        keys["system.placement"] = "|".join(["arp+timer+" + groups[0], *groups[1:]])
        for name in names:
            if name.startswith("driver"):
                keys[f"components.{name}.budget_us"] = self.budget_us
            if self.polls and {name} in self.cores:
                keys[f"components.{name}.wake"] = "poll"
        return keys

    def neighbours(self) -> Iterator["Layout"]:
        if len(self.cores) > len(CLIENTS):
            yield replace(self, polls=not self.polls)
        else:
            yield from (replace(self, budget_us=us) for us in range(150, PERIOD_US + 1, 50))
        for name in sorted(set(self.names) - set(CLIENTS), reverse=True):
            yield from (self.moved(name, core).canonical() for core in range(len(self.cores)))


@cache
def least_mbps(layout: Layout) -> float:
    path, count = CONFIGS / "split.toml", len(layout.cores)
    base = {key: value for key, value in read_toml(path).items() if key in COMMON}
    keys = QUICK | layout.keys() | {"traffic.load_mbps": OVERLOAD_MBPS[count]}
    try:
        (point,) = sweep_of(nested(keys, base), path).points
    except InputError:  # a poller would starve its neighbour
        return 0
    result = TARGET.run(point)
    if not result.ok:
        return 0
    return min(flow["achieved_mbps"] or 0 for flow in result.flows)


def climb(layout: Layout) -> Layout:
    while True:
        least = GAIN * least_mbps(layout)
        better = next((each for each in layout.neighbours() if least_mbps(each) > least), None)
        if not better:
            return layout
        layout = better


def search(count: int) -> dict[str, Layout]:
    empty = (frozenset[str](),) * (count - len(CLIENTS))
    start = Layout((*(frozenset({name, f"{name}_copier"}) for name in CLIENTS), *empty), PERIOD_US)
    for nth, name in enumerate(HALVES.values()):
        start = start.moved(name, count - 1 - nth)
    best = {"unsplit": climb(start.canonical())}
    for variant, halves in SPLITS.items():
        split = best["unsplit"]
        for half in halves:
            split = split.moved(half, split.core_of(HALVES[half]))
        joined = best[variant] = climb(split.canonical())
        # So that a split never wins only by having been searched for longer.
        for half in halves:
            joined = joined.moved(half, None)
        best["unsplit"] = climb(max(best["unsplit"], joined.canonical(), key=least_mbps))
    return best


def main() -> None:
    if sys.argv[1:] not in (["4"], ["8"]):
        sys.exit("usage: search_split.py 4|8")
    for variant, layout in search(int(sys.argv[1])).items():
        print(f"# {variant}: {least_mbps(layout):.1f} Mb/s")
        print(*(f"{key} = {json.dumps(value)}" for key, value in layout.keys().items()), sep="\n")
    print(f"# {least_mbps.cache_info().currsize} layouts were tried.")


if __name__ == "__main__":
    main()
