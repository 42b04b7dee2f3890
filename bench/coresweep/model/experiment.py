"""Every key of an experiment, with its default, range and meaning. `make manual` lists them."""

import re
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from coresweep.model.events import Change, Crash, Timeline
from coresweep.model.network import Network
from coresweep.model.roles import PIPELINES, Job
from coresweep.model.wire import Wire
from coresweep.support.errors import InputError
from coresweep.support.files import Table, key

MAX_CORES = 32
MAX_PACKETS = 2_000_000
MAX_SIZES = 16
MAX_REPEATS = 1000
CARRIED_LOSS = 0.001
MISBEHAVING = "bad_"  # how the names of such applications start
REAL_LINK_MBPS = 1000
LEAST_MBPS, MOST_MBPS = 0.01, 100_000
SMALLEST_PAYLOAD, LARGEST_PAYLOAD = 8, 1472
CLIENT_CONNECTIONS = 15  # of the 16 in client/lwipopts.h; the utilisation service needs one


def sizes_in(mix: str) -> dict[int, int]:
    pairs = [
        re.fullmatch(r" *([0-9]{1,9}) *: *([1-9][0-9]{0,5}) *", each) for each in mix.split(",")
    ]
    sizes = {int(pair[1]): int(pair[2]) for pair in pairs if pair}
    if len(sizes) != len(pairs) or len(sizes) > MAX_SIZES:
        raise ValueError(
            f"should be up to {MAX_SIZES} different sizes, each with a whole weight from 1 to "
            f'999999, such as "64:7, 576:4, 1472:1", not {mix!r}'
        )
    if min(sizes) < SMALLEST_PAYLOAD or max(sizes) > LARGEST_PAYLOAD:
        raise ValueError(f"each size should be from {SMALLEST_PAYLOAD} to {LARGEST_PAYLOAD}")
    return sizes


Load = Annotated[float, Field(ge=LEAST_MBPS, le=MOST_MBPS)]
Payload = Annotated[int, Field(ge=SMALLEST_PAYLOAD, le=LARGEST_PAYLOAD)]
Mix = Annotated[str, AfterValidator(lambda mix: sizes_in(mix) and mix)]
Protocol = Literal["udp", "tcp", "ping"]
Buffers = Annotated[int, Field(ge=1, le=4096)]
if TYPE_CHECKING:
    PipelineName = str
else:
    PipelineName = Literal[*PIPELINES]
RingSlots = Literal[1, 2, 4, 8, 16, 32, 64, 128, 256]
# As the ENET's registers hold them.
Frames = Annotated[int, Field(ge=1, le=255)]
Delay = Annotated[float, Field(ge=1, le=33_000)]
# seL4 takes a thread off the core with 20 us of its budget left, so less than this runs nothing.
Microseconds = Annotated[int, Field(ge=30, le=10_000_000)]


class System(Table):
    os: Literal["sel4", "linux"] = key(
        "sel4", "Linux is the [baseline](targets.md#the-linux-baseline)"
    )
    engine: Literal["fast", "full"] = key(
        "fast",
        "the simulator's `fast` engine models seL4. Its [`full` engine](full-engine.md) boots the "
        "real kernel, and needs the Microkit SDK or an `image`",
    )
    image: str | None = key(
        None,
        "the path of a [ready image](full-engine.md#ready-images), to run in place of a build. In "
        "the simulator it implies the `full` engine",
    )
    machine: str = key(
        "imx8mm",
        "a [profile](simulator.md#machine-profiles) in `configs/machines/`, or a path from this "
        "file",
    )
    board: str | None = key(
        None,
        "a [board](boards.md) in `configs/boards/`, or a path from this file; by default the "
        "profile's. `--board`, a lab file and the `qemu` target replace it",
    )
    cores: int = key(
        4,
        "the number of cores. An image can't have more than the board has; the simulator can, "
        "and labels the result a what-if",
        ge=1,
        le=MAX_CORES,
    )
    kernel: Literal["smp", "uniprocessor"] = key("smp", "the uniprocessor kernel has core 0 only")
    kernel_config: Literal["benchmark", "release"] = key(
        "benchmark",
        "as in the Microkit SDK. `release`, the default on QEMU, has no signal fastpath",
    )
    link_mbps: float = key(
        REAL_LINK_MBPS, "simulator only; any other rate is labelled a what-if", ge=10, le=100_000
    )
    pipeline: PipelineName = key(
        "full", "the whole [pipeline](variants.md#pipelines), or a shorter one"
    )
    barriers: bool = key(
        True, "`false` builds the queues without memory barriers; uniprocessor kernel only"
    )
    driver: Literal["single", "split"] = key(
        "single", "if split, transmit runs in a second thread, `driver_tx`"
    )
    muxes: Literal["single", "split"] = key(
        "single",
        "if [split](variants.md#split-muxes), free buffers go through `rx_mux_free` and "
        "`tx_mux_free`",
    )
    # user_code.py checks this name and `app`, since it takes the experiment's folder.
    tx_policy: str = key(
        "round_robin",
        "whose frame goes next: [one of ours](components.md#tx-policies), or [your "
        "own](extending.md#a-tx-policy) `policies/NAME.c`",
    )
    tx_inflight: int = key(
        64,
        "the most frames in the driver and the NIC at once; 0 leaves it to the queues, as the "
        "thesis does",
        ge=0,
        le=65_536,
    )
    tx_limits: bool = key(
        False, "keep each client's `tx_limit_mbps` under any policy, as `bandwidth` always does"
    )
    rx_pool: Annotated[int, Field(ge=1, le=16_384)] | None = key(
        None,
        "buffers in the shared Rx pool; by default enough for the ring and every quota. With "
        "fewer, clients can [starve each other](variants.md#queue-sizes)",
    )
    rx_ring: RingSlots = key(256, "the NIC's Rx descriptors")
    tx_ring: RingSlots = key(256, "the NIC's Tx descriptors")
    arp_queue: Buffers = key(64, "ARP's buffers, each way")
    arp_calls: bool = key(
        False,
        "clients [register](variants.md#arps-calls) their static addresses with ARP. DHCP "
        "addresses are always registered",
    )
    signalling: Literal["always", "on_demand", "lazy"] = key(
        "lazy",
        "[when a consumer is signalled](components.md#three-protocols). The thesis's protocol is "
        "`on_demand`",
    )
    batch: int = key(
        32, "the most frames that a component handles before its neighbours see them", ge=1, le=256
    )
    buffer_reuse: Literal["lifo", "fifo"] = key(
        "lifo",
        "under `lifo` a sender takes the buffer that came back last, which may be cached; "
        "`fifo` is as in sDDF",
    )
    rx_filter: bool = key(
        True,
        "under `lazy`, the ENET [refuses](../design/components.md#overload) the frames of a "
        "client that is full, so that the Rx mux need not drop them",
    )
    rx_coalesce_frames: Frames = key(
        1,
        "the ENET interrupts after this many received frames. With 1 it interrupts for each, but a "
        "`lazy` driver still [coalesces a stream](../design/components.md#three-protocols). QEMU's "
        "NIC never coalesces",
    )
    rx_coalesce_us: Delay = key(50, "or after this long, if fewer frames are received")
    tx_coalesce_frames: Frames = key(128, "the ENET interrupts after this many sent frames")
    tx_coalesce_us: Delay = key(
        131,
        "or after this long, if fewer are sent; 131 µs is sDDF's 255 ticks. Up to 200 µs, it is "
        "also how long a `lazy` driver lets a stream of received frames gather",
    )
    check_rx_checksums: bool = key(
        True, "whether lwIP checks them where the NIC does not, as in QEMU"
    )
    # config/placement.py checks it.
    placement: Any = key(
        "single_core",
        "which component is on which core: a [name, a string, a table or "
        '`"all"`](experiments.md#placements)',
    )
    external: str | None = key(
        None,
        "the path of [somebody else's](external.md) `.system` file, to simulate in place of ours",
    )
    data_path: list[str] | None = key(
        None,
        'the domains of an [external system](external.md) that `"all"` and `search` spread out',
    )
    quantum_ns: int = key(
        400,
        "how far a simulated core may [run ahead](simulator.md#time) of the others",
        ge=1,
        le=10_000,
    )
    check: bool = key(False, "the simulator's [checking mode](checking.md)")
    probes: bool = key(
        False,
        "run with the [probes](probes.md). On a real target the default is `true`. The `full` "
        "engine asks an external system or a ready image for its reading unless this is `false`",
    )
    restart: bool = key(
        False,
        "adds the [supervisor](restart.md), which restarts a client, copier or driver that faults. "
        "Crashes and changes bring it anyway",
    )

    @model_validator(mode="before")
    @classmethod
    def _an_image_needs_the_full_engine(cls, given: object) -> object:
        is_imaged = isinstance(given, dict) and given.get("image") is not None
        return {"engine": "full"} | given if isinstance(given, dict) and is_imaged else given

    @property
    def has_muxes(self) -> bool:
        return PIPELINES[self.pipeline].has(Job.DEMULTIPLEX)

    @property
    def has_rx_copiers(self) -> bool:
        return PIPELINES[self.pipeline].has(Job.COPY)

    @property
    def usable_cores(self) -> int:
        return self.cores if self.kernel == "smp" else 1


class Client(Table):
    app: str = key(
        "echo",
        "[one of our applications](workloads.md), or [your own](extending.md#an-application) "
        "`apps/NAME.c`",
    )
    pd: str | None = key(
        None,
        "its domain in an [external system](external.md#clients); by default `client0`, `client1` "
        "and so on",
    )
    replies: int = key(
        1, "frames sent back for each request; above 1 it can overload the Tx link", ge=1, le=1000
    )
    ratio: int = key(
        10_000,
        "of [`rx_mostly` and `tx_mostly`](workloads.md#the-asymmetric-applications): packets in "
        "the dominant direction for each one in the other",
        ge=1,
        le=100_000,
    )
    work: int = key(0, "extra copy-and-checksum passes over each packet", ge=0, le=1000)
    tx_priority: int = key(
        0, "higher goes first under the `priority` policy", ge=-1_000_000, le=1_000_000
    )
    tx_limit_mbps: Annotated[float, Field(ge=0.1, le=100_000)] | None = key(
        None, "its limit under `bandwidth` or `system.tx_limits`, in frame bytes: payload + 42"
    )
    rx_queue: Buffers = key(512, "its Rx buffers, of 2 KiB each")
    tx_queue: Buffers = key(512, "its Tx buffers, of 2 KiB each")
    rx_mux_queue: Buffers | None = key(
        None,
        "the [queue](variants.md#queue-sizes) between the Rx mux and its copier; by default as "
        "`rx_queue`",
    )
    tx_mux_queue: Buffers | None = key(
        None, "the queue between its Tx copier and the Tx mux; by default as `tx_queue`"
    )
    tx_copier: bool = key(False, "puts a copier between the client and the Tx mux")
    load_mbps: Load | None = key(None, "for this client, in place of `traffic.load_mbps`")
    payload: Payload | None = key(
        None, "for this client, in place of `traffic.payload` or `traffic.payload_mix`"
    )
    protocol: Protocol | None = key(None, "for this client, in place of `traffic.protocol`")

    @property
    def makes_packets(self) -> bool:
        return self.app in ("tx_mostly", "tx_initiated")

    @property
    def echoes(self) -> bool:
        return not self.makes_packets and self.app != "rx_mostly"

    @property
    def one_in(self) -> int:
        """For how many packets of its load one goes the other way, if that is a steady number."""
        return self.ratio if self.app in ("tx_mostly", "rx_mostly") else 1


class Scheduling(Table):
    priority: Annotated[int, Field(ge=0, le=254)] | None = key(
        None, "higher runs first. The timer must be above the Tx mux and the clients, which call it"
    )
    budget_us: Microseconds | None = key(
        None, "its CPU time in each period. A budget equal to its period is a time slice"
    )
    period_us: Microseconds | None = key(None, "how often its budget is replenished")
    wake: Literal["notify", "poll", "adaptive"] | None = key(
        None,
        "`notify`, the default, sleeps as soon as there is nothing to do. `poll` [never "
        "sleeps](polling.md). `adaptive` polls for a while, then sleeps",
    )
    poll_us: Annotated[float, Field(ge=0.1, le=1_000_000)] | None = key(
        None, "how long `adaptive` polls after its last work; 20 by default"
    )


class Traffic(Table):
    load_mbps: Load = key(
        500, "UDP payload offered to each client, as ipbench counts it; may exceed the link"
    )
    payload: Payload = key(1472, "bytes in each request")
    protocol: Protocol = key(
        "udp", "[TCP and ping](workloads.md#tcp-and-ping) run in the simulator only"
    )
    wire_loss_percent: float = key(
        0, "simulator: the share of IP packets that the wire loses, each way", ge=0, le=10
    )
    payload_mix: Mix | None = key(
        None,
        'in place of `payload`: up to 16 sizes with whole weights, such as `"64:7, 576:4, 1472:1"`',
    )
    arrivals: Literal["even", "poisson", "on_off"] = key(
        "even", "[when requests come](workloads.md#arrivals-and-sizes)"
    )
    on_us: int = key(1000, "the part of an `on_off` period with requests", ge=1, le=10_000_000)
    off_us: int = key(1000, "the part of an `on_off` period with none", ge=0, le=10_000_000)
    packets: int = key(
        2000,
        "the fewest requests that the busiest client gets in a [window](windows.md)",
        ge=10,
        le=MAX_PACKETS,
    )
    seed: int = key(1, "decides arrival times, payloads, sizes and losses", ge=0, le=2**53)
    generators: int = key(
        4,
        "the number of simulated senders of UDP or ping for each client. Each is evenly paced, and "
        "their phases drift. For ipbench it is the number of [daemons](ipbench.md), by default 2 "
        "on loopback. The built-in generator ignores it",
        ge=1,
        le=16,
    )
    connections: int = key(
        1,
        "the number of [TCP connections](workloads.md#tcp-and-ping) to each client, which share "
        f"its load evenly. Our own client holds up to {CLIENT_CONNECTIONS}",
        ge=1,
        le=64,
    )
    tcp_nodelay: bool = key(
        False,
        "turn off Nagle's algorithm in the TCP peer, as ipbench's `sockopts=TCP_NODELAY` does",
    )
    max_warmup_packets: Annotated[int, Field(ge=0, le=MAX_PACKETS)] | None = key(
        None,
        "after these, a point that has not settled is measured as it is. By default 100,000 or, "
        "in the simulator, a second's worth if that is more",
    )
    max_window_packets: Annotated[int, Field(ge=10, le=MAX_PACKETS)] | None = key(
        None,
        "simulator: the most that a window is [lengthened](windows.md) to. By default 250,000, a "
        "second's worth or twice `packets`, whichever is most",
    )
    off_board_rtt: bool = key(
        False,
        "simulator: add the profile's `off_board_rtt_us` to every RTT, to compare with a lab's",
    )
    max_loss_percent: float = key(
        100 * CARRIED_LOSS,
        "the most that a client may lose of a load that counts as `carried`",
        ge=0,
        le=50,
    )
    find_capacity: bool = key(
        False, "measure each point at the [highest load that it carries](statistics.md#capacity)"
    )
    repeats: int = key(
        1,
        "how often each point is [measured](statistics.md#repeats), each time with another seed",
        ge=1,
        le=MAX_REPEATS,
    )
    tool: Literal["auto", "builtin", "ipbench"] = key(
        "auto",
        "real targets: [ipbench](ipbench.md), or the [built-in generator](generator.md). `auto` "
        "takes ipbench if it is on `PATH` or the lab has daemons, and it can do every point of "
        "the sweep",
    )
    warmup_s: float = key(1, "real targets: the first warm-up", ge=0.1, le=600)
    min_window_s: float = key(1, "real targets: the shortest window", ge=0.1, le=600)

    @property
    def max_loss(self) -> float:
        return self.max_loss_percent / 100


class Experiment(Table):
    """One point's settings: the file without its [sweep], and with a value for each swept key."""

    system: System = key(System(), "What is built, and the machine that it runs on")
    clients: dict[str, Client] = key(
        {"a": Client()},
        "Each client has one table. Microkit's 63 protection domains allow 29 clients without "
        "Tx copiers. An [image](hardware.md) holds fewer. With no table there "
        "is one client, `a`. Each echoes UDP on port 1235 and TCP on 1236",
    )
    components: dict[str, Scheduling] = key(
        {},
        "One component's scheduling. A key that is not set has [that component's "
        "default](experiments.md#scheduling)",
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
