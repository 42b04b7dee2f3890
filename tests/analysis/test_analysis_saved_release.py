"""What release 0.1.0 saved must open whole in every later one. Never remake these folders."""

import csv
import shutil
from pathlib import Path

import pytest

import coresweep
from coresweep.experiments.sweep import labels_of
from coresweep.model.sweep import load_sweep
from coresweep_analysis.folder import read_folder
from harness_rig import coresweep as command
from harness_rig import table

SAVED = Path(__file__).with_name("saved_by_0.1.0")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "said", "figures"),
    [
        (
            "sweep",
            ["own policy: single_core", "900 Mb/s at 91.7 ± 5.0% CPU", "First place is uncertain"],
            {"ranking-1", "ranking-2", "throughput", "latency", "cores", "components"},
        ),
        (
            "search",
            ["single_core, with variant = usual", "cpu_percent 41.81 ± 0.82", "Tried 3 of 4"],
            {"progress", "variants", "components"},
        ),
    ],
)
def test_report_gives_the_answer_and_the_figures(name, said, figures, tmp_path):
    folder = shutil.copytree(SAVED / name, tmp_path / name)
    done = command("report", folder)
    assert done.returncode == 0, done.stderr
    answer = " ".join(done.stdout.split())
    assert [words for words in ["Simulated", *said] if words not in answer] == []
    assert figures | {"rtt", "stages"} <= {path.stem for path in folder.glob("figures/*.png")}
    assert "own policy" in (folder / "report.html").read_text()


@pytest.mark.slow
def test_compare_matches_its_points_and_sees_a_change(tmp_path):
    same = command("compare", SAVED / "search", SAVED / "sweep")
    assert same.returncode == 0 and "Points matched: 3. Figures: 0 worse" in same.stdout
    worse = shutil.copytree(SAVED / "sweep", tmp_path / "worse")
    points = worse / "points.csv"
    points.write_text(points.read_text().replace("\n0,ok,", "\n0,failed,"))
    changed = command("compare", SAVED / "sweep", worse)
    assert changed.returncode == 1 and "WORSE: point 0" in changed.stdout


@pytest.mark.parametrize("name", ["sweep", "search"])
def test_the_reader_gives_every_cell(name):
    frames = coresweep.load(SAVED / name)
    paths = list((SAVED / name).glob("*.csv"))
    assert len(paths) == 10
    for path in paths:
        frame = getattr(frames, path.stem)
        rows = list(csv.DictReader(path.read_text().splitlines()))
        assert len(frame) == len(rows), path.name
        for row, read in zip(rows, frame.to_dict("records"), strict=True):
            for column, cell in row.items():
                if isinstance(read[column], str | bool):
                    assert str(read[column]).lower() == cell.lower(), (path.name, column)
                elif cell:
                    assert read[column] == pytest.approx(float(cell)), (path.name, column)


def test_the_newer_tables_reach_the_points():
    points = read_folder(SAVED / "sweep").points
    assert len(points) == 8 and all(point.intervals and point.stages for point in points)


def test_its_experiment_still_gives_its_points():
    sweep = load_sweep(SAVED / "ranked.toml")
    columns = ["placement", *sweep.axes]
    labels = [labels_of(point, "sim", "") for point in sweep.points]
    assert [[str(label[column]) for column in columns] for label in labels] == [
        [row[column] for column in columns] for row in table(SAVED / "sweep", "points")
    ]
    own = [part.source for part in sweep.points[-1].parts]
    assert own == list(coresweep.load(SAVED / "sweep").manifest["own_sources"])
