"""Bootable images, made with the Microkit SDK."""

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from coresweep.build.components import build_components
from coresweep.build.programs import Runtime
from coresweep.build.sdk import fetch_sdk
from coresweep.model.board import Board
from coresweep.model.experiment import System
from coresweep.model.sweep import Point
from coresweep.model.user_code import Parts, digests
from coresweep.support.compiler import run_tool, text_digest
from coresweep.support.errors import InputError
from coresweep.system.modes import ProgramVariant, variants_to_link
from coresweep.system.topology import Topology


def _sdk_config(system: System) -> str:
    return f"smp-{system.kernel_config}" if system.kernel == "smp" else system.kernel_config


def sdk_programs(
    system: System,
    board: Board,
    parts: Parts = (),
    variants: Iterable[ProgramVariant] | None = None,
) -> Path:
    """The folder of ELFs that are linked with the SDK for this kernel."""
    sdk, config = fetch_sdk(), _sdk_config(system)
    folder = sdk / "board" / board.name / config
    if not folder.is_dir():
        raise InputError(f"the Microkit SDK at {sdk} has no {config} kernel for {board.name}")
    runtime = Runtime(
        include=folder / "include",
        linker_script=folder / "lib/microkit.ld",
        libraries=(folder / "lib/libmicrokit.a",),
    )
    return build_components(
        board, runtime, barriers=system.barriers, parts=parts, variants=variants
    )


def variant_of(point: Point) -> str:
    """The same for points that can share an image."""
    system = point.experiment.system
    programs = [point.board.name, _sdk_config(system), system.barriers, digests(point.parts)]
    return text_digest(repr([Topology(point).files(), *programs]))


def build_image(point: Point, out: Path) -> int:
    """Write the ELFs, coresweep.system, the components' configs and loader.img, for a point from
    `for_image`. Returns the number that the image prints, by which a stale one is told from it."""
    sdk, config = fetch_sdk(), _sdk_config(point.experiment.system)
    board = point.board
    elfs = sdk_programs(point.experiment.system, board, point.parts, variants_to_link(point))
    number = int(text_digest(variant_of(point) + elfs.name)[:10], 16)
    topology = Topology(point, image_number=number)
    # Staged, so that a failure can't leave a new description beside an old image.
    with tempfile.TemporaryDirectory() as scratch:
        staged = Path(scratch)
        for path in elfs.iterdir():
            shutil.copy(path, staged)
        for name, content in topology.files().items():
            (staged / name).write_bytes(content)
        try:
            run_tool(
                sdk / "bin/microkit",
                "coresweep.system",
                *("--board", board.name, "--config", config, "--search-path", staged),
                *("--output", "loader.img", "--report", "report.txt"),
                cwd=staged,
            )
        except InputError as error:
            if "Overlapping regions" not in str(error):
                raise
            raise InputError(
                f"clients: the system does not fit below {board.name}'s loader, as it grows with "
                "each page of buffers; use fewer clients, or a smaller rx_queue and tx_queue"
            ) from error
        out.mkdir(parents=True, exist_ok=True)
        for path in staged.iterdir():
            shutil.copy(path, out)
    return number
