"""Instructions and kernel entries a packet, of any Microkit image that echoes UDP."""

import random
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from coresweep.model.network import Network
from coresweep.model.traffic_table import UDP_ECHO_PORT
from coresweep.support.errors import InputError
from coresweep.targets.count.guest import paused_guest
from coresweep.targets.count.table import Place, read_counts

MAX_BURST = 64  # what a socket's default buffer holds, with room to spare
MAX_PAYLOAD = 1472
WARM_UP_BURSTS = 4


@dataclass(frozen=True)
class Counts:
    """A packet's share. A kernel pass belongs to the place that called it or was interrupted."""

    by_place: dict[tuple[Place, str], float]

    def total(self, measure: str) -> float:
        return sum(self.by_domain(measure).values())

    def by_domain(self, measure: str) -> dict[str, float]:
        return self.grouped(measure, lambda place: place.domain)

    def grouped(self, measure: str, name_of: Callable[[Place], str]) -> dict[str, float]:
        groups: dict[str, float] = {}
        for (place, each), value in self.by_place.items():
            if each == measure:
                name = name_of(place)
                groups[name] = groups.get(name, 0) + value
        return groups


def count_packets(
    image: Path,
    port: int = UDP_ECHO_PORT,
    bursts: Iterable[int] = (1, 8, 32),
    *,
    packets: int = 640,
    payload: int = MAX_PAYLOAD,
    cores: int = 1,
    address: str = str(Network().address_of(0)),
) -> dict[int, Counts]:
    """By burst size, from one boot of a qemu_virt_aarch64 loader.img. An SMP kernel needs `cores`
    as it was built for. Domains are named if the Microkit tool's report.txt lies beside it."""
    sizes = list(bursts)
    if not all(1 <= burst <= MAX_BURST for burst in sizes):
        raise InputError(f"a burst has 1 to {MAX_BURST} packets")
    if not 1 <= payload <= MAX_PAYLOAD:
        raise InputError(f"a payload has 1 to {MAX_PAYLOAD} bytes")
    rng = random.Random(1)
    results = {}
    with paused_guest(image, address, port, cores) as guest:

        def counts_after(rounds: int, burst: int) -> Counter[tuple[Place, str]]:
            for _ in range(rounds):
                guest.echo([rng.randbytes(payload) for _ in range(burst)])
            return read_counts(guest.table, image.with_name("report.txt"))

        for burst in sizes:
            rounds = max(packets // burst, 1)
            before = counts_after(WARM_UP_BURSTS, burst)
            spent = counts_after(rounds, burst) - before
            results[burst] = Counts({key: n / (rounds * burst) for key, n in spent.items()})
    return results
