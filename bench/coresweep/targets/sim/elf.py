"""What the simulator needs of an ELF file."""

import io
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from coresweep.support.errors import InputError

ELF_FLAGS = {"r": 4, "w": 2, "x": 1}


@dataclass(frozen=True)
class Segment:
    address: int
    size: int
    perms: str
    data: bytes


@dataclass(frozen=True)
class Program:
    entry: int
    segments: list[Segment]
    symbols: dict[str, int]
    functions: list[tuple[int, str]]  # by address
    words: frozenset[str]  # the symbols that Microkit can set: of 8 bytes, and with no namesake

    def function_at(self, address: int) -> str:
        index = bisect_right(self.functions, address, key=lambda function: function[0])
        return self.functions[index - 1][1] if index else hex(address)


@lru_cache(maxsize=64)
def read_program(image: bytes) -> Program:
    try:
        return _parse(ELFFile(io.BytesIO(image)))
    except InputError:
        raise
    except Exception as error:  # pyelftools raises much besides ELFError on a damaged file
        raise InputError(f"is no ELF file: {error}") from error


def _parse(elf: ELFFile) -> Program:
    if elf["e_machine"] != "EM_AARCH64":
        raise InputError(f"is built for {elf.get_machine_arch()}, not AArch64")
    segments = [
        Segment(
            segment["p_vaddr"],
            segment["p_memsz"],
            "".join(name for name, flag in ELF_FLAGS.items() if segment["p_flags"] & flag),
            segment.data(),
        )
        for segment in elf.iter_segments("PT_LOAD")
    ]
    for segment, header in zip(segments, elf.iter_segments("PT_LOAD"), strict=True):
        if not header["p_filesz"] == len(segment.data) <= segment.size:
            raise InputError(f"is cut short or damaged, in its segment at {segment.address:#x}")
    table = elf.get_section_by_name(".symtab")
    symbols = list(table.iter_symbols()) if isinstance(table, SymbolTableSection) else []
    counts = Counter(s.name for s in symbols)
    return Program(
        elf["e_entry"],
        segments,
        {s.name: s["st_value"] for s in symbols},
        sorted(
            (s["st_value"], s.name.partition(".")[0])
            for s in symbols
            if s["st_info"]["type"] == "STT_FUNC"
        ),
        frozenset(s.name for s in symbols if s["st_size"] == 8 and counts[s.name] == 1),
    )
