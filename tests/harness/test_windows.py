"""A steady point agrees with a far longer window, and one that can't be believed says so."""

import pytest
from pytest import approx

import check_windows
from capacity import capacity_of
from harness_rig import achieved, points_of, results_of

LIMITED = 'system.tx_policy = "bandwidth"\n'
SMALL = "system.tx_limits = true\ntraffic = {payload = 64, load_mbps = 480}\n"


def verdict(result):
    return result.point["steady"], result.point["carried"]


def test_queues_that_fill_behind_a_dropping_nic_are_waited_for(target):
    text = SMALL + "system.rx_ring = 4\nclients.a.tx_limit_mbps = 90\n"
    short, long = results_of(target, text + 'sweep."traffic.packets" = [2000, 200_000]')
    assert verdict(short) == verdict(long) == (True, False)
    assert list(check_windows.disagreements(short, long)) == []
    assert short.point["bottleneck_where"] == long.point["bottleneck_where"]


@pytest.mark.slow
def test_heavy_clients_that_take_turns_are_measured_in_a_few_passes_of_their_queues(target):
    text = """
        system.placement = "a+a_copier+b+b_copier|driver+tx_mux|rx_mux"
        clients = {a.work = 50, b.work = 50}
        traffic.load_mbps = 475
    """
    short, long = results_of(target, text + 'sweep."traffic.packets" = [2000, 80_000]')
    assert verdict(short) == (True, False)
    assert list(check_windows.disagreements(short, long)) == []
    simulated_us = short.point["warmup_us"] + short.point["window_us"]
    assert simulated_us < 10 * short.flows[0]["rtt_mean_us"]


@pytest.mark.parametrize("limit", [172, 176])
def test_a_limited_client_gets_at_most_its_limit(target, limit):
    (result,) = results_of(target, SMALL + f"clients.a.tx_limit_mbps = {limit}")
    allowed = limit * 64 / (64 + 42)
    assert 0.98 * allowed < achieved(result)[0] <= allowed
    assert verdict(result) == (True, False)


def test_a_quiet_client_above_its_limit_is_not_carried_though_it_has_lost_nothing(target):
    clients = "clients = {a.load_mbps = 500, b = {load_mbps = 0.5, tx_limit_mbps = 0.49}}\n"
    (result,) = results_of(target, LIMITED + clients + "traffic.max_window_packets = 50_000")
    assert verdict(result) == (False, False) and "client b" in result.point["caveat"]
    assert [flow["client_carried"] for flow in result.flows] == [True, False]
    assert result.flows[1]["loss_percent"] == 0


@pytest.mark.slow
def test_a_quiet_clients_limit_sets_the_capacity(target):
    clients = "clients = {a.load_mbps = 200, b = {load_mbps = 4, tx_limit_mbps = 2}}\n"
    (point,) = points_of(LIMITED + clients + "traffic.packets = 200")
    most = 51 * 2 * 1472 / 1514
    assert 0.99 * most < capacity_of(point, target.run).point["capacity_mbps"] <= most


@pytest.mark.parametrize(
    "text",
    [
        *(f"traffic.load_mbps = {load}" for load in (957.15, 958, 959, 960)),
        "traffic.load_mbps = 479\nclients.a.replies = 2",
        "traffic.load_mbps = 479\nclients = {a = {}, b = {}}",
        'traffic = {load_mbps = 950, protocol = "tcp", payload = 1460}',
        LIMITED + "traffic.load_mbps = 97.3\nclients.a.tx_limit_mbps = 100",
    ],
)
def test_nothing_above_the_wire_or_a_limit_is_carried(target, text):
    hasty = 'sweep."traffic.max_warmup_packets" = [3000]\ncomponents.driver.budget_us = 400\n'
    (result,) = results_of(target, hasty + text)
    assert not result.carried and not all(flow["client_carried"] for flow in result.flows)
    lost = any(flow["loss_percent"] or "resent_segments" in flow for flow in result.flows)
    assert lost or (not result.point["steady"] and result.point["caveat"])


def test_the_wires_own_rate_is_carried(target):
    (result,) = results_of(target, "traffic.load_mbps = 957")
    assert verdict(result) == (True, True)


@pytest.mark.slow
def test_random_arrivals_just_above_the_wire_lose_what_they_must(target):
    (result,) = results_of(target, 'traffic = {arrivals = "poisson", load_mbps = 965, seed = 4}')
    assert not result.carried
    assert result.flows[0]["loss_percent"] == approx(100 * (1 - 957.1 / 965), abs=0.8)


def test_a_quiet_clients_chance_arrivals_do_not_show_in_its_throughput(target):
    clients = "clients = {a.load_mbps = 100, b.load_mbps = 2}\n"
    (result,) = results_of(target, clients + 'traffic.arrivals = "poisson"')
    assert result.carried and achieved(result) == approx([100, 2], rel=0.01)


def test_a_stream_that_timeouts_stall_gets_no_figure_and_the_reason(target):
    clients = (
        'clients = {a = {protocol = "tcp", payload = 1460, load_mbps = 100}, b.load_mbps = 300}'
    )
    (result,) = results_of(target, clients + "\nwire.bad_fcs_percent = 5")
    assert achieved(result) == [None, approx(285, rel=0.01)]
    assert verdict(result) == (False, False) and result.point["jain_index"] is None
    assert "TCP timeouts decide the throughput of client a" in result.point["caveat"]


@pytest.mark.parametrize("fault", ["wire.mac_change_ms = 50", "traffic.wire_loss_percent = 1e-5"])
def test_a_stream_that_hardly_ever_resends_is_carried(target, fault):
    stream = 'clients.a = {protocol = "tcp", payload = 1460, load_mbps = 10}\n'
    (result,) = results_of(target, stream + fault)
    assert verdict(result) == (True, True)


@pytest.mark.slow
def test_a_quiet_client_that_loses_only_what_the_wire_takes_is_carried(target):
    text = """
        clients = {a.load_mbps = 200, b.load_mbps = 20}
        traffic = {wire_loss_percent = 0.02, packets = 60_000, max_window_packets = 60_000}
    """
    (result,) = results_of(target, text)
    assert 0 < result.flows[1]["loss_percent"] < 0.1
    assert verdict(result) == (True, True)


def test_a_run_of_set_length_can_be_carried(target):
    text = 'timeline.duration_ms = 300\nsweep."traffic.load_mbps" = [500, 1200]'
    assert [result.carried for result in results_of(target, text)] == [True, False]


@pytest.mark.slow
def test_a_load_that_a_small_burst_would_lose_for_good_is_not_carried(target):
    text = """
        system = {tx_ring = 8, placement = "driver|a+b+b_copier|rx_mux+tx_mux+arp+a_copier"}
        clients.b = {payload = 1024, rx_queue = 32, protocol = "ping", load_mbps = %g}
        clients.a = {payload = 64, load_mbps = %g}
        traffic = {max_warmup_packets = 4000, max_window_packets = 20_000, seed = 3}
    """
    loads = [0.8, 1.02, 1.03, 1.04, 1.05]
    results = [results_of(target, text % (213 * share, 42 * share))[0] for share in loads]
    fragile = [result for result in results if "a small burst" in result.point["caveat"]]
    assert results[0].carried and fragile
    for result in fragile:
        assert verdict(result) == (False, False)
        assert [flow["loss_percent"] for flow in result.flows] == [0, 0]


def test_a_window_that_may_not_grow_says_that_it_is_too_short(target):
    text = 'traffic.packets = 400\nsweep."traffic.max_window_packets" = [400, 10_000]'
    fixed, grown = results_of(target, text)
    assert fixed.flows[0]["sent"] == 400 and verdict(fixed) == (False, False)
    assert "raise traffic.max_window_packets" in fixed.point["caveat"]
    assert grown.flows[0]["sent"] >= 1000 and verdict(grown) == (True, True)


@pytest.mark.slow
def test_the_check_of_random_experiments_passes_a_sound_one_and_sees_each_disagreement(target):
    light, heavy = results_of(target, 'sweep."traffic.load_mbps" = [100, 1200]')
    said = " ".join(check_windows.disagreements(light, heavy))
    assert all(what in said for what in ("carried", "CPU", "a's Mb/s", "a's mean RTT"))
    findings = [check_windows.examine(target, 1, 60_000, number) for number in (4, 8)]
    assert check_windows.summarise(findings)
    assert [each.overloaded for each in findings] == [False, True]
