"""How often, over 100 seeds, a 95% interval holds the long-run mean, and `compare` is right."""

import csv
import tempfile
from collections import Counter
from pathlib import Path
from statistics import fmean

from rich.console import Console

from coresweep.experiments.sweep import run_sweep
from coresweep.model.machine import load_machine
from coresweep.model.sweep import load_sweep
from coresweep.targets.sim.target import SimTarget
from coresweep_analysis.compare.comparison import compare_folders
from coresweep_analysis.compare.reading import Side

SEEDS, REPEATS, LONG_RUN = 100, 5, 500_000
SLOWED_SEEDS, SLOWDOWN, TOLERANCE = 20, 1.05, 0.02
COLUMNS = ("cpu_percent", "cycles_per_packet", "achieved_mbps", "rtt_mean_us", "rtt_p99_us")

target = SimTarget()


def run(out: Path, text: str) -> Path:
    config = out.with_suffix(".toml")
    config.write_text(text)
    run_sweep(load_sweep(config), target, out, 1, Console(quiet=True))
    return out


def rows(folder: Path, name: str) -> list[dict[str, str]]:
    with (folder / f"{name}.csv").open() as file:
        return list(csv.DictReader(file))


def repeated(scratch: Path, name: str, seeds: int, more: str = "") -> list[Path]:
    return [
        run(scratch / f"{name}{seed}", f"traffic = {{seed = {seed}, repeats = {REPEATS}}}\n{more}")
        for seed in range(1, seeds + 1)
    ]


def check_coverage(scratch: Path, folders: list[Path]) -> None:
    long = run(scratch / "long", f"traffic = {{seed = 0, packets = {LONG_RUN}}}")
    long_run = rows(long, "points")[0] | rows(long, "flows")[0]
    intervals = [row for folder in folders for row in rows(folder, "intervals")]
    for column in COLUMNS:
        own = [row for row in intervals if row["column"] == column]
        means = {
            f"one run of {LONG_RUN:,} requests": float(long_run[column]),
            "the mean of all repeats": fmean(float(row["mean"]) for row in own),
        }
        for what, mean in means.items():
            held = sum(float(row["low"]) <= mean <= float(row["high"]) for row in own)
            print(f"{column}: {held} of {len(own)} hold {mean:.2f}, {what}")


def check_compare(what: str, olds: list[Path], news: list[Path]) -> None:
    flagged = Counter(
        bool(compare_folders(Side(old), Side(new), TOLERANCE).regressions)
        for old, new in zip(olds, news, strict=True)
    )
    print(f"compare, {what}: {flagged[True]} of {len(olds)} flagged")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        usual = repeated(scratch, "usual", SEEDS)
        check_coverage(scratch, usual)
        check_compare("the same system, other seeds", usual, [*usual[1:], usual[0]])
        clock_mhz = load_machine("imx8mm", scratch).clock_mhz / SLOWDOWN
        (scratch / "clock.toml").write_text(f'extends = "imx8mm"\nclock_mhz = {clock_mhz}')
        slow = repeated(scratch, "slow", SLOWED_SEEDS, 'system.machine = "clock.toml"')
        check_compare("a 5% slower clock, the same seeds", usual[:SLOWED_SEEDS], slow)
        check_compare("a 5% slower clock, other seeds", usual[-SLOWED_SEEDS:], slow)


if __name__ == "__main__":
    main()
