"""The keys of an experiment's [linux] table."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from coresweep.model.system_table import Frames
from coresweep.support.errors import InputError
from coresweep.support.files import Table, key

Delay = Annotated[int, Field(ge=1, le=15_000)]  # as much as the ENET's timer holds for Linux
LONGEST_LINE = 1024  # the kernel cuts the whole of it off at 2048
SIMULATED_LINUX = (
    "Simulated Linux is less accurate than simulated seL4, and probably too slow: see "
    "docs/evaluation/linux.md."
)


class Linux(Table):
    batch: int = key(
        1,
        "the most datagrams that the UDP server takes at once. With 1 it uses `recvfrom` and "
        "`sendto`, and with more `recvmmsg` and `sendmmsg`",
        ge=1,
        le=1024,
    )
    kernel: str | None = key(
        None,
        "the path of [your own](linux.md#your-own-kernel) arm64 `Image`, from this file; by "
        "default Debian 12's",
    )
    modules: str | None = key(
        None, "the folder of that kernel's modules, unless its FEC driver is built in"
    )
    command_line: str = key("", 'more for the kernel\'s command line, such as `"init_on_alloc=0"`')
    rx_coalesce_frames: Frames | None = key(
        None,
        "the ENET interrupts after this many received frames, and with 1 for each; by default the "
        "driver's own 200",
    )
    rx_coalesce_us: Delay | None = key(
        None, "or after this long, if fewer are received; by default the driver's own 1000"
    )
    tx_coalesce_frames: Frames | None = key(None, "as `rx_coalesce_frames`, for sent frames")
    tx_coalesce_us: Delay | None = key(None, "as `rx_coalesce_us`, for sent frames")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.modules is not None and self.kernel is None:
            raise InputError("linux.modules: is for a kernel of your own; set linux.kernel too")
        line = self.command_line
        if not (line.isascii() and line.isprintable()) or len(line) > LONGEST_LINE:
            raise InputError(
                f"linux.command_line: should be one line of up to {LONGEST_LINE} ASCII characters"
            )
        return self
