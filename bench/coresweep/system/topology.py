"""The network system: who shares what with whom, and what each component is told.

NIC -> driver -> rx_mux -> a_copier -> a -> [a_tx_copier ->] tx_mux -> driver[_tx] -> NIC
                        -> arp --------------------------->

A shorter pipeline leaves out the copier, or everything between the driver and its one client.
"""

from collections.abc import Mapping

from coresweep.config.schedule import SUPERVISOR
from coresweep.config.schema import System
from coresweep.config.sweep import Point
from coresweep.errors import InputError
from coresweep.system import layout
from coresweep.system.boards import Board
from coresweep.system.links import NO_CHANNEL, Config, Link, LinkedSystem, Side
from coresweep.system.microkit import PAGE_SIZE, Domain
from coresweep.system.modes import program_variants
from coresweep.system.probes import NIC_REGION, NO_PROBES, add_probes
from coresweep.system.rx_path import LEDGER, direct_rx, muxed_rx
from coresweep.system.supervision import add_mailboxes, configure_supervisor
from coresweep.system.tx_path import direct_tx, muxed_tx
from coresweep.system.workload import workload_config

RING_SLOTS = layout.DEFINES["MAX_RING_SLOTS"]
RINGS_SIZE = 0x8000  # room for either NIC's descriptors


def _coalescing(frames: int, delay_us: float) -> Config | None:
    return {"frames": frames, "delay_ns": round(1000 * delay_us)} if frames > 1 else None


def _refuse_coalescing(settings: System) -> None:
    for key in ("rx_coalesce_frames", "tx_coalesce_frames"):
        if key in settings.model_fields_set and getattr(settings, key) > 1:
            raise InputError(f"system.{key}: QEMU's virtio NIC has no interrupt coalescing")


class Topology(LinkedSystem):
    def __init__(self, point: Point, board: Board, image_number: int = 0) -> None:
        self.experiment = experiment = point.experiment
        self.settings = settings = experiment.system
        super().__init__(board.dma_base, with_spares=settings.buffer_reuse == "lifo")
        self.board = board
        self.network = experiment.network
        self.hosts = {
            name: {"mac": self.network.mac_of(i), "ip": int(self.network.address_of(i))}
            for i, name in enumerate(experiment.clients)
        }
        self.counters = {}
        for name, variant in program_variants(point, board).items():
            component, core = point.components[name], point.placement[name]
            self.domains[name] = Domain(component, variant.program, variant.elf, core)
            self.counters[name] = self.region(f"{name}.counters", PAGE_SIZE)
            self.map(name, self.counters[name], "rw", symbol="drop_counts")
        self.rings = self.dma_region("nic.rings", RINGS_SIZE)
        self._uart = self.region("uart.registers", PAGE_SIZE, board.uart.address)
        self._mailboxes = add_mailboxes(self) if SUPERVISOR in self.domains else {}

        first = next(iter(experiment.clients))
        driver = "driver" if "driver" in self.domains else first
        driver_side = Side("driver_tx" if "driver_tx" in self.domains else driver, driver)
        if "rx_mux" in self.domains:
            self.rx, inward = muxed_rx(self, experiment)
            tx, outward = muxed_tx(self, experiment, driver_side)
        else:
            self.rx = direct_rx(self, experiment, driver)
            tx = direct_tx(self, experiment, driver_side)
            inward, outward = {first: self.rx}, {first: tx}
        driver_config = self._driver(driver_side, self.rx, tx, image_number)
        if driver != first:
            self.configure(driver, **driver_config)
        self.ledger = self.regions.get(LEDGER)
        self._timer()
        if self._mailboxes:
            configure_supervisor(self, experiment, self._mailboxes, self._console(SUPERVISOR))
        self._sightings: dict[str, int] = {}
        if "arp" in self.domains:
            self._arp(inward["arp"], outward["arp"])
        probes = NO_PROBES
        if settings.probes:
            probes = add_probes(self, point, board, self.counters, self._console)
        for name in experiment.clients:
            config = self._client(name, inward[name], outward[name]) | probes
            if name == driver:
                serving = {"serving": self._serving(name)}
                config = {"driver": driver_config | serving, "client": config | serving}
            self.configure(name, **config)
            probes = NO_PROBES

    def configure(self, domain: str, *changes: Mapping[str, object], **fields: object) -> None:
        if any(name == "serving" for _, name, _ in layout.STRUCTS[self.config_kind(domain)]):
            fields["serving"] = self._serving(domain)
        super().configure(domain, *changes, **fields)

    def files(self) -> dict[str, bytes]:
        """Everything that the Microkit tool needs but the ELFs."""
        return {"coresweep.system": self.to_xml().encode(), **self.prefills}

    def _serving(self, domain: str) -> Config:
        component = self.domains[domain].component
        return {
            "poll_ns": round(1000 * component.poll_us),
            "batch": self.settings.batch,
            "mailbox": self._mailboxes.get(domain),
        }

    def _driver(self, side: Side, rx: Link, tx: Link, image_number: int) -> Config:
        nic, settings = self.board.nic, self.settings
        driver, transmitter = side.buffers, side.frames
        registers = self.region(NIC_REGION, PAGE_SIZE, nic.address)
        for name in (driver, transmitter):
            self.map(name, registers, "rw", cached=False)
            self.map(name, self.rings, "rw", cached=False)
        slots = self.queue("nic.tx_slots", driver, transmitter, settings.tx_ring)
        rejected = self.shortcut(side, tx) if side.is_split and not tx.by_address else None
        nic_config = {
            "registers": registers.address,
            "rings": self.rings.address,
            "rings_dma_address": self.rings.physical,
            "rx_slots": settings.rx_ring,
            "tx_slots": settings.tx_ring,
            "rx_coalescing": _coalescing(settings.rx_coalesce_frames, settings.rx_coalesce_us),
            "tx_coalescing": _coalescing(settings.tx_coalesce_frames, settings.tx_coalesce_us),
        }
        if nic.kind == "virtio":
            _refuse_coalescing(settings)
            nic_config |= {"rx_coalescing": None, "tx_coalescing": None}
        config = {
            "nic": nic_config,
            "console": self._console(driver),
            "irq_channel": self.irq(driver, nic.irq),
            "image_number": image_number,
            "rx": self.end(driver, rx),
            "tx": self.end(driver, tx),
            "tx_slots": self.queue_end(driver, slots),
            "tx_rejected": rejected and self.queue_end(driver, rejected),
        }
        if side.is_split:
            self.configure(
                transmitter,
                nic=nic_config,
                tx={
                    "active": self.queue_end(transmitter, tx.active),
                    "free": rejected and self.queue_end(transmitter, rejected),
                    "pool": tx.pool and tx.pool.config,
                    "spares": 0,
                },
                tx_slots=self.queue_end(transmitter, slots),
            )
        return config

    def _console(self, domain: str) -> Config:
        self.map(domain, self._uart, "rw", cached=False)
        return {
            "data_register": self._uart.address + self.board.uart.data_offset,
            "status_register": self._uart.address + self.board.uart.status_offset,
            "full_mask": self.board.uart.full_mask,
        }

    def _arp(self, rx: Link, tx: Link) -> None:
        unknown = {"ip": 0} if self.settings.arp_calls else {}
        for name in self.hosts:
            region = self.region(f"{name}.sightings", PAGE_SIZE)
            self.map("arp", region, "rw")
            self.map(name, region, "r")
            self._sightings[name] = region.address
        self.configure(
            "arp",
            rx=self.end("arp", rx),
            tx=self.end("arp", tx),
            host_count=len(self.hosts),
            hosts=[host | unknown for host in self.hosts.values()],
            call_channels=[self._arp_channel("arp", name) for name in self.hosts],
            sightings=list(self._sightings.values()),
            console=self._console("arp") if self.network.uses_dhcp else None,
        )

    def _arp_channel(self, domain: str, peer: str) -> int:
        if not (self.network.uses_dhcp or self.settings.arp_calls):
            return NO_CHANNEL
        return self.channel(domain, peer, calls=peer == "arp")

    def _timer(self) -> None:
        timer = self.board.timer
        address = 0
        if timer.address is not None:
            registers = self.region("timer.registers", PAGE_SIZE, timer.address)
            self.map("timer", registers, "rw", cached=False)
            address = registers.address
        self.configure("timer", registers=address, irq_channel=self.irq("timer", timer.irq))

    def _client(self, name: str, rx: Link, tx: Link) -> Config:
        client = self.experiment.clients[name]
        heap = self.region(f"{name}.heap", layout.DEFINES["HEAP_SIZE"])
        self.map(name, heap, "rw")
        return {
            "rx": self.end(name, rx),
            "tx": self.end(name, tx),
            "host": self.hosts[name],
            "netmask": int(self.network.subnet.netmask),
            "gateway": int(self.network.gateway_address),
            "checksum_offload": self.board.checksum_offload,
            "trusts_rx_checksums": not self.settings.check_rx_checksums,
            "timer_channel": self.channel(name, "timer", calls=True),
            "app": client.app,
            "replies": client.replies,
            "work": client.work,
            "workload": workload_config(self.experiment, name),
            "heap": heap.address,
            "arp_channel": self._arp_channel(name, "arp"),
            "sightings": self._sightings.get(name, 0),
        }
