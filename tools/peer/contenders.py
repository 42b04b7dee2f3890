"""The two systems, as files. Both then go through the same code, which knows neither."""

from dataclasses import dataclass
from pathlib import Path

from coresweep.build.image import build_image
from coresweep.model.adaptation import for_image
from coresweep.model.board import DEFAULT_BOARD, load_board
from coresweep.model.sweep import sweep_of
from coresweep.support.files import Document
from coresweep.targets.lab.local import QEMU_BOARD

# As sDDF's echo server has it: a second client that is idle, 20 ms slices for the clients and
# copiers, and no check of received checksums in software. Other settings already agree.
EQUAL_TERMS: Document = {
    "clients": {"a": {}, "b": {}},
    "components": {name: {"period_us": 20_000} for name in ("a", "a_copier", "b", "b_copier")},
}


@dataclass(frozen=True)
class Contender:
    name: str
    image: Path  # for qemu_virt_aarch64, with the uniprocessor release kernel
    description: Path  # for imx8mm_evk, with the SMP benchmark kernel
    client: str
    second_core: tuple[str, str]  # the driver and the Tx mux


def sddf(image: Path, description: Path) -> Contender:
    return Contender("sDDF", image, description, "client0", ("ethernet_driver", "net_virt_tx"))


def ours(folder: Path, system: Document) -> Contender:
    """Built with the SDK, as sDDF is."""

    def build(name: str, **kernel: str) -> Path:
        board = load_board(name)
        settings = {"probes": False, "check_rx_checksums": False, **kernel, **system}
        (point,) = sweep_of(EQUAL_TERMS | {"system": settings}, Path("ours")).points
        build_image(for_image(point, board), folder / board.name)
        return folder / board.name

    image = build(QEMU_BOARD, kernel="uniprocessor") / "loader.img"
    description = build(DEFAULT_BOARD) / "coresweep.system"
    return Contender("coresweep", image, description, "a", ("driver", "tx_mux"))
