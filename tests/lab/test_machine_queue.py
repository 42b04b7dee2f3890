"""The commands of configs/labs/machine_queue.toml, with a stand-in for mq.sh and Linux on
loopback for the board. However the harness ends, nothing of it stays on the server."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from coresweep.support.paths import LABS
from coresweep.targets.lab.file import load_lab
from lab_rig import LIGHT, left_running, linux_lab, sweep_in

EXAMPLE = load_lab(LABS / "machine_queue.toml")
BUILTIN = LIGHT + 'tool = "builtin"\n'
ANOTHERS = "another 0"
HARNESS = """
import pathlib, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
tests, lab, folder, text = sys.argv[1:]
sys.path.append(tests)
from lab_rig import Lab, sweep_in
sweep_in(Lab.model_validate_json(lab), pathlib.Path(folder), text, tidy=False)
"""


@pytest.fixture
def server(tmp_path, monkeypatch):
    stand_in = Path(__file__).with_name("machine_queue_stand_in.py")
    (tmp_path / "mq.sh").write_text(f'#!/bin/sh\nexec "{sys.executable}" "{stand_in}" "$@"\n')
    (tmp_path / "mq.sh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    (tmp_path / "server").mkdir()
    return tmp_path / "server"


def queued_lab(**timeouts):
    commands = EXAMPLE.model_dump(include={"acquire", "cancel", "release"})
    boot = {"quit": EXAMPLE.sel4.quit}
    return linux_lab(EXAMPLE.sel4.console, boot=boot, timeouts={"quit_s": 3} | timeouts, **commands)


def left_on(server):
    assert not left_running(server.parent, patience_s=20), "a process was left running"
    return {path.name: path.read_text(errors="replace")[:40] for path in server.iterdir()}


def harness_until(path):
    """A harness that is running a long point, or waiting to, once this file is on the server."""
    text = BUILTIN.replace("warmup_s = 0.2", "warmup_s = 30")
    arguments = [Path(__file__).parents[1], queued_lab().model_dump_json(), path.parents[1], text]
    harness = subprocess.Popen([sys.executable, "-c", HARNESS, *arguments])
    while not path.exists():
        assert harness.poll() is None
        time.sleep(0.02)
    return harness


def test_a_sweep_of_two_boots_leaves_no_lock_and_no_image(server):
    text = BUILTIN + '[sweep]\n"clients.a.replies" = [1, 2]'
    assert [each.status for each in sweep_in(queued_lab(), server.parent, text)] == ["ok", "ok"]
    assert left_on(server) == {}


def test_a_job_that_is_refused_is_seen_to_end(server):
    lab = queued_lab().model_copy(update={"acquire": ""})
    (result,) = sweep_in(lab, server.parent, BUILTIN)
    assert result.reason == "the console command exited with status 1"


@pytest.mark.slow
def test_a_wait_that_times_out_is_cancelled(server):
    (server / "lock").write_text(ANOTHERS)
    (result,) = sweep_in(queued_lab(acquire_s=2), server.parent, BUILTIN)
    assert (result.status, left_on(server)) == ("timeout", {"lock": ANOTHERS})


@pytest.mark.sampled
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_wait_is_cancelled_when_the_harness_is_ended(server, ending):
    (server / "lock").write_text(ANOTHERS)
    with harness_until(server / "waiting") as harness:
        harness.send_signal(ending)
    assert left_on(server) == {"lock": ANOTHERS}


@pytest.mark.sampled
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_lock_can_expire_and_goes_with_the_image_when_the_harness_is_ended(server, ending):
    with harness_until(server / "image") as harness:
        expiry_s = int((server / "lock").read_text().split()[1])
        harness.send_signal(ending)
    assert expiry_s > 0
    assert left_on(server) == {}
