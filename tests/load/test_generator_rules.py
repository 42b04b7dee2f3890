"""The fell-behind and steady rules, on made-up counts."""

import random

import pytest

from coresweep.targets.generators.builtin import flow_problem, is_steady
from coresweep.targets.generators.flows import Flow, Timing

FLOW = Flow("127.0.0.1", 1235, 64, 1, 10_000)
SECOND = Timing(1, 1)


def problem(timing=SECOND, lag_ms=0.1, **changes):
    counts = {"due": 10_000, "left_in_window": 10_000, "unsent": 0, "host_drops": 0}
    counts |= {"send_error": 0, "lag_us": {"p99": lag_ms * 1000}}
    return flow_problem(FLOW, counts | changes, timing)


@pytest.mark.parametrize(
    "changes",
    [{}, {"lag_ms": 20}, {"left_in_window": 9_900}, {"due": 10, "left_in_window": 9}],
)
def test_jitter_is_no_problem(changes):
    assert problem(**changes) == ""


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"left_in_window": 9_899}, "9899 requests were sent"),
        ({"left_in_window": 10_101}, "10101 requests were sent"),
        ({"unsent": 1, "send_error": 101}, "never left; its socket said: Network is unreachable"),
        ({"lag_ms": 26}, "26.0 ms late"),
        ({"lag_ms": 6, "timing": Timing(1, 0.1)}, "6.0 ms late"),
        ({"host_drops": 1}, "dropped 1"),
        ({"due": 0, "left_in_window": 0}, "too short"),
    ],
)
def test_a_problem_says_why(changes, reason):
    assert reason in problem(**changes)


def steady(rtts_ms, received=(1000,) * 10, sent=1000):
    slices = [
        {"sent": sent, "received": count, "least_rtt_us": rtt * 1000}
        for rtt, count in zip(rtts_ms, received, strict=True)
    ]
    return is_steady(Flow("127.0.0.1", 1235, 64, 1, 10 * sent), slices, SECOND)


@pytest.mark.parametrize(
    "rtts_ms",
    [
        [0.5 * i for i in range(10)],  # an overload of 0.5%
        [500 + i for i in range(10)],  # after a long warm-up
        [50 - 5 * i for i in range(10)],  # emptying
        [1] + [40] * 9,  # full only after the window had opened
    ],
)
def test_a_queue_with_a_trend_is_not_steady(rtts_ms):
    assert not steady(rtts_ms)


@pytest.mark.parametrize("stalled", range(10))
def test_one_stall_is_no_trend(stalled):
    assert steady([80 if i == stalled else 0.3 for i in range(10)])


def test_noise_is_seldom_a_trend():
    chance = random.Random(1)
    verdicts = [steady([chance.uniform(1, 20) for _ in range(10)]) for _ in range(1000)]
    assert verdicts.count(False) <= 10


def test_random_loss_of_few_requests_is_no_trend():
    chance = random.Random(1)
    for _ in range(1000):
        received = [sum(chance.random() < 0.7 for _ in range(5)) for _ in range(10)]
        assert steady([1] * 10, received, sent=5)


def test_a_full_queue_may_wander():
    assert steady([100 + i for i in range(10)], received=[700] * 10)


def test_a_starved_flow_is_steady_but_a_peer_that_dies_is_not():
    assert steady([0] * 10, received=[0] * 10)
    assert not steady([1] * 7 + [0] * 3, received=[1000] * 7 + [0] * 3)
