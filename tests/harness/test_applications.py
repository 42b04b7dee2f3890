"""The asymmetric applications of thesis 7.2, in the simulator."""

from dataclasses import replace

import pytest
from pytest import approx

from coresweep.model.adaptation import for_linux
from coresweep.support.errors import InputError
from coresweep.targets.lab.offer import beyond_ipbench
from harness_rig import achieved, points_of, results_of

APPS = ("rx_mostly", "tx_mostly", "tx_initiated")


def client(app, more=""):
    return f'clients.a.app = "{app}"\nclients.a.ratio = 200\n{more}'


@pytest.mark.sampled
@pytest.mark.parametrize("app", APPS)
def test_the_load_is_of_one_direction_and_takes_fewer_instructions_than_echo(target, app):
    unthrottled = "components.driver.budget_us = 400"  # or the few RTTs would scatter widely
    (echo,) = results_of(target, unthrottled)
    (point,) = points_of(client(app, unthrottled))
    result, output = target.perform(target.stage(point))
    (flow,) = result.flows
    assert result.status == "ok" and result.point["carried"]
    assert (flow["achieved_mbps"], flow["loss_percent"]) == (approx(500, rel=0.02), 0)
    assert result.point["instructions_per_packet"] < echo.point["instructions_per_packet"]
    assert ("rtt_mean_us" in flow) == (app != "tx_initiated")
    busy = [output["closed"][key] - output["opened"][key] for key in ("wire_in_ps", "wire_out_ps")]
    minor, major = reversed(busy) if app == "rx_mostly" else busy
    assert major / 1e6 / result.point["window_us"] == approx(500 / 957.1, rel=0.02)
    assert (minor > 0) == (app != "tx_initiated") and minor < major / 150


@pytest.mark.parametrize(("app", "way"), list(zip(APPS, ("in", "out", "out"), strict=True)))
def test_what_the_wire_cannot_carry_is_loss(target, app, way):
    (result,) = results_of(target, client(app, "traffic.load_mbps = 1914.2"))
    assert result.point["steady"] and not result.point["carried"]
    assert achieved(result) == [approx(957.1, rel=0.02)]
    assert result.flows[0]["loss_percent"] == approx(50, abs=3)
    assert (result.point["bottleneck"], result.point["bottleneck_where"]) == ("wire", way)


def test_reports_tell_the_loss_that_the_board_counted(target):
    (result,) = results_of(
        target, client("rx_mostly", "clients.a.work = 30\ntraffic.load_mbps = 900")
    )
    (flow,) = result.flows
    dropped = sum(row["drops"] for row in result.drops)
    assert dropped > flow["sent"] / 10
    assert flow["sent"] - flow["received"] == approx(dropped, rel=0.1)
    assert flow["achieved_mbps"] == approx(900 * (1 - dropped / flow["sent"]), rel=0.05)


def test_the_thesis_ratio_is_the_default_and_a_window_has_whole_bursts(target):
    (result,) = results_of(
        target, 'clients.a.app = "tx_mostly"\ntraffic = {payload = 8, load_mbps = 1}'
    )
    assert (result.flows[0]["sent"], result.flows[0]["received"]) == (30_000, 30_000)
    assert achieved(result) == [approx(1, rel=0.001)]


@pytest.mark.slow
def test_all_four_share_a_system_with_one_tx_buffer_each(target):
    tables = (
        f'clients.{app} = {{app = "{app}", ratio = 50, tx_queue = 1}}' for app in (*APPS, "echo")
    )
    (result,) = results_of(
        target, "\n".join(tables) + "\ntraffic.load_mbps = 20\ntraffic.packets = 500"
    )
    assert achieved(result) == [approx(20, rel=0.05)] * 4


def test_a_packet_that_was_not_ordered_so_is_corrupt(target):
    """Echo sends the order back, and Rx-mostly's totals are of another ratio."""
    for app, workload in (("echo", "pull 10"), ("rx_mostly", "sink 300")):
        (point,) = points_of(client(app, "traffic = {packets = 10, max_warmup_packets = 0}"))
        result, _ = target.perform(target.stage(point), [f"workload {workload}"])
        assert result.status == "invalid" and result.flows[0]["corrupt"]


def test_a_client_that_reports_too_seldom_gives_no_figure(target):
    """The client reports one packet in 100,000, and the generator waits for one in 10."""
    (point,) = points_of('clients.a = {app = "rx_mostly", ratio = 100000}')
    stage = target.stage(replace(point, window_packets=10))
    plan = [
        line.replace("max_warmup_packets 100000", "max_warmup_packets 0") for line in stage.plan
    ]
    result, _ = target.perform(replace(stage, plan=plan), ["workload sink 10"])
    assert result.status != "ok" and not result.flows[0]["received"]


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (client("rx_mostly", "clients.a.replies = 2"), "clients.a.replies"),
        (client("tx_mostly", 'traffic.arrivals = "poisson"'), "traffic.arrivals"),
        (client("tx_initiated", 'traffic.payload_mix = "64:1,128:1"'), "traffic.payload_mix"),
        ('clients.a = {app = "rx_mostly", load_mbps = 1}\nclients.b = {}', "clients.a.ratio"),
        ('network.generator = "nowhere"', "network"),
    ],
)
def test_what_cannot_work_is_refused(text, key):
    with pytest.raises(InputError, match=key):
        points_of(text)


@pytest.mark.parametrize("app", APPS)
def test_ipbench_and_linux_refuse_them(app):
    (point,) = points_of(client(app))
    assert beyond_ipbench(point).startswith("clients.a.app")
    with pytest.raises(InputError, match=r"clients\.a\.app"):
        for_linux(point)
