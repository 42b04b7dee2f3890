"""What must be true of any machine, whatever the profile's constants."""

import itertools
import statistics
from functools import partial

import pytest

from capacity import capacity_of
from coresweep.model.system_table import System
from harness_rig import achieved, points_of, results_of

FOUR_CORES = "a|a_copier|driver+tx_mux|rx_mux"
PLACEMENTS = ["single_core", "two_core", FOUR_CORES]


def experiment(placement, *, system="", client="", **traffic):
    lines = "\n".join(f"{key} = {value}" for key, value in traffic.items())
    return (
        f'[system]\nplacement = "{placement}"\n{system}\n[clients.a]\n{client}\n[traffic]\n{lines}'
    )


def one(target, placement, **settings):
    return results_of(target, experiment(placement, **settings))[0]


def throughput_and_cpu(result):
    return [*achieved(result), result.point["cpu_percent"]]


@pytest.mark.sampled
@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize(
    ("payload", "load", "client"),
    [(1472, 1500, ""), (1472, 900, "replies = 3"), (1472, 900, "work = 40"), (64, 400, "")],
)
def test_overload_stays_within_the_wire_and_the_cores(placement, payload, load, client, target):
    result = one(target, placement, client=client, payload=payload, load_mbps=load)
    assert 0 < achieved(result)[0] <= 1000 * payload / (payload + 66) + 1e-6
    assert result.flows[0]["loss_percent"] > 0
    assert not result.point["carried"]
    for core in result.cores:
        assert 0 <= core["lock_wait_percent"] <= core["kernel_percent"] <= core["busy_percent"]
        assert core["busy_percent"] <= 100
        here = [row["busy_percent"] for row in result.components if row["core"] == core["core"]]
        assert sum(here) == pytest.approx(core["busy_percent"])
    assert result.point["cpu_percent"] == pytest.approx(
        sum(c["busy_percent"] for c in result.cores)
    )


@pytest.mark.slow
def test_a_saturated_core_is_accounted_in_full(target):
    result = one(target, "single_core", client="work = 20", load_mbps=900)
    assert [core["busy_percent"] for core in result.cores] == pytest.approx([100, 0, 0, 0])


def test_loss_and_throughput_tell_the_same_story(target):
    (flow,) = one(target, "two_core", client="work = 20", load_mbps=600).flows
    assert flow["achieved_mbps"] == pytest.approx(600 * (1 - flow["loss_percent"] / 100), rel=0.02)


def test_a_round_trip_takes_at_least_two_frame_times(target):
    (flow,) = one(target, "two_core", load_mbps=100).flows
    rtts = [flow[f"rtt_{key}_us"] for key in ("min", "p50", "p99", "max")]
    assert 2 * 1538 * 8 / 1000 < rtts[0] < rtts[-1]
    assert rtts == sorted(rtts)


@pytest.mark.parametrize("core", [0, 2])
def test_one_core_has_no_ipis_no_shared_lines_and_no_lock_wait(core, target):
    result = one(target, "|" * core + "a+a_copier+driver+rx_mux+tx_mux")
    assert result.point["ipis_per_packet"] == result.point["shared_lines_per_packet"] == 0
    assert result.cores[core]["lock_wait_percent"] == 0 < result.cores[core]["busy_percent"]
    assert one(target, "two_core").point["ipis_per_packet"] > 0


@pytest.mark.sampled
@pytest.mark.parametrize("placement", PLACEMENTS)
def test_batching_makes_a_packet_cheaper_as_load_rises(placement, target):
    points = [one(target, placement, load_mbps=load).point for load in (100, 500, 957)]
    for key in ("cycles_per_packet", "kernel_entries_per_packet"):
        assert all(a[key] > b[key] for a, b in itertools.pairwise(points)), key


def test_with_free_ipis_a_split_still_costs_in_step_with_the_lines_shared(target):
    def user_cycles_and_lines(line_cycles):
        """Lone packets, so that every placement does the same work in the same batches."""
        results = results_of(
            target,
            f"""
            [system]
            machine = "free.toml"
            [traffic]
            load_mbps = 20
            generators = 1
            packets = 1000
            [sweep]
            "system.placement" = ["single_core", "isolate_driver", "isolate_client", "{FOUR_CORES}"]
            """,
            free=f'extends = "imx8mm_unfitted"\nshared_line_cycles = {line_cycles}\n'
            # Without what more cores have more of, and what hides a line's cost.
            "fetch_cycles = 0\ntlb_walk_cycles = 0\nmispredict_cycles = 0\nstore_slots = 0\n"
            "l1_kib = 1024\nsgi_cycles = 0\n"
            "streamed_fraction = 0.25\nlock_lines = 0\n"
            "[kernel.smp]\nipi_send_cycles = 0\nipi_latency_cycles = 0",
        )
        for result in results:
            kernel = sum(core["kernel_percent"] for core in result.cores)
            user = result.point["cycles_per_packet"] * (1 - kernel / result.point["cpu_percent"])
            yield user, result.point["shared_lines_per_packet"], result.point["cycles_per_packet"]

    user, lines, total = zip(*user_cycles_and_lines(50), strict=True)
    assert min(total[1:]) > total[0]
    assert min(user[1:]) > user[0]
    dearer = [row[0] for row in user_cycles_and_lines(100)]
    extra = [after - before for after, before in zip(dearer, user, strict=True)]
    assert extra[0] == lines[0] == 0
    assert statistics.correlation(lines, extra) > 0.95
    # A line in a sequential run costs a quarter of a lone one.
    assert all(0.25 * 50 * n <= more <= 50 * n for n, more in zip(lines, extra, strict=True))


@pytest.mark.sampled
@pytest.mark.parametrize("placement", PLACEMENTS[1:])
@pytest.mark.parametrize(("payload", "load"), [(1472, 300), (1472, 600), (1472, 900), (64, 300)])
def test_halving_the_quantum_changes_little(placement, payload, load, target):
    usual, halved = (
        throughput_and_cpu(one(target, placement, system=system, payload=payload, load_mbps=load))
        for system in ("", f"quantum_ns = {System().quantum_ns // 2}")
    )
    assert halved == pytest.approx(usual, rel=0.01)


@pytest.mark.slow
def test_a_quantum_above_the_time_that_a_signal_takes_does_delay_a_spinning_core(target):
    usual, coarse = (
        one(target, "two_core", system=f"probes = true\ncores = 2\n{quantum}", packets=1000)
        for quantum in ("", "quantum_ns = 10_000")
    )
    assert usual.cores != coarse.cores


def capacity_mbps(target, placement, **settings):
    (point,) = points_of(experiment(placement, **settings))
    return capacity_of(point, target.run).point["capacity_mbps"]


@pytest.mark.slow
@pytest.mark.parametrize("placement", PLACEMENTS[:2])
@pytest.mark.parametrize(("payload", "client"), [(1472, ""), (1472, "work = 10"), (64, "")])
def test_a_window_ten_times_longer_changes_little(placement, payload, client, target):
    settings = {"payload": payload, "client": client}
    capacity = capacity_mbps(target, placement, **settings)
    for share in (0.5, 1.05):
        run = partial(one, target, placement, load_mbps=share * capacity, **settings)
        # At a middle load, chance moves the CPU of one short window by 1% or so.
        usual = [run(packets=2000, seed=seed) for seed in ((1, 2, 3) if share < 1 else (1,))]
        longer = run(packets=20_000)
        means = list(map(statistics.fmean, zip(*map(throughput_and_cpu, usual), strict=True)))
        assert means == pytest.approx(throughput_and_cpu(longer), rel=0.02)
        assert {each.point["carried"] for each in (*usual, longer)} == {share < 1}


@pytest.mark.slow
def test_overload_that_the_queues_still_hide_is_not_called_carried(target):
    settings = {"placement": "single_core", "client": "work = 10"}
    load = 1.05 * capacity_mbps(target, **settings)
    hasty = one(target, load_mbps=load, max_warmup_packets=0, **settings)
    assert (
        hasty.flows[0]["loss_percent"]
        < one(target, load_mbps=load, **settings).flows[0]["loss_percent"] / 2
    )
    assert (hasty.point["steady"], hasty.point["carried"]) == (False, False)


def test_a_tiny_window_is_right_for_lone_packets_and_for_batches_grows_or_is_flagged(target):
    lone = one(target, "single_core", load_mbps=1, packets=10)
    assert (achieved(lone)[0], lone.point["caveat"]) == (pytest.approx(1, rel=0.01), "")
    batched = partial(one, target, "single_core", client="work = 10", load_mbps=560, packets=100)
    assert achieved(batched()) == [pytest.approx(560, rel=0.01)]
    assert "The window is too short" in batched(max_window_packets=100).point["caveat"]
