"""The modes that a program is linked with. Each is one C file, in a folder of its alternatives."""

from dataclasses import dataclass

from coresweep.config.components import Component
from coresweep.config.isolation import must_poll
from coresweep.config.sweep import Point
from coresweep.system.boards import Board

# A role's program has its name, but for these.
PROGRAMS = {
    "full": {"tx_copier": "copier"},
    "forwarder": {"tx_copier": "copier", "copier": "forwarder"},
    "no_copier": {"tx_copier": "copier"},
    "direct": {},
    "monolithic": {"client": "monolith"},
}

# By folder in components/. The first is the default.
MODES = {
    "lib/signalling": ("lazy", "on_demand", "always"),
    "lib/wake": ("notify", "poll", "adaptive"),
    "driver/moderation": ("moderated", "rx_moderated", "unmoderated"),
    "driver/peer": ("muxed", "direct"),
    "driver/tx_side": ("whole", "split", "split_checked"),
    "mux/rx_returns": ("whole", "split"),
    "mux/rx_overload": ("nic_drops", "mux_drops"),
    "mux/tx_returns": ("whole", "split"),
    "copier/direction": ("rx", "tx"),
    "client/rx_pool": ("copied", "shared", "direct"),
}

_SERVING = ("lib/signalling", "lib/wake")
# The folders that each program takes a mode from. No two of them have a mode of the same name.
FOLDERS = {
    "driver": (*_SERVING, "driver/moderation", "driver/peer", "driver/tx_side"),
    "driver_tx": (*_SERVING, "driver/peer"),
    "rx_mux": (*_SERVING, "mux/rx_returns", "mux/rx_overload"),
    "tx_mux": (*_SERVING, "mux/tx_returns"),
    "rx_mux_free": _SERVING,
    "tx_mux_free": _SERVING,
    "copier": (*_SERVING, "copier/direction"),
    "forwarder": _SERVING,
    "arp": _SERVING,
    "client": (*_SERVING, "client/rx_pool"),
    "monolith": (*_SERVING, "driver/moderation"),
}


@dataclass(frozen=True)
class ProgramVariant:
    """One ELF, such as rx_mux-on_demand-mux_drops.elf."""

    program: str
    modes: tuple[str, ...] = ()  # those that are not defaults

    @property
    def name(self) -> str:
        return "-".join((self.program, *self.modes))

    @property
    def elf(self) -> str:
        return f"{self.name}.elf"

    @property
    def mode_files(self) -> list[str]:
        return [f"{folder}/{self._mode_in(folder)}.c" for folder in FOLDERS.get(self.program, ())]

    def _mode_in(self, folder: str) -> str:
        return next((mode for mode in self.modes if mode in MODES[folder]), MODES[folder][0])


def program_variants(point: Point, board: Board) -> dict[str, ProgramVariant]:
    """By component."""
    programs = PROGRAMS[point.experiment.system.pipeline]
    variants = {}
    for name, component in point.components.items():
        program = programs.get(component.role, component.role)
        chosen = _chosen_modes(point, board, component)
        unusual = (chosen[f] for f in FOLDERS.get(program, ()) if chosen[f] != MODES[f][0])
        variants[name] = ProgramVariant(program, tuple(unusual))
    return variants


def variants_to_link(point: Point, board: Board) -> list[ProgramVariant]:
    """The components', and those of the probes."""
    system = point.experiment.system
    probes = ("probe", "idle") if system.kernel_config == "benchmark" else ("probe",)
    variants = list(program_variants(point, board).values())
    return variants + [ProgramVariant(name) for name in probes if system.probes]


def _chosen_modes(point: Point, board: Board, component: Component) -> dict[str, str]:
    system = point.experiment.system
    lazy, direct = system.signalling == "lazy", "rx_mux" not in point.components
    if system.driver == "split":
        moderation, tx_side = "rx_moderated", "split_checked" if direct else "split"
    else:
        moderation, tx_side = "moderated", "whole"
    returns = "split" if system.muxes == "split" else "whole"
    lent_pool = "copied" if system.pipeline == "full" else "shared"
    return {
        "lib/signalling": system.signalling,
        "lib/wake": "poll" if must_poll(component.name, point.experiment) else component.wake,
        "driver/moderation": moderation if lazy else "unmoderated",
        "driver/peer": "direct" if direct else "muxed",
        "driver/tx_side": tx_side,
        "mux/rx_returns": returns,
        "mux/rx_overload": "nic_drops" if lazy and board.nic.kind != "virtio" else "mux_drops",
        "mux/tx_returns": returns,
        "copier/direction": "tx" if component.role == "tx_copier" else "rx",
        "client/rx_pool": "direct" if direct else lent_pool,
    }
