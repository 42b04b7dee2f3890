"""The probes' place in a system: one on each core, and with a benchmark kernel an idle counter."""

import struct
from collections.abc import Callable
from typing import Any

from coresweep.config.components import MAX_DOMAINS, TIME_SLICE_US, Component
from coresweep.config.sweep import Point
from coresweep.errors import InputError
from coresweep.system import layout
from coresweep.system.boards import Board
from coresweep.system.microkit import PAGE_SIZE, Domain, MicrokitSystem, Region

NO_PROBES: dict[str, Any] = {"window": 0, "probe_count": 0, "probes": []}

# The starts of struct window and struct report in probe/window.h.
WINDOW = struct.Struct("<QQQ")
REPORT = struct.Struct("<QQQ")
WINDOW_REGION = "probe.window"
NIC_REGION = "nic.registers"

CAPABILITY_SLOTS = 63
IDLE_SLICE_US = 10_000_000  # the end of a slice would count as work


def report_region(core: int) -> str:
    return f"probe.{core}.report"


def _check(point: Point, cores: int, counts_idle: bool) -> None:
    domains = len(point.components) + cores * (2 if counts_idle else 1)
    if domains > MAX_DOMAINS:
        raise InputError(
            f"system.probes: with them there are {domains} protection domains, and Microkit "
            f"allows {MAX_DOMAINS}; use fewer clients or cores, or set it to false"
        )
    for name, component in point.components.items():
        if counts_idle and component.priority == 0:
            raise InputError(f"components.{name}.priority: 0 is the idle counters'; use 1 or more")


def add_probes(
    system: MicrokitSystem,
    point: Point,
    board: Board,
    counters: dict[str, Region],
    console_for: Callable[[str], dict[str, Any]],
) -> dict[str, Any]:
    """Returns the fields of the first client's config, since that client serves their figures."""
    cores = point.experiment.system.usable_cores
    counts_idle = point.experiment.system.kernel_config == "benchmark"
    _check(point, cores, counts_idle)
    client = next(iter(point.experiment.clients))
    priority = point.components["timer"].priority - 1  # the highest that may call it
    window = system.region(WINDOW_REGION, WINDOW.size)
    system.map(client, window, "rw")
    links = []
    for core in range(cores):
        probe = f"probe.{core}"
        _add_domain(system, Component(probe, "probe", priority, TIME_SLICE_US, TIME_SLICE_US), core)
        report = system.region(report_region(core), layout.DEFINES["REPORT_SIZE"])
        system.map(probe, window, "r")
        system.map(probe, report, "rw")
        system.map(client, report, "r")
        here = [name for name in point.components if point.placement[name] == core]
        tracked = counts_idle and 2 * len(here) <= CAPABILITY_SLOTS
        for name in here:
            system.map(probe, counters[name], "r")
        enet = system.regions[NIC_REGION] if core == 0 and board.nic.kind == "enet" else None
        if enet:
            system.map(probe, enet, "r", cached=False)
        system.configure(
            probe,
            core=core,
            timer_channel=system.channel(probe, "timer", calls=True),
            client_channel=system.channel(probe, client),
            window=window.address,
            report=report.address,
            idle_counter=_add_idle_counter(system, board, probe, core) if counts_idle else 0,
            assumed_counter_hz=board.assumed_counter_hz,
            enet_registers=enet and enet.address,
            console=enet and console_for(probe),
            watched_count=len(here),
            watched=[
                {
                    "name": name,
                    "drop_counts": counters[name].address,
                    "context_slot": system.capability(probe, "sc", name),
                    "tcb_slot": system.capability(probe, "tcb", name) if tracked else 0,
                }
                for name in here
            ],
        )
        links.append({"channel": system.channel(client, probe), "report": report.address})
    return {"window": window.address, "probe_count": cores, "probes": links}


def _add_domain(system: MicrokitSystem, component: Component, core: int) -> None:
    system.domains[component.name] = Domain(
        component, component.role, f"{component.role}.elf", core
    )


def _add_idle_counter(system: MicrokitSystem, board: Board, probe: str, core: int) -> int:
    name = f"idle.{core}"
    _add_domain(system, Component(name, "idle", 0, IDLE_SLICE_US, IDLE_SLICE_US), core)
    counter = system.region(f"{name}.counter", PAGE_SIZE)
    system.map(name, counter, "rw")
    system.map(probe, counter, "r")
    system.configure(name, counter=counter.address, longest_step_cycles=board.idle_step_cycles)
    return counter.address
