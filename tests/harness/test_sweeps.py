"""`coresweep run`, as a user runs it."""

import fcntl
import json
import os
import signal
import subprocess
import time

import pytest

from harness_rig import FILES, coresweep, started, table

SWEEP = """
[traffic]
packets = 1000
[sweep]
"system.placement" = ["single_core", "two_core", "a|a_copier|driver+tx_mux|rx_mux"]
"traffic.load_mbps" = [100, 500.5, 900, 957]
"""
ONE_POINT = "[traffic]\npackets = 1000\n"


def arguments(folder, text, name="x"):
    (folder / f"{name}.toml").write_text(text)
    return ["run", folder / f"{name}.toml", "--out", folder / "out", "--no-figures"]


def run(folder, text, *more, status=0, name="x"):
    done = coresweep(*arguments(folder, text, name), *more)
    assert done.returncode == status, done.stderr
    return done


def tables(folder):
    return {name: (folder / "out" / name).read_bytes() for name in FILES}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    run(folder, SWEEP, "--jobs", 1)
    return folder


@pytest.mark.slow
def test_the_folder_has_format_1(finished):
    required = {
        "points": "status reason steady carried target placement system.placement "
        "traffic.load_mbps cpu_percent cycles_per_packet kernel_entries_per_packet ipis_per_packet",
        "flows": "client offered_mbps achieved_mbps sent received corrupt loss_percent rtt_min_us "
        "rtt_mean_us rtt_p50_us rtt_p99_us rtt_max_us",
        "cores": "core busy_percent kernel_percent lock_wait_percent",
        "components": "component core busy_percent instructions kernel_entries drops",
    }
    for name, columns in required.items():
        rows = table(finished / "out", name)
        assert set(columns.split()) <= rows[0].keys()
        assert {int(row["point"]) for row in rows} == set(range(12))
    point = table(finished / "out", "points")[5]
    assert (point["status"], point["carried"], point["target"]) == ("ok", "true", "sim")
    assert point["placement"] == "a+a_copier+rx_mux|driver+tx_mux"
    assert (point["system.placement"], point["traffic.load_mbps"]) == ("two_core", "500.5")
    manifest = json.loads((finished / "out/manifest.json").read_text())
    assert (manifest["format"], manifest["target"], manifest["complete"]) == (1, "sim", True)


@pytest.mark.slow
def test_tables_do_not_depend_on_jobs(finished, tmp_path):
    run(tmp_path, SWEEP, "--jobs", 5)
    assert tables(tmp_path) == tables(finished)


@pytest.mark.slow
def test_another_seed_gives_other_arrivals(tmp_path):
    run(tmp_path, ONE_POINT + '[sweep]\n"traffic.seed" = [1, 2]')
    first, second = table(tmp_path / "out", "flows")
    assert first["rtt_mean_us"] != second["rtt_mean_us"]


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["killed", "ctrl-c"])
def test_an_interrupted_sweep_goes_on_where_it_stopped(how, finished, tmp_path):
    journal = tmp_path / "out/journal.jsonl"
    command = [*arguments(tmp_path, SWEEP), "--jobs", "1"]
    with started(*command, start_new_session=True, stderr=subprocess.PIPE) as sweep:
        while sweep.poll() is None and not (journal.exists() and b"\n" in journal.read_bytes()):
            time.sleep(0.005)
        os.killpg(sweep.pid, how)
        assert b"Traceback" not in sweep.stderr.read()
    kept = journal.read_bytes()
    assert 0 < kept.count(b"\n") < 12
    assert coresweep("report", tmp_path / "out").returncode == 2
    journal.write_bytes(kept + b'{"key": "torn')

    done = run(tmp_path, SWEEP)
    assert f"{len(kept.splitlines())} of 12 points" in done.stderr
    assert len(journal.read_bytes().splitlines()) == 13
    assert tables(tmp_path) == tables(finished)


@pytest.mark.slow
def test_a_placement_edited_in_place_is_the_one_that_runs(tmp_path):
    (tmp_path / "placements").mkdir()
    for core in (1, 2):
        (tmp_path / "placements/mine.toml").write_text(f"a = {core}")
        run(tmp_path, ONE_POINT + '[system]\nplacement = "mine"')
        busy = [row for row in table(tmp_path / "out", "cores") if float(row["busy_percent"])]
        assert [int(row["core"]) for row in busy] == [0, core]


@pytest.mark.slow
def test_a_profile_edited_in_place_is_the_one_that_runs(tmp_path):
    cpu = []
    for mhz in (1200, 2400):
        (tmp_path / "m.toml").write_text(f'extends = "imx8mm"\nclock_mhz = {mhz}')
        run(tmp_path, ONE_POINT + '[system]\nmachine = "m.toml"')
        cpu.append(float(table(tmp_path / "out", "points")[0]["cpu_percent"]))
    assert cpu[1] < 0.9 * cpu[0]


@pytest.mark.slow
def test_a_folder_with_another_experiment_or_writer_is_left_alone(tmp_path):
    run(tmp_path, ONE_POINT)
    before = tables(tmp_path)
    assert "holds the experiment 'x'" in run(tmp_path, "", name="y", status=2).stderr
    with (tmp_path / "out/journal.jsonl").open() as journal:
        fcntl.flock(journal, fcntl.LOCK_EX)
        assert "another sweep" in run(tmp_path, "", status=2).stderr
    assert tables(tmp_path) == before


@pytest.mark.slow
def test_a_link_that_does_not_exist_is_labelled_a_what_if(tmp_path):
    run(tmp_path, ONE_POINT + '[sweep]\n"system.link_mbps" = [1000, 2500]')
    assert [row["what_if"] for row in table(tmp_path / "out", "points")] == ["", "2500 Mb/s link"]


@pytest.mark.slow
def test_a_point_that_fails_exits_1_and_the_others_still_run(tmp_path):
    (tmp_path / "stuck.toml").write_text(
        'extends = "imx8mm"\nposted_write_cycles = 1e6\nclock_mhz = 100'
    )
    machines = '[sweep]\n"system.machine" = ["stuck.toml", "imx8mm"]'
    done = run(tmp_path, ONE_POINT + machines, status=1)
    failed, fine = table(tmp_path / "out", "points")
    assert (failed["status"], failed["carried"], failed["cpu_percent"]) == ("timeout", "false", "")
    assert failed["reason"] in done.stderr
    assert fine["status"] == "ok"


def test_run_ends_with_the_answer_and_the_report(tmp_path):
    done = coresweep(*arguments(tmp_path, ONE_POINT)[:-1])
    assert done.returncode == 0, done.stderr
    assert "Simulated" in done.stdout
    assert done.stdout.splitlines()[-1] == f"Report: {tmp_path / 'out/report.html'}"
    assert list((tmp_path / "out/figures").glob("*.png"))


@pytest.mark.slow
def test_a_caption_gives_a_table_placement_in_the_order_of_its_cores(tmp_path):
    coresweep(*arguments(tmp_path, ONE_POINT + "[system]\nplacement = {a = 2}")[:-1])
    assert "a_copier+driver+rx_mux+tx_mux||a" in (tmp_path / "out/report.html").read_text()
