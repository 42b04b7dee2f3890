"""Which components an experiment has, and how each is scheduled."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from coresweep.model.conflicts import WITHOUT_MUXES, check_variants
from coresweep.model.experiment import Experiment, Scheduling
from coresweep.model.schedule import RESTARTABLE, SUPERVISOR, check_schedule, is_supervised
from coresweep.support.errors import InputError, suggest

MAX_DOMAINS = 63  # Microkit's limit
FIXED_NAMES = (
    "driver",
    "driver_tx",
    "rx_mux",
    "rx_mux_free",
    "tx_mux",
    "tx_mux_free",
    "arp",
    "timer",
)
FREE_SIDES = ("rx_mux_free", "tx_mux_free")
WITH_THE_DRIVER = ("arp", "timer", SUPERVISOR)

# In sDDF's order, with gaps for a user's own.
PRIORITIES = {
    "timer": 200,
    "supervisor": 180,
    "driver": 160,
    "driver_tx": 160,
    "tx_mux": 150,
    "tx_mux_free": 150,
    "tx_copier": 140,
    "rx_mux": 130,
    "rx_mux_free": 130,
    "copier": 120,
    "arp": 110,
    "client": 100,
}
DRIVER_BUDGET_US = 100
DRIVER_PERIOD_US = 400
TIME_SLICE_US = 1000
POLL_US = 20


@dataclass(frozen=True)
class Component:
    name: str
    role: str
    priority: int
    budget_us: int
    period_us: int
    wake: str = "notify"
    poll_us: float = POLL_US  # how long `adaptive` polls after its last work


def components_of(experiment: Experiment) -> dict[str, Component]:
    check_variants(experiment)
    roles = _roles(experiment)
    check_schedule(experiment, roles)
    check_component_names(experiment, roles)
    components = {
        name: rescheduled(_by_default(name, role), experiment) for name, role in roles.items()
    }
    _check_calls(experiment, components)
    return components


def _check_calls(experiment: Experiment, components: dict[str, Component]) -> None:
    calls = [(name, "timer", "the timer") for name in ("tx_mux", SUPERVISOR, *experiment.clients)]
    if experiment.system.arp_calls:
        calls += [(name, "arp", "ARP") for name in experiment.clients]
    for caller, server, in_words in calls:
        if caller in components and components[caller].priority >= components[server].priority:
            raise InputError(
                f"components.{caller}.priority ({components[caller].priority}) must be below "
                f"components.{server}.priority ({components[server].priority}): {caller} calls "
                f"{in_words}, and Microkit allows calls only to a higher priority"
            )


def check_component_names(experiment: Experiment, known: Collection[str]) -> None:
    for name in experiment.components:
        if name not in known:
            raise InputError(f"components.{name}: no such component; {suggest(name, known)}")


def _roles(experiment: Experiment) -> dict[str, str]:
    if not experiment.clients:
        raise InputError("clients: there is none; add a table such as [clients.a]")
    system = experiment.system
    has_muxes = system.pipeline not in WITHOUT_MUXES
    present = {
        "driver": system.pipeline != "monolithic",
        "driver_tx": system.driver == "split",
        **dict.fromkeys(("rx_mux", "tx_mux", "arp"), has_muxes),
        **dict.fromkeys(FREE_SIDES, system.muxes == "split"),
        "timer": True,
    }
    roles = {name: name for name in FIXED_NAMES if present[name]}
    for name, client in experiment.clients.items():
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,31}", name):
            raise InputError(
                f"clients.{name!r}: a client's name is a letter and then up to 31 letters, "
                "digits or underscores"
            )
        own = {name: "client"}
        if system.pipeline in ("full", "forwarder"):
            own[f"{name}_copier"] = "copier"
        if client.tx_copier:
            own[f"{name}_tx_copier"] = "tx_copier"
        # Microkit has a domain of its own called monitor.
        if taken := own.keys() & {*roles, *set(FIXED_NAMES) - set(FREE_SIDES), "monitor"}:
            raise InputError(f"clients.{name}: {min(taken)} is another component's name; rename it")
        roles |= own
    if is_supervised(experiment):  # in the order of the .system file, where its children follow it
        children = {name: role for name, role in roles.items() if role in RESTARTABLE}
        others = {name: role for name, role in roles.items() if name not in children}
        roles = others | {SUPERVISOR: "supervisor"} | children
    if len(roles) > MAX_DOMAINS:
        raise InputError(
            f"clients: {len(experiment.clients)} clients make {len(roles)} protection domains, "
            f"and Microkit allows {MAX_DOMAINS}"
        )
    return roles


def _by_default(name: str, role: str) -> Component:
    # The supervisor too, since a client can wake it at will.
    if role in ("driver", "driver_tx", "supervisor"):
        return Component(name, role, PRIORITIES[role], DRIVER_BUDGET_US, DRIVER_PERIOD_US)
    return Component(name, role, PRIORITIES[role], TIME_SLICE_US, TIME_SLICE_US)


def rescheduled(default: Component, experiment: Experiment) -> Component:
    """With what the experiment sets. A time slice stays one unless both figures are given."""
    name = default.name
    asked = experiment.components.get(name, Scheduling())
    if default.budget_us < default.period_us:
        budget = asked.budget_us or default.budget_us
        period = asked.period_us or default.period_us
    else:
        budget = asked.budget_us or asked.period_us or default.budget_us
        period = asked.period_us or budget
    if budget > period:
        raise InputError(
            f"components.{name}.budget_us ({budget}) must be at most "
            f"components.{name}.period_us ({period})"
        )
    priority = default.priority if asked.priority is None else asked.priority
    wake = asked.wake or "notify"
    if wake != "notify" and name in WITH_THE_DRIVER:
        raise InputError(f"components.{name}.wake: {name} takes calls or faults, so it can't poll")
    return Component(name, default.role, priority, budget, period, wake, asked.poll_us or POLL_US)


def starvation(components: dict[str, Component], placement: dict[str, int]) -> str | None:
    """Under steady traffic an adaptive poller never sleeps either. A budget makes one give way."""
    for poller in components.values():
        if poller.wake == "notify" or poller.budget_us < poller.period_us:
            continue
        for other in components.values():
            if placement[other.name] == placement[poller.name] and other.priority < poller.priority:
                return (
                    f"components.{poller.name}.wake: polling would starve {other.name}, which has "
                    f"a lower priority on core {placement[other.name]}; move one of them, or give "
                    f"{poller.name} a budget below its period"
                )
    return None
