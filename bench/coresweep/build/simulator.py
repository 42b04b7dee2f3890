"""The simulator, compiled for this host by the same compiler as the components."""

import platform
from collections.abc import Sequence
from pathlib import Path

from coresweep.build import lwip
from coresweep.support.compiler import WARNINGS, cached_build, digest, package_folder, zig
from coresweep.support.paths import SIM


def compiler_flags() -> list[str]:
    return [
        "-std=gnu11",
        "-O2",
        "-ffp-contract=off",  # the same results with and without fused multiply-add
        *WARNINGS,
        f"-I{SIM}",
        f"-I{SIM / 'net/peer'}",
        f"-isystem{lwip.find_lwip() / 'src/include'}",
        f"-isystem{package_folder('unicorn') / 'include'}",
    ]


def build_with_simulator(main: Sequence[Path], program: Path) -> None:
    """Link these sources with all of sim/ but its main()."""
    library = next((package_folder("unicorn") / "lib").glob("libunicorn.*2*"))
    sources = [path for path in sorted(SIM.rglob("*.c")) if path != SIM / "main.c"]
    sources += [lwip.find_lwip() / "src" / name for name in lwip.SOURCES]
    options = ("-mcpu=baseline", "-fomit-frame-pointer", f"-Wl,-rpath,{library.parent}", "-lm")
    zig("cc", *compiler_flags(), *main, *sources, library, *options, "-o", program)


def build_simulator() -> Path:
    inputs = (
        digest(SIM, ".c", ".h"),
        lwip.source_digest(lwip.find_lwip()),
        package_folder("unicorn"),
        platform.machine(),
    )
    folder = cached_build(
        "sim", inputs, lambda out: build_with_simulator([SIM / "main.c"], out / "coresweep-sim")
    )
    return folder / "coresweep-sim"
