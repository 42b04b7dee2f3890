"""An arm64 Linux kernel, with the modules that it needs to drive the ENET."""

import gzip
import hashlib
import lzma
import re
import struct
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from coresweep.support.errors import InputError, prefixed
from coresweep.support.files import read_plain_file

DRIVER = "fec"
LARGEST_MB = 256
# Linux's Documentation/arm64/booting.rst: its offset in RAM, its size there, flags, and the magic.
HEADER = struct.Struct("<8xQQQ24x4s4x")
MAGIC = b"ARMd"
BIG_ENDIAN, PAGE_SIZE_FLAGS, PAGES_OF_16_KIB = 1, 6, 4
PE_OFFSET, PE_SECTION = struct.Struct("<60xI"), struct.Struct("<16xII16x")
UNPACKERS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x1f\x8b": gzip.decompress,
    b"\xfd7zXZ": lzma.decompress,
}
MODULE_FILE = re.compile(r"(.+)\.ko(\.gz|\.xz)?")
WHAT_TO_GIVE = (
    "give arch/arm64/boot/Image from a build, or boot/vmlinuz-* from a Debian package for arm64, "
    "which `dpkg-deb -x` unpacks. Or leave linux.kernel out, and Debian 12's is fetched"
)


@dataclass(frozen=True)
class Kernel:
    image: bytes
    modules: tuple[tuple[str, bytes], ...]  # each after those that it needs

    @cached_property
    def identity(self) -> dict[str, str]:
        """For a manifest."""
        version = re.search(rb"Linux version (\d[!-~]*)", self.image)
        modules = b"".join(content for _, content in self.modules)
        return {
            "version": version[1].decode() if version else "unknown",
            "kernel_sha256": hashlib.sha256(self.image).hexdigest(),
            "modules_sha256": hashlib.sha256(modules).hexdigest(),
        }

    @property
    def text_offset(self) -> int:
        return int(HEADER.unpack_from(self.image)[0])

    @property
    def size_in_ram(self) -> int:
        return max(int(HEADER.unpack_from(self.image)[1]), len(self.image))


def load_kernel(path: Path, modules: Path | None) -> Kernel:
    with prefixed("linux.kernel"):
        try:
            image = _unpacked(path)
            with prefixed(path):
                _check(image)
        except InputError as error:
            raise InputError(f"{error}; {WHAT_TO_GIVE}") from error
    with prefixed("linux.modules"):
        return Kernel(image, tuple(_driver_from(modules).items()) if modules else ())


def _unpacked(path: Path) -> bytes:
    try:
        content = read_plain_file(path, LARGEST_MB)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    try:
        unpack = next((way for start, way in UNPACKERS.items() if content.startswith(start)), bytes)
        return unpack(content)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path}: can't be unpacked ({error})") from error


def _check(image: bytes) -> None:
    *_, flags, magic = HEADER.unpack_from(image.ljust(HEADER.size, b"\0"))
    if magic != MAGIC:
        raise InputError("is not the Image of an arm64 Linux kernel")
    if len(image) < _declared_length(image):
        raise InputError(f"is cut short, at {len(image):,} bytes")
    if flags & BIG_ENDIAN:
        raise InputError("is big-endian, which the simulator does not model")
    if flags & PAGE_SIZE_FLAGS == PAGES_OF_16_KIB:
        raise InputError("has pages of 16 KiB, which a Cortex-A53 lacks")


def _declared_length(image: bytes) -> int:
    """Only a kernel that is also an EFI program says how long its file is."""
    if not image.startswith(b"MZ"):
        return HEADER.size
    try:
        (at,) = PE_OFFSET.unpack_from(image)
        count, optional = struct.unpack_from("<6xH12xH", image, at)
        first = at + 24 + optional
        sections = (
            PE_SECTION.unpack_from(image, first + n * PE_SECTION.size) for n in range(count)
        )
        return max(map(sum, sections), default=HEADER.size)
    except struct.error:
        return len(image) + 1


def _driver_from(folder: Path) -> dict[str, bytes]:
    if not folder.is_dir():
        raise InputError(f"{folder}: is no folder; give the kernel's lib/modules")
    paths: dict[str, list[Path]] = {}
    for path in sorted(folder.rglob("*.ko*")):
        if match := MODULE_FILE.fullmatch(path.name):
            paths.setdefault(match[1].replace("-", "_"), []).append(path)
    loaded: dict[str, bytes] = {}
    begun = set()

    def load(name: str) -> None:
        begun.add(name)
        if len(found := paths.get(name, [])) != 1:
            raise InputError(
                f"{folder}: should hold one {name}.ko, and has {len(found)}; give the folder of "
                "this kernel's modules alone, or leave the key out if it has CONFIG_FEC=y"
            )
        content = _unpacked(found[0])
        needs = re.search(rb"\0depends=([\w,-]+)\0", content)
        for need in needs[1].decode().replace("-", "_").split(",") if needs else ():
            if need not in begun:
                load(need)
        loaded[name] = content

    load(DRIVER)
    return loaded
