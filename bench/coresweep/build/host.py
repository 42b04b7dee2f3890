"""What host/ holds for Linux: the load generator, the baseline echo server and a QEMU plugin."""

import platform
from pathlib import Path

from coresweep.support.compiler import WARNINGS, cached_build, digest, zig
from coresweep.support.paths import HOST


def compiler_flags() -> list[str]:
    return ["-std=gnu11", "-O2", "-D_GNU_SOURCE", *WARNINGS, f"-I{HOST}"]


def _build(name: str, target: str | None) -> Path:
    program = f"coresweep-{name}"
    sources = [*sorted(HOST.glob("*.c")), *sorted((HOST / name).glob("*.c"))]
    # Zig links a musl target statically.
    options = ["-mcpu=baseline", "-pthread", "-lm", *(["-target", target] if target else [])]

    def make(out: Path) -> None:
        zig("cc", *compiler_flags(), *sources, *options, "-s", "-o", out / program)

    inputs = (digest(HOST, ".c", ".h"), target or (platform.machine(), platform.libc_ver()))
    return cached_build(name, inputs, make) / program


def build_generator() -> Path:
    return _build("generator", None)


def build_echo_server(target: str | None = None) -> Path:
    """For this host, or for a Zig target: "aarch64-linux-musl" gives a static one for a board."""
    return _build("echo", target)


def build_count_plugin() -> Path:
    """Its undefined symbols are QEMU's, and are bound when QEMU loads it."""
    sources = sorted((HOST / "count").glob("*.c"))

    def make(out: Path) -> None:
        options = ("-mcpu=baseline", "-shared", "-fPIC", "-s")
        zig("cc", *compiler_flags(), *sources, *options, "-o", out / "count.so")

    inputs = (digest(HOST / "count", ".c", ".h"), platform.machine(), platform.libc_ver())
    return cached_build("count", inputs, make) / "count.so"
