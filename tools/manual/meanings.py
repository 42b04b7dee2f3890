"""What each result table and column means. The text is Markdown, with links from docs/."""

POINT = "the point's number, from 0, on which the tables join"
WRITTEN_ELSEWHERE = ("reruns", "search", "predicted")  # than in results.py

ABOUT = {
    "points": (
        "A row for each point. The figures of a point that is not `ok` are never drawn; don't "
        "use them"
    ),
    "flows": (
        "A row for each client. [Workloads](workloads.md#what-the-columns-mean) says what a "
        "request is, where it is no UDP echo"
    ),
    "cores": "A row for each core. For the real kernel, see [probes](probes.md)",
    "components": (
        "A row for each core that a component ran on. [Components sum to "
        "cores](results.md#cores-and-components) in the simulator"
    ),
    "timeline": "In a [run of a set length](restart.md), each client's throughput in each step",
    "events": (
        "A row for each change to the Tx mux, and one for each client at each "
        "[crash](restart.md), other fault or drop of the link"
    ),
    "drops": "Drops in the window, by place and cause",
    "stages": (
        "In the simulator, each client's `rtt_mean_us` [split into "
        "stages](results.md#stages), which sum to it"
    ),
    "rtt": (
        "Each client's distribution of RTT. Only answered requests count. ipbench gives no "
        "samples, so its points have no rows"
    ),
    "intervals": (
        "For an `ok` point with two repeats or more, a row for each measured column of "
        "`points.csv` and `flows.csv`"
    ),
    "repeats": ("For a point with two repeats or more, a row for each repeat and client"),
    "reruns": (
        "A simulated ranking's leaders, [run again](simulator.md#how-far-a-ranking-holds) "
        "with a weakly known constant at an end of its range"
    ),
    "search": "A [search's](search.md#what-it-writes) points, in the order tried",
    "predicted": (
        "A [shortlist's](search.md#shortlist-then-measure) figures, from the simulator and "
        "from the real target"
    ),
}

MEANINGS = {
    "points": {
        "status": (
            "`ok`; `failed` (a fault, a lab command, or nothing answered); `timeout` (the system "
            "never came up, a component [loops](limits.md#loops), or ipbench never finished); "
            "`invalid` (a [check](results.md#checks) did not hold)"
        ),
        "reason": "why it is not `ok`",
        "steady": (
            "the queues had settled, and the [window](windows.md) is long enough to resolve the "
            "figures. If `false`, they may be of a passing state, and in the simulator `caveat` "
            "says why"
        ),
        "carried": (
            "steady, with no client losing more than `traffic.max_loss_percent`, and no load above "
            "the wire's rate or a Tx limit. ipbench counts no loss, so there a client must achieve "
            "its demand, to within the window's resolution of at most 1%"
        ),
        "target": ("`sim`, `qemu`, `board`, `host` or `imported`: see [targets](targets.md)"),
        "placement": (
            "in canonical form, which is sorted: `components.csv` says which core is which. Empty "
            "for Linux and imports"
        ),
        "KEY": (
            "a column for each swept key, by its dotted path; `variant` if there are "
            "[variants](thesis.md#variants)"
        ),
        "cpu_percent": "summed over cores: 100 is one core",
        "cycles_per_packet": "busy cycles, with the kernel's",
        "kernel_entries_per_packet": "system calls and interrupts taken",
        "ipis_per_packet": "IPIs sent",
        "instructions_per_packet": "user-level instructions",
        "shared_lines_per_packet": "cache lines taken from another core's L1, or invalidated there",
        "window_us": "the length of the measured window",
        "warmup_us": ("the window's start, from boot or, on a real target, from the first request"),
        "what_if": ("how the point differs from a board that exists, such as `2500 Mb/s link`"),
        "load_tool": "`builtin` or `ipbench`, on a real target",
        "caveat": (
            "what a reader of the row must know, such as that QEMU's timing is no evidence of speed"
        ),
        "bottleneck": (
            "in the simulator: the kind of [limit](bottlenecks.md) that is nearest, "
            "such as `wire` or `core`"
        ),
        "bottleneck_where": "which one of that kind it is",
        "bottleneck_percent": "how full it is",
        "bottleneck_binds": "whether it held a client below its demand",
        "extrapolated": (
            "in the simulator: the ways in which the point is [beyond what its profile was "
            "checked against](simulator.md#measured-error)"
        ),
        "polling_percent": (
            "in the simulator: the part of `cpu_percent` spent [polling](polling.md#polling-time) "
            "in vain"
        ),
        "jain_index": (
            "Jain's fairness index of the clients' `achieved_mbps` / `demand_mbps`: 1 if all get "
            "the same share of their own demand, 1/*n* if one of *n* gets everything"
        ),
        "capacity_mbps": (
            "with `traffic.find_capacity`: the [highest load carried](statistics.md#capacity), as "
            "offered and summed over clients"
        ),
        "capacity_runs": "the runs that it took to find that",
        "cpu_margin_percent": (
            "in the simulator: how far a far longer [window's](windows.md) `cpu_percent` may be "
            "from this one's, at about 99%, in points of one core"
        ),
        "second_bottleneck": "the kind of a second limit, if one acts together with the first",
        "second_bottleneck_where": "which one of that kind it is",
    },
    "flows": {
        "client": "the client's name",
        "offered_mbps": "the payload offered",
        "achieved_mbps": (
            "the payload that came back in the window. With 66 bytes of framing, the wire carries "
            "at most 957.1 Mb/s of 1472-byte payloads. A batch at the window's edge can put it "
            "slightly above the demand. In three cases the simulator [adjusts it or leaves it "
            "out](windows.md#figures-that-are-adjusted-or-left-out)"
        ),
        "sent": "requests in the window",
        "received": "the replies to them, whenever those came",
        "corrupt": "wrong or duplicate replies in the whole run",
        "loss_percent": "the share of `sent` times `replies` that never came",
        "rtt_min_us": (
            "the shortest RTT, which is from a request's entering the switch to the end of its "
            "first reply. A lab's load generators add hundreds of microseconds of their own, "
            "which a real target's figures include"
        ),
        "rtt_mean_us": "the mean RTT",
        "rtt_mean_margin_us": (
            "in the simulator: how far a far longer [window's](windows.md) mean RTT may be from "
            "this one's, at about 99%"
        ),
        "client_steady": "in the simulator: this client's queues had settled",
        "client_carried": (
            "in the simulator: they had, and it lost no more than is allowed, whatever became of "
            "the other clients"
        ),
        "rtt_p50_us": "the median RTT",
        "rtt_p99_us": "the 99th percentile of RTT",
        "rtt_max_us": "the longest RTT",
        "demand_mbps": "`offered_mbps` times `replies`",
        "payload": "bytes; of a mix, the mean",
        "lag_p99_us": "how late the built-in generator's requests left",
        "sent_mbps": (
            "the payload of the window's requests. Random arrivals or sizes put it a little off "
            "`offered_mbps`"
        ),
        "stream_bytes": "TCP: the bytes that came back in the whole run",
        "resent_segments": "TCP: segments sent again in the whole run, both ways",
        "own_cpu_percent": (
            "in the simulator: the busy time of the client and its copiers, as a part of "
            "`cpu_percent`"
        ),
        "shared_buffers_held": (
            "in the simulator: buffers of the shared Rx pool that were lent to it as the window "
            "closed"
        ),
    },
    "cores": {
        "core": "its number, from 0",
        "busy_percent": "of the window, including `kernel_percent`",
        "kernel_percent": (
            "in the simulator, including `lock_wait_percent`; on the real kernel, without it"
        ),
        "lock_wait_percent": "waiting for the big kernel lock",
        "probe_busy_percent": (
            "what the [probes](probes.md) read, in the simulator with `system.probes = true`"
        ),
        "polling_percent": (
            "in the simulator: the part of `busy_percent` spent polling in vain. The bottleneck "
            "leaves it out"
        ),
    },
    "components": {
        "component": "its name",
        "core": "the core that this row is of",
        "busy_percent": "of one core, including `kernel_percent`",
        "instructions": "user-level instructions in the window",
        "kernel_entries": "kernel entries in the window",
        "drops": "its drops in the window, of every cause",
        "kernel_percent": "its time in the kernel, counted as in `cores.csv`",
        "booked_percent": (
            "in the simulator: busy time as seL4 books it, with each kernel pass given to the "
            "thread that runs next, and the pass into idle to none"
        ),
        "polling_percent": "as in `cores.csv`",
    },
    "drops": {
        "where": "a component, `switch`, `nic` or `wire`",
        "cause": (
            "the switch drops when its queue is full, the NIC when its ring is full or it rejects "
            "a frame, and the wire with `traffic.wire_loss_percent` or [its faults](faults.md). "
            "[Components](components.md#drop-causes) has the other causes"
        ),
        "drops": "how many",
    },
    "stages": {
        "client": "the client's name",
        "step": "the stage's place on the path",
        "stage": "its name",
        "mean_us": "the mean time in it",
    },
    "rtt": {
        "client": "the client's name",
        "percentile": (
            "by nearest rank: 0, 1, 5, each tenth from 10 to 90, 95, 98, 99, 99.5, 99.9 and 100"
        ),
        "rtt_us": "the RTT at that percentile",
    },
    "intervals": {
        "client": "empty for a column of `points.csv`",
        "column": "the column's name",
        "mean": "over the repeats",
        "low": "the low end of the mean's 95% interval",
        "high": "its high end",
        "repeats": "how many it rests on",
    },
    "timeline": {
        "client": "the client's name",
        "start_ms": "the step's start, from boot",
        "end_ms": "its end",
        "achieved_mbps": "the payload that came back in it",
    },
    "events": {
        "repeat": "its number, if there are several",
        "at_ms": "from boot: when the component faulted or the link dropped, or the change was due",
        "event": "`crash`, `change`, `link_down`, or `fault` for a crash that was not scheduled",
        "component": "its name, or `wire`",
        "detail": "what changed, or the fault's cause",
        "restart_us": "until it started again, or the link came back; empty if it never did",
        "client": "whose outage this is",
        "outage_us": (
            "until the first reply to a request that was sent after the fault. Empty if none came, "
            "or the load had not begun"
        ),
    },
    "repeats": {
        "repeat": "its number, from 0",
        "seed": "its own `traffic.seed`",
        "order": "its place among all that the sweep started, from 0",
        "client": "empty if the repeat has no figures",
    },
    "reruns": {
        "constant": "of the machine profile",
        "value": "the end of its range that it was set to",
        "status": "the rerun's, as in `points.csv`",
        "carried": "the rerun's, as in `points.csv`",
        "achieved_mbps": "summed over the clients",
        "cpu_percent": "the rerun's, as in `points.csv`",
    },
    "search": {
        "eligible": "it met the constraints",
        "best": "it is the best, or on the Pareto front",
        "COLUMN": "a column for each that an objective or a limit names",
    },
    "predicted": {
        "column": "the figure's name, as a [search](search.md) would give it",
        "predicted": "simulated again, with the kernel that was measured",
        "measured": "on the real target",
    },
}
