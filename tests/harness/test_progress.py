"""What a command prints when its output is redirected, and with --no-figures."""

import io
import os

import pytest
from rich.console import Console

from coresweep.support.console import PlainProgress
from harness_rig import coresweep

SMALL = """
traffic.packets = 200
sweep."traffic.load_mbps" = [50, 100]
figure = {title = "t", source = "s", panels = [{measures = ["cpu_percent"]}]}
"""


@pytest.mark.parametrize(("step_s", "lines"), [(0.001, 2), (0.1, 11), (30, 501)])
def test_plain_lines_are_few_unless_the_run_is_long(step_s, lines):
    log, now = io.StringIO(), 0
    progress = PlainProgress(Console(file=log), "x", 1000, lambda: now)
    for _ in range(1000):
        now += step_s
        progress.advance(1)
    progress.finish()
    printed = log.getvalue().splitlines()
    assert len(printed) == lines
    assert (printed[0], printed[-1]) == ("x: 0/1000 done", f"x: 1000/1000 done in {now:.0f} s")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "said"),
    [
        (["run"], "100 Mb/s at"),
        (["search", "--minimise", "cpu_percent", "--budget", 2], "Best found"),
        (["study"], "Findings as configured"),
    ],
)
def test_progress_and_the_answer_need_no_terminal_and_no_matplotlib(tmp_path, command, said):
    (tmp_path / "x.toml").write_text(SMALL)
    options = ("--out", tmp_path / "out", "--no-figures", "--jobs", 1)
    env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = coresweep(*command, tmp_path / "x.toml", *options, env=env)
    assert done.returncode == 0, done.stderr
    assert ": 0/2 done\n" in done.stderr and ": 2/2 done in " in done.stderr
    assert done.stdout.startswith("Simulated") and said in done.stdout
    assert "coresweep_analysis" in done.stderr and "matplotlib" not in done.stderr
    assert not (tmp_path / "out/report.html").exists()
