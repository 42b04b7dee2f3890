"""The best placement for each number of cores."""

import pytest
from synthetic_results import (
    LOAD,
    PLACEMENT,
    answer_text,
    figure_of,
    listing,
    points_of,
    views_of,
    write_folder,
)

from harness_rig import coresweep, table

CAPACITIES = {"a+b+c": 150, "a|b+c": 250, "a+b|c": 190, "a|b|c": 900}


def on_a_grid(folder, **more):
    sweep = {PLACEMENT: list(CAPACITIES), LOAD: [100, 200, 300], **more}
    return write_folder(folder, sweep, lambda swept: {"capacity": CAPACITIES[swept[PLACEMENT]]})


def test_each_number_of_cores_has_its_best_and_a_top_load_is_only_a_bound(tmp_path):
    folder = on_a_grid(tmp_path)
    rows = listing(folder, "scaling")
    assert rows["Placement"] == ["a+b+c", "a|b+c", "a|b|c"]
    assert rows["Placements tried"] == ["1", "2", "1"]
    assert rows["What stops it"][-1] == "no higher load was tried"
    said = "100 Mb/s on 1 core, 200 Mb/s on 2 cores and at least 300 Mb/s on 3 cores."
    assert f"The best of the placements tried carries {said}" in answer_text(folder)
    rate, cpu, _ = figure_of(folder, "scaling").axes
    assert points_of(rate.lines[0]) == [(1, 100), (2, 200), (3, 300)]
    assert points_of(cpu.lines[0]) == [(1, 10), (2, 20), (3, 30)]


def test_the_answer_says_once_what_several_numbers_of_cores_carry(tmp_path):
    sweep = {PLACEMENT: ["a+b+c", "a|b+c", "a|b|c"], LOAD: [100, 200]}
    write_folder(tmp_path, sweep, lambda swept: {"capacity": 900 if "|" in swept[PLACEMENT] else 9})
    said = "none of the swept loads on 1 core and at least 200 Mb/s on 2 or 3 cores."
    assert said in answer_text(tmp_path)
    unknown = {"carried": "", "steady": False}
    write_folder(tmp_path, sweep, lambda swept: {} if "|" in swept[PLACEMENT] else unknown)
    assert "an unknown load on 1 core" in answer_text(tmp_path)


def test_another_key_has_curves_of_its_own_but_the_number_of_cores_does_not(tmp_path):
    [view] = views_of(on_a_grid(tmp_path / "x", **{"system.batch": [1, 8]}), "scaling")
    assert [len(series.points) for series in view.series] == [3, 3]
    [view] = views_of(on_a_grid(tmp_path / "y", **{"system.cores": [3, 4]}), "scaling")
    assert [len(series.points) for series in view.series] == [3]


def test_there_is_no_curve_from_one_load_or_one_number_of_cores(tmp_path):
    assert not views_of(write_folder(tmp_path / "x", {PLACEMENT: list(CAPACITIES)}), "scaling")
    two = {PLACEMENT: ["a|b+c", "a+b|c"], LOAD: [100, 200]}
    assert not views_of(write_folder(tmp_path / "y", two), "scaling")


@pytest.mark.slow
def test_what_stops_a_capacity_is_what_held_back_the_trial_above_it(tmp_path):
    (tmp_path / "x.toml").write_text(
        "clients.a.work = 60\ntraffic = {packets = 300, max_window_packets = 4000}\n"
        'sweep."system.placement" = ["single_core", "isolate_client"]\n'
    )
    flags = ("--no-figures", "--maximise", "capacity_mbps")
    done = coresweep("run", "x.toml", "--out", "x", *flags, cwd=tmp_path)
    assert "The winner is isolate_client" in done.stdout, done.stderr
    assert {row["bottleneck_binds"] for row in table(tmp_path / "x", "points")} == {"false"}
    assert listing(tmp_path / "x", "scaling")["What stops it"] == ["core 0", "component a"]
