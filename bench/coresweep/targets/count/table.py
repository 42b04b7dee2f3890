"""The table that host/count/plugin.c keeps."""

import re
import struct
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from coresweep.model.board import PAGE_SIZE
from coresweep.support.errors import InputError

HEADER = struct.Struct("<3Q")
BLOCK = struct.Struct("<6Q")
MEASURES = ("user_instructions", "kernel_instructions", "kernel_entries")
IDLE = "(idle)"
UNKNOWN = "(unknown)"
FIRST_FRAME = re.compile(r"'frame_elf_(.+)_0+' @ (0x\w+)")


@dataclass(frozen=True)
class Place:
    domain: str
    address: int


def _domains_by_origin(report: Path, origins: set[int]) -> dict[int, str]:
    """An origin is where a program's first page lies in QEMU's memory. ELFs' frames stay
    inside the image, and not where the Microkit tool's report says, but they are as far apart."""
    text = report.read_text(errors="replace") if report.is_file() else ""
    firsts = {int(address, 16): name for name, address in FIRST_FRAME.findall(text)}
    shifts = {origin - min(firsts) for origin in origins} if firsts else set()
    fits = [shift for shift in shifts if all(first + shift in origins for first in firsts)]
    return {first + fits[0]: name for first, name in firsts.items()} if len(fits) == 1 else {}


def any_awake(table: Path) -> bool:
    with table.open("rb") as file:
        return bool(HEADER.unpack(file.read(HEADER.size))[1])


def read_counts(table: Path, report: Path) -> Counter[tuple[Place, str]]:
    """Each of MEASURES at each place, since boot."""
    with table.open("rb") as file:
        used, _, kernel_started = HEADER.unpack(file.read(HEADER.size))
        blocks = list(BLOCK.iter_unpack(file.read(used * BLOCK.size)))
    if len(blocks) < used:
        raise InputError("the image ran more code than the counter has room for")
    if not kernel_started:
        raise InputError("the image's kernel is not seL4 at EL2, where Microkit runs it")
    starts: dict[int, int] = {}  # of each program, by how far from its addresses it lies
    for address, host, *_ in blocks[1:]:
        starts[host - address] = min(host - host % PAGE_SIZE, starts.get(host - address, host))
    domains = _domains_by_origin(report, set(starts.values()))
    counts: Counter[tuple[Place, str]] = Counter()
    for index, (address, host, _, *values) in enumerate(blocks):
        place = Place(domains.get(starts[host - address], UNKNOWN) if index else IDLE, address)
        for measure, value in zip(MEASURES, values, strict=True):
            counts[place, measure] += value
    return counts
