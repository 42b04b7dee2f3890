"""What limits a point, from what was measured in its window. docs/results.md gives the rules.

The fullest resource need not be the limit: batching lets a core that is always busy take more. So
this starts from where requests were lost, and follows the back-pressure to its source.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import dropwhile, pairwise, takewhile

from coresweep.config.variants import WITHOUT_MUXES
from coresweep.results import Result, Row
from coresweep.sim.links import links_of
from coresweep.sim.process import Output
from coresweep.sim.stage import Stage
from coresweep.system.rx_path import POOL_KEY

RX_RING = "NIC Rx ring"
HEADERS = 42  # bytes
RELEASE_PS = 5e8  # a limited port sends in bursts this far apart, and a window may cut one off

# Shares of the window.
FULL_RATE = 0.98
NEVER_IDLE = 0.95
OFTEN = 0.25
# Of a core's busy time.
NEARLY_ALL = 0.9
# Of the requests that reached a place. Less may be bursts, behind a limit that lies further up.
STEADY_LOSS = 0.02
WIRE_CAUSES = {"lost", "runt", "oversize", "bad_fcs", "bad_checksum", "rx_error"}


@dataclass(frozen=True)
class Limit:
    kind: str
    where: str
    full: float


def _fullest(limits: Iterable[Limit]) -> Limit:
    return max(limits, key=lambda limit: limit.full)


def furthest_behind(flows: list[Row]) -> Row:
    return min(flows, key=lambda flow: (flow["achieved_mbps"] or 0) / flow["demand_mbps"])


def _working(row: Row) -> float:
    return float(row["busy_percent"] - row["polling_percent"]) / 100


class Window:
    """`paths` has the components that each client's packets passed through, in order."""

    def __init__(
        self, stage: Stage, output: Output, result: Result, paths: dict[str, list[str]]
    ) -> None:
        self.experiment, self.result, self.paths = stage.point.experiment, result, paths
        measured = output["explained"]
        self.span_ps = output["closed"]["time_ps"] - output["opened"]["time_ps"]
        self.counts = dict(zip(paths, measured["flows"], strict=True))
        self.held_ps = {name: f["held_ps"] for name, f in zip(paths, output["flows"], strict=True)}
        self.threads = dict(zip(stage.system.threads, measured["threads"], strict=True))
        self.lock = Limit("lock", "kernel", measured["lock_held_ps"] / self.span_ps)
        self.links = [
            ((link.producer, link.consumer), Limit("queue", link.key, ps / self.span_ps))
            for link, ps in zip(links_of(stage), measured["exhausted_ps"], strict=True)
            if link.key
        ]
        components = stage.point.components
        self.by_priority = sorted(components, key=lambda name: components[name].priority)
        self.busy: dict[str, float] = defaultdict(float)
        self.core_of: dict[str, Row] = {}
        for row in sorted(result.components, key=lambda row: row["busy_percent"]):
            self.busy[row["component"]] += _working(row)
            self.threads[row["component"]] = thread = dict(self.threads[row["component"]])
            thread["awake_ps"] -= row["polling_percent"] / 100 * self.span_ps
            self.core_of[row["component"]] = result.cores[row["core"]]
        self.wire_in, self.wire_out = (
            Limit("wire", way, (output["closed"][key] - output["opened"][key]) / self.span_ps)
            for way, key in (("in", "wire_in_ps"), ("out", "wire_out_ps"))
        )

    def bottleneck(self) -> tuple[Limit, bool]:
        """And whether it holds throughput down, or is only the nearest limit."""
        if not self.result.point["carried"]:
            flow = furthest_behind(self.result.flows)
            if limit := self._wire_loss() or self._holding_back(flow) or self._tcp_window(flow):
                return limit, True
        return _fullest(self._every_limit()), False

    def _wire_loss(self) -> Limit | None:
        drops = {(row["where"], row["cause"]): row["drops"] for row in self.result.drops}
        lost = sum(n for (_, cause), n in drops.items() if cause in WIRE_CAUSES)
        if lost <= sum(n for (_, cause), n in drops.items() if cause != "not_for_us") - lost:
            return None
        damaged = sum(self.experiment.wire.damage_percent.values())
        return Limit("wire", "loss", (self.experiment.traffic.wire_loss_percent + damaged) / 100)

    def _tcp_window(self, flow: Row) -> Limit | None:
        """With nothing else full, a writer is held back by waiting for acknowledgements."""
        held_ps = self.held_ps[flow["client"]]
        return Limit("queue", "TCP window", held_ps / self.span_ps) if held_ps else None

    def _every_limit(self) -> Iterator[Limit]:
        yield from (self.wire_in, self.wire_out)
        for name in sorted(self.busy, key=lambda name: -self.busy[name]):
            yield self._core(name)
            if self.threads[name]["budget_ps"] < self.threads[name]["period_ps"]:
                yield self._budget(name)
        yield from filter(None, map(self._tx_limit, self.result.flows))
        yield from (self.lock, *(limit for _, limit in self.links))

    def _holding_back(self, flow: Row) -> Limit | None:
        place = self._lost_at(flow)
        if place == "switch":
            delivered_mbps = flow["demand_mbps"] * self._share(flow, "admitted", "sent")
            if (
                self.result.point["steady"]
                or (flow["achieved_mbps"] or 0) >= FULL_RATE * delivered_mbps
            ):
                return self.wire_in
            place = None  # the board is falling behind too, with nothing lost yet
        path = self.paths[flow["client"]]
        last_first = path[-2::-1] or self.by_priority
        links = [limit for pair in pairwise(path) for ends, limit in self.links if ends == pair]
        if links and links[0].where == POOL_KEY:
            pool = links.pop(0)
            if place == "nic" and pool.full >= OFTEN:
                if all(link.full < OFTEN for link in links):
                    return pool
                place = None  # its own backlog holds the pool, though no quota is reached
        if place == "nic" and not self._clients_stop_the_nic():
            suspects = last_first[-2:] if self.links and path else last_first
            ring = Limit("queue", RX_RING, 1 - self._share(flow, "stored", "admitted"))
            return self._saturated(suspects) or ring
        for rate, slack in ((self._tx_limit(flow), RELEASE_PS / self.span_ps), (self.wire_out, 0)):
            if rate and rate.full >= FULL_RATE - slack:
                return rate
        if place is None:  # a backlog that is still growing has not yet reached the first links
            links = list(dropwhile(lambda link: link.full < OFTEN, links))
        if links:
            return self._source_of_pressure(links, path)
        if limit := self._saturated(last_first):
            return limit
        if place is None:
            return self.wire_in if self.wire_in.full >= FULL_RATE else None
        return Limit("queue", "on the board", 1 - self._share(flow, "answered", "stored"))

    def _clients_stop_the_nic(self) -> bool:
        """Our Rx mux's quotas keep those behind it from holding the NIC's buffers, unless it is
        lazy, and so stops while they are all full. With no mux, nothing does."""
        system = self.experiment.system
        if system.pipeline in WITHOUT_MUXES:
            return self.links[0][1].full >= OFTEN
        quotas = [limit.full for (sender, _), limit in self.links if sender == "rx_mux"]
        return system.signalling == "lazy" and min(quotas, default=0) >= OFTEN

    def _source_of_pressure(self, links: list[Limit], path: list[str]) -> Limit:
        """Links that run out of buffers pass pressure on. Who holds the last one's?"""
        pressed = [links[0], *takewhile(lambda link: link.full >= OFTEN, links[1:])]
        step = len(path) - 1 - len(links) + len(pressed)  # its consumer
        until_sent = not pressed[-1].where.endswith(("rx_queue", "rx_mux_queue"))
        holders = [*path[step:], path[0]] if until_sent else [path[step]]
        feeders = [n for n in path[step - 1 : 0 : -1] if self._time(n, "awake_ps") >= NEVER_IDLE]
        return self._saturated(holders + feeders) or pressed[-1]

    def _share(self, flow: Row, part: str, whole: str) -> float:
        counts = self.counts[flow["client"]]
        return float(counts[part] / counts[whole]) if counts[whole] else 1

    def _lost_at(self, flow: Row) -> str | None:
        """The last place with a steady loss, since more arriving there would only be lost too."""
        losses = {
            "board": 1 - self._share(flow, "answered", "stored"),
            "nic": 1 - self._share(flow, "stored", "admitted"),
            "switch": 1 - self._share(flow, "admitted", "sent"),
        }
        worst = max(losses, key=lambda place: min(losses[place], STEADY_LOSS))
        return worst if losses[worst] > 0 else None

    def _saturated(self, names: list[str]) -> Limit | None:
        """What keeps the first of these that can't keep up from going faster."""
        for name in names:
            awake, throttled = (self._time(name, key) for key in ("awake_ps", "throttled_ps"))
            if awake >= NEVER_IDLE:
                if throttled < OFTEN and self._core(name).full >= NEVER_IDLE:
                    return self._cpu(name)
                # With both a core and a budget, it is waiting for the answer to a call.
                return self._budget(name) if throttled else Limit("component", name, awake)
        for name in names:
            if self._time(name, "throttled_ps") >= OFTEN:
                return self._budget(name)
            if self._core(name).full >= NEVER_IDLE:
                return self._cpu(name)
        return self.lock if self.lock.full >= NEVER_IDLE else None

    def _time(self, name: str, key: str) -> float:
        return float(self.threads[name][key] / self.span_ps)

    def _cpu(self, name: str) -> Limit:
        waiting = self.core_of[name]["lock_wait_percent"] / 100
        return self.lock if waiting >= OFTEN else self._core(name)

    def _core(self, name: str) -> Limit:
        """No placement helps a component that has its core nearly to itself."""
        core = self.core_of[name]
        busy = _working(core)
        if self.busy[name] >= NEARLY_ALL * busy:
            return Limit("component", name, busy)
        return Limit("core", str(core["core"]), busy)

    def _budget(self, name: str) -> Limit:
        """With two refills, seL4 may throttle a thread that has used far less than its budget."""
        allowed = self.threads[name]["budget_ps"] / self.threads[name]["period_ps"]
        held = self.busy[name] + self._time(name, "throttled_ps")
        return Limit("budget", name, max(self.busy[name] / allowed, held))

    def _tx_limit(self, flow: Row) -> Limit | None:
        client = self.experiment.clients[flow["client"]]
        limit_mbps = None if client.app == "rx_mostly" else client.tx_limit_mbps
        system = self.experiment.system
        if not (
            limit_mbps and self.links and (system.tx_limits or system.tx_policy == "bandwidth")
        ):
            return None
        frames_mbps = (flow["achieved_mbps"] or 0) * (1 + HEADERS / flow["payload"])
        return Limit("budget", f"clients.{flow['client']}.tx_limit_mbps", frames_mbps / limit_mbps)
