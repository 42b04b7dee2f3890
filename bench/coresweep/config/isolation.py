"""Which components are a client's own, and which clients are meant to misbehave."""

from coresweep.config.schema import Experiment

MISBEHAVING = "bad_"  # how their applications' names start
# These would soon leave their client with nothing to wake it.
INDEX_LIARS = ("bad_rx_head", "bad_rx_tail", "bad_tx_head", "bad_tx_tail")


def misbehaving(experiment: Experiment) -> list[str]:
    return [name for name, each in experiment.clients.items() if each.app.startswith(MISBEHAVING)]


def must_poll(component: str, experiment: Experiment) -> bool:
    return component in experiment.clients and experiment.clients[component].app in INDEX_LIARS


def owner_of(component: str, experiment: Experiment) -> str | None:
    """None for one that clients share."""
    if component in experiment.clients:
        return component
    for name, client in experiment.clients.items():
        if component == f"{name}_copier" or (client.tx_copier and component == f"{name}_tx_copier"):
            return name
    return None
