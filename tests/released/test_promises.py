"""What release 0.1.0 (commit 6b7240d) offered and saved must work in every later one.

Everything in format_1/ is as that commit had it. Never edit or remake it."""

import shutil
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path

import pytest
import typer.main

import coresweep as package
from coresweep.cli.app import app
from coresweep.model.experiment import Experiment
from coresweep.model.metrics import TABLES
from coresweep_analysis import leading_points, read_answer
from coresweep_analysis.folder import read_folder
from coresweep_analysis.study.findings import rows_of, write_csv
from coresweep_analysis.study.reading import read_study
from harness_rig import coresweep, table
from manual.keys import sections_of

RELEASED = Path(__file__).with_name("format_1")
OFFERED = tomllib.loads((RELEASED / "offered.toml").read_text())


def lost(kind, today):
    return [
        (where, name)
        for where, names in OFFERED[kind].items()
        for name in set(names.split()) - set(today[where])
    ]


def test_every_command_flag_key_and_column_is_still_there():
    commands = typer.main.get_command(app).commands
    flags = {
        n: [f for p in c.params for f in p.opts + p.secondary_opts] for n, c in commands.items()
    }
    assert lost("commands", flags) == []
    keys = {s.title.strip("`"): [r[0].strip("`") for r in s.rows] for s in sections_of(Experiment)}
    assert lost("keys", keys) == []
    columns = {
        f"{n}.csv": ["point", *(c.name for c in t.every_column())] for n, t in TABLES.items()
    }
    assert lost("columns", columns) == []


def test_the_documented_python_names_import():
    script = """
import importlib.util, coresweep, coresweep.count.packets
from coresweep.build.host import build_echo_server
from coresweep.errors import InputError
from coresweep.load.ipbench_output import parse_output
from coresweep.load.builtin import run_builtin
from coresweep.load.flows import Flow, Timing
from coresweep_analysis import FolderError, leading_points, write_report
from coresweep_analysis.columns import Column
from coresweep_analysis.figures import KINDS, curves
from coresweep_analysis.figures.sheet import Sheet
from coresweep_analysis.study import INDEX, write_study
assert callable(coresweep.load) and callable(coresweep.count.packets.count_packets)
assert Flow("h", port=1, payload=8, replies=1, requests_per_s=1).sizes == {8: 1}
assert Column("rtt_p99_us", client="a") == Column("rtt_p99_us", "a") != Column("rtt_p99_us")
assert importlib.util.find_spec("coresweep.load")
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_its_starter_project_runs_with_its_profile(tmp_path):
    project = shutil.copytree(RELEASED / "starter", tmp_path / "project")
    shutil.copy(RELEASED / "machines/imx8mm_unfitted.toml", project / "base.toml")
    fitted = (RELEASED / "machines/imx8mm.toml").read_text()
    (project / "fitted.toml").write_text(fitted.replace('"imx8mm_unfitted"', '"base.toml"'))
    settings = ["system.machine=fitted.toml", "traffic.load_mbps=100"]
    options = [word for each in settings for word in ("--set", each)]
    done = coresweep("run", "first.toml", "--out", "out", "--no-figures", *options, cwd=project)
    assert done.returncode == 0, done.stderr
    points = table(project / "out", "points")
    assert [(p["system.tx_policy"], p["carried"]) for p in points] == [
        ("round_robin", "true"),
        ("shortest", "true"),
    ]
    achieved = [float(flow["achieved_mbps"]) for flow in table(project / "out", "flows")]
    assert achieved == pytest.approx([200] * 4, rel=0.02)


@pytest.fixture
def results(tmp_path):
    with tarfile.open(RELEASED / "results.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_its_result_folder_opens_whole(results):
    folder = results / "reference"
    frames = package.load(folder)
    for path in folder.glob("*.csv"):
        assert len(getattr(frames, path.stem)) == len(table(folder, path.stem)), path.name
    assert "Best: isolate_client: 800 Mb/s at 126.8% CPU" in " ".join(read_answer(folder))
    assert len(leading_points(folder)[0]) == 6


def test_a_table_that_a_folder_lacks_is_empty(results):
    (results / "reference/cores.csv").unlink()
    assert package.load(results / "reference").cores.empty


def test_a_users_figure_reads_a_points_columns_as_attributes(results):
    point, row = (
        read_folder(results / "reference").points[0],
        table(results / "reference", "points")[0],
    )
    assert (point.cpu_percent, point.caveat) == (float(row["cpu_percent"]), row["caveat"])
    assert point.steady is True and not hasattr(point, "cpu_precent")


def test_its_study_gives_the_findings_that_it_gave_then(results):
    (experiment,) = read_study(results / "split")
    write_csv(rows_of(experiment), results / "findings.csv")
    now, then = table(results, "findings"), table(results / "split", "findings")
    assert [list(row.items())[: len(then[0])] for row in now] == [list(r.items()) for r in then]
