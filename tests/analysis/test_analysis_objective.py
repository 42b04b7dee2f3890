"""Ranking a sweep by one column: the order, the sentences, the table and the figure."""

import json
from pathlib import Path

import pytest
from matplotlib.colors import to_hex
from synthetic_results import (
    LOAD,
    PLACEMENT,
    POLICY,
    add_intervals,
    add_to_manifest,
    answer_text,
    figure_of,
    legend_of,
    listing,
    views_of,
    write_folder,
    write_table,
)

from coresweep.cli.objective import ObjectiveFlags
from coresweep.model.columns import CPU
from coresweep.model.objective import Objective
from coresweep.model.sweep import load_sweep
from coresweep.support.errors import InputError
from coresweep_analysis import points_to_rerun
from coresweep_analysis.figures.objective import LOSSY
from coresweep_analysis.folder import read_folder
from coresweep_analysis.standings import standings_of
from harness_rig import coresweep, table

RERUNS = "point,constant,value,status,carried,achieved_mbps,cpu_percent,objective,eligible"
P99_US = {"fifo": 3000, "round_robin": 1000, "priority": 1100, "pacer": 500}


def policies(folder, objective=None, **extra):
    """The pacer is best and takes more CPU. At 300 Mb/s fifo starves b, and has the least CPU."""

    def model(swept):
        policy, load = swept[POLICY], swept[LOAD]
        cells = {"rtt_p99_us": P99_US[policy] if load > 100 else 400, "cpu_percent": 50}
        cells["rtt_p99_us"] *= 1.01 if swept[PLACEMENT] == "a+b" else 1
        if policy == "pacer":
            cells["cpu_percent"] = 70
        if (policy, load) == ("fifo", 300):
            cells |= {"shares": {"b": 0}, "carried": False, "cpu_percent": 20, "rtt_p99_us": 10}
        return cells | extra.get(policy, {})

    sweep = {POLICY: list(P99_US), PLACEMENT: ["a+b", "a|b"], LOAD: [100, 200, 300]}
    write_folder(folder, sweep, model, clients=("a", "b"))
    if objective:
        add_to_manifest(folder, objective=objective)
    return folder


def orders(folder):
    return [
        [(standing.rank_texts[each], each.point.swept[POLICY]) for each in standing.entries[::2]]
        for standing in standings_of(read_folder(folder)).each
    ]


def test_each_load_has_its_own_ranking_and_whatever_starves_a_client_is_last(tmp_path):
    light, middle, heavy = orders(policies(tmp_path, {"minimise": "rtt_p99_us.a"}))
    assert {rank for rank, _ in light} == {"=1"}
    assert middle == [("=1", "pacer"), ("=3", "round_robin"), ("=3", "priority"), ("=7", "fifo")]
    assert heavy == middle  # though fifo gives client a the lowest RTT of all


def test_the_table_starts_at_the_deciding_load_and_warns_of_starvation_elsewhere(tmp_path):
    rows = listing(policies(tmp_path, {"minimise": "rtt_p99_us.a"}), "objective")
    assert (rows["load_mbps"][0], rows["tx_policy"][0]) == ("200", "pacer")
    assert rows["Shortcoming"][7] == "starves a client in another ranking"
    assert rows["Shortcoming"][-1] == "starves client b"


def test_starvation_is_last_even_where_loss_is_allowed(tmp_path):
    *_, heavy = orders(policies(tmp_path, {"minimise": "cpu_percent", "allow_loss": True}))
    assert heavy[-2:] == [("=5", "pacer"), ("=7", "fifo")]


def test_the_answer_has_the_winner_its_margin_its_cost_and_the_key(tmp_path):
    text = answer_text(policies(tmp_path, {"minimise": "rtt_p99_us.a"}))
    for sentence in (
        "Which tx_policy and placement give the lowest p99 RTT of client a?",
        "Best or tied for best at each of the 3 loads: the 2 settings with tx_policy = pacer.",
        "At 200 Mb/s to each client, the winner is pacer on a|b, with 500 µs.",
        "The best of the rest has 1000 µs (2.0 times as much), and the worst has 3030 µs (6.1 ",
        "the CPU use is 70.0% of a core, against 50.0% of a core with round_robin on a|b.",
        "The key that matters most is tx_policy: alone, it can change the result from 500 to 3000 "
        "µs and decides whether a client starves. Alone, placement makes no clear difference.",
        "A tie is p99 RTT within 25%",
        "=7. the 2 settings with tx_policy = fifo. Each starves client b.",
    ):
        assert sentence in text


def test_a_better_value_that_drops_load_is_named_but_does_not_win(tmp_path):
    lossy = {"pacer": {"carried": False}}
    text = answer_text(policies(tmp_path / "x", {"minimise": "rtt_p99_us.a"}, **lossy))
    assert "the winner is round_robin on a|b" in text
    assert "better with pacer on a|b, at 500 µs, but that does not carry its load" in text
    allowed = {"minimise": "rtt_p99_us.a", "allow_loss": True}
    text = answer_text(policies(tmp_path / "y", allowed, **lossy))
    assert "the winner is pacer on a|b" in text and "The winner does not carry" in text


def batches(folder, values, objective, **cells):
    sweep = {"system.batch": list(values)}
    write_folder(folder, sweep, lambda swept: values[swept["system.batch"]] | cells)
    add_to_manifest(folder, objective=objective)
    return folder


def test_more_can_be_better_and_a_failed_point_is_not_ranked(tmp_path):
    values = {1: {"achieved_mbps": 50}, 8: {"achieved_mbps": 100}, 32: {"status": "failed"}}
    text = answer_text(batches(tmp_path, values, {"maximise": "achieved_mbps"}))
    assert "The winner is batch = 8, with 100 Mb/s. The runner-up has 50.0 Mb/s (50% less)." in text
    assert "No result: batch = 32" in text


@pytest.mark.parametrize(("margin", "ranks"), [(10, ["1", "2"]), (80, ["=1", "=1"])])
def test_repeats_tell_apart_what_one_seed_can_not(tmp_path, margin, ranks):
    values = {1: {"rtt_p99_us": 1000}, 8: {"rtt_p99_us": 1100}}
    folder = batches(tmp_path, values, {"minimise": "rtt_p99_us"})
    assert listing(folder, "objective")["Rank"] == ["=1", "=1"]
    add_intervals(folder, "rtt_p99_us", [1000, 1100], [margin] * 2, client="a")
    assert listing(folder, "objective")["Rank"] == ranks


def test_a_winner_that_changes_with_the_load_is_not_called_best(tmp_path):
    sweep = {"system.batch": [1, 8], LOAD: [100, 200]}
    cpu = {(1, 100): 10, (8, 100): 20, (1, 200): 40, (8, 200): 30}
    write_folder(tmp_path, sweep, lambda swept: {"cpu_percent": cpu[tuple(swept.values())]})
    add_to_manifest(tmp_path, objective={"minimise": "cpu_percent"})
    assert "No setting is best at each of the 2 loads." in answer_text(tmp_path)


def overloaded(folder, objective):
    """One core drops what is over 150 Mb/s, and so takes less CPU. Two drop what is over 250."""

    def model(swept):
        capacity = 150 if swept[PLACEMENT] == "a+b" else 250
        return {"capacity": capacity, "cpu_percent": min(swept[LOAD], capacity) / 2}

    write_folder(folder, {PLACEMENT: ["a+b", "a|b"], LOAD: [100, 200, 300, 400]}, model)
    add_to_manifest(folder, objective=objective)
    return folder


def test_dropping_packets_wins_nothing_even_where_no_setting_keeps_up(tmp_path):
    folder = overloaded(tmp_path, {"minimise": "cpu_percent"})
    text = answer_text(folder)
    assert "Best or tied for best at each of the 2 loads that have a winner: a|b." in text
    assert "There is no winner at 2 loads" in text
    assert "the winner is a|b, with 100% of a core. Every other setting falls behind" in text
    assert points_to_rerun(folder) == [[5, 1]]
    *_, heaviest, _, _ = figure_of(folder, "objective").axes
    assert "overload" in heaviest.get_title("left")
    assert {to_hex(bar.get_facecolor()) for bar in heaviest.patches} == {LOSSY}


def test_throughput_has_a_winner_in_overload(tmp_path):
    text = answer_text(overloaded(tmp_path, {"maximise": "achieved_mbps"}))
    assert "Best or tied for best at each of the 4 loads: a|b." in text


def test_a_tie_names_no_winner_that_starves_a_client_at_another_load(tmp_path):
    found = standings_of(read_folder(policies(tmp_path, {"minimise": "cores_used"})))
    assert {standing.winner.point.swept[POLICY] for standing in found.each} == {"round_robin"}


def test_settings_that_all_tie_have_no_winner_and_a_seed_is_never_one(tmp_path):
    write_folder(tmp_path, {"system.batch": [1, 8], "traffic.seed": [1, 2]})
    add_to_manifest(tmp_path, objective={"minimise": "cpu_percent"})
    text = answer_text(tmp_path)
    assert "the 2 settings can't be told apart" in text and "winner" not in text
    assert "Each seed is ranked alone" in text


def test_with_repeats_a_rerun_is_judged_as_finely_as_the_ranking(tmp_path):
    values = {1: {"rtt_p99_us": 100}, 8: {"rtt_p99_us": 110}}
    folder = batches(tmp_path, values, {"minimise": "rtt_p99_us"})
    rows = [(n, "sgi_cycles", 10, "ok", True, 100, 50, us, True) for n, us in enumerate((120, 100))]
    write_table(folder, "reruns", RERUNS, rows)
    assert "robust: it won 1 of 1" in (text := answer_text(folder)) and "1 was a tie" in text
    add_intervals(folder, "rtt_p99_us", [100, 110], [1, 1], client="a")
    assert "uncertain: it won 0 of 1" in answer_text(folder)


def test_a_workload_is_ranked_only_if_nothing_else_is_swept(tmp_path):
    def choices(name, sweep):
        results = read_folder(write_folder(tmp_path / name, sweep), Objective(CPU, 1))
        return standings_of(results).choices

    sizes = {"traffic.payload": [64, 1472], LOAD: [100, 200]}
    assert choices("x", sizes | {"system.batch": [1, 8]}) == ["system.batch"]
    assert choices("y", sizes) == ["traffic.payload"]
    assert choices("w", sizes | {"traffic.seed": [1, 2]}) == ["traffic.payload"]
    assert choices("z", {LOAD: [100, 200]}) == [LOAD]


def test_the_number_of_cores_can_be_the_objective(tmp_path):
    write_folder(tmp_path, {PLACEMENT: ["a|b|c", "a+b|c"]})
    add_to_manifest(tmp_path, objective={"minimise": "cores_used"})
    assert "The winner is a+b|c, with 2." in answer_text(tmp_path)


@pytest.mark.parametrize(
    ("column", "target", "why"),
    [("capacity_mbps", "sim", "no point has a value"), ("cpu_percent", "qemu", "QEMU's timing")],
)
def test_what_can_not_be_ranked_says_why(tmp_path, column, target, why):
    write_folder(tmp_path, {"system.batch": [1, 8]}, target=target)
    add_to_manifest(tmp_path, objective={"maximise": column})
    assert f"Nothing is ranked by {column}, since {why}" in answer_text(tmp_path)
    assert not views_of(tmp_path, "objective")


def test_with_no_objective_several_clients_still_have_their_latency_gaps(tmp_path):
    text = answer_text(policies(tmp_path))
    assert (
        "At 200 Mb/s to each client, the p99 RTT of client a ranges from 500 µs with pacer on a|b "
        "to 3030 µs (6.1 times as much) with fifo on a+b. To rank by it, add --minimise "
        "rtt_p99_us.a."
    ) in text
    same = write_folder(tmp_path / "same", {POLICY: ["fifo", "priority"]}, clients=("a", "b"))
    assert "p99" not in answer_text(same)
    slow = policies(tmp_path / "slow", priority={"carried": False, "rtt_p99_us": 30_000})
    assert "(75 times as much) with priority on a+b in overload." in answer_text(slow)


def test_the_figure_and_the_answer_name_the_stage_that_differs(tmp_path):
    folder = policies(tmp_path, {"minimise": "rtt_p99_us.a"})
    waits = {int(row["point"]): P99_US[row[POLICY]] / 10 for row in table(folder, "points")}
    rows = [
        (n, "a", step, stage, us)
        for n, wait in waits.items()
        for step, (stage, us) in enumerate((("driver", 500), ("tx_mux", wait)))
    ]
    write_table(folder, "stages", "point,client,step,stage,mean_us", rows)
    assert "In the mean RTT, the widest gap is in tx_mux. That takes 300 µs" in answer_text(folder)
    figure = figure_of(folder, "objective")
    first, middle, heavy, why, cost = figure.axes
    assert "pacer" in first.get_yticklabels()[0].get_text().lower()
    assert [bar.get_width() for bar in middle.patches][::2] == [500, 1000, 1100, 3000]
    assert [text.get_text() for text in heavy.texts][-2:] == ["starves client b"] * 2
    assert len(heavy.patches) == 6  # a starving setting has no bar to flatter it
    assert {"tx_mux", "driver"} < set(legend_of(figure))
    assert max(bar.get_x() + bar.get_width() for bar in why.patches) == 800
    assert cost.patches[0].get_width() == 70


def test_reruns_are_of_the_winner_and_a_clear_loser_first_and_of_one_objective(tmp_path):
    folder = policies(tmp_path, {"minimise": "rtt_p99_us.a"})
    [[winner, loser, tied, *_]] = points_to_rerun(folder)
    swept = {point.number: point.swept[POLICY] for point in read_folder(folder).points}
    assert [swept[n] for n in (winner, loser, tied)] == ["pacer", "round_robin", "pacer"]
    ends = [(winner, 10, 500, True), (loser, 10, 450, True), (winner, 99, "", False)]
    ends += [(loser, 99, 1000, True)]
    rows = [(n, "sgi_cycles", end, "ok", ok, 100, 50, us, ok) for n, end, us, ok in ends]
    write_table(folder, "reruns", RERUNS, rows)
    text = answer_text(folder)
    assert "it won 1 of 2 reruns" in text and "It missed its load in 1." in text
    assert "Of the rivals that share its rank, 1 was not rerun." in text
    assert not any(point.reruns for point in read_folder(folder, Objective(CPU, 1)).points)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('objective.minimise = "rtt_p99"', "no column is called 'rtt_p99'"),
        ('objective.minimise = "rtt_p99_us.b"', "no such client"),
        ('objective.minimise = "busy_percent.a"', "a core goes by its number"),
        ('objective = {minimise = "cpu_percent", maximise = "achieved_mbps"}', "not both"),
        ('objective.maximise = "capacity_mbps"', "needs traffic.find_capacity = true"),
        ('objective.minimize = "cpu_percent"', "minimise"),
        ('sweep."objective.minimise" = ["cpu_percent"]', "all points have one objective"),
    ],
)
def test_a_bad_objective_is_refused_before_anything_runs(tmp_path, text, message):
    (tmp_path / "x.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_sweep(tmp_path / "x.toml")


def test_flags_replace_the_experiments_objective():
    own = Objective(CPU, 1)
    assert ObjectiveFlags().over(own, "a") == own
    assert ObjectiveFlags(carried=False).over(own, "a") == Objective(CPU, 1, must_carry=False)
    assert str(ObjectiveFlags(None, [" Achieved_Mbps"]).over(own, "a")) == "maximise achieved_mbps"
    with pytest.raises(InputError, match="Pareto front"):
        ObjectiveFlags(["cpu_percent"], ["achieved_mbps"]).over(own, "a")
    with pytest.raises(InputError, match="need --minimise"):
        ObjectiveFlags(carried=False).over(None, "a")


@pytest.mark.slow
def test_run_saves_its_objective_and_search_and_report_take_theirs(tmp_path):
    (tmp_path / "x.toml").write_text(
        'objective.minimise = "cpu_percent"\ntraffic.packets = 400\n'
        'sweep."system.placement" = ["isolate_driver", "single_core"]\n'
    )

    def said(*arguments):
        done = coresweep(*arguments, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return " ".join(done.stdout.split())

    text = said("run", "x.toml", "--out", "x", "--no-figures", "--rerun", 2)
    assert "The winner is single_core" in text and "of 6 reruns" in text
    saved = json.loads((tmp_path / "x/manifest.json").read_text())["objective"]
    assert saved == {"minimise": "cpu_percent", "allow_loss": False}
    assert all(row["objective"] == row["cpu_percent"] for row in table(tmp_path / "x", "reruns"))
    text = said("report", "x", "--maximise", "cores_used")
    assert "The winner is isolate_driver" in text and "reruns" not in text
    page = (tmp_path / "x/report.html").read_text()
    assert page.partition('src="figures/')[2].startswith("objective.png")
    assert Path(tmp_path, "x/tables/objective.tex").is_file()
    assert "Search for the lowest cpu_percent" in said(
        "search", "x.toml", "--out=y", "--no-figures"
    )
