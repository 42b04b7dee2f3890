import pytest
from synthetic_results import LOAD, ONE_CORE, PLACEMENT, POLICY, answer, edit, write_folder

from coresweep_analysis.folder import read_folder
from coresweep_analysis.ranking import rank_placements

LOADS = [100, 200, 300]


def placed(folder, placements, at=None):
    """`placements` gives each one's cells, and `at` those of one placement at one load."""

    def model(swept):
        return placements[swept[PLACEMENT]] | (at or {}).get((swept[PLACEMENT], swept[LOAD]), {})

    return write_folder(folder, {PLACEMENT: list(placements), LOAD: LOADS}, model)


def ranks(folder):
    results = read_folder(folder)
    ranking = rank_placements(results, results.points)
    return [(entry.rank_text, entry.name, entry.capacity.load_mbps) for entry in ranking]


def test_load_ranks_before_cpu_and_the_answer_says_so(tmp_path):
    placements = {
        ONE_CORE: {"capacity": 150, "cpu_percent": 10},
        "a|b": {"capacity": 290, "cpu_percent": 90},
        "a|c": {"capacity": 210, "cpu_percent": 60},
        "a|d": {"capacity": 120, "cpu_percent": 20},
    }
    assert answer(placed(tmp_path, placements)) == [
        "Simulated, not a board measurement. Profile toy: a made-up machine.",
        "4 placements by load carried, then CPU (100% is one core):",
        "  Best: a|c: 200 Mb/s at 60.0% CPU, peak 210 Mb/s",
        "  Runner-up: a|b: 200 Mb/s at 90.0% CPU, peak 290 Mb/s",
        "  Single core: rank 3: 100 Mb/s at 10.0% CPU, peak 150 Mb/s",
        "  Worst: a|d: 100 Mb/s at 20.0% CPU, peak 120 Mb/s",
        "  Highest peak: a|b: 200 Mb/s at 90.0% CPU, peak 290 Mb/s",
        "  2 placements carry 200 Mb/s, so only CPU orders them; CPU within 2% is a tie.",
        "The best of the placements tried carries 100 Mb/s on 1 core and 200 Mb/s on 2 cores.",
    ]


def test_close_cpu_is_a_tie_but_a_chain_of_small_steps_is_not(tmp_path):
    cpu = {"a|b": 103, "a|c": 101.5, "a|d": 100}
    folder = placed(tmp_path, {name: {"cpu_percent": value} for name, value in cpu.items()})
    assert ranks(folder) == [("=1", "a|d", 300), ("=1", "a|c", 300), ("3", "a|b", 300)]
    assert answer(folder)[2].startswith("  Best: a|d (1 of 2 tied)")
    assert answer(folder)[3].startswith("  Tied with it: a|c")


def test_every_placement_that_is_named_says_if_it_is_extrapolated(tmp_path):
    cells = {"cpu_percent": 50, "extrapolated": "client work"}
    lines = answer(placed(tmp_path, dict.fromkeys(("a|b", "a|c", ONE_CORE), cells)))
    for start in ("  Best", "  Tied with it", "  Single core"):
        assert next(line for line in lines if line.startswith(start)).endswith("(extrapolated)")


def test_a_load_counts_only_if_all_lower_ones_are_carried(tmp_path):
    at = {("a|b", 200): {"carried": False}}
    folder = placed(tmp_path, {"a|b": {}, "a|c": {"capacity": 200}}, at)
    assert ranks(folder) == [("1", "a|c", 200), ("2", "a|b", 100)]


def test_placements_that_carry_nothing_go_by_their_peak(tmp_path):
    slow, fast = {"capacity": 10, "cpu_percent": 1}, {"capacity": 90, "cpu_percent": 99}
    assert ranks(placed(tmp_path, {"a|b": slow, "a|c": fast})) == [("1", "a|c", 0), ("2", "a|b", 0)]


def test_a_failure_does_not_make_a_placement_the_worst(tmp_path):
    placements = {
        "a|b": {},
        "a|c": {"capacity": 200},
        "a|d": {"capacity": 100},
        "a|e": {},
        "a|f": {"status": "invalid"},
    }
    folder = placed(tmp_path, placements, {("a|e", 100): {"status": "timeout"}})
    assert [name for _, name, _ in ranks(folder)] == ["a|b", "a|c", "a|d", "a|e"]
    assert "  Worst known: a|d: 100 Mb/s at 10.0% CPU, peak 100 Mb/s" in answer(folder)
    assert answer(folder)[-1] == "Not ok, and left out: 4 of 15 points."


def test_each_value_of_another_key_has_its_own_ranking(tmp_path):
    def model(swept):
        wins = (swept[PLACEMENT] == "a|b") == (swept["clients.a.work"] == 0)
        return {"capacity": 300 if wins else 100}

    sweep = {PLACEMENT: ["a|b", "a|c"], "clients.a.work": [0, 9], LOAD: LOADS}
    assert answer(write_folder(tmp_path, sweep, model))[2:] == [
        "  a.work = 0: a|b: 300 Mb/s at 30.0% CPU, peak 300 Mb/s",
        "  a.work = 9: a|c: 300 Mb/s at 30.0% CPU, peak 300 Mb/s",
    ]


def test_policies_are_compared_at_the_highest_load(tmp_path):
    def model(swept):
        top = {
            "fifo": {"shares": {"a": 0, "b": 590}, "steady": False},
            "deficit": {"shares": {"a": 295, "b": 295}},
            "priority": {"status": "failed"},
        }
        return {"replies": 2} | (top[swept[POLICY]] if swept[LOAD] == 300 else {})

    sweep = {POLICY: ["fifo", "deficit", "priority"], LOAD: [300, 100]}
    lines = answer(write_folder(tmp_path, sweep, model, clients=("a", "b")))
    assert lines[0].startswith("Client a is starved at 1 of 6 points, with tx_policy = fifo")
    assert lines[3:] == [
        "Mb/s achieved at 300 Mb/s offered to each client (demand: 600 each):",
        "  fifo:     a 0, b 590 (unsteady); starves client a",
        "  deficit:  a 295, b 295",
        "  priority: no result (point 4: failed)",
        "Not ok, and left out: 1 of 6 points. Not steady: 1 of 6 points.",
    ]


@pytest.mark.parametrize(
    ("sweep", "cells", "expected"),
    [
        ({}, {}, "100 Mb/s at 10.0% CPU, peak 100 Mb/s"),
        ({}, {"capacity": 80}, "100 Mb/s not carried, achieves 80.0 Mb/s at 10.0% CPU"),
        ({}, {"cpu_percent": ""}, "100 Mb/s, CPU not measured, peak 100 Mb/s"),
        (
            {},
            {"carried": ""},
            "no verdict (point 0 does not say if its load was carried), peak 100 Mb/s",
        ),
        ({LOAD: LOADS}, {"capacity": 50}, "no load carried, peak 50.0 Mb/s"),
        ({LOAD: LOADS}, {}, "300 Mb/s at 30.0% CPU, peak 300 Mb/s; no higher load was tried"),
    ],
)
def test_other_sweeps_give_the_load_carried(tmp_path, sweep, cells, expected):
    assert answer(write_folder(tmp_path, sweep, lambda swept: cells))[2:] == [f"  {expected}"]


def test_a_client_with_no_throughput_figure_does_not_hide_its_neighbours(tmp_path):
    folder = write_folder(tmp_path, {}, lambda swept: {"capacity": 80}, clients=("a", "b"))
    edit(folder / "flows.csv", "b,100,100,80,", "b,100,100,,")
    assert "achieves 80.0 Mb/s for a and an unknown rate for b at" in " ".join(answer(folder))


def test_a_long_answer_is_cut_but_keeps_its_target_and_warnings(tmp_path):
    sweep = {"traffic.seed": list(range(40)), LOAD: LOADS}
    cells = {"steady": False, "what_if": "10000 Mb/s link"}
    lines = answer(write_folder(tmp_path, sweep, lambda swept: cells, target="board"))
    assert lines[:2] == [
        "Measured on a board.",
        "What-if, unlike the real machine: 10000 Mb/s link.",
    ]
    assert lines[-2:] == ["  ... and 31 more in the report", "Not steady: 120 of 120 points."]
    assert len(lines) == 14
    assert max(map(len, lines)) <= 100


def test_the_worst_is_not_singled_out_from_a_close_neighbour(tmp_path):
    cpu = {"a|b": 50, "a|c": 100, "a|d": 102, "a|e": 102.2}
    folder = placed(tmp_path, {name: {"cpu_percent": value} for name, value in cpu.items()})
    assert ranks(folder)[-1][0] == "4"
    assert answer(folder)[4].startswith("  Worst: a|e (1 more within 2%)")


def test_qemu_says_what_echoed_and_names_no_best(tmp_path):
    def model(swept):
        return {"a|b": {"status": "timeout"}, "a|c": {"capacity": 50}}.get(swept[PLACEMENT], {})

    folder = write_folder(tmp_path, {PLACEMENT: ["a|b", "a|c", "a|d"]}, model, target="qemu")
    assert [line.strip() for line in answer(folder)[1:5]] == [
        "Does it work?",
        "2 of 3 points booted and echoed.",
        "0 of 2 had a corrupt reply.",
        "1 of 2 lost a reply.",
    ]


def test_qemu_tells_an_invalid_point_from_one_that_did_not_boot(tmp_path):
    def model(swept):
        return {"status": "invalid"} if swept[PLACEMENT] == "a|b" else {}

    folder = write_folder(tmp_path, {PLACEMENT: ["a|b", "a|c"]}, model, target="qemu")
    assert "  1 ran, but gave no valid result; points.csv says why." in answer(folder)
