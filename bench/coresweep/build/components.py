"""The components' ELFs. A sweep's points share them, but for `barriers` and a user's own parts."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from coresweep.build import lwip
from coresweep.build.parts import staged
from coresweep.model.board import Board
from coresweep.model.roles import ROLES
from coresweep.model.user_code import Parts, digests
from coresweep.support.compiler import (
    GUEST_FLAGS,
    WARNINGS,
    cached_build,
    compile_all,
    digest,
    package_folder,
)
from coresweep.support.paths import COMPONENTS

SET_BY_MICROKIT = ("config", "drop_counts", "ledger")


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
        *GUEST_FLAGS,
        "-mfix-cortex-a53-835769",
        "-mgeneral-regs-only",
        "-O2",
        "-fomit-frame-pointer",
        "-falign-loops=4",  # padding is executed too, and few loops run long enough to repay it
        "-ffunction-sections",
        "-fdata-sections",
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
    def matching(pattern: str) -> list[Path]:
        if pattern == "{lwip}":
            return [lwip_dir / "src" / name for name in lwip.SOURCES]
        return _sources(pattern.format_map({k: each.kind for k, each in board.devices.items()}))

    programs = {}
    for role in (role for role in ROLES.values() if not role.runs):
        paths = dict.fromkeys(path for pattern in role.sources for path in matching(pattern))
        programs[role.program] = [path for path in paths if path not in _sources(*role.without)]
    return programs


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
    flags = compiler_flags(runtime, lwip.find_lwip()) + ([] if barriers else ["-DNO_BARRIERS"])
    # The optimiser itself makes calls to libc, and the loader writes to the runtime.
    apart = {*_sources("lib/libc/*.c"), *runtime.sources}
    common = [*_sources("lib/**/*.c"), *runtime.sources]
    sources = dict.fromkeys(path for paths in (common, *programs.values()) for path in paths)
    with tempfile.TemporaryDirectory() as scratch:
        objects = {path: Path(scratch) / f"{i}.o" for i, path in enumerate(sources)}
        compile_all(
            ("clang", *flags, *["-flto"] * (whole and path not in apart), "-c", path, "-o", made)
            for path, made in objects.items()
        )
        compile_all(
            (
                "ld.lld",
                "--gc-sections",
                "--fix-cortex-a53-843419",
                *(f"--undefined={symbol}" for symbol in SET_BY_MICROKIT),
                f"--script={runtime.linker_script}",
                *(objects[path] for path in (*own, *common)),
                *runtime.libraries,
                "-o",
                out / f"{name}.elf",
            )
            for name, own in programs.items()
        )


def build_components(
    board: Board, runtime: Runtime = OWN_RUNTIME, *, barriers: bool = True, parts: Parts = ()
) -> Path:
    """The folder that holds the ELFs."""
    lwip_dir = lwip.find_lwip()
    inputs = (
        board.nic.kind,
        board.timer.kind,
        str(barriers),
        digest(COMPONENTS, ".c", ".h", ".ld", ".toml"),
        lwip.source_digest(lwip_dir),
        digest(runtime.include.parent, ".h", ".a", ".ld"),
    )
    programs = _programs(board, lwip_dir)
    ours = cached_build(
        "components",
        inputs,
        lambda out: build_programs(programs, runtime, out, whole=True, barriers=barriers),
    )

    def with_own(alike: Parts) -> Path:
        """Only the programs that hold our parts of this kind."""
        folder = COMPONENTS / alike[0].kind.ours

        def make(out: Path) -> None:
            with staged(alike, compiler_flags(runtime, lwip_dir)) as own:
                hosts = {
                    name: sources + own
                    for name, sources in programs.items()
                    if any(path.parent == folder for path in sources)
                }
                build_programs(hosts, runtime, out, whole=True, barriers=barriers)

        return cached_build(alike[0].kind.folder, (inputs, digests(alike)), make)

    kinds = dict.fromkeys(part.kind for part in parts)
    layers = [ours, *(with_own(tuple(p for p in parts if p.kind == kind)) for kind in kinds)]
    return _overlaid("components", layers) if parts else ours


def _overlaid(name: str, layers: list[Path]) -> Path:
    def make(out: Path) -> None:
        for layer in layers:
            shutil.copytree(layer, out, dirs_exist_ok=True)

    return cached_build(name, [layer.name for layer in layers], make)
