"""`results_of` checks each point: no corrupt reply, and every buffer home after traffic stops."""

import pytest

from coresweep.model.placement import canonical
from harness_rig import points_of, results_of

SHARES = 4


@pytest.mark.sampled
@pytest.mark.parametrize("share", range(SHARES))
@pytest.mark.parametrize(("driver", "count"), [("single", 51), ("split", 187)])
def test_every_placement_echoes(driver, count, share, target):
    points = points_of(
        f'[system]\ndriver = "{driver}"\nplacement = "all"\n'
        "[traffic]\nload_mbps = 700\npackets = 1000\nmax_window_packets = 2000"
    )
    assert len(points) == count
    for point in points[share::SHARES]:
        result = target.run(point)
        (flow,) = result.flows
        seen = (result.status, result.reason, flow["corrupt"], flow["received"])
        assert seen == ("ok", "", 0, flow["sent"]), canonical(point.placement)
        assert flow["achieved_mbps"] == pytest.approx(700, rel=0.03)


@pytest.mark.parametrize("placement", ["single_core", "a|a_copier+a_tx_copier|driver_tx|rx_mux"])
def test_odd_sizes_and_tiny_queues_under_overload_lose_no_buffer(placement, target):
    results = results_of(
        target,
        f"""
        [system]
        driver = "split"
        placement = "{placement}"
        tx_inflight = 3
        [clients.a]
        tx_copier = true
        replies = 3
        rx_queue = 5
        tx_queue = 1
        [traffic]
        load_mbps = 900
        packets = 1000
        max_warmup_packets = 2000
        max_window_packets = 1000
        [sweep]
        "traffic.payload" = [301, 1471]
        """,
    )
    for result in results:
        assert 0 < result.flows[0]["loss_percent"] < 100
        assert sum(row["drops"] for row in result.drops) > 0


@pytest.mark.parametrize("payload", [8, 9, 17, 18, 19, 63])
def test_payloads_about_the_shortest_frame_come_back_whole(payload, target):
    (result,) = results_of(target, f"[traffic]\npayload = {payload}\nload_mbps = 1\npackets = 100")
    assert result.flows[0]["received"] == result.flows[0]["sent"] >= 100


def test_seven_limited_clients_are_all_served_by_a_timer_on_its_own_core(target):
    clients = "".join(
        f"[clients.c{i}]\ntx_limit_mbps = {20 + i}\nrx_queue = 16\ntx_queue = 16\n"
        for i in range(7)
    )
    system = '[system]\ntx_policy = "bandwidth"\nplacement = {timer = 3, c0 = 1, tx_mux = 2}\n'
    (result,) = results_of(target, system + clients + "[traffic]\nload_mbps = 50")
    timer_cores = [row["core"] for row in result.components if row["component"] == "timer"]
    assert timer_cores == [3], "the timer moved between cores, on which seL4 can stall"
    for i, flow in enumerate(result.flows):
        assert flow["achieved_mbps"] == pytest.approx((20 + i) * 1472 / 1514, rel=0.02)
