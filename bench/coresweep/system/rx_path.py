"""From the driver to each client, and to ARP."""

from coresweep.config.schema import Experiment
from coresweep.system.links import Config, Link, LinkedSystem, Pool, Side

BROADCAST_MAC = 0xFF_FF_FF_FF_FF_FF
POOL_KEY = "system.rx_pool"
LEDGER = "rx_mux.ledger"


def direct_rx(system: LinkedSystem, experiment: Experiment, driver: str) -> Link:
    ((name, client),) = experiment.clients.items()
    settings = experiment.system
    buffers = settings.rx_pool or settings.rx_ring + client.rx_queue
    pool = system.pool("rx.pool", buffers, {name: "rw"}, dma=True)
    key = POOL_KEY if settings.rx_pool else f"clients.{name}.rx_queue"
    return system.link(Side.whole(driver), Side.whole(name), pool, key, name="rx")


def muxed_rx(system: LinkedSystem, experiment: Experiment) -> tuple[Link, dict[str, Link]]:
    """The driver's link, and that of each client and of ARP."""
    settings = experiment.system
    mux = Side("rx_mux", "rx_mux_free" if settings.muxes == "split" else "rx_mux")
    suffix = "" if settings.pipeline == "no_copier" else "_copier"
    ports = []  # who, its MAC address, its quota, and the key for that
    for i, (name, client) in enumerate(experiment.clients.items()):
        key = f"clients.{name}.{'rx_mux_queue' if client.rx_mux_queue else 'rx_queue'}"
        quota = client.rx_mux_queue or client.rx_queue
        ports.append((name + suffix, experiment.network.mac_of(i), quota, key))
    ports.append(("arp", BROADCAST_MAC, settings.arp_queue, ""))

    # Read-only if it can be, so that no core holds a dirty line that would overwrite the DMA.
    access = {"rx_mux": "r", "arp": "r"}
    if settings.pipeline == "full":
        access |= {f"{name}_copier": "r" for name in experiment.clients}
    else:
        access |= dict.fromkeys(experiment.clients, "rw")
    buffers = settings.rx_pool or settings.rx_ring + sum(quota for _, _, quota, _ in ports)
    pool = system.pool("rx.pool", buffers, access, dma=True)
    key = POOL_KEY if settings.rx_pool else ""
    from_driver = system.link(Side.whole("driver"), mux, pool, key, by_address=True)
    lent = {
        mac: system.link(mux, Side.whole(name), pool, key, most_lent=quota)
        for name, mac, quota, key in ports
    }
    _configure_mux(system, mux, pool, from_driver, lent)
    *to_ports, to_arp = lent.values()
    to_clients = {
        name: _to_client(system, experiment, name, link)
        for name, link in zip(experiment.clients, to_ports, strict=True)
    }
    return from_driver, to_clients | {"arp": to_arp}


def _configure_mux(
    system: LinkedSystem, mux: Side, pool: Pool, from_driver: Link, lent: dict[int, Link]
) -> None:
    dropped = system.shortcut(mux, from_driver) if mux.is_split else None
    counts = {mac: system.credits(mux, link) for mac, link in lent.items() if mux.is_split}
    system.configure(
        mux.frames,
        driver=system.end(mux.frames, from_driver, dropped),
        port_count=len(lent),
        ports=[
            {
                "link": system.end(mux.frames, link, counts.get(mac)),
                "mac": mac,
                "quota": link.most_lent,
            }
            for mac, link in lent.items()
        ],
    )
    ledger = system.region(LEDGER, pool.buffers)
    for side in (mux.frames, mux.buffers):
        system.map(side, ledger, "rw", symbol="ledger")
    if dropped:
        system.configure(
            mux.buffers,
            driver=system.queue_end(mux.buffers, from_driver.free),
            dropped=system.queue_end(mux.buffers, dropped),
            pool=pool.config,
            port_count=len(lent),
            ports=[
                {
                    "returned": system.queue_end(mux.buffers, link.free),
                    "credits": system.queue_end(mux.buffers, counts[mac]),
                }
                for mac, link in lent.items()
            ],
        )


def _to_client(system: LinkedSystem, experiment: Experiment, name: str, lent: Link) -> Link:
    between = lent.active.consumer
    if between == name:
        return lent
    sides = Side.whole(between), Side.whole(name)
    if experiment.system.pipeline == "forwarder":
        link = system.link(*sides, lent.pool, lent.size_key, most_lent=lent.most_lent)
        own: Config = {"quota": lent.most_lent}
    else:
        buffers = experiment.clients[name].rx_queue
        pool = system.pool(f"{name}.rx_pool", buffers, {between: "rw", name: "rw"})
        link = system.link(*sides, pool, f"clients.{name}.rx_queue", owned=True)
        own = {"sender": None}
    ends = {"from": system.end(between, lent), "to": system.end(between, link)}
    system.configure(between, **ends, **own)
    return link
