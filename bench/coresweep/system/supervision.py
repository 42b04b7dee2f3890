"""The supervisor's place in a system: its children, their mailboxes and its schedule."""

from coresweep.model.experiment import Experiment
from coresweep.model.schedule import RESTARTABLE, SUPERVISOR, after_each_change, duration_ms
from coresweep.system import layout
from coresweep.system.links import Config
from coresweep.system.microkit import PAGE_SIZE, MicrokitSystem

MUXES = ("rx_mux", "tx_mux")
RX_LINK, TX_LINK, DRIVER_LINK = (layout.DEFINES[f"{name}_LINK"] for name in ("RX", "TX", "DRIVER"))


def add_mailboxes(system: MicrokitSystem) -> dict[str, Config]:
    """Each member's own view of its mailbox. Children come first: their numbers are their ids."""
    children = [name for name, each in system.domains.items() if each.component.role in RESTARTABLE]
    system.domains[SUPERVISOR].children = children
    mailboxes = {}
    for name in (*children, *MUXES):
        region = system.region(f"{name}.mailbox", PAGE_SIZE)
        system.map(name, region, "rw")
        system.map(SUPERVISOR, region, "rw")
        mailboxes[name] = {"address": region.address, "channel": system.channel(name, SUPERVISOR)}
    return mailboxes


def _neighbours(experiment: Experiment) -> dict[str, list[tuple[str, int]]]:
    """Who takes a dead child's buffers back, each with its own number for their link."""
    neighbours = {"driver": [(mux, DRIVER_LINK) for mux in MUXES]}
    for port, (name, client) in enumerate(experiment.clients.items()):
        copier, tx_copier = f"{name}_copier", f"{name}_tx_copier"
        outward = (tx_copier, TX_LINK) if client.tx_copier else ("tx_mux", port)
        neighbours[name] = [(copier, RX_LINK), outward]
        neighbours[copier] = [("rx_mux", port), (name, RX_LINK)]
        if client.tx_copier:
            neighbours[tx_copier] = [(name, TX_LINK), ("tx_mux", port)]
    return neighbours


def _ns(ms: float | None) -> int:
    return round(1e6 * (ms or 0))


def configure_supervisor(
    system: MicrokitSystem, experiment: Experiment, mailboxes: dict[str, Config], console: Config
) -> None:
    neighbours, numbers = _neighbours(experiment), list(mailboxes)
    members = {}
    for name, mailbox in mailboxes.items():
        crash = experiment.crashes.get(name)
        members[name] = {
            "mailbox": mailbox | {"channel": system.channel(SUPERVISOR, name)},
            "saved": _add_saved_data(system, name) if name in neighbours else 0,
            "neighbours": [
                {"member": numbers.index(other), "link": link}
                for other, link in neighbours.get(name, ())
            ],
            "crash": crash
            and {
                f"{key}_ns": _ns(getattr(crash, f"{key}_ms")) for key in ("at", "every", "jitter")
            },
            "announcement": f"restarted {name}"[: layout.DEFINES["NAME_SIZE"] - 3] + "\r\n",
        }
    jittery = any(crash.jitter_ms for crash in experiment.crashes.values())
    system.configure(
        SUPERVISOR,
        timer_channel=system.channel(SUPERVISOR, "timer", calls=True),
        console=console,
        seed=experiment.traffic.seed if jittery else 0,  # else one image serves every seed
        end_ns=_ns(duration_ms(experiment)),
        member_count=len(members),
        members=list(members.values()),
        tx_mux=members["tx_mux"]["mailbox"],
        change_count=len(experiment.changes),
        changes_ns=[_ns(experiment.changes[name].at_ms) for name in after_each_change(experiment)],
    )


def _add_saved_data(system: MicrokitSystem, child: str) -> int:
    region = system.region(f"{child}.saved", layout.DEFINES["SAVED_SIZE"])
    system.map(child, region, "rw", symbol="saved_data")
    system.map(SUPERVISOR, region, "r")
    return region.address
