"""An answer says first that a client is starved, and marks whatever starves it."""

import pytest
from synthetic_results import (
    LOAD,
    PLACEMENT,
    POLICY,
    add_to_manifest,
    answer,
    answer_text,
    edit,
    listing,
    write_folder,
    write_table,
)

from coresweep.experiments.search.goal import parse_goal
from coresweep.model.result import Result
from coresweep_analysis import figures, write_report

CLIENTS, BULK_LOAD = ("bulk", "ctl"), "clients.bulk.load_mbps"
STARVING = {"shares": {"ctl": 0}, "carried": False}


def flows(**achieved_and_demand):
    return [
        {"client": client, "achieved_mbps": achieved, "demand_mbps": demand}
        for client, (achieved, demand) in achieved_and_demand.items()
    ]


@pytest.mark.parametrize(
    ("rows", "starved"),
    [
        (flows(a=(0, 2), b=(900, 1200)), ["a"]),
        (flows(a=(0.15, 2), b=(900, 1200)), ["a"]),
        (flows(a=(0.5, 2), b=(900, 1200)), []),
        (flows(a=(1, 500)), ["a"]),
        (flows(a=(70, 900)), []),  # small packets: plain overload
        (flows(a=(70, 900), b=(60, 900)), []),
        (flows(a=(950, 50_000), b=(2, 2)), []),  # it has the whole link
        (flows(a=(float("nan"), 2), b=(None, 2)), []),
    ],
)
def test_starvation_is_next_to_nothing_and_not_mere_overload(rows, starved):
    assert Result("ok", flows=rows).starved == starved


def test_the_winner_that_starves_at_a_clients_own_next_load_is_named_first(tmp_path, monkeypatch):
    def model(swept):
        starves = swept[POLICY] == "fifo" and swept[BULK_LOAD] == 600
        return {"capacity": 450} | (STARVING if starves else {})

    sweep = {POLICY: ["fifo", "priority"], PLACEMENT: ["a|b", "a|c"], BULK_LOAD: [200, 450, 600]}
    folder = write_folder(tmp_path, sweep, model, CLIENTS)
    said = (
        "Client ctl is starved at 2 of 12 points, with tx_policy = fifo and bulk.load_mbps = "
        "600. At worst (point 2) ctl gets 0 of the 100 Mb/s that it asks for."
    )
    text = answer_text(folder)
    assert text.startswith(said)
    fifo, priority = text.split("tx_policy = fifo: ")[1].split("tx_policy = priority: ")
    assert "starves client ctl, first at 600 Mb/s" in fifo
    assert "starves" not in priority.partition("Mb/s achieved")[0]
    assert listing(folder, "points")["Starved"][:3] == ["", "", "ctl"]
    monkeypatch.setattr(figures, "KINDS", ())
    write_report(folder)
    page = (folder / "report.html").read_text()
    assert page.index(said) < page.index("Simulated") < page.index("The best placement")


def test_it_is_said_of_a_middle_load_and_never_gives_way(tmp_path):
    def model(swept):
        return STARVING if (swept["traffic.seed"], swept[LOAD]) == (39, 200) else {}

    sweep = {"traffic.seed": list(range(40)), LOAD: [100, 200, 300]}
    lines = answer(write_folder(tmp_path, sweep, model, CLIENTS))
    assert lines[0].startswith(
        "Client ctl is starved at 1 of 120 points, with seed = 39 and load_mbps = 200."
    )
    assert lines[-1].endswith("more in the report")


def test_every_starved_client_is_named_in_a_few_lines(tmp_path):
    names = tuple("abcdefgh")

    def model(swept):
        return {"shares": {names[swept[LOAD] // 100]: 0}, "carried": False}

    text = answer_text(write_folder(tmp_path, {LOAD: list(range(100, 800, 100))}, model, names))
    assert text.count(" is starved at 1 of 7 points") == 3
    assert "Also starved at some points: clients e, f, g and h." in text


def test_a_search_says_that_its_best_starves_a_client(tmp_path):
    def model(swept):
        return STARVING if swept[PLACEMENT] == "a|b" else {}

    folder = write_folder(tmp_path, {PLACEMENT: ["a|b", "a|c"]}, model, CLIENTS)
    rows = [(0, True, True, 5), (1, True, False, 10)]
    write_table(folder, "search", "point,eligible,best,cpu_percent", rows)
    objectives = [{"column": "cpu_percent", "sense": "minimise"}]
    sizes = {"budget": 2, "candidates": 2, "exhaustive": True}
    add_to_manifest(
        folder, search={"objectives": objectives, "constraints": [], "best": [0]} | sizes
    )
    first, _, rest = answer_text(folder).partition("Simulated")
    assert first.startswith("Client ctl is starved")
    assert "The best point found starves client ctl." in first
    assert "Point 0: cpu_percent 5.00; starves client ctl" in rest


def test_a_neighbours_rtt_does_not_pass_for_the_worst(tmp_path):
    def model(swept):
        return STARVING if swept[LOAD] == 200 else {}

    folder = write_folder(tmp_path, {LOAD: [100, 200]}, model, CLIENTS)
    edit(folder / "flows.csv", ",201,401\n", ",,\n")
    assert listing(folder, "points")["p99 RTT, worst client (µs)"] == ["201", "n/a"]


@pytest.mark.parametrize(
    ("limit", "kept"), [("rtt_p99_us", False), ("rtt_p99_us.ctl", False), ("rtt_p99_us.bulk", True)]
)
def test_a_starved_clients_few_replies_keep_no_limit_of_a_search(limit, kept):
    rows = [row | {"rtt_p99_us": 100} for row in flows(bulk=(900, 1200), ctl=(0.01, 2))]
    result = Result("ok", point={"carried": False, "cpu_percent": 50}, flows=rows)
    goal = parse_goal(["cpu_percent"], [], [f"{limit}<=500"], CLIENTS, carried=False)
    assert goal.costs(result, 1) == ((50,) if kept else None)
