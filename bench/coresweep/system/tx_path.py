"""From each client, and from ARP, to the driver."""

from coresweep.model.experiment import Experiment
from coresweep.model.roles import Job
from coresweep.model.schedule import after_each_change
from coresweep.system.links import Config, Link, LinkedSystem, Side


def direct_tx(system: LinkedSystem, driver: Side) -> Link:
    ((name, client),) = system.experiment.clients.items()
    return _to_dma(system, name, driver, client.tx_queue, f"clients.{name}.tx_queue")


def muxed_tx(system: LinkedSystem, driver: Side) -> tuple[Link, dict[str, Link]]:
    """The driver's link, and that of each client and of ARP."""
    experiment, mux = system.experiment, system.mux(Job.MULTIPLEX)
    settings, resolver = experiment.system, system.graph.doing(Job.RESOLVE)
    ports, senders = [], {}
    for name in experiment.clients:
        senders[name], to_mux = _from_client(system, experiment, name, mux)
        ports.append(to_mux)
    senders[resolver] = _to_dma(system, resolver, mux, settings.arp_queue, "")
    ports.append(senders[resolver])

    buffers = sum(port.pool.buffers for port in ports if port.pool)
    limit = min(settings.tx_inflight or buffers, buffers)
    to_driver = system.link(
        mux, driver, None, "system.tx_inflight", name="tx", most_lent=limit, by_address=True
    )
    _configure_mux(system, experiment, mux, to_driver, ports)
    return to_driver, senders


def _to_dma(system: LinkedSystem, sender: str, receiver: Side, buffers: int, key: str) -> Link:
    """The receiver never sees a frame's bytes."""
    pool = system.pool(f"{sender}.tx_pool", buffers, {sender: "rw"}, dma=True)
    return system.link(Side.whole(sender), receiver, pool, key, owned=True)


def _from_client(
    system: LinkedSystem, experiment: Experiment, name: str, mux: Side
) -> tuple[Link, Link]:
    """The client's own link, and the one that reaches the mux."""
    client = experiment.clients[name]
    key = f"clients.{name}.tx_queue"
    if (copier := system.graph.tx_path(name)[1]) == mux.frames:
        link = _to_dma(system, name, mux, client.tx_queue, key)
        return link, link
    mux_key = f"clients.{name}.tx_mux_queue" if client.tx_mux_queue else key
    to_mux = _to_dma(system, copier, mux, client.tx_mux_queue or client.tx_queue, mux_key)
    pool = system.pool(f"{name}.tx_pool", client.tx_queue, {name: "rw"} | system.access([copier]))
    link = system.link(Side.whole(name), Side.whole(copier), pool, key, owned=True)
    network, index = experiment.network, list(experiment.clients).index(name)
    fixed_ip = 0 if experiment.system.arp_calls else int(network.address_of(index))
    sender = {"mac": network.mac_of(index), "ip": fixed_ip}
    system.configure_stage(copier, link, to_mux, sender=sender)
    return link, to_mux


def _policy(experiment: Experiment, ends: list[Config]) -> Config:
    """The part of the mux's config that can change while it runs."""
    clients = experiment.clients.values()
    levels = sorted({client.tx_priority for client in clients})
    terms = [(levels.index(each.tx_priority), each.tx_limit_mbps or 0) for each in clients]
    terms.append((len(levels), 0))  # ARP goes first: starved of it, peers would stop sending
    return {
        "policy": experiment.system.tx_policy,
        "limits": experiment.system.tx_limits,
        "ports": [
            {"link": end, "priority": priority, "limit_kbps": round(1000 * mbps)}
            for end, (priority, mbps) in zip(ends, terms, strict=True)
        ],
    }


def _configure_mux(
    system: LinkedSystem, experiment: Experiment, mux: Side, to_driver: Link, ports: list[Link]
) -> None:
    counts = system.credits(mux, to_driver) if mux.is_split else None
    rejected = {port: system.shortcut(mux, port) for port in ports if mux.is_split}
    driver = system.end(mux.frames, to_driver, counts)
    timer = system.clock_channel(mux.frames)
    ends = [system.end(mux.frames, port, rejected.get(port)) for port in ports]
    system.configure(
        mux.frames,
        *(_policy(later, ends) for later in after_each_change(experiment).values()),
        driver=driver,
        inflight_limit=to_driver.most_lent,
        timer_channel=timer,
        port_count=len(ports),
        split=mux.is_split,
        **_policy(experiment, ends),
    )
    if counts:
        system.configure(
            mux.buffers,
            driver=system.queue_end(mux.buffers, to_driver.free),
            credits=system.queue_end(mux.buffers, counts),
            port_count=len(ports),
            ports=[
                {
                    "owner": system.queue_end(mux.buffers, port.free),
                    "rejected": system.queue_end(mux.buffers, rejected[port]),
                    "pool": port.pool and port.pool.config,
                }
                for port in ports
            ],
        )
