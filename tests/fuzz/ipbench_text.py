"""Any text as ipbench's output or the probes': a result with real figures, or an InputError."""

import math

from coresweep.experiments.imports.folder import _result
from coresweep.model.result import Result
from coresweep.support.errors import InputError
from coresweep.targets.generators.ipbench_output import parse_runs
from coresweep.targets.probe_readings import add_readings, parse_readings

RUN = b"100000000,99999000,100000000,1472,100,200,300,12.5,190"
PROBES = (
    b",pd.a.us=5,pd.a.kernel=2,pd.a.entries=7,pd.a.drop1=3,core0.idle=10,core0.total=40"
    b",core0.kernel=4,core0.us=20,core0.cycles=40,core0.entries=9"
)
HEADER = (
    b"Requested_Throughput,Receive_Throughput,Send_Throughput,Packet_Size,Minimum_RTT,"
    b"Average_RTT,Maximum_RTT,Stdev_RTT,Median_RTT,Idle_Cycles,Total_Cycles\n"
)
SEEDS = [
    RUN + b",0\n,10,40" + PROBES,
    HEADER + RUN + b",10,40" + PROBES,
    (HEADER + RUN).replace(b",", b";").replace(b"1472", b"1.472") + b";1,23457E+11;2,46914E+11",
    b"Ipbench failed: no reply\n" + RUN + b",10,40\n",
    PROBES,
    RUN + b"\n12.5,CPU0: 11.0\n" + RUN + b"0 -0.5\n",
    b"[1:2.3] dbg: socktype=tcp\n" + HEADER + RUN + b",0,0\nSummary\n" + HEADER + RUN + b",0,0",
]


def fuzz(data):
    text = data.decode(errors="replace")
    served = Result("ok")
    add_readings(served, parse_readings(text), 1000)
    check(served)
    try:
        runs = parse_runs(text)
    except InputError:
        return
    for run in runs:
        check(_result(run, cores=1))


def check(result):
    if result.status != "ok":
        assert result.reason
        return
    for row in (result.point, *result.flows, *result.cores, *result.components):
        for key, value in row.items():
            if isinstance(value, int | float):
                assert math.isfinite(value) and value >= 0, key
                assert value <= 100 or key not in ("busy_percent", "kernel_percent"), key
