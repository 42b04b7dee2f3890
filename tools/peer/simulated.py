"""A contender's CPU, RTT and capacity in the simulator."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from coresweep.model.machine import Machine
from coresweep.model.result import Result
from coresweep.model.sweep import sweep_of
from coresweep.support.errors import InputError
from coresweep.targets.sim.target import SimTarget
from peer.contenders import Contender

SMALL_PAYLOAD = 64
SMALL_LOADS_MBPS = (20, 480)  # what capacity is looked for between; the wire ends at 492
RESOLUTION = 1.02
# Near its capacity a system can carry a load for a while and then fall behind for good.
CAPACITY_PACKETS = 60_000


@dataclass(frozen=True)
class Bench:
    target: SimTarget
    contender: Contender
    machine: Machine
    cores: int

    def run(self, load_mbps: float, seed: int, payload: int = 1472, packets: int = 4000) -> Result:
        contender = self.contender
        placement = dict.fromkeys(contender.second_core, self.cores - 1)
        document = {
            "system": {"external": str(contender.description.resolve()), "placement": placement},
            "clients": {"a": {"pd": contender.client}},
            "traffic": {
                "load_mbps": load_mbps,
                "payload": payload,
                "seed": seed,
                "packets": packets,
            },
        }
        (point,) = sweep_of(document, Path(contender.name)).points
        result = self.target.run(replace(point, machine=self.machine))
        if result.status != "ok":
            raise InputError(f"{contender.name} at {load_mbps:g} Mb/s: {result.reason}")
        return result

    def carries(self, load_mbps: float, seeds: Iterable[int]) -> bool:
        runs = [(1, 4000), *((seed, CAPACITY_PACKETS) for seed in seeds)]  # a short one rules out
        return all(
            self.run(load_mbps, seed, SMALL_PAYLOAD, packets).point["carried"]
            for seed, packets in runs
        )

    def capacity_mbps(self, seeds: Sequence[int]) -> float:
        """The highest load of small packets that is carried with every seed, by bisection."""
        low, high = map(float, SMALL_LOADS_MBPS)
        while high > RESOLUTION * low:
            middle = math.sqrt(low * high)
            low, high = (middle, high) if self.carries(middle, seeds) else (low, middle)
        return low
