import re
import subprocess
import sys

import pytest
from synthetic_results import LOAD, answer, edit, write_folder

from coresweep_analysis import FolderError, write_report
from coresweep_analysis.folder import read_folder


@pytest.fixture
def folder(tmp_path):
    sweep = {"clients.a.tx_copier": [False, True], LOAD: [100.0, 200.5, 300.0]}
    return write_folder(tmp_path, sweep, lambda swept: {"capacity": 250}, clients=("a", "b"))


def reversed_rows(text):
    header, *rows = text.splitlines(keepends=True)
    return "".join([header, *reversed(rows)])


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("true", "TRUE").replace("false", "FALSE"),
        lambda text: text.replace("\n", "\n\n,,,\n"),
        lambda text: text.replace(",", ";"),
        lambda text: text.replace(".0,", ","),
        reversed_rows,
    ],
    ids=["bom", "crlf", "capitals", "blank rows", "semicolons", "no .0", "sorted"],
)
def test_tables_saved_by_a_spreadsheet_give_the_same_answer(folder, resave):
    before = answer(folder)
    for path in folder.glob("*.csv"):
        path.write_bytes(resave(path.read_text()).encode())
    assert answer(folder) == before
    assert "  a.tx_copier = true: 200.5 Mb/s at 20.1% CPU, peak 500 Mb/s" in before


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("manifest.json", '"complete": true', '"complete": false', "incomplete"),
        ("manifest.json", '"format": 1', '"format": 2', "of format 2"),
        ("manifest.json", '"format": 1,', "", 'no "format"'),
        ("manifest.json", "{", "", "not JSON"),
        ("manifest.json", '"experiment"', '"other"', '"experiment" should'),
        ("points.csv", "cpu_percent", "cpu", "lacks the column cpu_percent"),
        ("points.csv", LOAD, "load", f"lacks the column {LOAD}"),
        ("points.csv", "20.05", "lots", "line 3: cpu_percent is 'lots'"),
        ("points.csv", "20.05", '"20,05"', "decimal point"),
        ("points.csv", "20.05", "inf", "cpu_percent is 'inf'"),
        ("points.csv", "20.05", "20,05", "line 3 has 12 cells, not 11"),
        ("points.csv", "ok,,true", "ok,,WAHR", "steady is 'WAHR', but should be true or false"),
        ("points.csv", "\n1,ok", "\n0,ok", "two rows for point 0"),
        ("flows.csv", "\n0,b", "\n0,a", "two rows for point 0, client a"),
        ("flows.csv", "\n0,b", "\n9,b", "point 9, which points.csv lacks"),
        (
            "flows.csv",
            "0,b,100.0,100.0,100.0,0,0,101.0,201.0\n",
            "",
            "no row for point 0, client b",
        ),
        ("cores.csv", "5,0,30,9\n", "5,0,3", "cut short"),
    ],
)
def test_a_bad_folder_is_refused_with_its_file_and_cause(folder, file, old, new, cause):
    edit(folder / file, old, new)
    with pytest.raises(FolderError, match=f"{file}: .*{re.escape(cause)}"):
        write_report(folder)
    assert not (folder / "report.html").exists()


def test_a_table_saved_with_decimal_commas_throughout_is_refused(folder):
    """Its swept text, such as a payload mix, may have commas of its own."""
    path = folder / "points.csv"
    path.write_text(re.sub(r"(?<=\d)\.(?=\d)", ",", path.read_text().replace(",", ";")))
    with pytest.raises(FolderError, match="with a decimal point"):
        write_report(folder)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No such file"), (b"", "not a CSV|lacks"), ("point".encode("utf-16"), "not UTF-8")],
)
def test_an_unreadable_table_is_named(folder, content, cause):
    (folder / "flows.csv").unlink()
    if content is not None:
        (folder / "flows.csv").write_bytes(content)
    with pytest.raises(FolderError, match=rf"flows\.csv: .*({cause})"):
        write_report(folder)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FolderError, match="absent: no such folder"):
        write_report(tmp_path / "absent")


def test_names_that_look_like_values_stay_text(tmp_path):
    names = ["NA", "None", "_x", "nan", "true"]
    assert read_folder(write_folder(tmp_path, {}, clients=names)).clients == names


def test_large_seeds_stay_apart(tmp_path):
    results = read_folder(write_folder(tmp_path, {"traffic.seed": [2**53 - 1, 2**53]}))
    assert results.axes == {"traffic.seed": 2}


def test_the_package_imports_nothing_that_builds_or_runs():
    code = "import sys, coresweep_analysis; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert set(re.findall(r"coresweep\.(\w+)", loaded)) == {
        "compatibility",
        "load",
        "support",
        "model",
        "store",
    }


def test_a_swept_key_with_no_value_is_refused(tmp_path):
    with pytest.raises(FolderError, match=r"line 3: system\.kernel is empty"):
        read_folder(write_folder(tmp_path, {"system.kernel": ["smp", ""]}))
