"""A search's folder and a shortlist's: their own answers, tables and figures."""

import pytest
from synthetic_results import (
    PLACEMENT,
    add_intervals,
    add_to_manifest,
    answer_text,
    edit,
    figure_of,
    listing,
    points_of,
    views_of,
    words_around,
    write_folder,
    write_table,
)

from coresweep_analysis import FolderError, figures, points_to_rerun, write_report
from coresweep_analysis.folder import read_folder

CPU, P99 = [30, 10, 20.2, 20, 25, 40], [300, 900, 450, 400, 200, 600]
LIMIT, CARRIED = "rtt_p99_us.a <= 500", "every client's load carried"


def searched(folder, best=(3,), bound=500, aims=("cpu_percent",), exhaustive=False):
    """Point 1 has the least CPU, so the usual ranking would name it, but it breaks the limit."""
    sweep = {PLACEMENT: ["a|b", "a|c", "a||d"], "system.signalling": ["lazy", "always"]}
    cells = iter({"cpu_percent": c, "rtt_p99_us": p} for c, p in zip(CPU, P99, strict=True))
    write_folder(folder, sweep, lambda swept: next(cells))
    rows = [(n, P99[n] <= bound, n in best, CPU[n], P99[n]) for n in range(len(CPU))]
    write_table(folder, "search", "point,eligible,best,cpu_percent,rtt_p99_us.a", rows)
    summary = {
        "objectives": [{"column": column, "sense": "minimise"} for column in aims],
        "constraints": [CARRIED, f"rtt_p99_us.a <= {bound}"],
        **{"budget": 8, "tried": 6, "candidates": 1430, "exhaustive": exhaustive, "best": best},
    }
    add_to_manifest(folder, search=summary)
    return folder


def rerun(folder, best, rival):
    """Points 3 and 1. Each has an objective at the high end, and whether it is then eligible."""
    ends = [(3, 10, 20, True), (1, 10, 10, False), (3, 600, *best), (1, 600, *rival)]
    rows = [(n, "sgi_cycles", end, "ok", True, 100, 50, *judged) for n, end, *judged in ends]
    header = "point,constant,value,status,carried,achieved_mbps,cpu_percent,objective,eligible"
    write_table(searched(folder), "reruns", header, rows)
    return folder


def test_a_near_miss_that_would_win_is_among_the_first_rivals(tmp_path):
    assert points_to_rerun(searched(tmp_path)) == [[3, 2, 1, 4, 0, 5]]


@pytest.mark.parametrize(
    ("best", "rival", "said"),
    [
        ((20, True), (10, False), "robust: it won 2 of 2 reruns"),
        ((20, True), (19.8, True), "robust: it won 2 of 2 reruns"),
        ((20, True), (10, True), "uncertain: it won 1 of 2 reruns"),
        ((20, False), (30, False), "counting ties. It broke the constraints in 1."),
    ],
)
def test_a_rerun_is_judged_by_the_goal_and_the_constraints(best, rival, said, tmp_path):
    assert said in answer_text(rerun(tmp_path, best, rival))


@pytest.mark.slow
def test_the_report_names_the_cost_at_which_the_best_point_is_ruled_out(tmp_path):
    write_report(rerun(tmp_path, (20, False), (30, False)))
    page = " ".join((tmp_path / "report.html").read_text().split())
    assert "Breaks the constraints in 1 of 2 reruns: with sgi_cycles = 600" in page


def test_a_front_is_not_rerun_and_says_so(tmp_path):
    searched(tmp_path, best=(3, 4), aims=("cpu_percent", "rtt_p99_us.a"))
    assert points_to_rerun(tmp_path) == []
    assert "A Pareto front is not rerun" in answer_text(tmp_path)


def test_the_answer_is_the_searchs_own_with_its_terms(tmp_path):
    text = answer_text(searched(tmp_path))
    for said in (
        "Best found (1 of 2 tied): a|c, with signalling = always Point 3: cpu_percent 20.0, "
        "rtt_p99_us.a 400",
        f"Constraints: {CARRIED}; {LIMIT}.",
        "Tried 6 of 1,430 candidates",
        "4 met the constraints. This is the best found, not proven best.",
        "best/placement.{toml,json,system}",
        "Tied with it: a|c, with signalling = lazy (point 2)",
        "Runner-up: a||d, with signalling = lazy (point 4)",
        "A tie is cpu_percent within 2%.",
    ):
        assert said in text
    assert "point 1" not in text
    table = listing(tmp_path, "search")
    assert table["Point"] == ["3", "2", "4", "0", "5", "1"]
    assert table["Verdict"][-1] == "ruled out: rtt_p99_us.a 900 is above 500"
    assert "not proven" not in answer_text(searched(tmp_path, exhaustive=True))


def test_intervals_decide_a_searchs_ties(tmp_path):
    add_intervals(searched(tmp_path), "cpu_percent", CPU, [1, 1, 0.05, 0.05, 6, 1])
    text = answer_text(tmp_path)
    assert "Tied with it: a||d, with signalling = lazy (point 4): cpu_percent 25.0 ± 6.0" in text
    assert "Runner-up: a|c, with signalling = lazy (point 2)" in text
    assert "overlap of the 95% intervals of cpu_percent" in text


def test_with_nothing_eligible_the_nearest_misses_are_named(tmp_path):
    text = answer_text(searched(tmp_path, best=(), bound=150))
    assert "no point that was tried meets the constraints" in text
    assert text.index("(point 4): rtt_p99_us.a 200 is above 150") < text.index("(point 0)")
    assert "Best" not in text and "best/" not in text


def test_the_best_so_far_counts_only_eligible_points_and_no_sweep_figure_is_drawn(tmp_path):
    [axes] = figure_of(searched(tmp_path), "progress").axes
    [steps] = [line for line in axes.lines if line.get_drawstyle() == "steps-post"]
    assert points_of(steps) == [(1, 30), (3, 20.2), (4, 20), (5, 20), (6, 20)]
    counts = {kind: n for kind in figures.KINDS if (n := len(views_of(tmp_path, kind)))}
    assert counts == {"progress": 1, "variants": 1, "components": 1}


def test_a_front_is_listed_and_drawn(tmp_path):
    searched(tmp_path, best=(3, 4), aims=("cpu_percent", "rtt_p99_us.a"))
    text = answer_text(tmp_path)
    assert "a Pareto front of 2 points" in text and "best/point_N" in text
    assert "(point 4): cpu_percent 25.0, rtt_p99_us.a 200" in text
    [axes] = figure_of(tmp_path, "front").axes
    assert points_of(axes.lines[0]) == [(10, 900), (40, 600)]  # ruled out
    assert points_of(axes.lines[-1]) == [(20, 400), (25, 200)]


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("manifest.json", '"minimise"', '"shrink"', "manifest.json: .search. is not"),
        ("manifest.json", '"best": [3]', '"best": [1]', "no eligible row for point 1"),
        ("search.csv", "\n5,", "\n9,", "point 9, which points.csv lacks"),
        ("search.csv", "20.2", "", "point 2 is eligible, but has no result"),
    ],
)
def test_a_search_that_does_not_add_up_is_refused(tmp_path, file, old, new, cause):
    edit(searched(tmp_path) / file, old, new)
    with pytest.raises(FolderError, match=cause):
        read_folder(tmp_path)


def test_a_shortlist_has_each_axis_named_for_its_target(tmp_path):
    write_folder(tmp_path, {PLACEMENT: ["a|b", "a|c"]}, target="qemu")
    rows = [(0, "cpu_percent", 4, 10), (1, "cpu_percent", 6, 12), (0, "rtt_p99_us", 50, "")]
    write_table(tmp_path, "predicted", "point,column,predicted,measured", rows)
    figure = figure_of(tmp_path, "predicted")
    [axes] = figure.axes
    assert points_of(axes.lines[0]) == [(4, 10), (6, 12)]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("Predicted: simulated", "Emulated in QEMU")
    assert "timing is no evidence of speed" in words_around(figure)
    assert "Point 0: cpu_percent 4.00 → 10.0, rtt_p99_us 50.0 → n/a" in answer_text(tmp_path)
