"""An experiment's tables, and what follows from several of them. `make manual` lists the keys."""

from typing import Any, Self

from pydantic import Field, model_validator

from coresweep.model.client_table import Client
from coresweep.model.component_table import ComponentTable
from coresweep.model.events import Change, Crash, Timeline
from coresweep.model.network import Network
from coresweep.model.system_table import System
from coresweep.model.traffic_table import CLIENT_CONNECTIONS, Traffic, sizes_in
from coresweep.model.wire import Wire
from coresweep.support.errors import InputError
from coresweep.support.files import Table, key

MISBEHAVING = "bad_"  # how the names of such applications start


class Experiment(Table):
    """One point's settings: the file without its [sweep], and with a value for each swept key."""

    system: System = key(System(), "What is built, and the machine that it runs on")
    clients: dict[str, Client] = key(
        {"a": Client()},
        "Each client has one table. Microkit's 63 protection domains allow 29 clients without "
        "Tx copiers. An [image](hardware.md) holds fewer. With no table there "
        "is one client, `a`. Each echoes UDP on port 1235 and TCP on 1236",
    )
    components: dict[str, ComponentTable] = key(
        {},
        "One component's scheduling and parameters, or a stage of your own. A key that is not set "
        "has [that component's default](experiments.md#scheduling)",
    )
    traffic: Traffic = key(Traffic(), "The load, and how it is measured")
    network: Network = key(
        Network(),
        "For boards and `coresweep build`; a lab file's `[network]` replaces it. The "
        "simulator ignores this table, except for an external system or an image. The `qemu` "
        'target ignores it unless `addresses` is `"dhcp"`',
    )
    wire: Wire = key(Wire(), "Faults on the simulator's wire and in its NIC")
    timeline: Timeline = key(Timeline(), "Figures over the time of a run")
    crashes: dict[str, Crash] = key({}, "A component that crashes during the run, and is restarted")
    changes: dict[str, Change] = key(
        {}, "A change to the Tx policy or its limits while traffic runs"
    )
    sweep: dict[str, Any] = Field(  # here so that a misspelling suggests it
        default={},
        exclude=True,
        description="Any key above by its dotted path, with a list of values. The product of the "
        "lists is run",
    )

    @model_validator(mode="after")
    def _suits_the_applications(self) -> Self:
        traffic = self.traffic
        if traffic.payload_mix and "payload" in traffic.model_fields_set:
            raise InputError("traffic.payload_mix: takes the place of traffic.payload; give one")
        for name, client in self.clients.items():
            if self.protocol(name) != "udp":
                udp_only = {
                    "app": not client.echoes,
                    "replies": client.replies > 1,
                    "work": client.work,
                }
                for given in filter(udp_only.get, udp_only):
                    raise InputError(
                        f"clients.{name}.{given}: is for udp, not for {self.protocol(name)}"
                    )
            is_ours = not (self.system.external or self.system.image)
            if (
                is_ours
                and self.protocol(name) == "tcp"
                and traffic.connections > CLIENT_CONNECTIONS
            ):
                raise InputError(
                    f"traffic.connections: client {name} can hold {CLIENT_CONNECTIONS} TCP "
                    f"connections, not {traffic.connections}"
                )
            if client.replies > 1 and not client.echoes:
                raise InputError(f"clients.{name}.replies: is for echo, not for {client.app}")
            if client.makes_packets and traffic.arrivals != "even":
                raise InputError(
                    f"traffic.arrivals: must be even, since {name} runs {client.app}, which times "
                    "its own packets"
                )
            if client.makes_packets and len(self.sizes(name)) > 1:
                raise InputError(
                    f"traffic.payload_mix: {client.app} sends one size; set clients.{name}.payload"
                )
        return self

    @property
    def supervised(self) -> bool:
        return bool(self.system.restart or self.crashes or self.changes)

    @property
    def misbehaving(self) -> list[str]:
        """The clients that are meant to."""
        return [name for name, each in self.clients.items() if each.app.startswith(MISBEHAVING)]

    def load_mbps(self, client: str) -> float:
        return self.clients[client].load_mbps or self.traffic.load_mbps

    def protocol(self, client: str) -> str:
        return self.clients[client].protocol or self.traffic.protocol

    def sizes(self, client: str) -> dict[int, int]:
        """Each payload size, with its weight."""
        own, mix = self.clients[client].payload, self.traffic.payload_mix
        return sizes_in(mix) if mix and not own else {own or self.traffic.payload: 1}

    def payload(self, client: str) -> float:
        """The mean, of a mix."""
        sizes = self.sizes(client)
        if len(sizes) == 1:
            return min(sizes)
        return sum(size * weight for size, weight in sizes.items()) / sum(sizes.values())

    def requests_per_s(self, client: str) -> float:
        return self.load_mbps(client) * 1e6 / (8 * self.payload(client))
