"""Loads a .system file and its ELFs as Microkit would, into the plan of sim/plan.h.

Like the simulator, it knows nothing of our components.
"""

import itertools
import struct
import xml.etree.ElementTree as ET
from dataclasses import replace
from urllib.parse import quote

from coresweep.model.board import PAGE_SIZE
from coresweep.model.system_file import (
    DEFAULT_BUDGET_US,
    IPC_BUFFER,
    STACK_TOP,
    Reader,
    check_apart,
    flag,
    mapped_extents,
    number,
    read_description,
    region_size,
    stack_bottom,
)
from coresweep.model.system_syntax import LARGE_PAGE
from coresweep.support.errors import InputError, prefixed
from coresweep.system.microkit import whole_pages
from coresweep.targets.sim.elf import Program, read_program
from coresweep.targets.sim.unsupported import refuse_unsupported

PERMISSIONS = {"r": 1, "w": 2, "x": 4}  # as in sim/cpu/cpu.h
OTHER = "(other)"  # the thread that stands for all that the full engine can't name


class SystemInMemory:
    """Where a system lies, and the lines that tell the simulator."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.threads: list[str] = []
        self.regions: dict[str, tuple[int, int]] = {}  # physical address and size
        self.programs: list[Program] = []  # by thread
        self.fixed_regions: list[str] = []
        self.maps: list[tuple[str, str, str]] = []  # thread, region and permissions
        self.data_segments: dict[str, list[tuple[int, int]]] = {}  # by thread, as for regions

    def _emit(self, *words: object) -> None:
        self.lines.append(" ".join(map(str, words)))

    def _map(
        self,
        thread: int,
        at: int,
        physical: int,
        size: int,
        perms: str,
        cached: bool,
        page_size: int = PAGE_SIZE,
    ) -> None:
        bits = sum(PERMISSIONS[letter] for letter in set(perms))
        self._emit(
            "map",
            thread,
            at,
            physical,
            whole_pages(size),
            bits,
            int(cached),
            page_size.bit_length() - 1,
        )


class LoadedSystem(SystemInMemory):
    """`read` gives the bytes of a file that the system names. RAM is handed out from its start
    up, round the regions that have a physical address of their own."""

    def __init__(self, xml: bytes, read: Reader, ram: range) -> None:
        super().__init__()
        self._prefill_sizes: dict[str, int] = {}
        self._page_sizes: dict[str, int] = {}
        self._read = read
        self._next_free = ram.start
        self._ram = ram
        root = read_description(xml, read)
        refuse_unsupported(root)
        for region in sorted(root.iter("memory_region"), key=lambda r: "phys_addr" not in r.attrib):
            self._load_region(region)
            self._page_sizes[region.attrib["name"]] = self._page_size(region, root)
        domains = list(root.iter("protection_domain"))
        self.threads = [domain.attrib["name"] for domain in domains]
        self._ends = [
            (end, peer)
            for channel in root.findall("channel")
            for end, peer in itertools.permutations(channel)
        ]
        for index, domain in enumerate(domains):
            self._load_domain(index, domain)
        for index, domain in enumerate(domains):
            for child in domain.findall("protection_domain"):
                self._emit("parent", domains.index(child), index, number(child, "id"))
            for cap in domain.findall("cspace/*"):
                kind, owner = cap.tag.removeprefix("cap_"), self.threads.index(cap.attrib["pd"])
                self._emit("cap", index, number(cap, "slot"), kind, owner)
        for end, peer in self._ends:
            self._emit(
                "channel",
                *(self.threads.index(end.attrib["pd"]), number(end, "id")),
                *(self.threads.index(peer.attrib["pd"]), number(peer, "id")),
                *(int(flag(end, "notify", True)), int(flag(end, "pp", False))),
            )

    def _allocate(self, size: int) -> int:
        for start, length in sorted(self.regions[name] for name in self.fixed_regions):
            if start < self._next_free + size and self._next_free < start + length:
                self._next_free = whole_pages(start + length)
        self._next_free += whole_pages(size)
        if self._next_free > self._ram.stop:
            raise InputError(f"the system needs more than the {len(self._ram) >> 20} MiB of RAM")
        return self._next_free - whole_pages(size)

    def _fill(self, physical: int, data: bytes) -> None:
        if data:
            self._emit("data", physical, data.hex())

    def _load_region(self, region: ET.Element) -> None:
        data = self._read(region.attrib["prefill_path"]) if "prefill_path" in region.attrib else b""
        size = region_size(region, len(data))
        fixed = "phys_addr" in region.attrib
        physical = number(region, "phys_addr") if fixed else self._allocate(size)
        name = region.attrib["name"]
        if data and not (physical in self._ram and physical + size <= self._ram.stop):
            raise InputError(f"the region {name} is prefilled, but is not in RAM")
        self.regions[name] = physical, size
        self._prefill_sizes[name] = len(data)
        if fixed:
            self.fixed_regions.append(name)
        self._fill(physical, data)

    def _page_size(self, region: ET.Element, root: ET.Element) -> int:
        """Unless it is told, Microkit takes large pages wherever they fit."""
        name = region.attrib["name"]
        addresses = [number(each, "vaddr") for each in root.iter("map") if each.get("mr") == name]
        fits = (self.regions[name][1], number(region, "phys_addr", 0), *addresses)
        largest = PAGE_SIZE if any(each % LARGE_PAGE for each in fits) else LARGE_PAGE
        return number(region, "page_size", largest)

    def _program(self, image: ET.Element) -> Program:
        def read(path: str) -> Program:
            with prefixed(path):
                return read_program(self._read(path))

        program = read(image.attrib["path"])
        symbols = read(image.get("path_for_symbols", image.attrib["path"]))
        return replace(symbols, entry=program.entry, segments=program.segments)

    def _load_domain(self, index: int, domain: ET.Element) -> None:
        name = domain.attrib["name"]
        program = self._program(domain.findall("program_image")[0])
        self.data_segments[name] = []
        self.programs.append(program)
        budget = number(domain, "budget", DEFAULT_BUDGET_US)
        stack_size = STACK_TOP - stack_bottom(domain)
        with prefixed(name):
            self._check_address_space(domain, program)
        ipc_buffer = self._allocate(PAGE_SIZE)
        self._emit(
            *("thread", quote(name), number(domain, "cpu"), number(domain, "priority")),
            *(budget, number(domain, "period", budget), program.entry, STACK_TOP, ipc_buffer),
        )
        if not flag(domain, "fpu", True):
            self._emit("no_fpu", index)
        self._map(index, IPC_BUFFER, ipc_buffer, PAGE_SIZE, "rw", True)
        self._map(index, STACK_TOP - stack_size, self._allocate(stack_size), stack_size, "rw", True)
        for mapping in domain.findall("map"):
            physical, size = self.regions[mapping.attrib["mr"]]
            perms, cached = mapping.get("perms", "rw"), flag(mapping, "cached", True)
            self._map(
                index,
                number(mapping, "vaddr"),
                physical,
                size,
                perms,
                cached,
                self._page_sizes[mapping.attrib["mr"]],
            )
            self.maps.append((name, mapping.attrib["mr"], perms))
        for irq in domain.findall("irq"):
            self._emit("irq", index, number(irq, "id"), number(irq, "irq"))
            if irq.get("trigger") == "edge":
                self._emit("edge", index, number(irq, "id"))

        required = self._variables(domain)
        if missing := required.keys() - program.symbols.keys():
            raise InputError(f"{name}: its ELF has no symbol {min(missing)}")
        if unfit := required.keys() - program.words:
            raise InputError(f"{name}: {min(unfit)} in its ELF should be one variable of 8 bytes")
        values = self._library_variables(domain) | required
        for segment in program.segments:
            lead = segment.address % PAGE_SIZE
            physical = self._allocate(lead + segment.size)
            self._map(
                index, segment.address - lead, physical, lead + segment.size, segment.perms, True
            )
            self._fill(physical + lead, segment.data)
            if "w" in segment.perms:
                self.data_segments[name].append((physical + lead, segment.size))
            for symbol, value in values.items():
                offset = program.symbols.get(symbol, -1) - segment.address
                if 0 <= offset < segment.size:
                    self._fill(physical + lead + offset, value)

    def _check_address_space(self, domain: ET.Element, program: Program) -> None:
        sizes = {name: size for name, (_, size) in self.regions.items()}
        segments = [(each.address, each.size, "its program") for each in program.segments]
        stack = (stack_bottom(domain), 1 << 64, "its stack")
        check_apart([*segments, *mapped_extents(domain, sizes), stack])

    def _own_ends(self, domain: ET.Element) -> list[ET.Element]:
        return [end for end, _ in self._ends if end.get("pd") == domain.get("name")]

    def _variables(self, domain: ET.Element) -> dict[str, bytes]:
        """Those that the system description sets."""
        values = {}
        for mapping in domain.findall("map"):
            values[mapping.get("setvar_vaddr")] = number(mapping, "vaddr")
            values[mapping.get("setvar_size")] = self.regions[mapping.attrib["mr"]][1]
            values[mapping.get("setvar_prefill_size")] = self._prefill_sizes[mapping.attrib["mr"]]
        for end in [
            *domain.findall("irq"),
            *domain.findall("protection_domain"),
            *self._own_ends(domain),
        ]:
            values[end.get("setvar_id")] = number(end, "id")
        for variable in domain.findall("setvar"):
            values[variable.get("symbol")] = self.regions[variable.attrib["region_paddr"]][0]
        return {symbol: struct.pack("<Q", value) for symbol, value in values.items() if symbol}

    def _library_variables(self, domain: ET.Element) -> dict[str, bytes]:
        """Those that the Microkit tool sets in libmicrokit."""
        ends = self._own_ends(domain)
        channels = {
            "microkit_irqs": domain.findall("irq"),
            "microkit_notifications": [end for end in ends if flag(end, "notify", True)],
            "microkit_pps": [end for end in ends if flag(end, "pp", False)],
        }
        return {
            "microkit_name": domain.attrib["name"].encode()[:63],
            "microkit_passive": bytes([flag(domain, "passive", False)]),
        } | {
            symbol: struct.pack("<Q", sum(1 << number(end, "id") for end in members))
            for symbol, members in channels.items()
        }
