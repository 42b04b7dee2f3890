"""Two clients on their own cores that together want more than the Tx link."""

import pytest

from harness_rig import achieved, results_of

HEADERS = 42
WIRE_MBPS = 1000 * 1472 / 1538


def contest(target, policy, a="", b=""):
    (result,) = results_of(
        target,
        f"""
        [system]
        placement = "two_clients"
        tx_policy = "{policy}"
        [clients.a]
        replies = 2
        {a}
        [clients.b]
        replies = 2
        {b}
        [traffic]
        load_mbps = 400
        """,
    )
    assert result.point["steady"] or policy == "fifo"  # which swings from one client to the other
    assert not result.point["carried"]
    return result


def frame_mbps(result):
    return [f["achieved_mbps"] * (f["payload"] + HEADERS) / f["payload"] for f in result.flows]


@pytest.mark.sampled
@pytest.mark.parametrize("policy", ["round_robin", "deficit"])
def test_alike_clients_get_half_each(policy, target):
    assert achieved(contest(target, policy)) == pytest.approx([478, 478], rel=0.03)


@pytest.mark.slow
def test_fifo_fills_the_link(target):
    assert sum(achieved(contest(target, "fifo"))) == pytest.approx(WIRE_MBPS, rel=0.01)


@pytest.mark.sampled
@pytest.mark.parametrize("winner", [0, 1])
def test_priority_gives_the_higher_its_demand_and_the_other_the_rest(winner, target):
    rates = achieved(contest(target, "priority", **{"ab"[winner]: "tx_priority = 1"}))
    assert rates[winner] >= 0.99 * 800
    assert sum(rates) == pytest.approx(WIRE_MBPS, rel=0.01)


def test_bandwidth_holds_one_to_its_limit_and_leaves_the_other_its_demand(target):
    result = contest(target, "bandwidth", a="tx_limit_mbps = 100")
    assert achieved(result)[0] == pytest.approx(97.2, rel=0.02)
    assert achieved(result)[1] == pytest.approx(800, rel=0.01)
    assert result.flows[1]["loss_percent"] == 0


@pytest.mark.slow
def test_deficit_is_fair_in_bytes_where_round_robin_is_fair_in_frames(target):
    small, large = frame_mbps(contest(target, "deficit", a="payload = 600"))
    assert small == pytest.approx(large, rel=0.03)
    small, large = frame_mbps(contest(target, "round_robin", a="payload = 600"))
    assert small / 642 == pytest.approx(large / 1514, rel=0.03)


@pytest.mark.sampled
@pytest.mark.parametrize(("seed", "generators"), [(1, 4), (2, 4), (5, 4), (1, 1)])
def test_a_full_switch_favours_neither_of_two_alike_clients(seed, generators, target):
    (result,) = results_of(
        target,
        '[system]\nplacement = "two_clients"\n[clients.a]\n[clients.b]\n'
        f"[traffic]\nload_mbps = 800\nseed = {seed}\ngenerators = {generators}",
    )
    assert achieved(result) == pytest.approx([478, 478], rel=0.03)


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("limit", "load", "carried"), [(10, 11, False), (1, 2, False), (10, 5, True)]
)
def test_a_quiet_client_beside_a_busy_one_is_judged_on_enough_requests(
    limit, load, carried, target
):
    (result,) = results_of(
        target,
        '[system]\nplacement = "two_clients"\ntx_policy = "bandwidth"\n[clients.a]\n'
        f"[clients.b]\nload_mbps = {load}\ntx_limit_mbps = {limit}\n"
        "[traffic]\nload_mbps = 800\nmax_warmup_packets = 4000",
    )
    assert result.point["carried"] == carried
    assert achieved(result)[1] == pytest.approx(min(load, limit * 1472 / 1514), rel=0.025)
