"""A lab's life cycle and its faults, with Linux on loopback in the board's place."""

import json
import subprocess
import sys

import pytest

from coresweep.experiments.provenance import manifest_of
from coresweep.model.sweep import Sweep
from coresweep.support.errors import InputError
from coresweep.support.paths import LABS, ROOT
from coresweep.targets.generators.flows import Flow, FlowResult, Load
from coresweep.targets.generators.rows import tabulate
from coresweep.targets.lab.file import load_lab
from coresweep.targets.lab.target import LabTarget
from harness_rig import coresweep, points_of, table
from lab_rig import LIGHT, flaky_console, left_running, linux_lab, sweep_in

BUILTIN = LIGHT + 'tool = "builtin"\n'
TWO_LOADS = BUILTIN + '[sweep]\n"traffic.load_mbps" = [5, 10]\n'
UNPROBED = TWO_LOADS.replace("[traffic]", "probes = false\n[traffic]")
SERVER = 'exec "$IMAGE" $ARGUMENTS'
LOGGED = {name: f"echo {name} >> log" for name in ("acquire", "release", "load", "reset")}


def logged_lab(console, **more):
    boot = {"load": LOGGED["load"], "reset": LOGGED["reset"]} | more.pop("boot", {})
    hold = {"acquire": LOGGED["acquire"], "release": LOGGED["release"]}
    return linux_lab(console, boot=boot, **(hold | more))


def log(folder):
    return " ".join((folder / "log").read_text().split())


def test_one_boot_serves_all_the_loads_of_a_variant_and_a_rerun_boots_nothing(tmp_path):
    lab = logged_lab(SERVER)
    for _ in range(2):
        results = sweep_in(lab, tmp_path, TWO_LOADS + '"clients.a.replies" = [1, 2]')
        assert log(tmp_path) == "acquire load reset load reset release"
    assert [result.status for result in results] == ["ok"] * 4
    rates = [result.flows[0]["achieved_mbps"] for result in results]
    assert rates == pytest.approx([5, 10, 10, 20], rel=0.1)
    assert all(result.point["cpu_percent"] >= 0 for result in results)
    assert "NIC up" in (tmp_path / "out/consoles/3.txt").read_text()
    assert "acquire" not in (tmp_path / "out/manifest.json").read_text()


def test_a_dialogue_answers_each_prompt_once(tmp_path):
    console = f'printf "=> "; read a; printf "=> "; read b; echo "$a $b" > typed; {SERVER}'
    dialogue = [{"expect": "=> ", "send": f"{word}\n"} for word in ("tftp", "go")]
    (result,) = sweep_in(linux_lab(console, boot={"dialogue": dialogue}), tmp_path, BUILTIN)
    assert result.status == "ok"
    assert (tmp_path / "typed").read_text() == "tftp go\n"


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("console", "boot", "status", "reason"),
    [
        ("echo U-Boot; sleep 600", {}, "timeout", "showed no 'coresweep: NIC up' within 1 s"),
        ("echo 'WDT:   Started'; sleep 600", {}, "timeout", "started a watchdog"),
        ("echo coresweep: NIC bus error; sleep 600", {}, "failed", "a bus error stopped the NIC"),
        ("exit 3", {}, "failed", "console command exited with status 3"),
        ("echo coresweep: NIC up; sleep 600", {}, "timeout", "echoed nothing"),
        (SERVER, {"reset": "echo no relay; exit 4"}, "failed", "status 4: no relay"),
        (SERVER, {"reset": "sleep 600 & sleep 600"}, "timeout", "reset command took over"),
    ],
)
def test_a_board_that_never_boots_is_retried_and_released(console, boot, status, reason, tmp_path):
    lab = logged_lab(console, boot=boot, timeouts={"boot_s": 1, "command_s": 2})
    for result in sweep_in(lab, tmp_path, TWO_LOADS):
        assert result.status == status
        assert reason in result.reason
    assert log(tmp_path).count("load") == 2
    assert log(tmp_path).endswith("release")


def test_a_second_attempt_can_succeed(tmp_path):
    console = f"test -e tried && {SERVER}; touch tried"
    assert sweep_in(linux_lab(console), tmp_path, BUILTIN)[0].status == "ok"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "status", "reason"),
    [
        ("dies", "failed", "console command exited"),
        ("hangs", "failed", "stopped answering in the point"),
        ("bus error", "failed", "a bus error stopped the NIC"),
        ("loses the load", "failed", "every request was lost"),
        ("corrupts", "invalid", "1 replies were corrupt"),
    ],
)
def test_a_fault_in_one_point_costs_that_point_alone(fault, status, reason, tmp_path):
    lab = linux_lab(flaky_console(tmp_path, fault))
    first, second = sweep_in(lab, tmp_path, UNPROBED)
    assert (first.status, second.status) == (status, "invalid" if fault == "corrupts" else "ok")
    assert reason in first.reason
    assert ("out of cheese" in first.console) == (fault == "dies")
    assert [result.status for result in sweep_in(lab, tmp_path, UNPROBED)] == ["ok", "ok"]


def test_a_half_length_echo_is_caught_before_any_load(tmp_path):
    lab = linux_lab(flaky_console(tmp_path, "halves"), attempts=1)
    result = sweep_in(lab, tmp_path, UNPROBED)[0]
    assert (result.status, result.flows) == ("invalid", [])
    assert "with 16 that differ" in result.reason


def test_a_board_that_was_not_acquired_is_not_touched_or_released(tmp_path):
    lab = logged_lab(SERVER, acquire="echo taken by another; exit 1")
    for result in sweep_in(lab, tmp_path, TWO_LOADS):
        assert (result.status, "taken by another" in result.reason) == ("failed", True)
    assert not (tmp_path / "log").exists()


@pytest.mark.slow
def test_children_end_even_when_the_harness_is_killed(tmp_path):
    script = (
        "from coresweep.support.processes import ProcessGroup\n"
        "group = ProcessGroup()\n"
        "group.start(['sh', '-c', 'sleep 600 & echo up; sleep 600']).wait()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as harness:
        assert harness.stdout.readline() == b"up\n"
        assert any(b"600" in line for line in left_running(tmp_path, patience_s=0))
        harness.kill()
    assert not left_running(tmp_path)


@pytest.mark.slow
def test_the_host_target_measures_linux_once_whatever_the_placement(tmp_path):
    (tmp_path / "x.toml").write_text(BUILTIN + '[sweep]\n"system.placement" = "all"')
    done = coresweep("run", tmp_path / "x.toml", "--target", "host", "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert "over loopback, not a board" in done.stdout
    assert len((tmp_path / "out/journal.jsonl").read_text().splitlines()) == 1
    assert {row["placement"] for row in table(tmp_path / "out", "points")} == {""}
    assert json.loads((tmp_path / "out/manifest.json").read_text())["machine_profiles"] == {}


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("text", "target", "message"),
    [
        ("", "host", 'set it to "linux"'),
        ('system.os = "linux"\nlinux.rx_coalesce_us = 9', "host", "is for the simulator"),
        ('system.os = "linux"', "qemu", "--target sim, board or host"),
        ("system.link_mbps = 2500", "qemu", "only the simulator"),
        ("system.cores = 8", "qemu", "qemu_virt_aarch64 has 4"),
        ('traffic.tool = "ipbench"\nclients.a.replies = 2', "qemu", "clients.a.replies"),
        ('network.addresses = "dhcp"\ncomponents.a.priority = 110', "qemu", "arp.priority"),
        ('system.kernel_config = "benchmark"\ncomponents.a.priority = 0', "qemu", "idle counters"),
        ("".join(f"[clients.c{i}]\n" for i in range(29)), "qemu", "system.probes"),
        ("", "board", "--lab FILE"),
        ("", "quemu", "did you mean qemu?"),
    ],
    ids=lambda value: value[:30],
)
def test_what_a_target_cannot_run_is_refused_first(text, target, message, tmp_path):
    (tmp_path / "x.toml").write_text(text)
    done = coresweep("run", tmp_path / "x.toml", "--target", target, "--out", tmp_path / "out")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('board = "imx8mm"', "did you mean imx8mm_evk?"),
        ('board = "maaxboard"\n[sel4]\nconsol = "x"', "did you mean console?"),
        ('board = "maaxboard"\nconsole = "x"', "console belongs in [sel4]"),
        ('board = "maaxboard"\nnetwork.addresses = ["192.168.1.5"]', "no free address in 10.0.2.0"),
        ('board = "maaxboard"\nnetwork.addresses = ["10.0.2.5", "10.0.2.5"]', "no free address"),
        ('board = "maaxboard"\nnetwork.gateway = "10.0.2"', "4 octets"),
        ('board = "maaxboard"\nipbench.daemons = ["-r"]', "ipbench.daemons"),
    ],
)
def test_a_bad_lab_file_is_explained(text, message, tmp_path):
    (tmp_path / "lab.toml").write_text(text)
    with pytest.raises(InputError, match=r"lab\.toml") as raised:
        load_lab(tmp_path / "lab.toml")
    assert message in str(raised.value)


@pytest.mark.parametrize("path", sorted(LABS.glob("*.toml")), ids=lambda path: path.stem)
def test_the_example_labs_load_and_their_commands_parse(path):
    lab = load_lab(path)
    for boot in filter(None, (lab.sel4, lab.linux)):
        for command in (lab.acquire, lab.cancel, lab.release, boot.load, boot.console, boot.reset):
            assert subprocess.run(["sh", "-n", "-c", command], cwd=ROOT).returncode == 0


@pytest.mark.slow
def test_what_acquire_leaves_running_outlasts_a_hung_command(tmp_path):
    lab = linux_lab(
        SERVER,
        acquire="sleep 600 & echo $! > holder",
        release='grep State "/proc/$(cat holder)/status" > state',
        boot={"reset": "test -e hung || { touch hung; sleep 600; }"},
        timeouts={"command_s": 2},
    )
    assert sweep_in(lab, tmp_path, BUILTIN)[0].status == "ok"
    assert "sleeping" in (tmp_path / "state").read_text()


@pytest.mark.slow
def test_a_client_that_reach_does_not_cover_is_refused(tmp_path):
    (tmp_path / "x.toml").write_text("[clients.a]\n[clients.b]\n[clients.c]")
    lab = ("--target", "board", "--lab", LABS / "stand_in.toml")
    done = coresweep("run", tmp_path / "x.toml", "--out", tmp_path / "out", *lab)
    assert (done.returncode, "no entry for the client at 10.0.2.17" in done.stderr) == (2, True)


def test_a_sweep_has_one_load_tool_and_its_manifest_describes_sel4(tmp_path):
    lab = linux_lab(SERVER, sel4={"console": "true"}, ipbench={"daemons": ["127.0.0.2"]})
    target = LabTarget("board", lab, tmp_path)
    text = 'system.driver = "split"\n[sweep]\n"system.os" = ["linux", "sel4"]\n'
    for replies, tool in (([1], "ipbench"), ([1, 2], "builtin")):
        points = target.adapt(points_of(f'{text}"clients.a.replies" = {replies}'))
        assert {point.experiment.traffic.tool for point in points} == {tool}
    manifest = manifest_of(Sweep(tmp_path, {}, points), {"target": "board"}, "")
    assert manifest["experiment"]["system"]["driver"] == "split"


@pytest.mark.parametrize(("mbps", "carried"), [(4.04, False), (4.98, True), (6.2, False)])
def test_a_lossless_window_is_carried_only_if_its_throughput_agrees(mbps, carried):
    seen = FlowResult(mbps, sent=500, received=500, corrupt=0)
    result = tabulate(["a"], [Flow("", 0, 1250, 1, 500)], Load([seen], steady=True), 1)
    assert result.point["carried"] == result.point["steady"] == carried
