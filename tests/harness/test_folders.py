"""What a result folder already holds is never lost to the next command."""

import fcntl
import json
import subprocess
import sys

import pytest
from rich.console import Console
from typer.testing import CliRunner

from coresweep.cli.app import app
from coresweep.experiments.sweep import run_sweep
from coresweep.model.sweep import load_sweep
from coresweep.store.folder import open_folder
from coresweep.support.errors import InputError
from coresweep.support.locking import keeping_locks
from coresweep_analysis.folder import read_folder
from made_up_target import MadeUpTarget, folder_of

RUN = "30000000,29990500,30000100,1472,21,84,1950,12.75,66\n"
STUDY = """
traffic = {packets = 100, max_warmup_packets = 0}
sweep."traffic.load_mbps" = [50, 100]
figure = {title = "T", source = "S", panels = [{measures = ["cpu_percent"]}]}
"""
PLAN = '[series.one]\nmeasured = "m.csv"\n'
TRY_LOCK = "import fcntl, sys; fcntl.flock(open(sys.argv[1]), fcntl.LOCK_EX | fcntl.LOCK_NB)"


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def load_in(folder):
    return read_folder(folder).points[0].flow("a", "offered_mbps")


def invoke(*words):
    return CliRunner().invoke(app, list(map(str, words)))


def test_a_run_that_fails_leaves_the_finished_one_readable(tmp_path):
    def fail(point, result):
        raise KeyboardInterrupt

    out = folder_of(tmp_path / "x", "traffic.load_mbps = 100")
    (out / "journal.jsonl").unlink()
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            folder_of(out, "traffic.load_mbps = 200", MadeUpTarget(edit=fail))
    assert not (out / "points.csv").exists()
    assert list(map(load_in, (out / "earlier").iterdir())) == [100]


def test_replaced_results_are_kept_and_repeated_ones_are_not(tmp_path):
    for load in (100, 100):
        out = folder_of(tmp_path / "x", f"traffic.load_mbps = {load}")
    assert not (out / "earlier").exists()
    for load in (200, 300, 300):
        folder_of(out, f"traffic.load_mbps = {load}")
    assert list(map(load_in, [*sorted((out / "earlier").iterdir()), out])) == [100, 200, 300]


def test_a_users_own_figures_and_tables_stay(tmp_path):
    out = folder_of(tmp_path / "x", "")
    own = {"figures/mine.png", "tables/mine.tex"}
    for name in (
        *own,
        "figures/throughput-2.png",
        "figures/rtt-column-1.caption.tex",
        "tables/points.tex",
    ):
        (out / name).parent.mkdir(exist_ok=True)
        (out / name).touch()
    folder_of(out, "")
    assert {str(path.relative_to(out)) for path in out.glob("*/*")} == own


def test_a_namesake_is_refused_but_a_file_that_moved_is_not(tmp_path):
    out = folder_of(tmp_path / "x", "traffic.load_mbps = 100")
    before = files(out)
    (other := tmp_path / "other/x.toml").parent.mkdir()
    other.write_text("traffic.load_mbps = 200")
    again = (load_sweep(other), MadeUpTarget(), out, 1, Console(quiet=True))
    with pytest.raises(InputError, match="another file of the same name"):
        run_sweep(*again)
    assert files(out) == before
    (tmp_path / "x.toml").unlink()
    run_sweep(*again)
    assert load_in(out) == 200


def test_a_folder_that_was_taken_during_the_build_is_refused(tmp_path):
    slow = MadeUpTarget("qemu")
    slow.build = lambda points: folder_of(tmp_path / "x", "")
    with pytest.raises(InputError, match="holds the experiment 'x' on sim"):
        folder_of(tmp_path / "x", "", slow)


def test_a_command_keeps_its_folder_between_its_steps(tmp_path):
    def is_free():
        command = [sys.executable, "-c", TRY_LOCK, tmp_path / "journal.jsonl"]
        return subprocess.run(command, capture_output=True).returncode == 0

    with keeping_locks():
        for _ in range(2):
            with open_folder(tmp_path):
                pass
            assert not is_free()
    assert is_free()


@pytest.fixture
def commands(tmp_path):
    inputs = {"x.toml": "", "s.toml": STUDY, "runs.txt": RUN, "plan.toml": PLAN}
    for name, text in (inputs | {"m.csv": "load_mbps,cpu_percent\n100,20\n"}).items():
        (tmp_path / name).write_text(text)
    out = ("--out", tmp_path / "out")
    return {
        "run": ("run", tmp_path / "x.toml", *out),
        "search": ("search", tmp_path / "x.toml", "--minimise", "cpu_percent", *out),
        "study": ("study", tmp_path / "s.toml", *out, "--no-figures"),
        "import": ("import", tmp_path / "runs.txt", *out, "--no-figures"),
        "calibrate": ("calibrate", tmp_path / "plan.toml", *out),
        "report": ("report", tmp_path / "out"),
    }


@pytest.mark.parametrize("name", ["run", "search", "study", "import", "calibrate", "report"])
def test_no_command_writes_where_another_is_writing(tmp_path, commands, name):
    (tmp_path / "out").mkdir()
    with (tmp_path / "out/journal.jsonl").open("w") as journal:
        fcntl.flock(journal, fcntl.LOCK_EX)
        assert "another sweep or report is writing" in str(invoke(*commands[name]).exception)
    assert list(files(tmp_path / "out").values()) == [b""]


@pytest.mark.parametrize(
    ("mark", "refused"),
    [
        ("study.json", "run search import calibrate"),
        ("residuals.csv", "run search import study"),
        ("manifest.json", "study calibrate"),
    ],
)
def test_kinds_of_folder_are_not_mixed(tmp_path, commands, mark, refused):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / mark).write_text("{}")
    for name in refused.split():
        assert mark in str(invoke(*commands[name]).exception)
    assert len(files(tmp_path / "out")) == 1


def test_a_replaced_study_or_import_is_kept(tmp_path, commands):
    out = tmp_path / "out"
    for text in (STUDY, STUDY, STUDY.replace("50,", "60,")):
        (tmp_path / "s.toml").write_text(text)
        assert invoke(*commands["study"]).exit_code == 0
    (kept,) = (out / "earlier").iterdir()
    assert json.loads((kept / "study.json").read_text())["complete"]
    assert [load_in(each / "configured/s") for each in (kept, out)] == [50, 60]

    out.rename(tmp_path / "study")
    for text in (RUN, RUN.replace("30000000,", "29999000,")):
        (tmp_path / "runs.txt").write_text(text)
        assert invoke(*commands["import"]).exit_code == 0
    assert list(map(load_in, [*(out / "earlier").iterdir(), out])) == [30, 29.999]
