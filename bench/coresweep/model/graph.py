"""An experiment's pipeline as a graph: its components, and each client's path through them."""

from operator import attrgetter
from types import SimpleNamespace
from typing import Any

from coresweep.model.experiment import Experiment
from coresweep.model.roles import PIPELINES, ROLES, Job, Role
from coresweep.support.errors import InputError

# Microkit has a domain of its own called monitor.
RESERVED = {"monitor", *(role.name for role in ROLES.values() if not role.when)}


def holds(conditions: dict[str, Any], experiment: Experiment, **more: object) -> bool:
    """Each is a dotted path with the value that it must have, or a list of such values."""
    facts = SimpleNamespace(system=experiment.system, supervised=experiment.supervised, **more)
    return all(
        attrgetter(path)(facts) in (wanted if isinstance(wanted, list) else [wanted])
        for path, wanted in conditions.items()
    )


class Graph:
    def __init__(self, experiment: Experiment) -> None:
        self.pipeline = pipeline = PIPELINES[experiment.system.pipeline]
        self.roles: dict[str, Role] = {}  # by component, in the order of the .system file
        self.owners: dict[str, str] = {}  # of each component that serves one client alone
        listed = {*pipeline.rx, *pipeline.tx, *pipeline.beside}
        roles = [role for role in ROLES.values() if (role.half_of or role.id) in listed]
        for role in roles:
            if not role.per_client and holds(role.when, experiment):
                self.roles[role.name] = role
        for client, settings in experiment.clients.items():
            for role in roles:
                if role.per_client and holds(role.when, experiment, client=settings):
                    self._add(role.name.format(client=client), role, client)
        if parent := self.doing(Job.SUPERVISE):  # its children follow it
            order = sorted(self.roles, key=lambda name: (self.roles[name].restarts, name == parent))
            self.roles = {name: self.roles[name] for name in order}
        self.driver = self.rx_path(next(iter(experiment.clients)))[0]  # it may be the client
        # The NIC may refuse a full client. A stage that forwards may keep returned buffers until
        # the next frame, so behind one, the client would never be let in again.
        self.can_refuse = (
            experiment.system.signalling == "lazy"
            and len(experiment.clients) > 1
            and not any(role.job == Job.FORWARD for role in self.roles.values())
        )

    def _add(self, name: str, role: Role, client: str) -> None:
        if name in self.roles or name in RESERVED:
            raise InputError(f"clients.{client}: {name} is another component's name; rename it")
        self.roles[name], self.owners[name] = role, client

    def doing(self, job: Job) -> str:
        """The component that does this for every client. Empty if there is none."""
        return next((name for name, role in self.roles.items() if role.job == job), "")

    def other_half(self, name: str) -> str:
        """The component itself, unless it is split."""
        whole = self.roles[name].id
        return next((other for other, role in self.roles.items() if role.half_of == whole), name)

    def rx_path(self, client: str) -> list[str]:
        return self._path(self.pipeline.rx, client)

    def tx_path(self, client: str) -> list[str]:
        """A split driver sends from its other half."""
        *before, last = self._path(self.pipeline.tx, client)
        return [*before, self.other_half(last)]

    def _path(self, keys: list[str], client: str) -> list[str]:
        names = {ROLES[key].name.format(client=client): ROLES[key] for key in keys}
        return [name for name, role in names.items() if self.roles.get(name) is role]

    @property
    def is_like_sddf(self) -> bool:
        on_path = {r.id for r in self.roles.values() if r.id not in self.pipeline.beside}
        return on_path == {role.id for role in ROLES.values() if role.in_sddf}
