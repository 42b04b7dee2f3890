"""Faults on the simulator's wire and in its NIC. docs/reference/faults.md explains them."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from coresweep.support.errors import InputError
from coresweep.support.files import Table

MOST_DAMAGED_PERCENT = 10  # as for wire_loss_percent
SHARE = "Percent of the IP packets to the board that "

Percent = Annotated[float, Field(ge=0, le=MOST_DAMAGED_PERCENT)]
Announcement = Literal["gratuitous_request", "gratuitous_reply", "request"]
SinceBoot = Annotated[float, Field(ge=0, le=3_600_000)]


class Wire(Table):
    bad_fcs_percent: Percent = Field(default=0, description=SHARE + "have a wrong FCS.")
    bad_ip_checksum_percent: Percent = Field(
        default=0, description=SHARE + "have a wrong header checksum."
    )
    bad_transport_checksum_percent: Percent = Field(
        default=0, description=SHARE + "have a bit flipped under the UDP, TCP or ICMP checksum."
    )
    runt_percent: Percent = Field(default=0, description=SHARE + "are cut to under 64 bytes.")
    oversize_percent: Percent = Field(default=0, description=SHARE + "grow to oversize_bytes.")
    oversize_bytes: int = Field(
        default=1600, ge=1519, le=16_383, description="An oversize frame's length, with its FCS."
    )
    overrun_percent: Percent = Field(default=0, description=SHARE + "overrun the NIC's FIFO.")
    nic_passes_errors: bool = Field(
        default=False,
        description="The NIC gives the driver oversize frames and those with a wrong FCS, flagged, "
        "even if the driver has told it to discard them.",
    )
    lost_doorbell_ns: int = Field(
        default=0,
        ge=0,
        le=100_000,
        description="The NIC ignores a write to its Tx doorbell, TDAR, that comes within this many "
        "ns of its transmitter stopping, before or after.",
    )
    broadcasts_per_s: Annotated[float, Field(ge=0, le=1_500_000)] = Field(
        default=0, description="ARP requests that another host broadcasts, at random times."
    )
    broadcasts_ask_for: Literal["nobody", "client"] = Field(
        default="nobody", description="Whose address they ask for. A client's gets an answer."
    )
    mac_change_ms: float = Field(
        default=0,
        ge=0,
        le=3_600_000,
        description="When the load's host takes another MAC address, in ms since its first "
        "request. With 0 it never does.",
    )
    mac_change_arp: Announcement = Field(
        default="gratuitous_request",
        description="How the load's host announces its new MAC address. With `request`, it sends "
        "an ordinary ARP request for each client's IP address.",
    )
    link_down_ms: SinceBoot | None = Field(
        default=None,
        description="When the link drops, in ms since boot. The run then has a set length.",
    )
    link_up_ms: SinceBoot | None = Field(
        default=None, description="When the link carries frames again, in ms since boot."
    )

    @property
    def damage_percent(self) -> dict[str, float]:
        return {key.removesuffix("_percent"): n for key, n in self if key.endswith("_percent")}

    @model_validator(mode="after")
    def _can_happen(self) -> Self:
        if (total := round(sum(self.damage_percent.values()), 9)) > MOST_DAMAGED_PERCENT:
            raise InputError(f"wire: damages {total:g}% in all; the most is {MOST_DAMAGED_PERCENT}")
        if 0 < self.broadcasts_per_s < 1:
            raise InputError("wire.broadcasts_per_s: should be 0, or at least 1")
        down, up = self.link_down_ms, self.link_up_ms
        if (down is None) != (up is None):
            raise InputError("wire.link_down_ms and wire.link_up_ms: give both or neither")
        if down is not None and up is not None and up <= down:
            raise InputError(f"wire.link_up_ms: should be after link_down_ms ({down:g})")
        return self


def refuse_wire_faults(wire: Wire) -> None:
    """For a real target."""
    for key in wire.model_dump(exclude_defaults=True):
        raise InputError(f"wire.{key}: only the simulator's wire and NIC can be given faults")
