"""Points in the simulator."""

import math
import time
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from coresweep.build.components import build_components
from coresweep.build.simulator import build_simulator
from coresweep.model.adaptation import changed
from coresweep.model.network import Network
from coresweep.model.result import NEVER_ANSWERED, Outcome, Result
from coresweep.model.schedule import check_simulated
from coresweep.model.sweep import Point
from coresweep.model.user_code import Parts
from coresweep.support.errors import InputError, prefixed
from coresweep.system import probes
from coresweep.system.microkit import Region
from coresweep.system.modes import variants_to_link
from coresweep.system.topology import Topology
from coresweep.targets.probe_readings import parse_readings
from coresweep.targets.sim import audit, checking, diagnosis
from coresweep.targets.sim.process import Output, SimulatorKilledError, device_lines, simulate
from coresweep.targets.sim.stage import Stage, stage_external, stage_ours
from coresweep.targets.sim.tables import tabulate
from coresweep.targets.sim.timeline import add_timeline

# The ELFs, by `barriers`, own parts, and the kinds of NIC and timer.
Builds = dict[tuple[bool, Parts, str, str], dict[str, bytes]]


class SimTarget:
    name = "sim"

    def __init__(self, simulator: Path | None = None, builds: Builds | None = None) -> None:
        """What it is not given, it builds."""
        self._given_simulator = simulator
        self._builds = builds or {}

    def caveat(self, point: Point) -> str:
        return ""

    def adapt(self, points: list[Point]) -> list[Point]:
        for board in {point.board for point in points}:
            device_lines(board)  # refuses a device that has no model
        for point in {(p.external.digest, p.board): p for p in points if p.external}.values():
            with prefixed("system.external"):
                stage_external(point)
        return list(map(self._adapt, points))

    def _adapt(self, point: Point) -> Point:
        if point.experiment.system.os != "sel4":
            raise InputError("system.os: linux runs on --target board or host")
        check_simulated(point.experiment)
        if not point.external:
            point = changed(point, network=Network())
        if point.experiment.system.probes:
            Topology(point)  # refuses a system that has no room for them
        return point

    @cached_property
    def _simulator(self) -> Path:
        return self._given_simulator or build_simulator()

    def _elfs(self, point: Point) -> dict[str, bytes]:
        """At least those that this point runs."""
        board, barriers, parts = point.board, point.experiment.system.barriers, point.parts
        elfs = self._builds.setdefault((barriers, parts, board.nic.kind, board.timer.kind), {})
        variants = variants_to_link(point)
        if missing := [each for each in variants if each.elf not in elfs]:
            folder = build_components(board, barriers=barriers, parts=parts, variants=missing)
            elfs.update({path.name: path.read_bytes() for path in folder.iterdir()})
        return elfs

    def build(self, points: list[Point]) -> None:
        _ = self._simulator, [self._elfs(point) for point in points if not point.external]

    def describe(self) -> dict[str, Any]:
        return {}

    def run_all(self, points: dict[str, Point], jobs: int) -> Generator[Outcome, None, None]:
        pool = ThreadPoolExecutor(jobs)  # threads will do: each waits on a process of its own
        try:
            for future in as_completed([pool.submit(self.timed, *each) for each in points.items()]):
                yield future.result()
        finally:
            pool.shutdown(cancel_futures=True)

    def timed(self, key: str, point: Point) -> Outcome:
        started = time.monotonic()
        try:
            return Outcome(key, self.run(point), time.monotonic() - started)
        except SimulatorKilledError as error:
            return Outcome(key, Result("failed", str(error)), 0, final=False)

    def run(self, point: Point) -> Result:
        """The figures are always those of a system without probes."""
        result, _ = self.perform(self.stage(point))
        if result.ok and point.experiment.system.probes:
            self._add_probes_view(point, result)
        return result

    def stage(self, point: Point) -> Stage:
        if point.external:
            return stage_external(point)
        plain = changed(point, probes=False)
        topology = Topology(plain)
        return stage_ours(plain, topology, self._elfs(point), audit.regions_needed(topology))

    def perform(self, stage: Stage, more_plan: Iterable[str] = ()) -> tuple[Result, Output]:
        observers = diagnosis.plan_lines(stage)
        output = simulate(self._simulator, [*stage.plan, *observers, *more_plan])
        if output["status"] != "ok":
            return Result(output["status"], output["reason"]), output
        result = tabulate(stage.point, output)
        add_timeline(stage.point.experiment, output, result)
        if not (result.events or stage.point.experiment.misbehaving):  # else no one limit holds
            diagnosis.explain(stage, output, result)
        if stage.point.external:
            result.console = output["console"]
        if stage.point.experiment.system.check:
            checking.judge(stage, result)
        if problem := audit.find_problem(stage.topology, output):
            result.invalidate(problem)
        elif not any(output["end"]["replies"]):
            result.status, result.reason = "failed", NEVER_ANSWERED
        return result, output

    def _add_probes_view(self, point: Point, result: Result) -> None:
        """Run again with the probes in, and with their window set to the first run's."""
        open_us = result.point["warmup_us"]
        close_us = open_us + result.point["window_us"]
        topology = Topology(point)
        topology.prefills[probes.WINDOW_REGION] = probes.window_between(
            round(1000 * open_us), round(1000 * close_us)
        )
        rate = max(map(point.experiment.requests_per_s, point.experiment.clients))
        reports = [topology.regions[probes.report_region(row["core"])] for row in result.cores]
        packets = math.ceil(close_us / 1e6 * rate)
        output = self.simulate(
            replace(point, window_packets=packets),
            topology,
            reports,
            max_warmup_packets=0,
            try_burst=0,
            max_window_packets=packets,
            quiet_us=1000,  # nothing is audited, and idle counters are slow to simulate
        )
        if output["status"] != "ok":
            result.invalidate(f"with probes: {output['reason']}")
            return
        readings = parse_readings(
            "".join(probes.report_text(bytes.fromhex(dump)) for dump in output["dumps"])
        )
        if problem := readings.problem():
            result.invalidate(problem)
            return
        for row in result.cores:
            if row["core"] in readings.cores:
                row["probe_busy_percent"] = readings.busy_percent(row["core"])

    def simulate(
        self, point: Point, topology: Topology, dumped: list[Region], **changes: float
    ) -> Output:
        stage = stage_ours(point, topology, self._elfs(point), dumped, **changes)
        return simulate(self._simulator, stage.plan)
