"""Whether the generator holds wire speed against the Linux baseline on loopback."""

import os
import platform
import subprocess
import sys

from coresweep.build.host import build_echo_server, build_generator
from coresweep.targets.generators.builtin import run_builtin
from coresweep.targets.generators.flows import Flow, Timing

FLOW = Flow("127.0.81.3", 1235, payload=1472, replies=1, requests_per_s=81_300)
TIMING = Timing(warmup_s=1, window_s=5)
REPEATS = 3
TOLERANCE = 0.01


def holds_the_rate() -> bool:
    load = run_builtin([FLOW], TIMING)
    (result,) = load.flows
    if load.problem or not (result.sent and result.received):
        print(f"  invalid: {load.problem or 'nothing came back'}")
        return False
    rate = result.achieved_mbps * 1e6 / (8 * FLOW.payload)
    print(
        f"  {rate:,.0f} replies a second, {100 * (1 - result.received / result.sent):.3f}% lost, "
        f"{result.corrupt} corrupt, lag p99 {result.lag_p99_us:.0f} us, "
        f"RTT p50 {result.rtt_us['p50']:.0f} us and p99 {result.rtt_us['p99']:.0f} us"
    )
    return abs(rate / FLOW.requests_per_s - 1) <= TOLERANCE and not result.corrupt


if __name__ == "__main__":
    print(f"Host: {platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    print(f"{FLOW.requests_per_s:,} requests a second of {FLOW.payload} bytes (within 1% wanted):")
    build_generator()
    command = [str(build_echo_server()), FLOW.host]
    # A core each, as a board and its load have. Linux likes to put such a pair on one.
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[:1])
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            os.sched_setaffinity(0, cores[-1:])
            if not (server.stdout and server.stdout.readline()):
                sys.exit("the echo server did not start")
            held = [holds_the_rate() for _ in range(REPEATS)]
        finally:
            server.kill()
    sys.exit(not all(held))
