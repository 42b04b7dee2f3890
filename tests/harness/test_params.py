"""Parameters that a C file declares, and the part of the policy interface that uses them."""

import pytest

from coresweep.model.ineffective_keys import idle_key_warnings
from coresweep.model.sweep import load_sweep
from coresweep.support.errors import InputError
from coresweep.support.paths import CONFIGS
from harness_rig import achieved, results_of

OVERLOAD = """
    system.placement = "two_clients"
    components.driver.budget_us = 200
    traffic = {load_mbps = 400, max_window_packets = 6000}
    clients.a.replies = 2
    clients.b.replies = 2
"""
# It keeps few frames in flight, drops by what the header says, and traps if the mux misleads it.
WATCHFUL = """
#include "mux/queues.h"
PARAM(window, 4, 1, 64);
PORT_PARAM(longest, 1514);
static int turn;
static uint32_t out[MAX_PORTS];

static void completed(int port, uint32_t frames) { out[port] -= frames; }

static int pick(const struct tx_mux_config *mux) {
    for (int tried = 0; tried < (int)mux->port_count; tried++) {
        int port = turn;
        turn = port_after(mux, turn);
        while (tx_waiting(port) && read_big_endian(tx_header(port) + 12, 2) == 0x0800 &&
               (int64_t)read_big_endian(tx_header(port) + 16, 2) > longest[port]) {
            tx_drop(port);
        }
        if (out[port] != tx_inflight(port) || (tx_waiting(port) && !tx_depth(port)) ||
            tx_depth(port) > 513) {
            __builtin_trap();
        }
        if (out[port] < window && tx_waiting(port)) {
            out[port]++;
            return port;
        }
    }
    return NO_PORT;
}
TX_POLICY(watchful, .pick = pick, .completed = completed)
"""


def sweep_with(folder, text, policy=WATCHFUL):
    (folder / "policies").mkdir(exist_ok=True)
    (folder / "policies/watchful.c").write_text(policy)
    (folder / "x.toml").write_text('system.tx_policy = "watchful"\n' + text)
    return load_sweep(folder / "x.toml")


@pytest.mark.slow
@pytest.mark.parametrize("muxes", ["single", "split"])
def test_a_policy_sees_depths_headers_and_completions(target, tmp_path, muxes):
    text = f'system.muxes = "{muxes}"\nsystem.check = true\ncomponents.driver.budget_us = 400\n'
    text += (
        'traffic = {load_mbps = 300, payload_mix = "1472:1, 1000:1", max_window_packets = 3000}\n'
    )
    text += "clients = {a = {params.longest = 1200}, b = {replies = 10, load_mbps = 20}}\n"
    text += 'sweep."components.tx_mux.params.window" = [1, 32]'
    narrow, wide = map(target.run, sweep_with(tmp_path, text).points)
    assert narrow.ok and wide.ok, (narrow.reason, wide.reason)
    assert [flow["loss_percent"] for flow in wide.flows] == pytest.approx([50, 0], abs=3)
    assert achieved(narrow)[1] == pytest.approx(200, rel=0.03)  # so each completion woke the mux
    entries = [each.point["kernel_entries_per_packet"] for each in (narrow, wide)]
    assert entries[0] > 1.03 * entries[1]


def test_weights_share_the_link(target):
    text = 'system.tx_policy = "weighted_round_robin"\nsweep."clients.b.params.weight" = [1, 3]'
    even, uneven = map(achieved, results_of(target, OVERLOAD + text))
    assert even[1] / even[0] == pytest.approx(1, rel=0.02)
    assert uneven[1] / uneven[0] == pytest.approx(3, rel=0.02)


def test_the_pacer_keeps_its_rate_and_is_named_as_the_limit(target):
    text = 'system.tx_policy = "pacer"\ncomponents.tx_mux.params.rate_mbps = 700'
    (result,) = results_of(target, OVERLOAD + text)
    assert achieved(result) == pytest.approx([350 * 1472 / 1538] * 2, rel=0.02)
    assert result.point["bottleneck_where"] == "system.tx_policy"


@pytest.mark.slow
def test_fq_codel_is_fair_in_bytes_and_keeps_the_queue_near_its_target(target):
    text = OVERLOAD.replace("max_window_packets = 6000", "packets = 20000")
    text += 'system.tx_policy = "fq_codel"\nclients.b.payload = 900\n'
    low, high = results_of(
        target, text + 'sweep."components.tx_mux.params.target_us" = [500, 3500]'
    )
    a, b = achieved(low)
    assert a * 1514 / 1472 == pytest.approx(b * 942 / 900, rel=0.03)
    gap_us = high.flows[0]["rtt_p50_us"] - low.flows[0]["rtt_p50_us"]
    assert gap_us == pytest.approx(3000, abs=400) and low.flows[0]["rtt_p99_us"] < 3500
    assert "by_policy" in {row["cause"] for row in low.drops}


@pytest.mark.slow
def test_the_shipped_comparison_has_every_policy_and_the_pacer_halves_the_tail(target):
    points = load_sweep(CONFIGS / "policies_latency.toml").points
    by_policy = {each.experiment.system.tx_policy: each for each in reversed(points)}
    assert by_policy.keys() == {path.stem for path in CONFIGS.glob("../components/mux/policy/*.c")}
    paced, plain = (target.run(by_policy[name]).flows[1] for name in ("pacer", "round_robin"))
    assert paced["rtt_p99_us"] < 0.6 * plain["rtt_p99_us"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("components.tx_mux.params.windw = 1", "declares no such PARAM; did you mean window"),
        ("components.tx_mux.params.window = 65", "params.window: should be from 1 to 64, not 65"),
        ("components.tx_mux.params.window = 1.5", "should be a valid integer, not 1.5"),
        ('sweep."clients.a.params.longest" = [9223372036854775808]', "should be from"),
        ("components.tx_mux.params.longest = 1", r"belongs in clients\.NAME\.params"),
        ("clients.a.params.window = 1", r"belongs in the Tx mux's components\.NAME\.params"),
        ("components.rx_mux.params.window = 1", "no such PARAM; it has none"),
        ("clients.a.params.longest = 1\ncomponents.a.params.longest = 2", "keep one"),
        ('sweep."components.tx_mux.params" = [1]', "should be a key's whole path"),
    ],
)
def test_a_wrong_value_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        sweep_with(tmp_path, text)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ("PARAM(window, FOUR)", "plain whole numbers"),
        ("PARAM(window, 010)", "plain whole numbers"),
        ("PARAM(window, 4, 1)", "plain whole numbers"),
        ("PARAM(window, 4, 5, 6)", "outside its range"),
        ("PARAM(window, 4);\n#if 0\nPARAM(hidden, 1);\n#endif\nint x", "parameter hidden itself"),
    ],
)
def test_a_wrong_declaration_is_refused(target, tmp_path, new, message):
    policy = WATCHFUL.replace("PARAM(window, 4, 1, 64)", new)
    with pytest.raises(InputError, match=rf"(?s)watchful\.c.*{message}"):
        target.build(sweep_with(tmp_path, "components.tx_mux.params.window = 5", policy).points)


def test_a_comment_or_a_macro_of_the_users_own_declares_nothing(target, tmp_path):
    policy = '#include "mux/policy.h"\n#define PARAM(x) x\nstatic int turn;\n'
    policy += "static int pick(const struct tx_mux_config *m) { return next_in_turn(m, &turn); }\n"
    target.build(
        sweep_with(tmp_path, "", policy + "TX_POLICY(watchful, .pick = PARAM(pick))").points
    )
    with pytest.raises(InputError, match="no such PARAM"):
        sweep_with(tmp_path, "components.tx_mux.params.old = 1", "/* PARAM(old, 1); */" + WATCHFUL)


def test_a_sweep_of_another_policys_parameter_is_flagged(tmp_path):
    def warnings(name):
        (tmp_path / "policies").mkdir(exist_ok=True)
        (tmp_path / "policies/draft.c").write_text('#include "lib/param.h"\nPARAM(x, 1 << 4);')
        return idle_key_warnings(sweep_with(tmp_path, f'sweep."{name}" = [9, 10]'), "sim")

    assert warnings("components.tx_mux.params.window") == []
    assert "changes nothing here" in warnings("components.tx_mux.params.rate_mbps")[0]
    assert "changes nothing here" in warnings("clients.a.params.weight")[0]
