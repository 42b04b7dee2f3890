"""How often, over 100 seeds, a 95% interval holds the long-run mean, and `compare` is right."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from coresweep.model.machine import load_machine
from coresweep.store.frames import read_frames
from evaluation import COMMAND, Row, simulate, write_table

SEEDS, REPEATS, LONG_RUN = 100, 5, 500_000
SLOWED_SEEDS, SLOWDOWN = 20, 1.05
COLUMNS = ("cpu_percent", "cycles_per_packet", "achieved_mbps", "rtt_mean_us", "rtt_p99_us")


def repeated(scratch: Path, seeds: int, more: str = "") -> Iterator[Path]:
    for seed in range(1, seeds + 1):
        simulate(f"traffic = {{seed = {seed}, repeats = {REPEATS}}}\n{more}", scratch / str(seed))
        yield scratch / str(seed)


def coverage(folders: list[Path]) -> Iterator[Row]:
    long = simulate(f"traffic = {{seed = 0, packets = {LONG_RUN}}}")
    intervals = pd.concat(read_frames(folder).intervals for folder in folders)
    for column, exact in long.points.merge(long.flows)[list(COLUMNS)].iloc[0].items():
        own = intervals[intervals.column == column]
        means = {"contain the long run's figure": exact, "contain the mean": own["mean"].mean()}
        held = {k: sum((own.low <= mean) & (mean <= own.high)) for k, mean in means.items()}
        yield {"column": f"`{column}`", **held}


def flagged(what: str, olds: list[Path], news: list[Path]) -> Row:
    commands = ([*COMMAND, "compare", str(a), str(b)] for a, b in zip(olds, news, strict=True))
    statuses = [subprocess.call(each, stdout=subprocess.DEVNULL) for each in commands]
    assert set(statuses) <= {0, 1}, "`coresweep compare` refused a folder"
    return {"compared with": what, "regressions reported": f"{sum(statuses)} of {len(olds)}"}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        usual = list(repeated(Path(scratch, "usual"), SEEDS))
        write_table("intervals", list(coverage(usual)))
        clock_mhz = load_machine("imx8mm", Path()).clock_mhz / SLOWDOWN
        Path(scratch, "slow.toml").write_text(f'extends = "imx8mm"\nclock_mhz = {clock_mhz}')
        machine = f'system.machine = "{scratch}/slow.toml"'
        slow = list(repeated(Path(scratch, "slow"), SLOWED_SEEDS, machine))
        rows = [
            flagged("itself, on other seeds", usual, [*usual[1:], usual[0]]),
            flagged("a 5% slower clock, on the same seeds", usual[:SLOWED_SEEDS], slow),
            flagged("a 5% slower clock, on other seeds", usual[-SLOWED_SEEDS:], slow),
        ]
        write_table("compare", rows)
