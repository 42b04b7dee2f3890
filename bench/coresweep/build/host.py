"""What host/ holds for Linux: the load generator, the echo server, an init and a QEMU plugin."""

import platform
from pathlib import Path

from coresweep.support.compiler import WARNINGS, cached_build, digest, zig
from coresweep.support.paths import COMPONENTS, HOST

INCLUDES = (f"-I{HOST}", f"-I{COMPONENTS}")
BOARD_TARGET = "aarch64-linux-musl"  # Zig's name for it


def compiler_flags() -> list[str]:
    return ["-std=gnu11", "-O2", "-D_GNU_SOURCE", *WARNINGS, *INCLUDES]


def headers_digest() -> str:
    """Of those that the simulator's load shares with the generator."""
    return digest(HOST, ".h") + digest(COMPONENTS / "lib", ".h")


def _build(name: str, program: str, *more: str | Path) -> Path:
    command = [*compiler_flags(), "-mcpu=baseline", "-s", *more, *sorted(HOST.glob(f"{name}/*.c"))]
    options = [each for each in more if isinstance(each, str)]
    inputs = (
        digest(HOST, ".c"),
        headers_digest(),
        options,
        platform.machine(),
        platform.libc_ver(),
    )
    folder = cached_build(name, inputs, lambda out: zig("cc", *command, "-o", out / program))
    return folder / program


def _program(name: str, *options: str) -> Path:
    return _build(name, f"coresweep-{name}", *sorted(HOST.glob("*.c")), "-pthread", "-lm", *options)


def build_generator() -> Path:
    return _program("generator", "-ldl")


def build_echo_server(target: str | None = None) -> Path:
    """For this host, or for a Zig target: BOARD_TARGET gives a static one for a board."""
    return _program("echo", *(["-target", target] if target else []))


def build_for_simulated_linux() -> tuple[Path, Path]:
    """Its init and its echo server. Like our components they have no vector loops, which the
    simulator would time too low."""
    options = ("-target", BOARD_TARGET, "-fno-vectorize", "-fno-slp-vectorize")
    return _program("init", *options), _program("echo", *options)


def build_count_plugin() -> Path:
    """Its undefined symbols are QEMU's, and are bound when QEMU loads it."""
    return _build("count", "count.so", "-shared", "-fPIC")
