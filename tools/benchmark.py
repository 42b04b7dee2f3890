"""How fast the simulator and a sweep are on this host, beside an earlier release."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from coresweep.model.placement import enumerate_all
from coresweep.support.paths import ROOT
from evaluation import COMMAND, Row, host, point_of, write_table

RELEASE = "6b7240d"
REPEATS, JOBS = 3, 2
PLACEMENTS = {
    "1 core": "single_core",
    "2 cores": "two_core",
    "4 cores": "a|a_copier|driver+tx_mux|rx_mux",
}
WIRE_SPEED = """
[traffic]
load_mbps = 956  # at 957, the wire is so nearly full that a queue takes seconds to settle
packets = 81_300  # a simulated second
"""
HEAVY_CLIENTS = """
system.cores = 3
clients = {a = {work = 50}, b = {work = 50}}
"""
SAMPLED_PLACEMENTS = slice(22, None, 46)  # 8 of the 365, evenly spread
OVERLOADS_MBPS = [425, 475]  # for each client. Together they fit on the wire.
# The two have different components and CPU models, so their answers are only alike.
LIKE_THROUGHPUT = 0.25
IDLE_HOST = 0.85  # the least share of its wall time for which a run then has a core


@dataclass(frozen=True)
class Run:
    points: pd.DataFrame
    mbps: "pd.Series[float]"  # of each point
    point_seconds: float  # without the command's start-up
    wall_seconds: float
    cpu_seconds: float
    megabytes: float  # of its largest process

    @property
    def simulated_seconds(self) -> float:
        return float(self.points.warmup_us.sum() + self.points.window_us.sum()) / 1e6


def extract_release(folder: Path) -> Path:
    git = ["git", "-C", str(ROOT), "archive", RELEASE]
    archive = subprocess.run(git, capture_output=True, check=False)
    if archive.returncode != 0:
        sys.exit(
            f"The benchmark compares with commit {RELEASE}, which {ROOT} lacks. Run it in a git "
            "clone of coresweep, after `git fetch --unshallow` if the clone is shallow."
        )
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


def run(tree: Path, experiment: str, *, jobs: int = 1, figures: bool = False, **more: str) -> Run:
    """With the harness, the simulator and the components of that tree."""
    environment = (
        os.environ | more | {"PYTHONPATH": f"{tree / 'bench'}{os.pathsep}{tree / 'analysis'}"}
    )
    with tempfile.TemporaryDirectory() as scratch:
        config, out, log = (Path(scratch, name) for name in ("measured.toml", "out", "log"))
        config.write_text(experiment)
        command = [*COMMAND, "run", str(config), f"--out={out}", f"--jobs={jobs}"]
        command.append("--figures" if figures else "--no-figures")
        started = time.perf_counter()
        with log.open("w") as said:
            child = subprocess.Popen(command, env=environment, stdout=said, stderr=said)
            _, status, usage = os.wait4(child.pid, 0)
        wall_seconds = time.perf_counter() - started
        if status != 0:
            sys.exit(f"A run failed in {tree}:\n{log.read_text()}")
        return Run(
            pd.read_csv(out / "points.csv"),
            pd.read_csv(out / "flows.csv").groupby("point").achieved_mbps.sum(),
            json.loads((out / "manifest.json").read_text())["host_time"]["point_seconds"],
            wall_seconds,
            usage.ru_utime + usage.ru_stime,
            usage.ru_maxrss / 1024,
        )


def build(release: Path, system: str, load: str) -> None:
    """By untimed runs. Today's takes the real load, so that its hot code is translated."""
    run(release, f"{system}\ntraffic = {{load_mbps = 10, packets = 100}}")
    run(ROOT, system + load, jobs=JOBS, CORESWEEP_TRANSLATE="eager")


def row(measure: str, before: str, today: str, *, gain: str = "", goal: str = "") -> Row:
    return {"measure": measure, RELEASE: before, "today": today, "speed-up": gain, "goal": goal}


def times_row(measure: str, before: float, today: float, goal: str) -> Row:
    return row(
        measure, f"{before:.2f} s", f"{today:.2f} s", gain=f"{before / today:.1f}", goal=goal
    )


def wire_speed(release: Path) -> Iterator[Row]:
    for cores, placement in PLACEMENTS.items():
        system = f'system.placement = "{placement}"'
        build(release, system, WIRE_SPEED)
        # In turns, so that a change in the host's load hits both.
        pairs = [[run(t, system + WIRE_SPEED) for t in (release, ROOT)] for _ in range(REPEATS)]
        if not all(each.points.carried.all() for each in pairs[0]):
            sys.exit(f"{placement} did not carry wire speed")
        before, today = (min((p[i] for p in pairs), key=lambda r: r.point_seconds) for i in (0, 1))
        measure = f"a point at wire speed on {cores}"
        if any(each.cpu_seconds < IDLE_HOST * each.wall_seconds for each in (before, today)):
            measure += " (unreliable: the host was busy)"
        yield times_row(measure, before.point_seconds, today.point_seconds, "at least 2.5")
        yield row("its simulated time", *(f"{each.simulated_seconds:.2f} s" for each in pairs[0]))


def overloaded_sweep(release: Path) -> Iterator[Row]:
    placements = enumerate_all(point_of(HEAVY_CLIENTS).components, 3)[SAMPLED_PLACEMENTS]
    sweep = f'[sweep]\n"system.placement" = {placements}\n"traffic.load_mbps" = {OVERLOADS_MBPS}'
    build(release, HEAVY_CLIENTS, sweep)
    both = [run(tree, HEAVY_CLIENTS + sweep, jobs=JOBS) for tree in (release, ROOT)]
    before, today = both
    if any(each.points.carried.any() for each in both):
        sys.exit("a point of the overloaded sweep was carried; raise its clients' work")
    if (gap := (today.mbps / before.mbps - 1).abs().max()) > LIKE_THROUGHPUT:
        sys.exit(f"the two give throughputs that are up to {gap:.0%} apart, so can't be compared")
    yield times_row("an overloaded sweep, CPU", before.cpu_seconds, today.cpu_seconds, "at least 4")
    yield row("its simulated time", *(f"{each.simulated_seconds:.2f} s" for each in both))
    yield row("its steady points", *(f"{e.points.steady.sum()} of {len(e.points)}" for e in both))
    yield row("its throughputs", *(f"{e.mbps.min():.0f} to {e.mbps.max():.0f} Mb/s" for e in both))
    yield row("its peak memory", *(f"{e.megabytes:.0f} MB" for e in both), goal="under 500 MB")


def shipped_sweep() -> Iterator[Row]:
    sweep = run(ROOT, (ROOT / "configs/placements.toml").read_text(), jobs=JOBS, figures=True)
    yield row("`placements.toml`", "", f"{sweep.wall_seconds:.0f} s", goal="at most 120 s")
    yield row("its peak memory", "", f"{sweep.megabytes:.0f} MB", goal="under 500 MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        extracted = extract_release(Path(folder))
        rows = [*wire_speed(extracted), *overloaded_sweep(extracted), *shipped_sweep()]
    write_table("speed", rows, host())
