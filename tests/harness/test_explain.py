"""Each kind of bottleneck is built on purpose, named, and confirmed by relieving it."""

import pytest

from coresweep.targets.sim.process import simulate
from harness_rig import achieved, points_of, results_of

SHORT = "traffic.packets = 500\ntraffic.max_warmup_packets = 2000\n"
SPREAD = "system.placement = {driver = 0, rx_mux = 1, tx_mux = 1, a_copier = 2, a = 3}\n"
NO_BUDGET = "components.driver.budget_us = 400\n"
SLOW = 'system.machine = "slow.toml"\n' + NO_BUDGET
OUR_PATH = ["driver", "rx_mux", "a_copier", "a", "tx_mux", "driver (Tx)"]


def profile(passes=600, unlocked=100, clock_mhz=2400):
    """Fast enough, whatever the shipped profile, that only what a test slows is the limit."""
    paths = ("call", "reply_recv", "signal", "signal_switch", "irq", "fast_signal")
    lines = ['extends = "imx8mm"', f"clock_mhz = {clock_mhz}", "instruction_cycles = 1.0"]
    lines += ["[kernel.smp]", *(f"{path}_cycles = {passes}" for path in paths)]
    return "\n".join([*lines, f"trap_cycles = {unlocked}"])


MACHINES = {
    "fast": profile(),
    "slow": profile(clock_mhz=400),
    "locked": profile(passes=40_000),
    "unlocked": profile(passes=40_000, unlocked=39_000),
}


def run(target, text):
    machine = "" if "system.machine" in text else 'system.machine = "fast.toml"\n'
    return results_of(target, SHORT + machine + text, **MACHINES)


def named(result):
    return tuple(result.point[f"bottleneck{end}"] for end in ("", "_where", "_binds"))


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("kind", "where", "text", "relief", "no_relief"),
    [
        ("wire", "in", "traffic.load_mbps = 150", '"system.link_mbps" = [100, 200]', "a.rx_queue"),
        (
            *("wire", "out", "traffic.load_mbps = 80\nclients.a.replies = 2"),
            *('"system.link_mbps" = [100, 200]', "a.tx_queue"),
        ),
        (
            "core",
            "1",
            SLOW + "traffic.load_mbps = 300\nclients.a.work = 15\nclients.b.work = 15",
            '"system.placement" = [{a = 1, b = 1}, {a = 1, b = 2}]',
            "",
        ),
        (
            *("component", "a", SPREAD + SLOW + "traffic.load_mbps = 400"),
            *('"clients.a.work" = [20, 12]', "a.rx_queue"),
        ),
        (
            *("budget", "driver", "traffic.load_mbps = 900\ncomponents.driver.period_us = 4000"),
            *('"components.driver.budget_us" = [60, 120]', ""),
        ),
        (
            *("budget", "a", "clients.a.work = 10\ncomponents.a.period_us = 1000"),
            *('"components.a.budget_us" = [100, 150]', "a.rx_queue"),
        ),
        (
            *("budget", "clients.a.tx_limit_mbps", 'system.tx_policy = "bandwidth"'),
            *('"clients.a.tx_limit_mbps" = [200, 300]', "a.tx_queue"),
        ),
        ("queue", "system.tx_inflight", NO_BUDGET, '"system.tx_inflight" = [1, 2]', "a.tx_queue"),
        ("queue", "clients.a.tx_queue", NO_BUDGET, '"clients.a.tx_queue" = [1, 2]', "a.rx_queue"),
        (
            "queue",
            "clients.a.rx_queue",
            SPREAD + NO_BUDGET + "traffic.load_mbps = 900\nclients.a.work = 36",
            '"clients.a.rx_queue" = [1, 64]',
            "a.tx_queue",
        ),
        (
            "lock",
            "kernel",
            SPREAD + NO_BUDGET + "clients.a.rx_queue = 8\ntraffic.load_mbps = 900",
            '"system.machine" = ["locked.toml", "unlocked.toml"]',
            "",
        ),
    ],
    ids=lambda value: value if "=" not in value else "",
)
def test_relieving_what_is_named_raises_throughput(target, kind, where, text, relief, no_relief):
    tight, relieved = run(target, f"{text}\n[sweep]\n{relief}")
    assert named(tight) == (kind, where, True)
    assert sum(achieved(relieved)) > 1.1 * sum(achieved(tight))
    if no_relief:
        first = relief.partition(",")[0] + "]"
        (other,) = run(target, f"{text}\nclients.{no_relief} = 600\n[sweep]\n{first}")
        assert sum(achieved(other)) < 1.1 * sum(achieved(tight))


@pytest.mark.parametrize(("queue", "dropping"), [(64, {"switch", "nic"}), (4096, {"switch"})])
def test_of_two_limits_the_one_further_down_is_named(target, queue, dropping):
    text = f"system.link_mbps = 300\nclients.a.work = 45\nclients.a.rx_queue = {queue}"
    (result,) = run(target, SPREAD + SLOW + text)
    assert {row["where"] for row in result.drops} == dropping
    assert named(result) == ("component", "a", True)


def test_a_carried_point_gives_its_nearest_limit_and_how_full_that_is(target):
    (wire,) = run(target, "system.link_mbps = 100\ntraffic.load_mbps = 30\nclients.a.replies = 2")
    assert named(wire) == ("wire", "out", False)
    assert wire.point["bottleneck_percent"] == pytest.approx(60 * 1538 / 1472, rel=0.01)
    (client,) = run(target, SPREAD + "traffic.load_mbps = 100\nclients.a.work = 100")
    assert named(client) == ("component", "a", False)
    assert client.point["bottleneck_percent"] == pytest.approx(client.cores[3]["busy_percent"])


def stages_of(result, client="a"):
    return {row["stage"]: row["mean_us"] for row in result.stages if row["client"] == client}


def test_the_off_board_time_is_added_only_when_asked_for_and_is_a_stage_of_its_own(target):
    plain, whole = run(target, 'sweep."traffic.off_board_rtt" = [false, true]')
    (point,) = points_of("")
    constant = point.machine.off_board_rtt_us
    assert constant > 100
    assert stages_of(whole) == pytest.approx(stages_of(plain) | {"off-board": constant})
    assert whole.flows[0]["rtt_p99_us"] == pytest.approx(plain.flows[0]["rtt_p99_us"] + constant)


def test_stages_are_in_path_order_and_their_measured_times_make_the_rtt(target):
    text = """
        system = {driver = "split", rx_filter = false}  # b could be refused for the whole window
        clients.a = {tx_copier = true, replies = 2}
        clients.b = {payload = 200, work = 200}
    """
    (point,) = points_of(SHORT + text)
    result, output = target.perform(target.stage(point))
    assert list(stages_of(result)) == [
        *("switch and wire in", "driver", "rx_mux", "a_copier", "a", "a_tx_copier", "tx_mux"),
        *("driver_tx", "NIC queue", "wire out"),
    ]
    assert result.flows[1]["loss_percent"] > 10
    followed = output["explained"]["flows"]
    for row, flow, journeys in zip(result.flows, output["flows"], followed, strict=True):
        assert sum(stages_of(result, row["client"]).values()) == pytest.approx(row["rtt_mean_us"])
        # Before any scaling.
        total_ps = sum(stage["total_ps"] for stage in journeys["stages"])
        assert total_ps / journeys["followed"] == pytest.approx(flow["rtt_ps"]["mean"], rel=1e-9)


def test_work_lengthens_its_own_stage_by_the_cpu_that_it_takes(target):
    text = 'traffic.load_mbps = 10\ntraffic.generators = 1\n[sweep]\n"clients.a.work" = [0, 40]'
    light, heavy = run(target, SPREAD + text)
    before, after = stages_of(light), stages_of(heavy)
    assert list(before)[1:7] == OUR_PATH
    assert before["switch and wire in"] == before["wire out"] == pytest.approx(1538 * 8 / 1000)
    work_us = (heavy.point["cycles_per_packet"] - light.point["cycles_per_packet"]) / 2400
    assert after.pop("a") - before.pop("a") == pytest.approx(work_us, rel=0.03)
    assert after == pytest.approx(before, abs=0.5)


def unobserved(target, stage):
    return simulate(target._simulator, stage.plan)


@pytest.mark.parametrize("text", ["", SPREAD + "traffic.payload = 100"])
def test_explaining_changes_no_result(target, text):
    stage = target.stage(points_of(SHORT + text)[0])
    _, output = target.perform(stage)
    assert output.pop("explained")
    assert output == unobserved(target, stage)


def test_sddf_is_explained_and_not_disturbed(target, sddf):
    text = f"""
        system.external = "{sddf("smp-benchmark")}"
        system.placement = {{net_virt_tx = 1}}
        traffic.load_mbps = 900
        components.ethernet_driver.period_us = 4000
        [sweep]
        "components.ethernet_driver.budget_us" = [100, 200]
    """
    tight, relieved = map(target.stage, points_of(SHORT + text))
    result, output = target.perform(tight)
    assert named(result) == ("budget", "ethernet_driver", True)
    assert achieved(target.perform(relieved)[0])[0] > 1.1 * achieved(result)[0]
    stages = stages_of(result)
    assert list(stages)[1:7] == [
        *("ethernet_driver", "net_virt_rx", "client0_net_copier", "client0", "net_virt_tx"),
        "ethernet_driver (Tx)",
    ]
    assert sum(stages.values()) == pytest.approx(result.flows[0]["rtt_mean_us"])
    assert output.pop("explained")
    assert output == unobserved(target, tight)
