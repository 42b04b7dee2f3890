"""Debian's kernel in the full engine. A boot takes seconds, so each test gets much from its own."""

import gzip
import json

import pytest

from coresweep.build.debian_kernel import RELEASE, find_debian_kernel
from coresweep.model.linux_table import SIMULATED_LINUX
from coresweep.support.errors import InputError
from coresweep.targets.sim import booted
from coresweep.targets.sim.loader import OTHER
from harness_rig import coresweep, points_of, table

pytestmark = pytest.mark.slow

BRIEF = """
system.os = "linux"
traffic.max_warmup_packets = 0
traffic.max_window_packets = 600
traffic.packets = 600
"""


@pytest.fixture(autouse=True)
def kernel(monkeypatch):
    monkeypatch.setenv("CORESWEEP_TRANSLATE", "off")  # these runs are too short to repay it
    try:
        return find_debian_kernel()
    except InputError as error:
        pytest.skip(f"NOT TESTED AGAINST THE REAL LINUX: {error}")


def run(target, text):
    (point,) = target.adapt(points_of(BRIEF + text))
    return target.run(point)


def echoed(target, text):
    result = run(target, text)
    assert result.status == "ok", result.reason
    for flow in result.flows:
        assert (flow["corrupt"], flow["received"]) == (0, flow["sent"])
        assert flow["sent"] >= 100
    return result


def busiest_core(result, name):
    rows = (row for row in result.components if row["component"] == name)
    return max(rows, key=lambda row: row["busy_percent"])["core"]


def test_a_sweep_echoes_every_byte_on_one_core_and_on_four_beside_sel4(tmp_path):
    (tmp_path / "x.toml").write_text(
        BRIEF
        + """
        [variants.one]
        "system.cores" = 1
        [variants.four]
        [variants.ours]
        "system.os" = "sel4"
        [sweep]
        "traffic.load_mbps" = [50, 100]
        """
    )
    out = tmp_path / "out"
    done = coresweep("run", tmp_path / "x.toml", "--out", out, "--jobs", 1, "--no-figures")
    assert done.returncode == 0, done.stderr
    for flow in table(out, "flows"):
        assert (flow["corrupt"], flow["received"]) == ("0", flow["sent"])
        assert float(flow["achieved_mbps"]) == pytest.approx(float(flow["offered_mbps"]), rel=0.03)
    with_interrupts = [int(row["point"]) for row in table(out, "cores") if row["interrupt_percent"]]
    assert with_interrupts == [0, 1, *[2] * 4, *[3] * 4]
    assert ["Linux" in row["extrapolated"] for row in table(out, "points")] == [1, 1, 1, 1, 0, 0]
    kernels = json.loads((out / "manifest.json").read_text())["kernels"]
    assert kernels["linux/debian"]["version"] == RELEASE


def test_one_boot_of_two_cores_serves_every_setting_and_another_repeats_it(target, monkeypatch):
    boots, boot = [], booted._Original._boot
    monkeypatch.setattr(booted._Original, "_boot", lambda *all: boots.append(1) or boot(*all))
    two = "system.cores = 2\ntraffic.load_mbps = 100\n"

    apart = two + 'system.placement = "a|driver"\n'
    plain = echoed(target, apart)
    assert (busiest_core(plain, "a"), busiest_core(plain, "driver")) == (0, 1)
    for core in plain.cores:
        rows = [row for row in plain.components if row["core"] == core["core"]]
        for share in ("busy_percent", "kernel_percent", "interrupt_percent"):
            assert sum(row[share] for row in rows) == pytest.approx(core[share])
        assert 0 < core["interrupt_percent"] < core["kernel_percent"] <= core["busy_percent"]
    for row in plain.components:
        is_in_user_code = row["busy_percent"] > row["kernel_percent"]
        assert is_in_user_code == (row["component"] == "a")
        if row["component"] != OTHER:
            assert row["interrupt_percent"] == (0 if is_in_user_code else row["busy_percent"])
    assert 2 < plain.point["kernel_entries_per_packet"] < 3  # two calls, and few interrupts
    assert 0 < plain.point["ipis_per_packet"] < 1
    assert 1000 < plain.flows[0]["rtt_max_us"] < 1300  # the driver's coalescing

    batched = echoed(target, apart + "linux.batch = 32")
    assert batched.point["kernel_entries_per_packet"] < plain.point["kernel_entries_per_packet"] - 1
    prompt = echoed(target, apart + "linux.rx_coalesce_frames = 1")
    assert prompt.flows[0]["rtt_p50_us"] < plain.flows[0]["rtt_p50_us"] / 3

    clients = """
    system.placement = {driver = 1, a = 1, b = 0, c = 1, d = 0}
    clients.a = {payload = 64, load_mbps = 3, reply_payload = 1000}
    clients.b = {protocol = "tcp", payload = 1460, load_mbps = 30}
    clients.c = {protocol = "ping", load_mbps = 30}
    clients.d = {load_mbps = 30}
    """
    mixed = echoed(target, two + clients)
    assert (busiest_core(mixed, "a"), busiest_core(mixed, "b")) == (1, 0)
    assert [flow["own_cpu_percent"] > 0 for flow in mixed.flows] == [True, True, False, True]

    # Linux times its own idleness, in steps of 10 ms, from the system counter.
    probed = echoed(target, "system.cores = 2\nsystem.probes = true\ntraffic.load_mbps = 7").point
    assert probed["window_us"] > 1e6
    assert probed["probe_cpu_percent"] == pytest.approx(probed["cpu_percent"], abs=2.5)

    assert len(boots) == 1
    booted.forget_booted()
    assert echoed(target, apart) == plain
    assert len(boots) == 2


def test_ones_own_kernel_is_booted_and_says_that_it_lacks_the_driver(target, kernel, tmp_path):
    (tmp_path / "Image.gz").write_bytes(gzip.compress(kernel.image, 0))
    result = run(target, f'system.cores = 1\nlinux.kernel = "{tmp_path}/Image.gz"')
    assert result.status == "failed"
    assert result.reason.startswith("Linux did not boot: coresweep-init: the kernel has no driver")


def test_the_bottleneck_command_says_how_far_to_trust_linux(tmp_path):
    (tmp_path / "x.toml").write_text(BRIEF + "system.cores = 1\ntraffic.load_mbps = 50")
    done = coresweep("bottleneck", tmp_path / "x.toml", "--jobs", 1)
    assert done.returncode == 0 and SIMULATED_LINUX in done.stdout
