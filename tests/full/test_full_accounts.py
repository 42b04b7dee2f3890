"""What the full engine observes of the real kernel, checked against what else knows it."""

from itertools import pairwise

import pytest

from coresweep.experiments.trace.events import trace_of
from coresweep.experiments.trace.kernel import kernel_cycles
from coresweep.experiments.trace.recording import record
from coresweep.experiments.trace.summary import summary
from coresweep.model.sweep import load_sweep
from coresweep.support.paths import ROOT
from coresweep.targets.probe_readings import parse_readings
from coresweep.targets.sim import booted
from harness_rig import points_of, results_of

SPREAD = 'system.engine = "full"\nsystem.placement = "a+a_copier|driver|rx_mux|tx_mux"\n'
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("sdk")]


def figures(result):
    return result.point, result.flows, result.cores, result.components, result.stages


def test_a_load_gives_the_same_tables_in_any_copy_of_any_boot(target):
    light, heavy = points_of(SPREAD + 'sweep."traffic.load_mbps" = [100, 900]')
    first = target.run(light)
    assert figures(target.run(heavy)) != figures(first)
    assert figures(target.run(light)) == figures(first)
    booted.forget_booted()
    assert figures(target.run(light)) == figures(first)


def test_profiles_that_share_a_boot_keep_their_own_costs_in_either_order(target):
    text = SPREAD + 'traffic.packets = 300\nsweep."system.machine" = ["imx8mm", "m.toml"]'
    usual, dear = points_of(text, m='extends = "imx8mm"\nexception_cycles = 400')
    first = [target.run(each) for each in (usual, dear)]
    assert first[1].point["cpu_percent"] > 1.05 * first[0].point["cpu_percent"]
    booted.forget_booted()
    assert [figures(target.run(each)) for each in (dear, usual)] == [*map(figures, first[::-1])]


@pytest.mark.parametrize("wake", ["notify", "poll"])
def test_skipping_the_turns_of_a_waiting_core_changes_no_figure(target, wake):
    (point,) = points_of(SPREAD + f'components.rx_mux.wake = "{wake}"\ntraffic.packets = 300')
    stage = target.stage(point)
    skipped, _ = target.perform(stage)
    run, _ = target.perform(stage, ["set spin_skip_us 0"])
    assert max(row["lock_wait_percent"] for row in run.cores) > 0.2
    assert skipped.flows == run.flows
    assert skipped.point["cpu_percent"] == pytest.approx(run.point["cpu_percent"], rel=1e-4)


def test_the_probes_and_the_kernels_own_log_agree_with_what_is_observed(target):
    (point,) = points_of(SPREAD + "system.probes = true\ntraffic.packets = 5000")
    result, output = target.perform(target.stage(point))
    logs = parse_readings(output["utilisation"]).cores
    assert result.point["probe_cpu_percent"] == pytest.approx(result.point["cpu_percent"], rel=0.01)
    for core in result.cores:
        assert core["probe_busy_percent"] == pytest.approx(core["busy_percent"], abs=0.3)
        rows = [row for row in result.components if row["core"] == core["core"]]
        log = logs[core["core"]]
        assert sum(row["kernel_entries"] for row in rows) == pytest.approx(log["entries"], rel=0.02)
        # seL4 starts its own clock only once it has the lock, and stops it before it restores.
        assert 0.5 < 100 * log["kernel"] / log["total"] / core["kernel_percent"] < 1


def test_the_probes_are_read_through_an_overloaded_board(target):
    small = "traffic = {payload = 64, packets = 100_000}"
    (result,) = results_of(target, SPREAD + "system.probes = true\n" + small)
    assert result.flows[0]["loss_percent"] > 50
    assert result.point["probe_cpu_percent"] == pytest.approx(result.point["cpu_percent"], rel=0.05)


def test_a_clients_delay_loop_is_work_although_it_looks_like_an_idle_counter(target, tmp_path):
    delay = """static volatile uint64_t elapsed;
    uint64_t start = cycle_count();
    do { elapsed = cycle_count() - start; } while (elapsed < 30001);
    last_hash = hash;"""
    source = (ROOT / "starter/apps/inspect.c").read_text().replace("last_hash = hash;", delay)
    (tmp_path / "apps").mkdir()
    (tmp_path / "apps/inspect.c").write_text(f'#include "lib/arch.h"\n{source}')
    (tmp_path / "x.toml").write_text(SPREAD + 'clients.a.app = "inspect"\ntraffic.load_mbps = 100')
    result = target.run(load_sweep(tmp_path / "x.toml").points[0])
    assert result.point["cycles_per_packet"] > 30_000 + 20_000
    assert next(r for r in result.components if r["component"] == "a")["busy_percent"] > 21


def test_a_budget_that_binds_is_named_from_the_real_kernels_thread_states(target):
    budget = "components.a = {budget_us = 100, period_us = 2000}\nclients.a.work = 5\n"
    (result,) = results_of(target, SPREAD + budget)
    assert (result.point["bottleneck"], result.point["bottleneck_where"]) == ("budget", "a")


def test_a_trace_has_the_kernels_functions_and_its_lock(target):
    (point,) = points_of(SPREAD)
    recording = record(target, point, 5)
    result, cycles = recording.result, kernel_cycles(recording)
    assert figures(result) == figures(target.run(point))
    window = result.point["window_us"] * point.machine.clock_mhz
    kernel_percent = sum(row["kernel_percent"] for row in result.cores)
    assert 100 * cycles.total() / window == pytest.approx(kernel_percent, rel=0.002)
    assert {"sendSignal", "schedule", "c_handle_interrupt"} <= cycles.keys()
    assert "The kernel's lock was held for" in "\n".join(summary(recording))

    slices = [each for each in trace_of(recording)["traceEvents"] if each["ph"] == "X"]
    holds = sorted(
        (each["ts"], each["ts"] + each["dur"]) for each in slices if each["cat"] == "hold"
    )
    assert len(holds) > 500
    assert all(end <= start + 1e-6 for (_, end), (start, _) in pairwise(holds))
    releases = {round(end, 3) for _, end in holds}
    waits = [round(each["ts"] + each["dur"], 3) for each in slices if each["cat"] == "lock"]
    assert len(waits) > 20
    assert sum(end in releases for end in waits) >= len(waits) - 3  # but at the trace's start
