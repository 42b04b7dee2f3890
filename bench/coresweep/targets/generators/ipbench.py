"""The real ipbench as the load: one controller a client, since a controller merges its flows."""

import math
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from coresweep.model.traffic_table import UTILISATION_PORT
from coresweep.support.errors import InputError, PointError
from coresweep.support.processes import ProcessGroup
from coresweep.targets.generators.flows import Flow, Load, Timing
from coresweep.targets.generators.ipbench_output import parse_runs
from coresweep.targets.generators.ipbench_run import Run
from coresweep.targets.generators.utilisation import window_arguments

CALIBRATION_S = 12  # each daemon in turn, in each run
SLOWEST = 20  # it waits for its samples, so at 95% loss a window is this much longer
REPORTING_S = 0.6  # from a controller's last packet to its exit, at most
MARGIN_S = 2
LATEST_REPLY_S = 600
MOST_RECORDS = 4_000_000
POLL_S = 0.02


def find_ipbench() -> str:
    if (path := shutil.which("ipbench")) and shutil.which("ipbenchd"):
        return path
    raise InputError(
        "ipbench and ipbenchd are not on PATH; build them from https://github.com/au-ts/ipbench"
    )


@dataclass(frozen=True)
class Ipbench:
    daemons: Sequence[Sequence[str]]  # for each flow
    port: int
    probed: bool
    patience_s: float | None
    check: Callable[[], None]  # may raise to end the wait

    def run(self, flows: Sequence[Flow], timing: Timing) -> tuple[Load, Timing, str]:
        """Also returns the timing that it came to, and the probes' figures."""
        warmup_s = max(math.ceil(timing.warmup_s), MARGIN_S if len(flows) > 1 else 1)
        cooldown_s = MARGIN_S if len(flows) > 1 else 1
        for _ in range(2):
            timing = Timing(warmup_s, timing.window_s)
            runs, ends = self._run_controllers(flows, timing, cooldown_s)
            lengths = [
                self._samples(i, flow, timing)
                * len(self.daemons[i])
                * 8
                * flow.payload
                / max(run.values["achieved"], 1)
                for i, (flow, run) in enumerate(zip(flows, runs, strict=True))
            ]
            early, late = time_alone_s(ends, lengths, warmup_s, cooldown_s)
            if not early and not late:
                break
            warmup_s += math.ceil(early) + MARGIN_S * bool(early)
            cooldown_s += math.ceil(1.25 * late) + MARGIN_S * bool(late)
        problems = [run.problem() for run in runs]
        if early or late:
            problems.append("one client was measured while another's load was not on")
        # It can't see a backlog, but one that outlasts the warm-up was still growing after it.
        steady = all(run.values["max"] < 1e6 * timing.warmup_s for run in runs)
        load = Load([run.flow() for run in runs], steady, next(filter(None, problems), ""))
        return load, timing, runs[0].per_core

    def _samples(self, index: int, flow: Flow, timing: Timing) -> int:
        return math.ceil(flow.requests_per_s * timing.window_s / len(self.daemons[index]))

    def _command(self, index: int, flow: Flow, timing: Timing, cooldown_s: int) -> list[str]:
        # Whole numbers and lower case: it reads 0.5 as 0, and UDP as TCP.
        arguments = {
            "socktype": "udp",
            "bps": round(flow.requests_per_s * 8 * flow.payload / len(self.daemons[index])),
            "size": flow.payload,
            "warmup": round(timing.warmup_s),
            "cooldown": cooldown_s,
            "samples": self._samples(index, flow, timing),
            # It ignores a reply that is later than this, and remembers each request as long.
            "drop": max(1, min(LATEST_REPLY_S, round(MOST_RECORDS / flow.requests_per_s))),
        }
        command = ["ipbench", "-p", str(self.port), "-T", flow.host, "-P", str(flow.port)]
        command += ["-t", "latency", "-a", ",".join(f"{k}={v}" for k, v in arguments.items())]
        command += [word for daemon in self.daemons[index] for word in ("-c", daemon)]
        if self.probed and index == 0:
            command += ["--target-test", "cpu_target_lukem", "--target-test-hostname", flow.host]
            command += ["--target-test-port", str(UTILISATION_PORT)]
            command += ["--target-test-args", window_arguments(timing)]
        return command

    def _run_controllers(
        self, flows: Sequence[Flow], timing: Timing, cooldown_s: int
    ) -> tuple[list[Run], list[float]]:
        patience_s = self.patience_s or (
            CALIBRATION_S * (len(self.daemons[0]) + 1)
            + timing.warmup_s
            + SLOWEST * timing.window_s
            + cooldown_s
        )
        deadline = time.monotonic() + patience_s
        finished: dict[int, tuple[Run, float]] = {}
        with tempfile.TemporaryDirectory() as scratch, closing(ProcessGroup()) as group:
            logs = [Path(scratch, str(i)) for i in range(len(flows))]
            controllers = []
            for i, flow in enumerate(flows):
                with logs[i].open("wb") as log:
                    command = self._command(i, flow, timing, cooldown_s)
                    controllers.append(group.start(command, stdout=log))
            while len(finished) < len(flows):
                self.check()
                if time.monotonic() > deadline:
                    reason = f"ipbench had not got its samples after {patience_s:.0f} s"
                    raise PointError("timeout", f"{reason}: few requests were answered, or none")
                time.sleep(POLL_S)
                for i, controller in enumerate(controllers):
                    if i not in finished and controller.poll() is not None:
                        output = logs[i].read_text(errors="replace")
                        finished[i] = _only_run(output), time.monotonic()
        ordered = [finished[i] for i in range(len(flows))]
        return [run for run, _ in ordered], [end for _, end in ordered]


def _only_run(output: str) -> Run:
    """Its exit status says nothing: it is 0 after most failures."""
    try:
        runs = parse_runs(output)
    except InputError:
        runs = []
    if failures := [run.failure for run in runs if run.failure]:
        raise PointError("failed", failures[0])
    if len(runs) != 1:
        last = output.strip().rpartition("\n")[2]
        raise PointError("failed", f"ipbench gave no result: {last[:300] or 'it printed nothing'}")
    return runs[0]


def time_alone_s(
    ends: Sequence[float], lengths: Sequence[float], warmup_s: float, cooldown_s: float
) -> tuple[float, float]:
    """How long some flow was measured before the last had begun, and after the first had ended."""
    if len(ends) == 1:
        return 0, 0
    opened = [end - cooldown_s - length for end, length in zip(ends, lengths, strict=True)]
    early = (max(opened) - warmup_s) - (min(opened) - REPORTING_S)
    late = (max(ends) - cooldown_s) - (min(ends) - REPORTING_S)
    return max(early, 0), max(late, 0)
