"""What a real generator is asked for at a point, and for how long."""

import math
from collections.abc import Sequence

from coresweep.model.experiment import Experiment
from coresweep.model.sweep import Point
from coresweep.targets.generators.flows import Flow, Timing
from coresweep.targets.generators.ports import UDP_ECHO_PORT

BURSTS = 10  # of tx_mostly: a window has so many slices, and each should have whole ones
WARMUP_CYCLES = 3


def beyond_ipbench(experiment: Experiment) -> str:
    """The key that asks for what ipbench can't do, with the reason."""
    for name, client in experiment.clients.items():
        if not client.echoes:
            return f"clients.{name}.app: ipbench needs each request echoed"
        if client.replies > 1:
            return f"clients.{name}.replies: ipbench takes one reply a request"
        if len(experiment.sizes(name)) > 1:
            return "traffic.payload_mix: ipbench sends one size"
    return "" if experiment.traffic.arrivals == "even" else "traffic.arrivals: ipbench paces evenly"


def flows_to(hosts: Sequence[str], experiment: Experiment) -> list[Flow]:
    traffic = experiment.traffic
    return [
        Flow(
            host,
            UDP_ECHO_PORT,
            experiment.payload(name),
            client.replies,
            experiment.requests_per_s(name),
            app="echo" if client.echoes else client.app,
            ratio=client.one_in,
            mix=experiment.sizes(name),
            arrivals=traffic.arrivals,
            on_s=traffic.on_us / 1e6,
            off_s=traffic.off_us / 1e6,
            seed=traffic.seed,
        )
        for host, (name, client) in zip(hosts, experiment.clients.items(), strict=True)
    ]


def timing_of(point: Point, flows: Sequence[Flow]) -> Timing:
    """A window is of whole bursts: the longest, if they differ."""
    traffic = point.experiment.traffic
    rate = max(flow.requests_per_s for flow in flows)
    window_s = max(point.window_packets / rate, traffic.min_window_s)
    steps_s = [BURSTS * flow.cycle_s for flow in flows if flow.app == "tx_mostly"]
    steps_s += [flow.on_s + flow.off_s for flow in flows if flow.arrivals == "on_off"]
    if step_s := max(steps_s, default=0):
        window_s = step_s * math.ceil(round(window_s / step_s, 6))
    return Timing(max(traffic.warmup_s, *(WARMUP_CYCLES * f.cycle_s for f in flows)), window_s)
