"""A lab file: the user's own commands for one board. docs/reference/labs.md explains each key."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from coresweep.model.board import load_board
from coresweep.model.network import Network
from coresweep.support.errors import InputError, prefixed
from coresweep.support.files import Table, read_toml, validate

Seconds = Annotated[float, Field(gt=0, le=1e6)]
Host = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]


class Exchange(Table):
    expect: str = Field(min_length=1)
    send: str


class Boot(Table):
    load: str = ""
    console: str = Field(min_length=1)
    reset: str = ""
    quit: str = ""
    dialogue: list[Exchange] = Field(default=[])


class LinuxBoot(Boot):
    addresses: list[Host] = Field(min_length=1)


class Timeouts(Table):
    acquire_s: Seconds = 3600
    command_s: Seconds = 120
    quit_s: Seconds = 30
    boot_s: Seconds = 120
    answer_s: Seconds = 15
    ipbench_s: Seconds | None = None


class Ipbench(Table):
    daemons: list[Host] = Field(default=[])
    port: int = Field(default=8036, ge=1, le=65_535)

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        if len(set(self.daemons)) < len(self.daemons):
            raise ValueError("a daemon is listed twice, and each can run one test at a time")
        return self


class Lab(Table):
    board: str  # one of ours, or a path from this file
    acquire: str = ""
    cancel: str = ""
    release: str = ""
    attempts: int = Field(default=2, ge=1, le=100)
    sel4: Boot | None = None
    linux: LinuxBoot | None = None
    network: Network | None = None
    reach: dict[str, Host] = Field(default={})
    timeouts: Timeouts = Timeouts()
    ipbench: Ipbench = Ipbench()

    def route_to(self, address: str) -> str:
        """Behind [reach], a client's own address could be some other machine's."""
        if self.reach and address not in self.reach:
            raise InputError(f"the lab file's [reach] has no entry for the client at {address}")
        return self.reach.get(address, address)


def load_lab(path: Path) -> Lab:
    document = read_toml(path)
    with prefixed(path):
        lab = validate(Lab, document)
        load_board(lab.board, path.parent)
    return lab
