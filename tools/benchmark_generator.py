"""Whether the generator holds wire speed against the Linux baseline on loopback."""

import os
import subprocess
import sys

from coresweep.build.host import build_echo_server, build_generator
from coresweep.targets.generators.builtin import run_builtin
from coresweep.targets.generators.flows import Flow, Timing
from evaluation import Row, host, write_table

FLOW = Flow("127.0.81.3", 1235, payload=1472, replies=1, requests_per_s=81_300)
TIMING = Timing(warmup_s=1, window_s=5)
REPEATS, TOLERANCE = 3, 0.01


def measure() -> Row:
    load = run_builtin([FLOW], TIMING)
    (result,) = load.flows
    if load.problem or result.corrupt or not (result.sent and result.received):
        sys.exit(f"invalid: {load.problem or 'the replies were corrupt, or none came'}")
    rate = result.achieved_mbps * 1e6 / (8 * FLOW.payload)
    return {
        "replies a second": f"{rate:,.0f}",
        "within 1%": "yes" if abs(rate / FLOW.requests_per_s - 1) <= TOLERANCE else "no",
        "lost": f"{1 - result.received / result.sent:.2%}",
        "lag p99": f"{result.lag_p99_us:,.0f} µs",
        **{f"RTT {each}": f"{result.rtt_us[each]:,.0f} µs" for each in ("p50", "p99")},
    }


if __name__ == "__main__":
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
            rows = [measure() for _ in range(REPEATS)]
        finally:
            server.kill()
    write_table("generator", rows, host())
    sys.exit(any(row["within 1%"] == "no" for row in rows))
