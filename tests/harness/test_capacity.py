"""traffic.find_capacity: on made-up systems whose capacity is known, and in the simulator."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from capacity import capacity_of
from coresweep.experiments.capacity.trials import LOOSE, TWO_STATES, UNBOUNDED, UNRESOLVED
from coresweep.experiments.sweep import run_sweep
from coresweep.model.adaptation import with_loads
from coresweep.model.result import ALL_LOST, Result
from coresweep.model.sweep import load_sweep
from coresweep.support.errors import InputError
from harness_rig import points_of, table

(POINT,) = points_of("")


def seen(load, achieved, carried):
    flow = {"offered_mbps": load, "demand_mbps": load, "achieved_mbps": achieved, "corrupt": 0}
    flow |= {"client": "a", "loss_percent": 100 * (1 - achieved / load)}
    return Result("ok", point={"steady": True, "carried": carried}, flows=[flow])


def limited(capacity, behind=1, livelock=0):
    def system(load):
        achieved = behind * capacity * (capacity / load) ** livelock
        return seen(load, load, True) if load <= capacity else seen(load, achieved, False)

    return system


def searched(system, simulated=True):
    return capacity_of(POINT, lambda trial: system(trial.experiment.load_mbps("a")), simulated)


@given(st.floats(20, 957), st.floats(0.9, 1.02), st.floats(0, 0.05), st.booleans())
def test_it_comes_within_1_percent_in_10_runs(capacity, behind, livelock, simulated):
    found = searched(limited(capacity, behind, livelock), simulated).point
    assert capacity / 1.01 <= found["capacity_mbps"] <= capacity
    assert found["capacity_runs"] <= 10


@given(st.floats(1, 957), st.floats(0.01, 1), st.floats(0, 2))
def test_with_misleading_throughputs_it_is_right_or_says_so(capacity, behind, livelock):
    result = searched(limited(capacity, behind, livelock))
    assert result.point["capacity_mbps"] <= capacity
    assert result.point["capacity_mbps"] >= capacity / 1.01 or LOOSE in result.point["caveat"]


@given(st.floats(400, 957), st.floats(0, 0.9))
def test_a_collapse_under_overload_does_not_use_up_the_runs(capacity, livelock):
    found = searched(limited(capacity, livelock=livelock)).point
    assert capacity / 1.01 <= found["capacity_mbps"] <= capacity


def test_what_an_overloaded_run_achieved_saves_runs():
    found = searched(limited(321)).point
    assert (found["capacity_runs"], found["caveat"]) == (4, "")


def test_a_clients_own_limit_is_tried_next_though_it_leaves_that_client_starved():
    tried = []

    def system(load):
        tried.append(load)
        half = load / 2
        result = seen(half, min(half, 40), half <= 40)
        result.flows.append(seen(half, min(half, 400), True).flows[0] | {"client": "b"})
        return result

    searched(system)
    assert 80 <= tried[1] < 100  # and not the 440 that both clients achieved


def test_a_system_that_stays_behind_is_pointed_out():
    assert searched(limited(321, behind=0.95)).point["caveat"] == TWO_STATES


def test_a_trial_that_keeps_up_but_has_not_settled_is_pointed_out():
    def system(load):
        result = limited(321)(load)
        if 300 < load <= 321:
            result.point.update(steady=False, carried=False, caveat="It had not settled.")
        return result

    assert searched(system).point["caveat"] == f"{UNRESOLVED} It had not settled."


def test_a_system_that_is_never_overloaded_gives_a_bound():
    assert searched(lambda load: seen(load, load, True)).point["caveat"] == UNBOUNDED


def test_a_system_that_carries_nothing_has_no_capacity():
    result = searched(lambda load: seen(load, 0.9 * load, False))
    assert (result.status, result.point.get("capacity_mbps")) == ("failed", None)
    assert "no load was carried" in result.reason


def test_a_fault_under_overload_is_not_hidden_but_silence_is_only_overload():
    def above_400(result):
        return lambda load: result if load > 400 else limited(300)(load)

    faulty = searched(above_400(Result("invalid", "a buffer was lost")))
    assert (faulty.status, faulty.reason[-17:]) == ("invalid", "a buffer was lost")
    silent = searched(above_400(Result("failed", ALL_LOST)))
    assert silent.point["capacity_mbps"] == pytest.approx(300, rel=0.01)


def test_a_generators_limit_does_not_pass_for_the_systems():
    def behind_above(mbps):
        return lambda load: Result("invalid", "fell behind") if load > mbps else limited(300)(load)

    assert searched(behind_above(200), simulated=False).status == "invalid"
    found = searched(behind_above(400), simulated=False)
    assert found.point["capacity_mbps"] == pytest.approx(300, rel=0.01)


@pytest.mark.slow
def test_in_the_simulator_loads_keep_their_ratio_and_1_percent_more_is_too_much(tmp_path, target):
    config, out = tmp_path / "x.toml", tmp_path / "out"
    config.write_text(
        "traffic = {find_capacity = true, max_warmup_packets = 8000}\n"
        "system.link_mbps = 100\nclients = {a = {}, b.load_mbps = 250}"
    )
    sweep = load_sweep(config)
    (result,) = run_sweep(sweep, target, out, 1, Console(quiet=True))
    (row,), journal = table(out, "points"), (out / "journal.jsonl").read_text()
    assert float(row["capacity_mbps"]) == pytest.approx(100 * 1472 / 1538, rel=0.01)
    assert (row["carried"], int(row["capacity_runs"])) == ("true", journal.count("\n"))
    loads = {flow["client"]: flow["offered_mbps"] for flow in result.flows}
    assert loads["a"] == pytest.approx(2 * loads["b"], rel=0.001)
    more = with_loads(sweep.points[0], {name: 1.01 * mbps for name, mbps in loads.items()})
    assert not target.run(more).carried

    (out / "journal.jsonl").write_text("".join(journal.splitlines(keepends=True)[:2]))
    assert run_sweep(sweep, target, out, 1, Console(quiet=True)) == [result]
    assert (out / "journal.jsonl").read_text().count("\n") == journal.count("\n")


@pytest.mark.slow
def test_a_system_that_is_slow_to_settle_keeps_its_capacity(target):
    """From cold, this driver falls far behind at loads that it then carries."""
    (point,) = points_of(
        'system.placement = "two_core"\ncomponents.driver.budget_us = 40\ntraffic.payload = 512'
    )
    found = capacity_of(point, target.run).point
    overloaded = target.run(with_loads(point, {"a": 1.05 * found["capacity_mbps"]}))
    slack = 0.06 if "Its capacity may be higher" in found["caveat"] else 0.01
    assert 1 - slack < found["capacity_mbps"] / overloaded.flows[0]["achieved_mbps"] < 1.01


def test_max_loss_percent_decides_what_is_carried(target):
    lossy = 'traffic.wire_loss_percent = 1\n[sweep]\n"traffic.max_loss_percent" = [0.1, 5]'
    assert [target.run(point).carried for point in points_of(lossy)] == [False, True]


def test_a_swept_load_is_refused(tmp_path, target):
    config = tmp_path / "x.toml"
    config.write_text('traffic.find_capacity = true\n[sweep]\n"traffic.load_mbps" = [1, 2]')
    with pytest.raises(InputError, match="would change nothing"):
        run_sweep(load_sweep(config), target, tmp_path / "out", 1, Console(quiet=True))
