"""`coresweep import`, on made-up numbers in the forms that ipbench and sDDF's script print."""

import pytest

from coresweep.experiments.imports.folder import import_files
from coresweep.support.errors import InputError
from coresweep.targets.generators.ipbench_output import parse_runs
from harness_rig import coresweep, table

HEADER = (
    "Requested_Throughput,Receive_Throughput,Send_Throughput,Packet_Size,Minimum_RTT,Average_RTT,"
    "Maximum_RTT,Stdev_RTT,Median_RTT,Bad_Packets,Idle_Cycles,Total_Cycles"
)
RUN = "30000000,29990500,30000100,1472,21,84,1950,12.75,66"
CPU = ",900000000000,1200000000000"
FAILURE = "Ipbench failed : Test failed  : Plugin failed to start!: latency"
PLAIN = f"{RUN}\n{CPU}\n\n"
SWEEP = f"{HEADER}\n{RUN},0{CPU}\n"


def quoted(text, separator):
    rows = (separator.join(f'"{cell}"' for cell in line.split(",")) for line in text.splitlines())
    return "\r\n".join(rows)


FORMS = {
    "latency": PLAIN,
    "latency-check": f"{RUN},0\n{CPU}\n",
    "with_cpu_target": f"{RUN},{CPU}\n",
    "sDDF": SWEEP,
    "sDDF without its header": f"{RUN},0{CPU}",
    "padded by a spreadsheet": f"{RUN}\r\n{CPU},,,,,,\r\n,,,,,,,,\r\n",
    "moved one column right": f",{RUN}\n,{CPU}\n",
    "semicolons and a decimal comma": SWEEP.replace(",", ";").replace("12.75", "12,75"),
    "tabs": PLAIN.replace(",", "\t"),
    "quoted": quoted(SWEEP, ","),
    "a title, and a header in capitals": f"Run of 3 March,,\n\n{SWEEP.upper()}",
    "columns moved": "\n".join(",".join(line.split(",")[::-1]) for line in SWEEP.splitlines()),
    "thousands": SWEEP.replace("29990500", '"29,990,500"').replace("1472", '"1,472"'),
    "thousands with points": SWEEP.replace(",", ";").replace("29990500", "29.990.500"),
    "decimals": SWEEP.replace(",84,", ",84.00,").replace("1472", "1472.000"),
    "exponents": SWEEP.replace("1200000000000", "1.20000E+12"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_point(form, tmp_path):
    (tmp_path / "x.csv").write_text(FORMS[form], encoding="utf-8-sig", newline="")
    import_files([tmp_path / "x.csv"], tmp_path / "out", cores=1)
    (point,), (flow,), (core,) = (table(tmp_path / "out", n) for n in ("points", "flows", "cores"))
    assert (point["status"], point["carried"], point["target"]) == ("ok", "true", "imported")
    assert point["cpu_percent"] == core["busy_percent"] == "25"
    assert {key: value for key, value in flow.items() if value} == {
        **{"point": "0", "client": "a", "offered_mbps": "30", "demand_mbps": "30"},
        **{"achieved_mbps": "29.9905", "payload": "1472"},
        **{"reply_payload": "1472", "answered_per_s": "2546.747622"},
        **{"rtt_min_us": "21", "rtt_mean_us": "84", "rtt_p50_us": "66", "rtt_max_us": "1950"},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN.replace("29990500", "3.00E+07"), "line 1: Receive_Throughput.*lost digits"),
        (PLAIN.replace("29990500", "9" * 400), "no 64-bit counter"),
        (PLAIN.replace(",1950,", ",70.000,"), "thousands or decimals"),
        (PLAIN.replace(",84,", ",,"), "line 1: is neither"),
        (PLAIN.replace(",84,", ",-84,"), "Average_RTT is '-84'"),
        (PLAIN.replace("12.75", "12,75"), "line 1"),
        (SWEEP.replace("12.75", "12,75"), "more cells than its header"),
        (f"{CPU}\n{RUN}", "follows no run"),
        (f"{FAILURE}\n{CPU}", "follows no run"),
        (SWEEP.replace("Median_RTT", "Middle"), "line 2: has no Median_RTT"),
        (SWEEP.replace(",1200000000000", ""), "Total_Cycles is ''"),
        ("point,status\n0,ok", "line 2"),
    ],
)
def test_what_could_be_misread_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_runs(text)


@pytest.mark.slow
def test_the_command_keeps_failures_overload_and_sums_over_cores(tmp_path):
    overload = "60000000,41000000,60000200,1472,21,900,2950,80.00,880,0,0,1200"
    impossible = "90000000,41000000,90000000,1472,21,900,2950,80.00,880,0,1300,1200"
    (tmp_path / "x.csv").write_text(f"{SWEEP}{FAILURE}\n{overload}\n{impossible}\n")
    done = coresweep("import", tmp_path / "x.csv", "--out", tmp_path / "out", "--cores", 4)
    assert done.returncode == 1
    assert "Imported from ipbench" in done.stdout and "left out: 2 of 4" in done.stdout
    points = table(tmp_path / "out", "points")
    assert [(p["status"], p["carried"], p["cpu_percent"]) for p in points] == [
        ("ok", "true", "100"),
        ("failed", "false", ""),
        ("ok", "false", "400"),
        ("invalid", "false", ""),
    ]
    assert points[1]["reason"] == FAILURE
    assert "Plugin failed to start" in (tmp_path / "out/report.html").read_text()
    assert table(tmp_path / "out", "cores") == []


def test_our_own_probes_figures_come_with_the_run(tmp_path):
    per_core = ",core0.idle=1,core0.total=4,core1.idle=2,core1.total=4"
    (tmp_path / "x.txt").write_text(f"{RUN}\n,3,8{per_core}\n")
    (result,) = import_files([tmp_path / "x.txt"], tmp_path / "out", cores=1)
    assert [core["busy_percent"] for core in result.cores] == [75, 50]
    assert result.point["cpu_percent"] == 125


@pytest.mark.slow
def test_one_bad_file_writes_nothing(tmp_path):
    (tmp_path / "good.txt").write_text(PLAIN)
    (tmp_path / "notes.txt").write_text("nothing here")
    done = coresweep(
        "import", tmp_path / "good.txt", tmp_path / "notes.txt", "--out", tmp_path / "o"
    )
    assert (done.returncode, "notes.txt: has no line" in done.stderr) == (2, True)
    assert not (tmp_path / "o").exists()
