"""The components' ELFs. Every source is compiled once, and a variant is linked when first used."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from coresweep.build import lwip
from coresweep.build.parts import staged
from coresweep.build.tools import (
    WARNINGS,
    cached_build,
    compile_all,
    digest,
    made_once,
    package_folder,
    text_digest,
    zig,
)
from coresweep.config.parts import Parts, digests
from coresweep.paths import COMPONENTS
from coresweep.system.boards import Board
from coresweep.system.modes import MODES, ProgramVariant

SET_BY_MICROKIT = ("config", "drop_counts", "ledger")
LIBRARY = ("lib/*.c", "lib/libc/*.c", "lib/restart/*.c")


@dataclass(frozen=True)
class Runtime:
    """What a program is linked with: components/runtime/, or the SDK's libmicrokit."""

    include: Path
    linker_script: Path
    sources: tuple[Path, ...] = ()
    libraries: tuple[Path, ...] = ()


OWN_RUNTIME = Runtime(
    include=COMPONENTS / "runtime",
    linker_script=COMPONENTS / "runtime/runtime.ld",
    sources=(COMPONENTS / "runtime/runtime.c",),
)


def compiler_flags(runtime: Runtime, lwip_dir: Path) -> list[str]:
    return [
        "--target=aarch64-none-elf",
        "-mcpu=cortex-a53",
        "-mfix-cortex-a53-835769",
        "-mgeneral-regs-only",
        "-std=gnu11",
        "-O2",
        "-fomit-frame-pointer",
        "-falign-loops=4",  # padding is executed too, and few loops run long enough to repay it
        "-ffreestanding",
        "-ffunction-sections",
        "-fdata-sections",
        "-nostdinc",
        *WARNINGS,
        f"-I{COMPONENTS}",
        f"-I{COMPONENTS / 'client'}",
        f"-I{COMPONENTS / 'lib/libc'}",
        f"-isystem{runtime.include}",
        f"-isystem{lwip_dir / 'src/include'}",
        f"-isystem{package_folder('ziglang') / 'lib/include'}",
    ]


def _sources(*patterns: str) -> list[Path]:
    return [path for pattern in patterns for path in sorted(COMPONENTS.glob(pattern))]


def _programs(board: Board, lwip_dir: Path) -> dict[str, list[Path]]:
    """Each one's sources, but for its modes."""
    transmit = ("driver/transmit.c", f"driver/{board.nic.kind}.c")
    driver = _sources("driver/driver.c", *transmit)
    client = [path for path in _sources("client/*.c", "client/apps/*.c") if path.name != "main.c"]
    client += [lwip_dir / "src" / name for name in lwip.SOURCES]
    one_domain = ("driver/peer/direct.c", "driver/tx_side/whole.c", "client/rx_pool/direct.c")
    return {
        "driver": _sources("driver/main.c") + driver,
        "driver_tx": _sources("driver/driver_tx.c", "driver/moderation/unmoderated.c", *transmit),
        "rx_mux": _sources("mux/rx_mux.c"),
        "tx_mux": _sources("mux/tx_mux.c", "mux/policy/*.c"),
        "rx_mux_free": _sources("mux/rx_mux_free.c"),
        "tx_mux_free": _sources("mux/tx_mux_free.c"),
        "copier": _sources("copier/copier.c"),
        "forwarder": _sources("copier/forwarder.c"),
        "arp": _sources("arp/*.c"),
        "supervisor": _sources("supervisor/*.c"),
        "probe": _sources("probe/probe.c", "probe/enet_losses.c"),
        "idle": _sources("probe/idle.c"),
        "timer": _sources("timer/timer.c", f"timer/{board.timer.kind}.c"),
        "client": _sources("client/main.c") + client,
        "monolith": _sources("monolith/*.c", *one_domain) + driver + client,
    }


def _library(runtime: Runtime) -> list[Path]:
    return [*_sources(*LIBRARY), *runtime.sources]


def _object_files(sources: Iterable[Path], folder: Path) -> dict[Path, Path]:
    return {path: folder / f"{i}.o" for i, path in enumerate(dict.fromkeys(sources))}


def _compile(objects: Mapping[Path, Path], runtime: Runtime, whole: bool, barriers: bool) -> None:
    flags = compiler_flags(runtime, lwip.find_lwip()) + ([] if barriers else ["-DNO_BARRIERS"])
    # The optimiser itself makes calls to libc, and the loader writes to the runtime.
    apart = {*_sources("lib/libc/*.c"), *runtime.sources}
    compile_all(
        ("clang", *flags, *["-flto"] * (whole and path not in apart), "-c", path, "-o", made)
        for path, made in objects.items()
    )


def _link_command(objects: Iterable[Path], runtime: Runtime, elf: Path) -> list[str | Path]:
    return [
        "ld.lld",
        "--gc-sections",
        "--fix-cortex-a53-843419",
        *(f"--undefined={symbol}" for symbol in SET_BY_MICROKIT),
        f"--script={runtime.linker_script}",
        *objects,
        *runtime.libraries,
        "-o",
        elf,
    ]


def build_programs(
    programs: Mapping[str, Sequence[Path]],
    runtime: Runtime,
    out: Path,
    *,
    whole: bool = False,
    barriers: bool = True,
) -> None:
    """Compile each source once, and link NAME.elf for each program with components/lib/.
    If `whole`, each is optimised as it is linked, and Microkit can set only SET_BY_MICROKIT."""
    library = _library(runtime)
    sources = (path for paths in (library, *programs.values()) for path in paths)
    with tempfile.TemporaryDirectory() as scratch:
        objects = _object_files(sources, Path(scratch))
        _compile(objects, runtime, whole, barriers)
        compile_all(
            _link_command([objects[p] for p in (*own, *library)], runtime, out / f"{name}.elf")
            for name, own in programs.items()
        )


def build_components(
    board: Board,
    runtime: Runtime = OWN_RUNTIME,
    *,
    barriers: bool = True,
    parts: Parts = (),
    variants: Iterable[ProgramVariant] | None = None,
) -> Path:
    """A folder that holds the variants' ELFs; by default, every program's in its default modes."""
    lwip_dir = lwip.find_lwip()
    inputs = (
        board.nic.kind,
        board.timer.kind,
        str(barriers),
        digest(COMPONENTS, ".c", ".h", ".ld"),
        lwip.source_digest(lwip_dir),
        digest(runtime.include.parent, ".h", ".a", ".ld"),
        MODES,
    )
    programs, library = _programs(board, lwip_dir), _library(runtime)
    modes = _sources(*(f"{folder}/*.c" for folder in MODES))
    every_source = [path for paths in (library, modes, *programs.values()) for path in paths]
    compiled = cached_build(
        f"{board.name}-objects",
        inputs,
        lambda out: _compile(_object_files(every_source, out), runtime, True, barriers),
    )
    objects = _object_files(every_source, compiled)

    def linked(variant: ProgramVariant) -> Path:
        sources = programs[variant.program] + [COMPONENTS / name for name in variant.mode_files]
        folders = {path.parent for path in sources}
        own = tuple(part for part in parts if COMPONENTS / part.kind.ours in folders)

        def link(out: Path, own_objects: Iterable[Path] = ()) -> None:
            every = [*map(objects.__getitem__, sources), *own_objects]
            every += map(objects.__getitem__, library)
            zig(*_link_command(every, runtime, out / variant.elf))

        def link_with_own(out: Path) -> None:
            with (
                staged(own, compiler_flags(runtime, lwip_dir)) as own_sources,
                tempfile.TemporaryDirectory() as scratch,
            ):
                own_objects = _object_files(own_sources, Path(scratch))
                _compile(own_objects, runtime, True, barriers)
                link(out, own_objects.values())

        key = text_digest(repr([compiled.name, variant.mode_files, digests(own)]))
        folder = compiled.with_name(f"{variant.name}-{key[:20]}")
        return made_once(folder, link_with_own if own else link)

    wanted = map(ProgramVariant, programs) if variants is None else variants
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return _overlaid(board.name, sorted(pool.map(linked, dict.fromkeys(wanted))))


def _overlaid(name: str, layers: list[Path]) -> Path:
    def make(out: Path) -> None:
        for layer in layers:
            shutil.copytree(layer, out, dirs_exist_ok=True)

    return cached_build(name, [layer.name for layer in layers], make)
