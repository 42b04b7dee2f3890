"""TCP, ping and a lossy wire, in the simulator."""

import pytest
from pytest import approx

from coresweep.build.programs import OWN_RUNTIME
from coresweep.model.adaptation import for_image, for_linux
from coresweep.support.errors import InputError
from coresweep.support.paths import COMPONENTS
from coresweep.system.modes import ProgramVariant
from coresweep.targets.sim.target import SimTarget
from harness_rig import QEMU_VIRT, achieved, points_of, results_of
from own_programs import build_programs

TCP = 'traffic.protocol = "tcp"\ntraffic.payload = 1460\n'
PING = 'traffic.protocol = "ping"\n'


def bottleneck(result):
    return result.point["bottleneck"], result.point["bottleneck_where"]


def mean_mbps(result):
    """Over the window. `achieved_mbps` is empty if a few timeouts decide it."""
    return result.flows[0]["received"] * 1460 * 8 / result.point["window_us"]


def drops(result):
    return {(row["where"], row["cause"]): row["drops"] for row in result.drops}


@pytest.mark.slow
def test_100_mb_come_back_byte_for_byte_with_and_without_loss(target):
    text = TCP + "traffic.load_mbps = 1000\ntraffic.packets = 68_494\n"
    clean, lossy = results_of(target, text + 'sweep."traffic.wire_loss_percent" = [0, 1]')
    for result in (clean, lossy):
        (flow,) = result.flows
        assert result.status == "ok" and not result.point["carried"]
        assert flow["stream_bytes"] >= flow["received"] * 1460 >= 100e6
        assert (flow["corrupt"], flow["loss_percent"]) == (0, 0)
    assert clean.flows[0]["resent_segments"] == 0 and not clean.drops
    assert drops(lossy)["wire", "lost"] > 0.01 * 2 * 68_000
    assert lossy.flows[0]["resent_segments"] > 1000
    assert bottleneck(lossy) == ("wire", "loss") and mean_mbps(lossy) < mean_mbps(clean)


@pytest.mark.sampled
@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("pipeline", ["full", "no_copier", "monolithic"])
def test_a_stream_carries_40_mbps_under_one_percent_loss(target, pipeline, seed):
    (result,) = results_of(
        target,
        f"""{TCP}
        system.pipeline = "{pipeline}"
        traffic.load_mbps = 1000
        traffic.wire_loss_percent = 1
        traffic.seed = {seed}
        timeline.duration_ms = 1500
        """,
    )
    assert result.flows[0]["resent_segments"] > 100 and mean_mbps(result) > 40


@pytest.mark.sampled
@pytest.mark.parametrize("load", [1000, 100])
@pytest.mark.parametrize("placement", ['"single_core"', "{a = 1, a_copier = 2}"])
@pytest.mark.parametrize("victim", ["driver", "a_copier", "a_tx_copier"])
def test_a_stream_resumes_sooner_after_a_restart_than_its_peer_would_time_out(
    target, victim, placement, load
):
    """The first crash comes just after the connection opens."""
    (result,) = results_of(
        target,
        f"""{TCP}
        system.placement = {placement}
        clients.a.tx_copier = true
        traffic.load_mbps = {load}
        timeline.duration_ms = 600
        crashes.{victim} = {{at_ms = 6, every_ms = 100, jitter_ms = 0.5}}
        """,
    )
    assert [row["outage_us"] < 200_000 for row in result.events] == [True] * 6
    assert result.flows[0]["received"] == result.flows[0]["sent"]


@pytest.mark.parametrize(
    "slowness",
    [
        "system.link_mbps = 10\ntraffic.connections = 4",
        'system.tx_policy = "bandwidth"\nclients.a.tx_limit_mbps = 5',
    ],
)
def test_a_queue_that_fills_is_not_taken_for_a_loss(target, slowness):
    text = f"{TCP}traffic.load_mbps = 20\ntimeline.duration_ms = 500\n{slowness}"
    (result,) = results_of(target, text)
    assert result.flows[0]["rtt_p99_us"] > 100_000 and result.flows[0]["resent_segments"] == 0


def test_a_light_stream_is_carried_and_closes_cleanly(target):
    """Its FIN also acknowledges the last echo. A reset would fail the point."""
    (result,) = results_of(target, TCP + "traffic.load_mbps = 10\ntraffic.packets = 101")
    assert result.point["carried"] and achieved(result) == [approx(10, rel=0.02)]


def test_connections_share_the_load_and_each_acknowledges_for_itself(target):
    """With 47 ms between its writes, an ACK can't wait for the next. With 12 ms it can."""
    text = TCP + "traffic.load_mbps = 1\ntraffic.packets = 200\n"
    points = points_of(text + 'sweep."traffic.connections" = [1, 4]')
    for point, acks_a_write in zip(points, (0, 1), strict=True):
        result, output = target.perform(target.stage(point))
        (flow,), segments = result.flows, output["flows"][0]["segments_to_board"]
        assert result.carried and achieved(result) == [approx(1, rel=0.01)]
        assert flow["stream_bytes"] == 1460 * segments["with_data"]
        assert segments["empty"] / segments["with_data"] == approx(acks_a_write, abs=0.03)


def test_more_connections_move_more_than_one_window_a_round_trip(target):
    text = TCP + 'traffic.load_mbps = 800\nsweep."traffic.connections" = [1, 4]'
    one, four = results_of(target, text)
    assert not one.carried and achieved(one)[0] < 700
    assert four.carried and achieved(four) == [approx(800, rel=0.01)]


def test_a_connection_that_waits_for_a_timeout_does_not_hold_the_others(target):
    text = TCP + "traffic.load_mbps = 200\ntraffic.wire_loss_percent = 5\n"
    text += 'timeline.duration_ms = 1500\nsweep."traffic.connections" = [1, 8]'
    (one,), (eight,) = (result.flows for result in results_of(target, text))
    assert eight["resent_segments"] and (eight["corrupt"], eight["loss_percent"]) == (0, 0)
    assert eight["stream_bytes"] > 4 * one["stream_bytes"]


def test_connections_outlive_a_restart_of_the_driver(target):
    text = TCP + "traffic.load_mbps = 100\ntraffic.connections = 4\ncrashes.driver.at_ms = 20"
    (result,) = results_of(target, text + "\ntimeline.duration_ms = 100")
    (flow,), (event,) = result.flows, result.events
    assert event["outage_us"] and flow["received"] == flow["sent"] > 400


def test_a_client_holds_15_connections_and_no_more(target):
    (result,) = results_of(target, TCP + "traffic.load_mbps = 100\ntraffic.connections = 15")
    assert result.carried
    with pytest.raises(InputError, match=r"traffic\.connections: client a can hold 15"):
        points_of(TCP + "traffic.connections = 16")


def test_a_stream_fills_a_slow_link_with_full_segments(target):
    (result,) = results_of(target, TCP + "system.link_mbps = 100")
    assert 0.95 * 100 * 1460 / 1538 < achieved(result)[0] < 1.002 * 100 * 1460 / 1538
    assert bottleneck(result)[0] == "wire" and not result.point["carried"]


def test_small_writes_exhaust_the_client_and_still_come_back(target):
    text = '[traffic]\nprotocol = "tcp"\ntcp_nodelay = true\npayload = 64\nload_mbps = 500\n'
    (result,) = results_of(target, text + "max_warmup_packets = 5000")
    assert result.flows[0]["resent_segments"] and result.flows[0]["loss_percent"] == 0


def test_one_wrong_bit_is_caught_though_the_nic_gives_it_a_good_checksum(target, tmp_path):
    source = (COMPONENTS / "copier/copier.c").read_text()
    flip = (
        "static int n; pool_bytes(&to.pool, copy.offset)[700] ^= frame.length > 700 && ++n == 50;"
    )
    (tmp_path / "copier.c").write_text(source.replace("sender_send(", f"{flip} sender_send("))
    modes = [COMPONENTS / each for each in ProgramVariant("copier").mode_files]
    build_programs({"copier": [tmp_path / "copier.c", *modes]}, OWN_RUNTIME, tmp_path)
    faulty = SimTarget()
    copier = {"copier.elf": (tmp_path / "copier.elf").read_bytes()}
    faulty._elfs = lambda point: target._elfs(point) | copier
    for point in points_of('traffic.packets = 10\nsweep."traffic.protocol" = ["tcp", "ping"]'):
        result = faulty.run(point)
        assert (result.status, result.flows[0]["corrupt"]) == ("invalid", 1)


@pytest.mark.slow
def test_three_protocols_share_a_system_under_poisson_arrivals_of_mixed_sizes(target):
    clients = "".join(f'clients.{each}.protocol = "{each}"\n' for each in ("udp", "tcp", "ping"))
    traffic = 'traffic = {load_mbps = 20, arrivals = "poisson", payload_mix = "64:1,1400:1"}'
    (result,) = results_of(target, clients + traffic)
    assert result.point["carried"]
    assert achieved(result) == [approx(flow["sent_mbps"], rel=0.01) for flow in result.flows]
    assert ["stream_bytes" in flow for flow in result.flows] == [False, True, False]


def test_a_ping_is_followed_through_every_component(target):
    text = (
        PING + 'traffic.load_mbps = 1\ntraffic.packets = 100\nsweep."traffic.payload" = [8, 1472]'
    )
    small, large = results_of(target, text)
    assert {"driver", "rx_mux", "a_copier", "a", "tx_mux"} <= {row["stage"] for row in small.stages}
    both_ways_us = 2 * 8 * (1514 - 60) / 1000
    assert large.flows[0]["rtt_min_us"] > small.flows[0]["rtt_min_us"] + both_ways_us


def test_the_wire_loses_its_share_each_way_by_the_seed(target):
    text = 'traffic.wire_loss_percent = 5\ntraffic.packets = 5000\nsweep."traffic.seed" = [1, 1, 2]'
    first, again, other = results_of(target, PING + text)
    assert first == again and drops(first) != drops(other)
    for result in (first, other):
        (flow,) = result.flows
        assert flow["loss_percent"] == approx(100 * (1 - 0.95**2), abs=1.3)  # three deviations
        assert drops(result) == {("wire", "lost"): approx(flow["sent"] - flow["received"], abs=8)}


@pytest.mark.parametrize("app", ["rx_mostly", "tx_mostly", "tx_initiated"])
def test_an_asymmetric_load_is_lost_one_way_only(target, app):
    text = f'clients.a = {{app = "{app}", ratio = 20}}\ntraffic.wire_loss_percent = 10'
    (result,) = results_of(target, text)
    assert result.flows[0]["loss_percent"] == approx(10, abs=2.5)


def test_real_targets_refuse_a_lossy_wire():
    text = "traffic.wire_loss_percent = 1"
    (point,) = points_of(text)
    for adapt in (for_linux, lambda point: for_image(point, QEMU_VIRT)):
        with pytest.raises(InputError, match=f"^{text.split()[0]}: .*sim"):
            adapt(point)


@pytest.mark.parametrize("key", ["work = 1", "replies = 2", 'app = "rx_mostly"'])
def test_keys_of_the_udp_applications_are_refused(key):
    with pytest.raises(InputError, match=rf"clients\.a\.{key.split()[0]}: is for udp"):
        points_of(f"{TCP}clients.a.{key}")
