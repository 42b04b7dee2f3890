"""`coresweep trace`: what the trace holds, and that Perfetto reads it so."""

import csv
import json
import shutil
import subprocess
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import pytest

from coresweep.experiments.trace import recording as recorder
from coresweep.experiments.trace.events import trace_of
from coresweep.experiments.trace.summary import cycles_by_function
from harness_rig import coresweep, points_of

EXPERIMENT = """
system.placement = {driver = 0, tx_mux = 0, rx_mux = 1, a_copier = 1, a = 2}
traffic = {packets = 300, load_mbps = 200}
components.driver.budget_us = 60
clients.a.work = 5
"""
WHOLE_WINDOW_MS = 1000
ODD_NAME = '<b>"it\'s"</b> \\ {0} $x'


@pytest.fixture(scope="module")
def recording(target):
    return recorder.record(target, points_of(EXPERIMENT)[0], WHOLE_WINDOW_MS)


@pytest.fixture(scope="module")
def events(recording):
    return trace_of(recording)["traceEvents"]


def of(events, *categories):
    return [event for event in events if event.get("cat") in categories]


def test_tracing_changes_no_result(target, recording):
    result, output = target.perform(recording.stage)
    assert result == recording.result
    assert output == {key: value for key, value in recording.output.items() if key != "traced"}


def test_slices_add_up_to_each_cores_row(recording, events):
    track = {e["args"]["name"]: e["tid"] for e in events if e["name"] == "thread_name"}
    parts = {"busy": ("user", "kernel"), "kernel": ("kernel",), "lock_wait": ("lock",)}
    for row in recording.result.cores:
        for column, categories in parts.items():
            on_core = [
                e for e in of(events, *categories) if e["tid"] == track[f"core {row['core']}"]
            ]
            percent = 100 * sum(e["dur"] for e in on_core) / recording.result.point["window_us"]
            assert percent == pytest.approx(row[f"{column}_percent"], abs=0.02)
    assert {"IPI", "IRQ", "timer interrupt", "Recv"} <= {e["name"] for e in of(events, "kernel")}


def test_each_ipi_is_an_arrow_to_another_core(recording, events):
    point = recording.result.point
    sent = point["ipis_per_packet"] * recording.result.flows[0]["sent"]
    arrows = list(zip(of(events, "ipi")[::2], of(events, "ipi")[1::2], strict=True))
    assert len(arrows) == pytest.approx(sent, rel=0.05)
    assert all(a["tid"] != b["tid"] and a["ts"] < b["ts"] for a, b in arrows)


def test_packets_throttling_and_queues_agree_with_the_explainer(recording, events):
    spent = Counter()
    for event in of(events, "packet"):
        spent[event["name"]] += event["ts"] if event["ph"] == "e" else -event["ts"]
    for row in recording.result.stages:
        if row["stage"] != "off-board":
            mean_us = spent[row["stage"]] / recording.result.flows[0]["received"]
            assert mean_us == pytest.approx(row["mean_us"], abs=0.002)
    throttled_ps = sum(each["throttled_ps"] for each in recording.output["explained"]["threads"])
    assert throttled_ps > 0
    assert sum(e["dur"] for e in of(events, "throttled")) == pytest.approx(
        throttled_ps / 1e6, abs=5
    )
    depths = [e["args"]["queued"] for e in events if e["name"] == "a_copier to a: frames"]
    entered = sum(max(0, after - before) for before, after in pairwise(depths))
    assert entered == pytest.approx(recording.result.flows[0]["sent"], rel=0.05)


def test_functions_add_up_to_each_components_cycles(recording):
    cycles, result = cycles_by_function(recording), recording.result
    in_window = result.point["window_us"] * recording.stage.point.machine.clock_mhz
    for row in result.components:
        percent = 100 * cycles[row["component"]].total() / in_window
        assert percent == pytest.approx(row["busy_percent"], abs=0.02)
    assert cycles["a"]["sum_of_any_size"] > 0.1 * cycles["a"].total()
    assert cycles["a_copier"]["memcpy"] > 0 == cycles["driver"]["memcpy"]


def test_a_trace_stops_when_it_is_full(target, monkeypatch):
    monkeypatch.setattr(recorder, "MOST_RECORDS", 1000)
    traced = recorder.record(target, points_of(EXPERIMENT)[0], WHOLE_WINDOW_MS).output["traced"]
    assert traced["filled"]
    assert 500 < len(traced["records"]) <= 1000


def test_sddf_is_traced_and_not_disturbed(target, sddf):
    text = f'system.external = "{sddf("smp-benchmark")}"\nsystem.placement = {{net_virt_tx = 1}}'
    recording = recorder.record(target, points_of(text)[0], 2)
    assert recording.result == target.perform(recording.stage)[0]
    events = trace_of(recording)["traceEvents"]
    assert {"client0", "ethernet_driver"} <= {event["name"] for event in of(events, "user")}
    assert of(events, "packet") and of(events, "ipi")


def test_the_command_keeps_the_stretch_and_the_point_asked_for(tmp_path):
    config, out = tmp_path / "x.toml", tmp_path / "new/trace.json"
    config.write_text('traffic.packets = 200\n[sweep]\n"traffic.load_mbps" = [50, 100]')
    for arguments, complaint in (
        (["--out", out], "choose with --point 0 to 1"),
        (["--out", out, "--point", 2], "has --point 0 to 1"),
        (["--out", out, "--point", 0, "--ms", "nan"], "--ms nan"),
        (["--out", config, "--point", 0], "name a file"),
    ):
        done = coresweep("trace", config, *arguments)
        assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr
    done = coresweep("trace", config, "--out", out, "--point", 1, "--ms", 2)
    assert done.returncode == 0, done.stderr
    for words in ("Simulated", "Nearest limit", "of 100 Mb/s", "NIC queue", "memcpy", "(2 ms of"):
        assert words in done.stdout
    events = json.loads(out.read_text())["traceEvents"]
    assert 1500 < max(event["ts"] for event in of(events, "kernel")) <= 2000
    assert of(events, "about")[0]["name"].startswith("Simulated")


def test_perfetto_loads_it_and_finds_the_same_busy_time(recording, tmp_path):
    program = shutil.which("trace_processor_shell") or shutil.which("trace_processor")
    if not program:
        pytest.skip("NOT TESTED IN THE REAL PERFETTO: trace_processor is not on PATH")
    odd = replace(recording, queues=[ODD_NAME, *recording.queues[1:]])
    (tmp_path / "trace.json").write_text(json.dumps(trace_of(odd)))

    def query(sql):
        (tmp_path / "query.sql").write_text(sql)
        command = [program, "-q", tmp_path / "query.sql", tmp_path / "trace.json"]
        done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
        return list(csv.reader(done.stdout.strip().splitlines()))[1:]

    assert query("select name from stats where value > 0 and severity != 'info'") == []
    busy_ns = query("""
        select thread.name, sum(dur) from slice
        join thread_track on track_id = thread_track.id join thread using (utid)
        where thread.name glob 'core *' and depth = 0 group by 1 order by 1""")
    window_ns = 1000 * recording.result.point["window_us"]
    assert {name: 100 * int(ns) / window_ns for name, ns in busy_ns} == pytest.approx(
        {f"core {row['core']}": row["busy_percent"] for row in recording.result.cores[:3]}, abs=0.02
    )
    ((arrows, to_ipis, counters),) = query("""
        select count(*), sum(slice.name = 'IPI'),
            (select group_concat(hex(name), ' ') from counter_track)
        from flow join slice on slice.id = slice_in""")
    assert int(to_ipis) > 0.95 * int(arrows) > 0
    assert ODD_NAME.encode().hex().upper() in counters
