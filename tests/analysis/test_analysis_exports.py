"""What leaves the report: rerun commands, LaTeX, figures for a column, and DataFrames."""

import json
import re
import shlex
import subprocess
import sys

import pytest
from synthetic_results import LOAD, PLACEMENT, add_to_manifest, write_folder

import coresweep
from coresweep.model.overrides import parse_settings
from coresweep_analysis import FolderError, figures, write_report
from coresweep_analysis.folder import read_folder
from coresweep_analysis.latex import write_latex
from coresweep_analysis.listing import identity, listing, words
from coresweep_analysis.rerun_commands import rerun_commands

ODD = r"[1] \x & 5% $a_b^c ~#{ <|>"


def test_a_rerun_command_gives_the_shell_and_then_set_each_value_back(tmp_path):
    swept = {"variant": "1", PLACEMENT: "a||b+c", LOAD: 0.5, "x.flag": True, "x.text": "true"}
    given = {"x.table": {"a b": [1, 2]}, "x.words": "it's $HOME; `x`", LOAD: 7, "x.n": 2**60}
    write_folder(tmp_path, {key: [value] for key, value in swept.items()}, target="qemu")
    assert rerun_commands(read_folder(tmp_path)) == {}
    add_to_manifest(tmp_path, config="-my file.toml", settings=given)
    command = rerun_commands(read_folder(tmp_path))[0]
    echo = shlex.join([sys.executable, "-c", "import sys, json; print(json.dumps(sys.argv[1:]))"])
    words = json.loads(subprocess.check_output(["sh", "-c", f"{echo} {command}"]))
    assert words[:4] == ["coresweep", "run", "./-my file.toml", "--out"]
    assert words[5:7] == ["--target", "qemu"] and set(words[7::2]) == {"--set"}
    assert parse_settings(words[8::2]) == given | swept


@pytest.fixture
def tables(tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "KINDS", ())
    write_report(write_folder(tmp_path, {"variant": [ODD, "b " * 60], LOAD: list(range(1, 26))}))
    return tmp_path / "tables"


def test_latex_is_escaped_names_its_target_and_has_every_row(tables):
    text = (tables / "points.tex").read_text(encoding="utf-8")
    assert r"{[}1{]} \textbackslash{}x \& 5\% \$a\_b\textasciicircum{}c" in text
    floats = text.split(r"\begin{table*}")[1:]
    assert len(floats) > 1 and all("Simulated, not a board measurement." in f for f in floats)
    spans = [tuple(map(int, re.search(r"Rows (\d+) to (\d+) of 50", f).groups())) for f in floats]
    assert [n for first, last in spans for n in range(first, last + 1)] == list(range(1, 51))
    assert re.findall(r"(?m)^(\d+) &", text) == list(map(str, range(50)))
    assert text.count(r"\addtocounter{table}{-1}") == len(floats) - 1
    write_report(write_folder(tables.parent, {}))
    assert [path.name for path in tables.iterdir()] == ["points.tex"]


def test_a_table_too_wide_for_a_page_is_cut_between_columns_and_loses_no_cell(tmp_path):
    results = read_folder(write_folder(tmp_path, {LOAD: [1, 2]}))
    columns = [words(f"Heading{n}", [f"first{n}x", f"second{n}x"]) for n in range(30)]
    wide = listing("points", "Wide", "", [*identity(results, results.points), *columns])
    write_latex(results, [wide], tmp_path)
    text = (tmp_path / "points.tex").read_text()
    rows = re.findall(r"(?m)^1 & .*", text)
    assert len(rows) > 1 and re.findall(r"second(\d+)x", "".join(rows)) == [*map(str, range(30))]


@pytest.mark.slow
def test_column_figures_are_a_column_wide_and_never_stale(tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "KINDS", ("throughput",))
    write_report(write_folder(tmp_path, {LOAD: [100, 200]}), column_width=True)
    drawn = list(tmp_path.glob("figures/*-column-*.pdf"))
    boxes = [re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", path.read_bytes()) for path in drawn]
    assert [float(box[1]) / 72 for box in boxes] == pytest.approx([3.3, 3.3])
    assert all(path.with_suffix(".caption.tex").is_file() for path in drawn)
    write_report(tmp_path)
    assert not list(tmp_path.glob("figures/*-column-*"))


def test_load_gives_typed_tables_with_their_swept_keys(tmp_path):
    sweep = {"variant": ["1", "NA"], "x.flag": [False], LOAD: [100, 200]}
    write_folder(tmp_path, sweep, lambda swept: {"rtt_p50_us": ""}, clients=("NA", "7"))
    frames = coresweep.load(str(tmp_path))
    assert frames.points.cpu_percent.tolist() == [10, 20, 10, 20]
    assert frames.points.carried.all() and not frames.points["x.flag"].any()
    flows = frames.flows.query("client == 'NA' and variant == '1'")
    assert flows[[LOAD, "rtt_p99_us"]].to_numpy().tolist() == [[100, 200], [200, 400]]
    assert flows.rtt_p50_us.isna().all() and frames.search.empty
    assert frames.manifest["name"] == "trial"
    with pytest.raises(FolderError, match="no such folder"):
        coresweep.load(tmp_path / "other")


def test_load_is_a_package_too_and_imports_pandas_only_when_called(tmp_path):
    script = (
        "import sys, coresweep; first = coresweep.load\n"
        "from coresweep.load.flows import Flow\n"
        "assert 'pandas' not in sys.modules and coresweep.load is first\n"
        "assert len(coresweep.load(sys.argv[1]).points) == 1"
    )
    subprocess.run([sys.executable, "-c", script, write_folder(tmp_path, {})], check=True)
