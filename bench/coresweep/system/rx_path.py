"""From the driver to each client, and to ARP."""

from itertools import pairwise

from coresweep.model.roles import Job
from coresweep.system.links import Link, LinkedSystem, Pool, Side

BROADCAST_MAC = 0xFF_FF_FF_FF_FF_FF
POOL_KEY = "system.rx_pool"


def direct_rx(system: LinkedSystem) -> Link:
    experiment, driver = system.experiment, system.graph.driver
    ((name, client),) = experiment.clients.items()
    settings = experiment.system
    buffers = settings.rx_pool or settings.rx_ring + client.rx_queue
    pool = system.pool("rx.pool", buffers, {name: "rw"}, dma=True)
    key = POOL_KEY if settings.rx_pool else f"clients.{name}.rx_queue"
    return system.link(Side.whole(driver), Side.whole(name), pool, key, name="rx")


def muxed_rx(system: LinkedSystem) -> tuple[Link, dict[str, Link]]:
    """The driver's link, and that of each client and of ARP."""
    experiment, graph, mux = system.experiment, system.graph, system.mux(Job.DEMULTIPLEX)
    settings, resolver = experiment.system, graph.doing(Job.RESOLVE)
    paths = {name: graph.rx_path(name)[2:] for name in experiment.clients}  # behind the mux
    # Read-only if it can be, so that no core holds a dirty line that would overwrite the DMA.
    access = system.access([mux.frames, resolver])
    ports = []  # who, its MAC address, its quota, and the key for that
    for i, (name, client) in enumerate(experiment.clients.items()):
        key = f"clients.{name}.{'rx_mux_queue' if client.rx_mux_queue else 'rx_queue'}"
        quota = client.rx_mux_queue or client.rx_queue
        ports.append((paths[name][0], experiment.network.mac_of(i), quota, key))
        access |= system.access(paths[name][:-1] if settings.has_rx_copiers else paths[name])
    ports.append((resolver, BROADCAST_MAC, settings.arp_queue, ""))
    buffers = settings.rx_pool or settings.rx_ring + sum(quota for _, _, quota, _ in ports)
    pool = system.pool("rx.pool", buffers, access, dma=True)

    key = POOL_KEY if settings.rx_pool else ""
    from_driver = system.link(Side.whole(graph.driver), mux, pool, key, by_address=True)
    lent = {
        mac: system.link(mux, Side.whole(name), pool, key, most_lent=quota)
        for name, mac, quota, key in ports
    }
    _configure_mux(system, mux, pool, from_driver, lent)
    paths[resolver] = [resolver]
    return from_driver, {
        name: _through_stages(system, path, link)
        for (name, path), link in zip(paths.items(), lent.values(), strict=True)
    }


def _configure_mux(
    system: LinkedSystem, mux: Side, pool: Pool, from_driver: Link, lent: dict[int, Link]
) -> None:
    dropped = system.shortcut(mux, from_driver) if mux.is_split else None
    counts = {mac: system.credits(mux, link) for mac, link in lent.items() if mux.is_split}
    system.configure(
        mux.frames,
        driver=system.end(mux.frames, from_driver, dropped),
        refused=_filter(system, mux, list(lent)),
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
    ledger = system.ledger = system.region(f"{mux.frames}.ledger", pool.buffers)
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


def _filter(system: LinkedSystem, mux: Side, macs: list[int]) -> int:
    """The address of the word in which the mux lists the ports that the NIC is to refuse."""
    is_wanted = system.experiment.system.rx_filter and system.graph.can_refuse
    if not is_wanted or system.board.nic.never_drops:
        return 0
    region = system.region(f"{mux.frames}.refused", 8)
    system.map(mux.frames, region, "rw")
    system.map(system.graph.driver, region, "r")
    clients = macs[:-1]  # broadcasts pass any filter
    system.rx_filter = {"refused": region.address, "port_count": len(clients), "macs": clients}
    return region.address


def _through_stages(system: LinkedSystem, path: list[str], link: Link) -> Link:
    """Given the link into the path's first component, the one into its last."""
    client = path[-1]
    for stage, following in pairwise(path):
        source, sides = link, (Side.whole(stage), Side.whole(following))
        if system.graph.roles[stage].job == Job.COPY:
            buffers = system.experiment.clients[client].rx_queue
            pool = system.pool(f"{client}.rx_pool", buffers, {stage: "rw", client: "rw"})
            link = system.link(*sides, pool, f"clients.{client}.rx_queue", owned=True)
        else:
            link = system.link(*sides, source.pool, source.size_key, most_lent=source.most_lent)
        system.configure_stage(stage, source, link, sender=None)
    return link
