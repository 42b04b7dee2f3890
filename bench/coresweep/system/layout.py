"""The components' binary interface, read from their own headers so that it is written once."""

import re
import struct
from typing import Any

from coresweep.support.paths import COMPONENTS


def _header(name: str) -> str:
    return re.sub(r"/\*.*?\*/", "", (COMPONENTS / "lib" / name).read_text(), flags=re.DOTALL)


_CONFIG = _header("workload.h") + _header("config.h")
DEFINES = {name: int(value) for name, value in re.findall(r"#define (\w+) (\d+)", _CONFIG)}
STRUCTS: dict[str, list[tuple[str, str, str]]] = {
    name: re.findall(r"(\w+) (\w+)(?:\[(\w+)\])?;", body)
    for name, body in re.findall(r"struct (\w+) \{(.*?)\};", _CONFIG, flags=re.DOTALL)
}
DROP_CAUSES = [name.lower() for name in re.findall(r"DROP_(\w+),", _header("counters.h"))[:-1]]

BUFFER_SIZE = DEFINES["BUFFER_SIZE"]

# struct queue in lib/queue.h: the tail, the head and the slots each start a cache line.
QUEUE_HEAD = 64
QUEUE_SLOTS = 128
SLOT = struct.Struct("<II")


def pack(kind: str, value: Any) -> bytes:  # noqa: ANN401
    """A value as the C type `kind`. None is all zeros; else a struct needs just its fields."""
    if kind == "uint64_t":
        return struct.pack("<Q", value or 0)
    fields = STRUCTS[kind]
    if value is not None and value.keys() != {name for _, name, _ in fields}:
        raise ValueError(f"struct {kind} does not have the fields {list(value)}")
    return b"".join(
        _pack_field(field_kind, value and value[name], length)
        for field_kind, name, length in fields
    )


def _pack_field(kind: str, value: Any, length_name: str) -> bytes:  # noqa: ANN401
    if not length_name:
        return pack(kind, value)
    length = DEFINES[length_name]
    items = (value or "").encode() if kind == "char" else value or []
    if len(items) > length:
        raise ValueError(f"{value!r} is longer than {length_name}")
    if kind == "char":
        return struct.pack(f"{length}s", items)
    return b"".join(pack(kind, item) for item in items) + pack(kind, None) * (length - len(items))


def queue_size(slots: int) -> int:
    return QUEUE_SLOTS + SLOT.size * slots


def spares_size(buffers: int) -> int:
    return 4 * (1 + buffers)


def spare_offsets(memory: bytes) -> list[int]:
    """The buffers in a struct spares of lib/link.h, given its bytes."""
    count, *offsets = memoryview(memory).cast("I")
    return offsets[:count]


def queued_offsets(memory: bytes, slots: int) -> list[int]:
    """The buffers that a queue holds, given its bytes."""
    (tail,) = struct.unpack_from("<I", memory)
    (head,) = struct.unpack_from("<I", memory, QUEUE_HEAD)
    return [
        SLOT.unpack_from(memory, QUEUE_SLOTS + SLOT.size * ((head + i) % slots))[0]
        for i in range(min((tail - head) % 2**32, slots))
    ]
