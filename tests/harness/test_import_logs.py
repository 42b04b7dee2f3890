"""Whole logs, other targets, TCP and batches of files. Every number here is made up."""

import pytest

from coresweep.experiments.imports.folder import import_files
from coresweep.support.errors import InputError
from harness_rig import coresweep, table

NINE = (
    "Requested_Throughput,Receive_Throughput,Send_Throughput,Packet_Size,Minimum_RTT,Average_RTT,"
    "Maximum_RTT,Stdev_RTT,Median_RTT"
)
SDDF, SCRIPT = f"{NINE},Bad_Packets,Idle_Cycles,Total_Cycles", f"{NINE},CPU_utilisation"
DEBUG = """b'100 IPBENCH V1.0\\n'
[Setup]: args: socktype=udp,bps=15000000,size=1472,warmup=10,cooldown=10,samples=100
[parse_return_code] :  code=200|str=OK|msg=Ready to go|
[10:00.01] dbg: [cpu_target_lukem_unmarshall] cpu usage ,900,1000
"""
TITLE = f"""Running benchmarks for:
    throughputs: {", ".join(str(n * 30_000_000) for n in range(1, 14))}
    packet sizes: 64, 1472
Loads = {list(range(10, 0, -1))}
loads 10, 20, 50, 100, 200, 300, 400, 500, 600, 700
"""


def run(mbps=30, size=1472, *, achieved=None, sent=None, rtt=140):
    rates = (mbps, achieved or mbps, sent or mbps)
    bps = ",".join(str(round(rate * 1e6)) for rate in rates)
    return f"{bps},{size},80,{rtt},{7 * rtt},21.50,133"


def row(mbps=30, idle=900, size=1472):
    return f"{run(mbps, size)},0,{idle},1000"


def sheet(*rows, header=SDDF):
    return "\n".join([header, *rows, ""])


def body(*rows):
    return TITLE + "".join(f"{DEBUG}{SDDF}\n {each}\n\n" for each in rows)


def log(*rows):
    return f"{body(*rows)}Result Summary:\n{sheet(*rows)}\n"


ROWS = row(30, 900), row(60, 800)


@pytest.fixture
def imported(tmp_path):
    def points(*texts, out="out", cores=1, **options):
        paths = [tmp_path / f"{out}{number}.txt" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        import_files(paths, tmp_path / out, cores, say=points.notes.append, **options)
        return table(tmp_path / out, "points")

    points.notes = []
    points.said = lambda words: any(words in note for note in points.notes)
    points.table = lambda name: table(tmp_path / "out", name)
    return points


def cpu_by_load(points):
    return [(point["traffic.load_mbps"], point["cpu_percent"]) for point in points]


TARGETS = {
    "a percentage on the next line": f"{run()}\n12.5\n",
    "with_cpu_target": f"{run()},12.5\n",
    "latency-check": f"{run()},0,12.5\n",
    "fancy": f"{run()}\nCPU USAGE: 12.5\n",
    "cpu_target": f"{run()}\n12.5,CPU0: 11.0,CPU1: 14.0\n",
    "a column": sheet(f"{run()},12.5", header=SCRIPT),
    "a column with a sign": sheet(f"{run()},12.5%", header=f"{NINE},CPU (%)"),
    "a decimal comma": sheet(f"{run()},12.5", header=SCRIPT).replace(",", ";").replace(".", ","),
    "joined by echo": sheet(f"{run()} 12.5", header=SCRIPT),
    "starred": sheet(f"*{run()} *12.5", header=SCRIPT),
    "counts under the percentage's column": sheet(f"{run()} ,875,1000", header=SCRIPT),
    "and with bad packets": sheet(f"{run()},0 ,875,1000", header=SCRIPT),
    "joined by sDDF's script": sheet(f"{run()},012.5"),
    "sDDF's header over the latency test": sheet(f"{run()},875,1000"),
    "counts on the next line": sheet(run(), ",875,1000", header=NINE),
    "a log with times taken": f"4\nRunning 30000000 bps, size 1472\n{run()} 12.5\n35\nDone.\n",
    "runbench": f"Using VBs numbers: 01\n02\n03\n3000000 test started!\n{run()}\n12.5\n",
    "short names": sheet(
        f"{run()},12.5",
        header="Requested (bit/s),Received,Sent,Size,Min RTT,Avg RTT (µs),Max,Std dev,Median,CPU %",
    ),
}


@pytest.mark.parametrize("form", TARGETS)
def test_each_form_of_cpu_figure_is_read(imported, form):
    (point,) = imported(TARGETS[form])
    assert (point["status"], point["carried"], point["cpu_percent"]) == ("ok", "true", "12.5")
    assert imported.table("flows")[0]["rtt_p50_us"] == "133"


def test_a_percentage_is_a_mean_over_the_cores(imported):
    assert imported(sheet(f"{run()} 100.0", header=SCRIPT), cores=4)[0]["cpu_percent"] == "400"


def test_a_saturated_core_under_the_older_header_is_read_like_the_rows_before(imported):
    points = imported(sheet(f"{run()},900,1000", f"{run(60)},0,1000"))
    assert cpu_by_load(points) == [("30", "10"), ("60", "100")]


@pytest.mark.parametrize(
    "text", [sheet(f"{run()},0,0,0"), f"{run()}\n,0,0\n", f"{run()}\n-nan\n", f"{run()}\n35\nDone."]
)
def test_a_target_that_counted_nothing_gives_no_cpu_figure(imported, text):
    (point,) = imported(text)
    assert (point["status"], point["carried"], point["cpu_percent"]) == ("ok", "true", "")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (f"{run()}\n-0.4\n", "CPU figure is -0.4%"),
        (sheet(f"{run()},150", header=SCRIPT), "CPU figure is 150%"),
        (sheet(f"{run()},7,900,1000"), "7 replies were corrupt"),
        (run(500, achieved=400, sent=400), "for TCP, give --protocol tcp"),
    ],
)
def test_what_cant_be_trusted_is_invalid(imported, text, reason):
    (point,) = imported(text)
    assert point["status"] == "invalid" and reason in point["reason"]


LOGS = {
    "whole": log(*ROWS),
    "a title like idle and total": f"loads: 30000000, 60000000\n{sheet(*ROWS)}",
    "a summary with no title": body(*ROWS) + sheet(*ROWS),
    "a summary with no header": body(*ROWS) + "Result Summary:\n" + "\n".join(ROWS),
    "coloured": "".join(f"\x1b[1;32m{line}\x1b[0m\r\n" for line in log(*ROWS).splitlines()),
    "timestamped": "".join(f"2030-01-02T03:04:05.6Z {n}\n" for n in log(*ROWS).splitlines()),
    "without its start": body(ROWS[1]) + f"Result Summary:\n{sheet(*ROWS)}",
    "cut in its summary": log(*ROWS)[:-20],
    "cut in its summary's last number": log(*ROWS)[:-4],
    "cut in a row": body(*ROWS, row(90))[:-12],
    "cut in a row's first number": sheet(*ROWS) + "9000",
    "killed": body(*ROWS) + DEBUG + "Traceback (most recent call last):\nKeyboardInterrupt\n",
    "pasted twice": log(*ROWS) * 2,
    "two sweeps": log(ROWS[0]) + log(ROWS[1]),
    "a row commented out": sheet(*ROWS, f"# {row(90)}"),
    "a banner of bars": "|" * 20 + "\n" + log(*ROWS),
}


@pytest.mark.parametrize("form", LOGS)
def test_each_form_of_log_gives_each_run_once(imported, form):
    assert sorted(cpu_by_load(imported(LOGS[form]))) == [("30", "10"), ("60", "20")]
    assert len(imported.table("imported")) == 2
    assert imported.notes


def test_a_last_figure_that_may_be_cut_is_named(imported):
    imported(sheet(row(), row(60, idle=20))[:-2])
    assert imported.said("line 3 has no line end")


def test_a_failure_that_the_summary_repeats_is_one_point(imported):
    failure = "Ipbench failed : SETUP failed"
    points = imported(log(ROWS[0], failure, failure))
    assert [point["status"] for point in points] == ["ok", "failed", "failed"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (sheet(row()) + f"Summary\n{sheet(row(idle=700))}", "line 5: .* differs from line 2"),
        (f"{run()}\n12\n", "line 2: '12' follows a run.*with a decimal"),
        (f"{run()}\n12.5\n13.5\n", "line 3: .*follows no run"),
        (sheet(f"{run()}1.0"), "line 2: Median_RTT is '1331.0'"),
        (sheet(f"{run()},0.125", header=SCRIPT), "line 2: .*fraction or a percentage"),
        (sheet(row(), f"{run(60)},5,900"), "line 3: Total_Cycles is ''"),
        (sheet(row()).replace("Average_RTT", "Average_RTT (ms)"), "line 1: .*convert it to us"),
        (sheet("30,30,30,1472,80,140,900,21.50,133", header=NINE), "line 2: .*in Mb/s"),
        (f"{run()}\nsecond try: {run(60)}\n", "line 2: Requested_Throughput is 'second try"),
        (f"{run()}\n[retry] {run(60)}\n", "line 2: Requested_Throughput is '.retry"),
        (sheet(row(), '"oops', row(60)), "line 3: opens a quote"),
        (f"{run()},0,900,1000,5,6\n", "line 1: has 5 figures after.*name them in a header"),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_line(imported, text, message):
    with pytest.raises(InputError, match=message):
        imported(text)


def test_other_columns_are_named_and_kept(imported):
    (point,) = imported(sheet(f"odroid,{row()},55,=1+1", header=f"Board,{SDDF},Core1_Idle,Note"))
    (kept,) = imported.table("imported")
    assert point["cpu_percent"] == "10" and imported.said("Board, Core1_Idle, Note")
    assert [kept[f"other.{n}"] for n in ("Board", "Core1_Idle", "Note")] == [
        "odroid",
        "55",
        "'=1+1",
    ]
    assert (kept["rtt_stdev_us"], kept["sent_mbps"]) == ("21.50", "30")


def test_a_targets_own_fields_are_kept(imported):
    imported(f"{run()}\n,900,1000,irqs=7\n{run(60)}\n12.5,CPU0: 11.0\n")
    kept = [(each["other.irqs"], each["other.CPU0"]) for each in imported.table("imported")]
    assert kept == [("7", ""), ("", "11.0")]


def test_a_column_that_only_a_copy_has_is_kept(imported):
    imported(log(row()), sheet(f"{row()},odroid", header=f"{SDDF},Board"))
    assert [each["other.Board"] for each in imported.table("imported")] == ["odroid"]


def test_a_column_that_only_sounds_like_ours_is_kept(imported):
    (point,) = imported(sheet(f"{run()},A53,7,raw", header=f"{NINE},CPU,Total,Protocol"))
    assert (point["status"], point["cpu_percent"]) == ("ok", "")
    assert imported.said("kept in imported.csv: CPU, Total, Protocol")


SATURATED = run(900, 1460, achieved=850, sent=850)


@pytest.mark.parametrize(
    ("text", "protocol"),
    [
        (SATURATED, "tcp"),
        (DEBUG.replace("udp", "tcp") + SATURATED, None),
        (f"Type = tcp\n{SATURATED}", None),
        (sheet(f"{SATURATED},TCP", header=f"{NINE},Protocol"), None),
    ],
)
def test_tcp_that_is_held_back_is_ok_but_not_carried(imported, text, protocol):
    (point,) = imported(text, protocol=protocol)
    assert (point["status"], point["carried"], point["traffic.protocol"]) == ("ok", "false", "tcp")
    assert imported.table("flows")[0]["achieved_mbps"] == "850"


def test_a_protocol_that_the_log_denies_is_refused(imported):
    with pytest.raises(InputError, match="says that this run is udp; leave out --protocol tcp"):
        imported(log(*ROWS), protocol="tcp")


@pytest.mark.parametrize(
    ("text", "options", "steady", "carried"),
    [
        (run(957), {}, "true", "true"),
        (run(957.5, achieved=957.05), {}, "true", "false"),
        (run(1000, achieved=957, sent=957), {}, "true", "false"),
        (run(500, 64), {}, "true", "false"),
        (run(950, 1460), {"protocol": "tcp"}, "true", "false"),
        (run(5000), {"link_mbps": 10_000}, "true", "true"),
        (run(100, sent=100.6), {}, "true", "false"),
        (run(100, achieved=105, sent=105), {}, "false", "false"),
        (run(100, achieved=100, sent=98), {"protocol": "tcp"}, "false", "false"),
        (run(100, rtt=2_000_000), {}, "false", "false"),
    ],
)
def test_only_what_the_wire_and_the_figures_allow_is_carried(
    imported, text, options, steady, carried
):
    (point,) = imported(text, **options)
    assert (point["status"], point["steady"], point["carried"]) == ("ok", steady, carried)


@pytest.mark.parametrize(
    "texts",
    [
        [sheet(row(30, 900), row(size=64)), sheet(row(30, 880))],
        [log(row(30, 900), row(size=64), row(30, 880))],
        [log(row(30, 900), row(size=64)), log(row(29.999998, 880))],
        [sheet(row(30, 900), row(size=64)), log(row(30, 900), row(size=64), row(30, 880))],
    ],
    ids=["two files", "one log", "seven daemons", "a log and its CSV file"],
)
def test_runs_of_one_load_and_size_are_repeats(imported, texts):
    points = imported(*texts)
    assert [(p["traffic.payload"], p["cpu_percent"]) for p in points] == [
        ("1472", "11"),
        ("64", "10"),
    ]
    (cpu,) = (each for each in imported.table("intervals") if each["column"] == "cpu_percent")
    assert (cpu["point"], cpu["repeats"]) == ("0", "2")
    assert float(cpu["high"]) == pytest.approx(11 + 12.706, abs=0.001)


def test_equal_files_are_repeats_with_a_warning(imported):
    assert len(imported(sheet(*ROWS), sheet(*ROWS))) == 2
    assert len(imported.table("repeats")) == 4
    assert imported.said("out1 line 2 has exactly the figures of out0 line 2")


@pytest.mark.slow
def test_a_file_given_twice_is_read_once(tmp_path):
    (path := tmp_path / "x.csv").write_text(sheet(*ROWS))
    done = coresweep("import", path, "x.csv", "--out", "out", "--no-figures", cwd=tmp_path)
    assert "is read once" in done.stderr
    assert len(table(tmp_path / "out", "imported")) == 2


def test_a_repeat_without_a_cpu_figure_is_not_averaged_as_idle(imported):
    (point,) = imported(sheet(row()), sheet(f"{run()},0,0,0"))
    assert (point["status"], point["cpu_percent"], imported.table("cores")) == ("ok", "", [])
    assert "Only some repeats" in point["caveat"]


def test_a_bad_repeat_is_named(imported):
    (point,) = imported(sheet(row()), sheet(row(idle=1200)))
    assert point["status"] == "invalid" and point["reason"].startswith("out1 line 2: ")


def test_files_can_be_kept_apart_as_curves(imported):
    points = imported(sheet(*ROWS), sheet(row(30, 500), row(60, 400)), repeats=False)
    assert [(p["import.file"], p["cpu_percent"]) for p in points] == [
        *(("out0", "10"), ("out0", "20"), ("out1", "50"), ("out1", "60"))
    ]


@pytest.mark.slow
def test_two_batches_are_compared_by_load(imported, tmp_path):
    for out, extra in (("old", 0), ("same", 1), ("worse", 50)):
        sweeps = (sheet(row(30, 900 - extra - n), row(60, 800 - extra - n)) for n in (0, 2, 4))
        imported(*sweeps, out=out)
    same, worse = (coresweep("compare", tmp_path / "old", tmp_path / n) for n in ("same", "worse"))
    assert (same.returncode, worse.returncode) == (0, 1)
    assert "Points matched: 2" in worse.stdout
    assert "10.20   15.20   +49.0%" in worse.stdout and "Without repeats" not in worse.stdout
