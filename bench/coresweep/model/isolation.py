"""Which components are a client's own, and which clients are meant to misbehave."""

from coresweep.model.experiment import Experiment

MISBEHAVING = "bad_"  # how their applications' names start


def misbehaving(experiment: Experiment) -> list[str]:
    return [name for name, each in experiment.clients.items() if each.app.startswith(MISBEHAVING)]


def owner_of(component: str, experiment: Experiment) -> str | None:
    """None for one that clients share."""
    if component in experiment.clients:
        return component
    for name, client in experiment.clients.items():
        if component == f"{name}_copier" or (client.tx_copier and component == f"{name}_tx_copier"):
            return name
    return None
