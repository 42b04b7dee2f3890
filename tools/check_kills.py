"""Kills `coresweep run` at seeded moments, resumes it, and compares its folder with that of a run
that was left alone. Linux only."""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from coresweep.build.lwip import find_lwip
from coresweep.support.paths import cache
from evaluation import COMMAND, write_table

EXPERIMENT = """
[traffic]
packets = 1000
[sweep]
"system.placement" = ["single_core", "two_core", "a|a_copier|driver+tx_mux|rx_mux"]
"traffic.load_mbps" = [100, 500, 900]
"""
COMPARED = ("*.csv", "tables/*", "figures/*")
MARK = "CORESWEEP_KILLED_RUN"
ORPHAN_S = 2
ROUND = ["building", "building", "running", "running", "running"]
ROUND += ["writing", "writing", "rerunning", "drawing", "drawing"]


class DamageError(Exception):
    pass


@dataclass(frozen=True)
class Run:
    config: Path
    out: Path
    cache: Path
    options: Sequence[str]

    def start(self) -> "subprocess.Popen[bytes]":
        command = [*COMMAND, "run", self.config, "--out", self.out]
        more = {"CORESWEEP_CACHE": str(self.cache), "LWIP_DIR": str(find_lwip())}
        return subprocess.Popen(
            [*map(str, command), "--jobs", "1", *self.options],
            env=os.environ | more | {MARK: str(self.out)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )

    def finish(self) -> None:
        process = self.start()
        errors = process.communicate()[1]
        if process.returncode:
            raise DamageError(f"the run ended with {process.returncode}: {errors.decode()}")

    def files(self, patterns: Iterable[str] = COMPARED) -> dict[str, bytes]:
        paths = (path for pattern in patterns for path in self.out.glob(pattern))
        return {str(path.relative_to(self.out)): path.read_bytes() for path in paths}

    def journal(self) -> bytes:
        return b"".join(self.files(["journal.jsonl"]).values())

    def is_complete(self) -> bool:
        return any(json.loads(text)["complete"] for text in self.files(["manifest.json"]).values())

    def left_running(self) -> list[bytes]:
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if f"{MARK}={self.out}\0".encode() in (process / "environ").read_bytes():
                    found.append((process / "cmdline").read_bytes())
        # The watchdog waits a little, in case something ignores its SIGTERM.
        return [each for each in found if not each.startswith((b"sh\0", b"sleep\0"))]


def _moment(run: Run, stage: str) -> tuple[Callable[[], bool], float]:
    """The sign that a new run has come to a stage, and the most seconds to wait after it."""
    started = time.time()

    def is_new(folder: Path, pattern: str) -> bool:
        with suppress(OSError):
            return any(path.stat().st_mtime > started for path in folder.glob(pattern))
        return False

    return {
        "building": (lambda: is_new(run.cache, "builds/.making-*"), 10),
        "running": (lambda: is_new(run.out, "manifest.json"), 0.3),
        "writing": (lambda: is_new(run.out, "points.csv"), 0.005),
        "rerunning": (lambda: is_new(run.out, "repeats.csv"), 2),
        "drawing": (lambda: is_new(run.out, "figures/*"), 2),
    }[stage]


def kill_once(run: Run, stage: str, rng: random.Random, tables: dict[str, bytes]) -> bool:
    """Whether it was still running. Only the harness is killed: its children are its to end."""
    has_come, longest_s = _moment(run, stage)
    journal = run.journal()
    with run.start() as process:
        while process.poll() is None and not has_come():
            time.sleep(0.001)
        time.sleep(rng.uniform(0, longest_s))
        process.kill()
        errors = process.communicate()[1]
    deadline = time.monotonic() + ORPHAN_S
    while (orphans := run.left_running()) and time.monotonic() < deadline:
        time.sleep(0.01)
    written = run.files(["*.csv"])
    lacking = tables.keys() - written.keys() - {"reruns.csv"}
    problems = {
        f"it left {orphans} running": orphans,
        f"it failed: {errors.decode()}": process.returncode > 0 or b"Traceback" in errors,
        "the journal lost a point": not run.journal().startswith(journal),
        "a table is not whole": not written.items() <= tables.items(),
        f"the folder is called complete without {lacking}": run.is_complete() and lacking,
    }
    for problem in filter(problems.get, problems):
        raise DamageError(f"killed while {stage}: {problem}")
    return process.returncode < 0


def check(
    scratch: Path, kills: int, stages: Sequence[str], options: Sequence[str], seed: int
) -> Counter[str]:
    """In rounds: a new folder, a kill in each of the stages, and a last run. Returns the kills."""
    (config := scratch / "kills.toml").write_text(EXPERIMENT)
    left_alone = Run(config, scratch / "left_alone", cache(), options)
    left_alone.finish()
    expected, tables = left_alone.files(), left_alone.files(["*.csv"])
    names = {path.name for path in left_alone.out.iterdir()}
    rng, made = random.Random(seed), Counter[str]()
    while made.total() < kills:
        here = Path(tempfile.mkdtemp(dir=scratch))
        run = Run(
            config, here / "out", here / "cache" if "building" in stages else cache(), options
        )
        for stage in stages[: kills - made.total()]:
            made[stage] += kill_once(run, stage, rng, tables)
        run.finish()
        if differing := {name for name, _ in run.files().items() ^ expected.items()}:
            raise DamageError(f"after the kills, these differ: {sorted(differing)}")
        if extra := {path.name for path in run.out.iterdir()} - names:
            raise DamageError(f"after the kills, these are left over: {sorted(extra)}")
    return made


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        made = check(Path(scratch), given.kills, ROUND, ["--rerun", "2"], given.seed)
    rows = [{"killed while": stage, "kills, all recovered": n} for stage, n in made.items()]
    write_table("kills", rows, trial=given != parser.parse_args([]))


if __name__ == "__main__":
    main()
