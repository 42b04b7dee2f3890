"""traffic.repeats, RTT distributions and Jain's index."""

import json
from statistics import fmean

import pytest

from coresweep.experiments.repeats import interval_of, seeds_of
from coresweep.model.metrics import TABLES
from coresweep.model.result import PERCENTILES, jain_index
from harness_rig import table
from made_up_target import CPU_PERCENT, MadeUpTarget, folder_of

LOADS = '[sweep]\n"traffic.load_mbps" = [1, 2, 3, 4, 5, 6]'


def test_an_interval_is_students():
    # The mean is 3, the standard error 0.7071, and t for 4 degrees of freedom 2.7764.
    expected = {"mean": 3, "low": 1.0368, "high": 4.9632, "repeats": 5}
    assert interval_of([1, 2, 3, 4, 5]) == pytest.approx(expected, abs=1e-4)


def test_neighbouring_seeds_share_no_repeat():
    assert len({each for seed in range(100) for each in seeds_of(seed, 20)}) == 2000


@pytest.mark.slow
def test_95_intervals_in_100_hold_the_true_mean(tmp_path):
    text = f'traffic.repeats = 3\n[sweep]\n"traffic.seed" = {list(range(600))}'
    rows = table(folder_of(tmp_path / "out", text), "intervals")
    held = [
        float(row["low"]) <= CPU_PERCENT <= float(row["high"])
        for row in rows
        if row["column"] == "cpu_percent"
    ]
    assert (len(held), fmean(held)) == (600, pytest.approx(0.95, abs=0.02))


def test_a_real_target_runs_each_round_in_another_order_and_records_it(tmp_path):
    target, again = MadeUpTarget("board"), MadeUpTarget("board")
    out = folder_of(tmp_path / "out", "traffic.repeats = 3\n" + LOADS, target)
    rounds = [tuple(load for load, _ in target.ran[at : at + 6]) for at in (0, 6, 12)]
    assert [sorted(each) for each in rounds] == [[1, 2, 3, 4, 5, 6]] * 3
    assert len({*rounds, (1, 2, 3, 4, 5, 6)}) == 4
    rows = sorted(table(out, "repeats"), key=lambda row: int(row["order"]))
    assert [(float(row["offered_mbps"]), int(row["seed"])) for row in rows] == target.ran

    recorded, journal = table(out, "repeats"), out / "journal.jsonl"
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:8]))
    folder_of(out, "traffic.repeats = 3\n" + LOADS, again)
    assert (again.ran, table(out, "repeats")) == (target.ran[8:], recorded)
    assert json.loads((out / "manifest.json").read_text())["host_time"]["point_seconds"] == 18


def test_one_bad_repeat_decides_the_point(tmp_path):
    def spoil(point, result):
        if point.experiment.traffic.seed == seeds_of(1, 3)[1]:
            result.point["carried"] = point.experiment.load_mbps("a") != 2
            if point.experiment.load_mbps("a") == 3:
                result.invalidate("a made-up fault")

    out = folder_of(tmp_path / "out", "traffic.repeats = 3\n" + LOADS, MadeUpTarget(edit=spoil))
    good, behind, bad = table(out, "points")[:3]
    assert (good["carried"], behind["status"], behind["carried"]) == ("true", "ok", "false")
    assert (bad["status"], bad["reason"][:8]) == ("invalid", "repeat 1")
    assert "2" not in {row["point"] for row in table(out, "intervals")}
    statuses = [row["status"] for row in table(out, "repeats") if row["point"] == "2"]
    assert statuses == ["ok", "invalid", "ok"]


def test_simulated_tables_hold_means_that_still_add_up(tmp_path, target):
    text = "traffic = {repeats = 3, load_mbps = 200, packets = 1000, off_board_rtt = true}"
    out = folder_of(tmp_path / "out", text, target)
    (point,), (flow,), repeats = (table(out, name) for name in ("points", "flows", "repeats"))

    def column(name, of):
        return [float(row[name]) for row in table(out, of)]

    assert len({row["cpu_percent"] for row in repeats}) == 3
    cpu = pytest.approx(float(point["cpu_percent"]))
    assert fmean(column("cpu_percent", "repeats")) == cpu
    assert (sum(column("busy_percent", "cores")), sum(column("busy_percent", "components"))) == (
        cpu,
        cpu,
    )
    assert sum(column("mean_us", "stages")) == pytest.approx(float(flow["rtt_mean_us"]))
    means = {(row["client"], row["column"]): row["mean"] for row in table(out, "intervals")}
    assert means["", "cpu_percent"] == point["cpu_percent"]
    assert means["a", "rtt_p99_us"] == flow["rtt_p99_us"]
    rtts = dict(zip(column("percentile", "rtt"), column("rtt_us", "rtt"), strict=True))
    assert (tuple(rtts), list(rtts.values())) == (PERCENTILES, sorted(rtts.values()))
    for percentile, name in ((0, "min"), (50, "p50"), (99, "p99"), (100, "max")):
        assert rtts[percentile] == pytest.approx(float(flow[f"rtt_{name}_us"]), abs=0.001)
    assert not point.keys() & TABLES["flows"].columns.keys()


@pytest.mark.parametrize(
    ("achieved", "index"), [((100, 50), 1), ((50, 25), 1), ((100, 0), 0.5), ((0, 0), None)]
)
def test_jains_index_is_of_each_clients_share_of_its_demand(achieved, index):
    pairs = zip(achieved, (100, 50), strict=True)
    assert jain_index([{"achieved_mbps": a, "demand_mbps": d} for a, d in pairs]) == index
