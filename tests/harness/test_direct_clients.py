"""With no mux or ARP component, the driver and the client make those components' checks."""

import pytest

from coresweep.model.sweep import load_sweep
from coresweep.targets.sim import audit
from harness_rig import points_of

SYSTEMS = [
    'pipeline = "direct"',
    'pipeline = "direct", driver = "split"',
    'pipeline = "monolithic"',
]

# Its name does not start with bad_, so the audit holds it to having every buffer at the end.
CARELESS_APP = """
#include "client/misbehaving.h"

static bool breach(void) {
    static const uint32_t lengths[] = {0, BUFFER_SIZE + 1, 1 << 16 | 60}; /* as if `awaited` */
    static uint32_t due;
    struct buffer buffer;
    if (netif_tx()->active.tail > due && sender_take(netif_tx(), &buffer)) {
        due += 20;
        buffer.length = lengths[due % 3];
        queue_put(&netif_tx()->active, buffer);
        queue_put(&netif_tx()->active, (struct buffer){.offset = 1, .length = 60});
    }
    return true;
}

MISBEHAVING_APP(careless, breach)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("system", "checker"), list(zip(SYSTEMS, ["driver", "driver_tx", "a"], strict=True))
)
def test_bad_descriptors_are_counted_and_their_buffers_come_back(target, tmp_path, system, checker):
    (tmp_path / "apps").mkdir()
    (tmp_path / "apps/careless.c").write_text(CARELESS_APP)
    (tmp_path / "x.toml").write_text(
        f"""
        system = {{{system}}}
        clients.a = {{app = "careless", tx_queue = 16}}
        traffic = {{load_mbps = 50, packets = 400}}
        sweep."system.signalling" = ["lazy", "on_demand"]
        """
    )
    for point in load_sweep(tmp_path / "x.toml").points:
        result = target.run(point)
        assert (result.status, result.flows[0]["loss_percent"]) == ("ok", 0), result.reason
        each = pytest.approx(result.flows[0]["sent"] / 18, abs=2)
        assert {(row["where"], row["cause"]): row["drops"] for row in result.drops} == {
            (checker, "bad_length"): each,
            (checker, "bad_descriptor"): each,
        }


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("asked", ["nobody", "client"])
def test_broadcasts_are_accounted_for_and_hide_no_lost_request(target, system, asked):
    text = f"""
        system = {{{system}}}
        traffic = {{load_mbps = 100, packets = 500}}
        wire = {{broadcasts_per_s = 10_000, broadcasts_ask_for = "{asked}"}}
        """
    stage = target.stage(*points_of(text))
    result, output = target.perform(stage)
    assert (result.status, result.flows[0]["loss_percent"]) == ("ok", 0), result.reason
    strangers = [("a", "not_for_us")] if asked == "nobody" else []
    assert [(row["where"], row["cause"]) for row in result.drops] == strangers
    output["flows"][0]["unanswered_in_run"] += 1
    assert "drops were counted" in audit.find_problem(stage.topology, output)
