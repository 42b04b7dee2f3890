"""Workloads other than UDP echo on the real kernel, under the built-in generator."""

import pytest

from harness_rig import QEMU_VIRT, coresweep, require_sdk, table

THREE_APPS = """
clients.a = {app = "rx_mostly", ratio = 20}
clients.b = {app = "tx_mostly", ratio = 20}
clients.c = {app = "tx_initiated"}
system = {kernel = "uniprocessor", kernel_config = "benchmark"}
traffic = {payload = 1000, packets = 100, warmup_s = 0.5, max_warmup_packets = 0}
sweep."traffic.load_mbps" = [2, 4]
"""


def test_each_application_carries_one_load_and_then_another(tmp_path):
    require_sdk(QEMU_VIRT, "benchmark", boots=True)
    (tmp_path / "x.toml").write_text(THREE_APPS)
    done = coresweep("run", tmp_path / "x.toml", "--out", tmp_path / "out", "--target", "qemu")
    assert done.returncode == 0, done.stdout + done.stderr
    flows = table(tmp_path / "out", "flows")
    assert [(f["client"], f["offered_mbps"]) for f in flows] == [
        (c, n) for n in "24" for c in "abc"
    ]
    for flow in flows:
        assert flow["corrupt"] == "0" and float(flow["loss_percent"]) < 10
        assert float(flow["achieved_mbps"]) == pytest.approx(float(flow["offered_mbps"]), rel=0.6)
        assert bool(flow["rtt_mean_us"]) == (flow["client"] != "c")


EVERY_LOAD = """
system = {kernel = "uniprocessor", kernel_config = "benchmark"}
clients.a = {reply_payload = 900, work_mix = "1:9, 50:1", port = 7}
clients.b = {app = "kv", reply_payload = 500, outstanding = 2, think_us = 2000, params.keys = 50}
clients.c = {protocol = "tcp", port = 80}
clients.d = {protocol = "ping"}
[traffic]
payload = 200
load_mbps = 0.5
connections = 3
packets = 100
warmup_s = 0.5
max_warmup_packets = 0
"""


@pytest.mark.slow
def test_requests_closed_loops_tcp_and_ping_run_together(tmp_path):
    require_sdk(QEMU_VIRT, "benchmark", boots=True)
    (tmp_path / "x.toml").write_text(EVERY_LOAD)
    out = tmp_path / "out"
    done = coresweep("run", tmp_path / "x.toml", "--out", out, "--target", "qemu", "--no-figures")
    assert done.returncode == 0, done.stdout + done.stderr
    flows = table(out, "flows")
    assert [flow["reply_payload"] for flow in flows] == ["900", "500", "200", "200"]
    for flow in flows:
        assert flow["corrupt"] == "0" and float(flow["loss_percent"]) < 10
        assert float(flow["achieved_mbps"]) == pytest.approx(float(flow["demand_mbps"]), rel=0.3)
