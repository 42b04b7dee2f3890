"""TCP, ping and a lossy wire, in the simulator."""

import pytest
from pytest import approx

from coresweep.build.programs import OWN_RUNTIME
from coresweep.model.adaptation import for_image, for_linux
from coresweep.model.sweep import load_sweep
from coresweep.support.errors import InputError
from coresweep.support.paths import COMPONENTS, ROOT
from coresweep.system.modes import ProgramVariant
from coresweep.targets.sim.target import SimTarget
from harness_rig import QEMU_VIRT, achieved, points_of, results_of
from own_programs import build_programs

TCP = 'traffic.protocol = "tcp"\ntraffic.payload = 1460\n'
PING = 'traffic.protocol = "ping"\n'


def bottleneck(result):
    return result.point["bottleneck"], result.point["bottleneck_where"]


def drops(result):
    return {(row["where"], row["cause"]): row["drops"] for row in result.drops}


@pytest.mark.slow
def test_100_mb_come_back_byte_for_byte_with_and_without_loss(target):
    clean, lossy = map(target.run, load_sweep(ROOT / "configs/tcp_100mb.toml").points)
    for result in (clean, lossy):
        (flow,) = result.flows
        assert result.status == "ok" and not result.point["carried"]
        assert flow["stream_bytes"] >= flow["received"] * 1460 >= 100e6
        assert (flow["corrupt"], flow["loss_percent"]) == (0, 0)
    assert clean.flows[0]["resent_segments"] == 0 and not clean.drops
    assert drops(lossy)["wire", "lost"] > 0.01 * 2 * 68_000
    assert lossy.flows[0]["resent_segments"] > 1000
    assert bottleneck(lossy) == ("wire", "loss") and achieved(lossy) < achieved(clean)


def test_a_light_stream_is_carried_and_closes_cleanly(target):
    """Its FIN also acknowledges the last echo. A reset would fail the point."""
    (result,) = results_of(target, TCP + "traffic.load_mbps = 10\ntraffic.packets = 101")
    assert result.point["carried"] and achieved(result) == [approx(10, rel=0.02)]


def test_a_stream_fills_a_slow_link_with_full_segments(target):
    (result,) = results_of(target, TCP + "system.link_mbps = 100")
    assert 0.95 * 100 * 1460 / 1538 < achieved(result)[0] < 1.002 * 100 * 1460 / 1538
    assert bottleneck(result)[0] == "wire" and not result.point["carried"]


def test_small_writes_exhaust_the_client_and_still_come_back(target):
    text = 'traffic = {protocol = "tcp", payload = 64, load_mbps = 500, max_warmup_packets = 5000}'
    (result,) = results_of(target, text)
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


@pytest.mark.parametrize(
    "text", [TCP, 'clients.a.protocol = "ping"', "traffic.wire_loss_percent = 1"]
)
def test_real_targets_refuse_them(text):
    (point,) = points_of(text)
    for adapt in (for_linux, lambda point: for_image(point, QEMU_VIRT)):
        with pytest.raises(InputError, match=f"^{text.split()[0]}: .*sim"):
            adapt(point)


@pytest.mark.parametrize("key", ["work = 1", "replies = 2", 'app = "rx_mostly"'])
def test_keys_of_the_udp_applications_are_refused(key):
    with pytest.raises(InputError, match=rf"clients\.a\.{key.split()[0]}: is for udp"):
        points_of(f"{TCP}clients.a.{key}")
