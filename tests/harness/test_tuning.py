"""The keys that trade signals for latency, and what overload may cost."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmark_overload import REQUESTS, Overload
from capacity import capacity_of
from coresweep.support.errors import InputError
from coresweep.system.topology import Topology
from harness_rig import QEMU_VIRT, achieved, points_of, results_of

LONE = "traffic = {load_mbps = 10, generators = 1, packets = 200}\n"


def entries(result):
    return result.point["kernel_entries_per_packet"]


def test_each_protocol_saves_on_the_one_before(target):
    always, on_demand, lazy = results_of(
        target, LONE + 'sweep."system.signalling" = ["always", "on_demand", "lazy"]'
    )
    assert entries(always) > entries(on_demand) + 1 > entries(lazy) + 2
    # An interrupt, its acknowledgement, and a wait by each of six components in turn.
    assert entries(lazy) == pytest.approx(8, abs=0.1)


def test_coalescing_delays_a_lone_packet_and_saves_interrupts_in_a_stream(target):
    axis = 'system.rx_coalesce_us = 200\nsweep."system.rx_coalesce_frames" = [1, 16]\n'
    prompt, late = (each.flows[0]["rtt_mean_us"] for each in results_of(target, LONE + axis))
    assert late - prompt == pytest.approx(200, abs=2)
    each, together = results_of(target, "traffic.load_mbps = 200\n" + axis)
    assert entries(together) < 0.8 * entries(each)


def test_coalescing_is_refused_where_the_nic_has_none():
    Topology(replace(*points_of("system.tx_coalesce_frames = 1"), board=QEMU_VIRT))
    with pytest.raises(InputError, match="rx_coalesce_frames: the virtio NIC has no"):
        Topology(replace(*points_of("system.rx_coalesce_frames = 8"), board=QEMU_VIRT))


@pytest.mark.parametrize(
    "window",
    ["system.tx_inflight = 4", "clients.a.tx_queue = 4\ncomponents.driver.budget_us = 400"],
)
def test_a_short_tx_window_does_not_wait_for_the_coalesced_interrupt(target, window):
    axis = 'traffic.load_mbps = 300\nsweep."system.signalling" = ["lazy", "on_demand"]\n'
    lazy, on_demand = (each.flows[0]["rtt_mean_us"] for each in results_of(target, axis + window))
    assert lazy < 1.2 * on_demand


def test_a_smaller_batch_and_a_colder_buffer_each_cost_more(target):
    usual, single = results_of(target, 'traffic.load_mbps = 600\nsweep."system.batch" = [32, 1]')
    assert single.point["cpu_percent"] > 1.05 * usual.point["cpu_percent"]
    # Streamed stores don't wait for a cold line, so only a frame's first lines cost more.
    reuse = 'traffic.load_mbps = 50\nsweep."system.buffer_reuse" = ["lifo", "fifo"]'
    warm, cold = results_of(target, reuse)
    assert cold.point["cpu_percent"] > 1.005 * warm.point["cpu_percent"]


@pytest.mark.sampled
@pytest.mark.parametrize("placement", ["single_core", "two_core"])
@pytest.mark.parametrize(("payload", "work"), [(64, 0), (1472, 10)])
def test_twice_the_capacity_still_achieves_nearly_all_of_it(target, placement, payload, work):
    def at(load):
        return f"""
        system = {{placement = "{placement}", link_mbps = 2500}}
        clients.a.work = {work}
        [traffic]
        load_mbps = {load}
        payload = {payload}
        max_warmup_packets = 6000
        max_window_packets = 8000
        """

    capacity = capacity_of(*points_of(at(100)), target.run).point["capacity_mbps"]
    assert achieved(*results_of(target, at(2 * capacity)))[0] >= 0.93 * capacity


@pytest.mark.slow
@pytest.mark.parametrize(
    ("placement", "clients", "requests", "share"),
    [("one core", 4, 0, 0.85), ("own cores", 2, 0, 0.95), ("one core", 2, 1, 0.85)],
)
def test_overloading_some_clients_costs_little_and_their_neighbour_nothing(
    target, placement, clients, requests, share
):
    peak, kept, lost = Overload(placement, clients, list(REQUESTS)[requests], 8000).measure(target)
    assert (kept >= share * peak, lost) == (True, 0)


@pytest.mark.parametrize("pipeline", ["full", "forwarder", "no_copier"])
def test_an_overloaded_client_is_never_cut_off_for_good(target, pipeline):
    (result,) = results_of(
        target,
        f"""
        system.pipeline = "{pipeline}"
        clients = {{a = {{work = 50, load_mbps = 900}}, b.load_mbps = 20}}
        traffic = {{max_warmup_packets = 4000, max_window_packets = 2000}}
        """,
    )
    assert achieved(result)[0] > 200 and result.flows[1]["loss_percent"] == 0
    assert ("rejected" in {row["cause"] for row in result.drops}) == (pipeline != "forwarder")


@pytest.mark.slow
def test_a_driver_that_is_always_sending_still_receives(target):
    (result,) = results_of(
        target,
        """
        system = {tx_inflight = 0, placement = "isolate_driver"}
        components.driver.budget_us = 400
        clients = {a = {app = "tx_initiated", payload = 64, load_mbps = 500}, b.load_mbps = 20}
        traffic = {packets = 10_000, max_warmup_packets = 10_000, max_window_packets = 10_000}
        """,
    )
    assert result.flows[1]["loss_percent"] == 0


SIZES = st.sampled_from([1, 2, 3, 8, 64])


@pytest.mark.slow
@settings(max_examples=30)
@given(
    signalling=st.sampled_from(["lazy", "lazy", "always"]),
    driver=st.sampled_from(["single", "single", "split"]),
    inflight=st.sampled_from([0, 1, 2, 9, 64]),
    batch=st.sampled_from([1, 5, 256]),
    frames=st.sampled_from([1, 3, 128]),
    queues=st.tuples(SIZES, SIZES, SIZES),
    copier=st.booleans(),
    cores=st.tuples(*[st.integers(0, 3)] * 4),
    load=st.sampled_from([20, 300, 900]),
)
def test_no_choice_of_sizes_stalls_or_loses_a_buffer(
    target, signalling, driver, inflight, batch, frames, queues, copier, cores, load
):
    placement = dict(zip(("rx_mux", "tx_mux", "a", "b_copier"), cores, strict=True))
    (result,) = results_of(
        target,
        f"""
        traffic.load_mbps = {load}
        traffic.packets = 200
        traffic.max_warmup_packets = 0
        traffic.max_window_packets = 1000
        clients.a = {{rx_queue = {queues[0]}, tx_queue = {queues[1]}, replies = 2}}
        clients.b = {{rx_queue = {queues[2]}, tx_copier = {str(copier).lower()}}}
        [system]
        signalling = "{signalling}"
        driver = "{driver}"
        tx_inflight = {inflight}
        batch = {batch}
        tx_coalesce_frames = {frames}
        placement = {str(placement).replace(":", " =")}
        """,
    )
    assert min(achieved(result)) > 0


@pytest.mark.slow
def test_the_thesis_protocol_drops_at_the_mux_and_ours_at_the_nic(target):
    text = "traffic = {load_mbps = 400, packets = 500, max_warmup_packets = 4000}\n"
    text += "clients.a.work = 100\n"
    neighbour = "clients.b.load_mbps = 20\ncomponents.b.priority = 105\n"
    for more, where in [
        ('system.signalling = "on_demand"', "rx_mux"),
        ("", "nic"),
        (neighbour + "system.rx_filter = false", "rx_mux"),
        (neighbour, "nic"),
    ]:
        (result,) = results_of(target, text + more)
        assert {row["where"] for row in result.drops} == {where}
    assert result.flows[1]["loss_percent"] == 0
    assert points_of("")[0].experiment.system.signalling == "lazy"
