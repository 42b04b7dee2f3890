"""ipbench as the load. The first tests use a stand-in for its controller, the rest the real one."""

import os
import socket
import sys

import pytest

from coresweep.support.errors import PointError
from coresweep.targets.generators.flows import Flow, Timing
from coresweep.targets.generators.ipbench import Ipbench, time_alone_s
from coresweep.targets.generators.ipbench_daemons import own_daemons
from coresweep.targets.lab.local import loopback_addresses
from lab_rig import LIGHT, flaky_console, left_running, linux_lab, sweep_in

PORT = 8036
SERVER = 'exec "$IMAGE" $ARGUMENTS'
IPBENCH = LIGHT + 'tool = "ipbench"\ngenerators = 1\n'


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    def run(body, flows, patience_s=60):
        script = tmp_path / "ipbench"
        script.write_text(
            f"#!{sys.executable}\nimport sys, time\n"
            f"print(*sys.argv[1:], file=open({str(tmp_path / 'calls')!r}, 'a'))\n{body}"
        )
        script.chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
        daemons = [[f"d{i}", f"e{i}"] for i in range(len(flows))]
        return Ipbench(daemons, PORT, True, patience_s, lambda: None).run(flows, Timing(0.3, 2))

    return run


def flow(host="board", mbps=0.5):
    return Flow(host, 1235, 1250, 1, mbps * 100)


def test_arguments_are_whole_numbers_split_over_the_daemons(stand_in, tmp_path):
    output = "500000,499900,500000,1250,5,7,9,1.00,6\n,1,4,core0.idle=1,core0.total=4"
    load, timing, figures = stand_in(f"print({output!r})", [flow()])
    call = (tmp_path / "calls").read_text()
    assert (
        "socktype=udp,bps=250000,size=1250,warmup=1,cooldown=1,samples=50,drop=600 -c d0 -c e0"
        in call
    )
    assert "--target-test-args warmup_ms=1000,window_ms=2000" in call
    assert (load.flows[0].achieved_mbps, load.flows[0].corrupt, load.problem) == (0.4999, None, "")
    assert (timing, figures) == (Timing(1, 2), ",core0.idle=1,core0.total=4")


def test_daemons_that_fell_behind_are_a_problem(stand_in):
    load, _, _ = stand_in("print('500000,400000,400000,1250,5,7,9,1.00,6')", [flow()])
    assert "fell behind: it sent 0.4 of 0.5" in load.problem


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        ("print('Ipbench failed : HELLO to d0 failed (421 BUSY)')", "failed", "421 BUSY"),
        ("raise ImportError('no libipbench')", "failed", "ImportError: no libipbench"),
        ("pass", "failed", "it printed nothing"),
        ("time.sleep(600)", "timeout", "had not got its samples"),
    ],
)
def test_a_failure_is_seen_whatever_the_exit_status(body, status, reason, stand_in, tmp_path):
    with pytest.raises(PointError, match=reason) as raised:
        stand_in(body, [flow()], patience_s=1 if status == "timeout" else 60)
    assert raised.value.status == status
    assert not left_running(tmp_path)


def test_time_alone():
    assert time_alone_s([10, 10.5], [6, 6], warmup_s=2, cooldown_s=2) == (0, 0)
    assert time_alone_s([10, 20], [6, 16], warmup_s=2, cooldown_s=2) == pytest.approx((0, 8.6))
    assert time_alone_s([10, 10], [6, 1], warmup_s=2, cooldown_s=2) == pytest.approx((3.6, 0))


@pytest.mark.slow
def test_a_flow_that_ends_early_is_run_again_with_a_longer_cool_down(stand_in, tmp_path):
    body = (
        "slow = 'slow' in sys.argv\n"
        "time.sleep(3 * slow)\n"
        "print(f'500000,{200000 if slow else 500000},500000,1250,5,7,9,1.00,6')"
    )
    load, _, _ = stand_in(body, [flow("fast"), flow("slow")])
    calls = (tmp_path / "calls").read_text().splitlines()
    assert ["cooldown=2," in call for call in calls] == [True, True, False, False]
    assert ["cpu_target_lukem" in call for call in calls] == ["fast" in call for call in calls]
    assert load.problem == ""


def test_the_two_generators_agree_on_throughput(ipbench, tmp_path):
    sweep = '[sweep]\n"traffic.load_mbps" = [20, 200]\n"traffic.tool" = ["builtin", "ipbench"]'
    text = IPBENCH + "min_window_s = 3\n" + sweep
    results = sweep_in(linux_lab(SERVER), tmp_path, text)
    assert [(result.status, result.reason) for result in results] == [("ok", "")] * 4
    rates = [result.flows[0]["achieved_mbps"] for result in results]
    assert rates[0::2] == pytest.approx(rates[1::2], rel=0.01)
    assert all(result.point["cpu_percent"] > 0 for result in results)


def test_total_loss_times_out_and_the_daemon_serves_the_next_point(ipbench, tmp_path):
    daemons = loopback_addresses(1)
    console = flaky_console(tmp_path, "loses the load")
    lab = linux_lab(console, ipbench={"daemons": daemons}, timeouts={"ipbench_s": 20})
    text = IPBENCH.replace("[traffic]", "probes = false\n[traffic]")
    with own_daemons(daemons, PORT):
        lost, fine = sweep_in(lab, tmp_path, text + '[sweep]\n"traffic.seed" = [1, 2]', tidy=False)
    assert (lost.status, fine.status) == ("timeout", "ok")
    assert not left_running(tmp_path)


def test_a_busy_daemon_fails_the_point_and_is_left_to_its_user(ipbench, tmp_path):
    daemons = loopback_addresses(1)
    lab = linux_lab(SERVER, ipbench={"daemons": daemons})
    with own_daemons(daemons, PORT), socket.create_connection((daemons[0], PORT)) as other:
        replies = other.makefile()
        other.sendall(b"HELLO\nSTATUS\n")
        assert "Running a test" in [replies.readline() for _ in range(5)][3]
        (result,) = sweep_in(lab, tmp_path, IPBENCH, tidy=False)
        other.sendall(b"STATUS\n")
        assert "Running a test" in [replies.readline() for _ in range(3)][1]
    assert (result.status, "is busy" in result.reason) == ("failed", True)
