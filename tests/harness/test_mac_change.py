"""wire.mac_change_ms. A reply to the old address is lost on the wire."""

import pytest

from harness_rig import results_of

MID_RUN = "wire.mac_change_ms = 20.3\ntimeline.duration_ms = 50\n"
EACH_WAY = 'sweep."wire.mac_change_arp" = ["gratuitous_request", "gratuitous_reply", "request"]'
PIPELINES = ("full", "forwarder", "no_copier", "direct", "monolithic")


@pytest.mark.sampled
@pytest.mark.parametrize(
    "text",
    [
        *(f'system.pipeline = "{name}"' for name in PIPELINES),
        'system.placement = "two_clients"\nclients = {a = {tx_copier = true}, b = {}}',
        'clients.a.app = "tx_initiated"',
    ],
)
def test_only_a_reply_that_was_on_its_way_goes_to_the_old_address(target, text):
    for result in results_of(target, f"{text}\ntraffic.load_mbps = 20\n{MID_RUN}{EACH_WAY}"):
        for flow in result.flows:
            assert flow["received"] >= flow["sent"] - 1 > 50, "replies went to the old address"


def test_replies_that_were_queued_for_the_old_address_are_lost_and_counted(target):
    (result,) = results_of(target, MID_RUN + "traffic.load_mbps = 900")
    drops = {(row["where"], row["cause"]): row["drops"] for row in result.drops}
    assert 0 < drops["wire", "lost"] < 64
    assert drops["wire", "lost"] == result.flows[0]["sent"] - result.flows[0]["received"]
