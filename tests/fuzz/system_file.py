"""Any .system file and ELF: a plan with sound numbers, or an InputError.

An input's first byte says how the rest is used: as the file, as edits to the elements of a good
file, which most changes of bytes would only make ill-formed, or as the ELF.
"""

import copy
import struct
import tempfile
import xml.etree.ElementTree as ET
from contextlib import suppress
from pathlib import Path

from coresweep.model.board import DEFAULT_BOARD, load_board
from coresweep.model.experiment import Experiment
from coresweep.model.external import load_external, outline_of
from coresweep.model.system_file import files_named
from coresweep.model.system_syntax import ATTRIBUTES, attributes_of
from coresweep.support.errors import InputError
from coresweep.targets.sim.loader import LoadedSystem

SYSTEM = b"""<?xml version="1.0" encoding="UTF-8"?><system>
<memory_region name="m" size="0x1000" phys_addr="0x50000000"/>
<memory_region name="f" prefill_path="p"/>
<protection_domain name="d" priority="9" budget="100" period="400"><program_image path="e"/>
<map mr="m" vaddr="0x2000000" perms="rw" cached="false"/><irq irq="152" id="0"/>
<setvar symbol="v" region_paddr="m"/><cspace><cap_sc slot="1" pd="x"/></cspace>
<protection_domain name="x" id="1" priority="5"><program_image path="e"/></protection_domain>
</protection_domain>
<protection_domain name="client0"><program_image path="e"/><map mr="f" vaddr="4096"
setvar_vaddr="v"/>
</protection_domain>
<channel><end pd="d" id="2"/><end pd="x" id="1"/></channel>
<channel><end pd="x" id="2"/><end pd="client0" id="1" pp="false"/></channel></system>"""
TAGS = sorted(ATTRIBUTES)
VALUES = [
    *("", "m", "f", "d", "x", "client0", "e", "p", "v", ".", "true", "false", "rwx", "w", "a|b"),
    *("0", "1", "2", "61", "62", "152", "255", "4095", "4096", "0x50000000", "0x200000", "0x_1"),
    *(hex(2**bits - less) for bits in (32, 40, 64, 80) for less in (0, 4096)),
]


def _elf():
    """One segment, and one symbol in it."""
    header = b"\x7fELF\2\1\1" + bytes(9)
    header += struct.pack("<HHIQQQIHHHHHH", 2, 183, 1, 0x200000, 64, 184, 0, 64, 56, 1, 64, 3, 2)
    segment = struct.pack("<IIQQQQQQ", 1, 7, 0, 0x200000, 0, 16, 64, 4096)
    symbols = bytes(24) + struct.pack("<IBBHQQ", 1, 0x12, 0, 1, 0x200008, 8)
    names = b"\0v\0.symtab\0".ljust(16, b"\0")
    sections = bytes(64) + struct.pack("<IIQQQQIIQQ", 3, 2, 0, 0, 120, 48, 2, 1, 8, 24)
    sections += struct.pack("<IIQQQQIIQQ", 0, 3, 0, 0, 168, 16, 0, 0, 1, 0)
    return header + segment + symbols + names + sections


ELF = _elf()
SEEDS = [b"\0" + SYSTEM, b"\1\0\3\2\5", b"\2" + ELF]
BOARD = load_board(DEFAULT_BOARD)
EXPERIMENT = Experiment.model_validate({"system": {"external": "s"}})
_scratch = tempfile.TemporaryDirectory()
FOLDER = Path(_scratch.name)
(FOLDER / "p").write_bytes(b"prefilled")


def edited(edits):
    root = ET.fromstring(SYSTEM)
    for how, which, first, second in zip(*[iter(edits[:64])] * 4, strict=False):
        elements = list(root.iter())
        element = elements[which % len(elements)]
        known = attributes_of(element.tag, "protection_domain") if element.tag in TAGS else ()
        keys = [key for group in known for key in group] or ["name"]
        if how % 8 < 4:
            element.set(keys[first % len(keys)], VALUES[second % len(VALUES)])
        elif how % 8 == 4:
            element.attrib.pop(keys[first % len(keys)], None)
        elif how % 8 == 5 and len(element):
            del element[first % len(element)]
        elif how % 8 == 6 and len(elements) < 100:
            element.append(copy.deepcopy(elements[first % len(elements)]))
        else:
            element.tag = TAGS[first % len(TAGS)]
    return ET.tostring(root)


def names_a_file_elsewhere(xml):
    with suppress(ET.ParseError, ValueError, LookupError):
        return any("/" in path for path in files_named(ET.fromstring(xml)))


def fuzz(data):
    kind, rest = sum(data[:1]) % 3, data[1:]
    xml = rest if kind == 0 else edited(rest) if kind == 1 else SYSTEM
    if names_a_file_elsewhere(xml):
        return
    for name, content in (("s", xml), ("e", rest if kind == 2 else ELF)):
        (FOLDER / name).unlink(missing_ok=True)  # or ext4 would flush it
        (FOLDER / name).write_bytes(content)
    try:
        external = load_external("s", FOLDER, BOARD)
        system = LoadedSystem(external.xml, external.files.__getitem__, BOARD.ram)
        check(system)
        outline_of(EXPERIMENT, external)
    except InputError:
        assert data not in SEEDS[::2]


def check(system):
    """The simulator would take a larger number for another, or refuse with no word of the cause."""
    for keyword, *words in map(str.split, system.lines):
        numbers = [
            int(word) for word in words[: 1 if keyword == "data" else None] if _is_number(word)
        ]
        assert keyword == "thread" or all(0 <= each < 2**64 for each in numbers), (keyword, words)
        if keyword == "thread":
            assert len(words) == 8 and all(0 <= int(word) < 2**64 for word in words[1:])
        if keyword == "map":
            assert all(each % 4096 == 0 for each in numbers[1:4]), words


def _is_number(word):
    return word.removeprefix("-").isdigit()
