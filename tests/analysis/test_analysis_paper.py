"""Figures for a column, their words and captions, and a two-column paper that holds them all."""

import re
import shutil
import subprocess
from importlib import import_module
from pathlib import Path

import matplotlib.style
import pytest
from synthetic_results import (
    LOAD,
    PLACEMENT,
    POLICY,
    add_to_manifest,
    legend_of,
    write_folder,
    write_table,
)
from test_analysis_search import searched
from test_analysis_study import FIGURE, LEVEL, RATIO, study

from coresweep_analysis import figures, write_report
from coresweep_analysis.figures.column import each_panel, sheets_of
from coresweep_analysis.figures.sheet import Sheet
from coresweep_analysis.figures.style import COLUMN_RC, RC
from coresweep_analysis.folder import read_folder
from coresweep_analysis.labels import in_words, key_label, lettered_placements
from coresweep_analysis.plot import Request, write_plot
from coresweep_analysis.study import write_study
from coresweep_analysis.views import whole_view

BUDGET = "components.driver.budget_us"
ODD = r"[1] \x & 5% $a_b^c ~#{ <|> é ± " + "long_" * 12
SPREAD = "a|a_copier+driver+rx_mux+tx_mux"
SAVED = Path(__file__).with_name("saved_by_0.1.0")
PREAMBLE = r"""\documentclass[twocolumn]{article}
\usepackage{booktabs,graphicx}
\setlength{\textwidth}{7in}\setlength{\columnsep}{0.33in}\setlength{\oddsidemargin}{-0.25in}
\setlength{\textheight}{9in}\setlength{\topmargin}{-0.5in}
\renewcommand{\resizebox}[3]{#3} % so that a table which would be shrunk is overfull
\begin{document}
"""


@pytest.fixture(autouse=True)
def column_fonts():
    with matplotlib.style.context(["default", RC, COLUMN_RC]):
        yield


@pytest.mark.parametrize(
    ("key", "label"),
    [
        (BUDGET, "Driver budget (µs)"),
        ("components.a_copier.period_us", "Copier a's period (µs)"),
        ("components.tx_mux.params.rate_mbps", "Tx mux rate (Mb/s)"),
        ("clients.a.tx_limit_mbps", "Client a's Tx limit (Mb/s)"),
        ("system.rx_coalesce_us", "Rx coalescing delay (µs)"),
        ("wire.bad_fcs_percent", "Bad FCS (%)"),
    ],
)
def test_a_key_has_words_and_a_unit(tmp_path, key, label):
    assert key_label(read_folder(write_folder(tmp_path, {key: [1, 2]})), key) == label


def test_a_placement_reads_as_the_cores_that_it_ran_on(tmp_path):
    sweep = {PLACEMENT: [SPREAD, "a+driver|rx_mux", "a+driver+rx_mux"], BUDGET: [10, 100]}
    results = read_folder(write_folder(tmp_path, sweep))
    assert [in_words(results, f"best: {name}") for name in sweep[PLACEMENT]] == [
        "best: core 0 (client a), core 1 (the rest)",
        "best: core 0 (client a, driver), core 1 (Rx mux)",
        "best: one core",
    ]
    assert in_words(results, "driver.budget_us = 100.") == "driver budget 100 µs."


def test_the_picture_has_words_and_a_tag_and_the_caption_has_the_rest(tmp_path):
    sweep = {POLICY: ["fifo", "round_robin"], BUDGET: [100, 200]}
    results = read_folder(write_folder(tmp_path, sweep, lambda _: {"extrapolated": "overload"}))
    kind = import_module("coresweep_analysis.figures.throughput")
    name, sheet = list(sheets_of(kind, results, kind.views(results)[0]))[-1]
    figure = sheet.finish()
    assert (name, figure.axes[0].get_xlabel()) == ("cpu_percent", "Driver budget (µs)")
    assert legend_of(figure) == ["FIFO", "Round robin"]
    assert [text.get_text() for text in figure.texts] == ["Simulated (extrapolated)"]
    assert sheet.caption == (
        "trial: CPU (% of a core). Simulated, not a board measurement. Profile toy: a made-up "
        "machine. Extrapolated beyond measured data, with unknown error: overload. "
        "Load and throughput count UDP payload."
    )


def test_a_kind_with_no_columns_of_its_own_is_cut_into_panels_that_keep_their_labels(tmp_path):
    results = read_folder(write_folder(tmp_path, {POLICY: ["fifo", "round_robin"]}))

    def draw():
        sheet = Sheet(results, whole_view(results), "mine", 9, 3)
        [panels] = sheet.panels(1, 2)
        for axes, colour in zip(panels, ("red", "blue"), strict=True):
            sheet.legend[colour] = axes.barh(range(40), range(40), color=colour)[0]
            axes.set(ylim=(39.5, -0.5), yticks=[], xlabel=colour)
        panels[0].set_yticks(range(40), ["fifo", "round_robin"] * 20)
        return sheet

    _, (name, sheet) = each_panel(draw)
    figure = sheet.finish()
    (axes,) = figure.axes
    assert (name, figure.get_figwidth(), legend_of(figure)) == ("2", 3.3, ["Blue"])
    rows = [label.get_text() for label in axes.get_yticklabels()]
    assert rows[:2] == ["FIFO", "Round robin"]
    assert f"Only the first {len(rows)} of 40 rows are drawn." in sheet.caption


def test_a_placement_has_the_same_letter_wherever_it_is_shown(tmp_path):
    other = "a+a_copier|driver+rx_mux+tx_mux"
    results = read_folder(write_folder(tmp_path, {PLACEMENT: ["a|b", SPREAD, other]}))
    assert lettered_placements(results, [other, other, "a|b"]) == {other: "B"}
    assert lettered_placements(results, [other, SPREAD]) == {}


def swept(folder):
    def model(swept):
        broken = {"status": "failed", "reason": f"{ODD} 测试 " * 3} if swept[LOAD] == 7 else {}
        return broken | {"steady": swept[LOAD] != 5, "extrapolated": "overload"}

    sweep = {"variant": [ODD, "plain"], PLACEMENT: [SPREAD], LOAD: list(range(1, 81))}
    write_folder(folder, sweep, model)
    steps = [(n, "a", step, name, 5) for n in (0, 80) for step, name in enumerate(("driver", "a"))]
    write_table(folder, "stages", "point,client,step,stage,mean_us", steps)
    add_to_manifest(folder, name=ODD)
    return folder


@pytest.mark.slow
@pytest.mark.skipif(
    not shutil.which("pdflatex"), reason="NO PAPER WAS COMPILED: no pdflatex on PATH"
)
def test_tables_figures_and_captions_fit_in_a_two_column_paper(tmp_path, monkeypatch):
    pairs = [(0, "cpu_percent", 28, 30), (1, "cpu_percent", 12, 10)]
    searched(tmp_path / "front", best=(1, 3), bound=999, aims=("cpu_percent", "rtt_p99_us.a"))
    write_table(tmp_path / "front", "predicted", "point,column,predicted,measured", pairs)
    kinds = {
        tmp_path / "front": ("front", "predicted"),
        swept(tmp_path / "sweep"): ("throughput", "stages", "components"),
        searched(tmp_path / "search"): ("progress", "variants"),
        shutil.copytree(SAVED / "sweep", tmp_path / "ranked"): ("ranking", "rtt", "scaling"),
    }
    for folder, own in kinds.items():
        monkeypatch.setattr(figures, "KINDS", own)
        write_report(folder, column_width=True)
        assert {path.name.partition("-")[0] for path in folder.glob("figures/*.tex")} == set(own)
    findings = [LEVEL | {"published": 30, "claim": ODD}, RATIO | {"published": -5}]
    study(tmp_path / "study", findings, figure=FIGURE | {"title": ODD, "note": ODD})
    write_study(tmp_path / "study", column_width=True)
    both = Request([tmp_path / "sweep", tmp_path / "study/configured/fig"], ["cpu_percent"])
    write_plot(both, tmp_path / "plot/figures/wide.pdf")
    narrow = Request(
        both.folders, ["cpu_percent", "rtt_p99_us"], names=[ODD, "_"], column_width=True
    )
    write_plot(narrow, tmp_path / "plot/figures/both-column-1.pdf")

    captions = sorted(path.relative_to(tmp_path) for path in tmp_path.glob("*/figures/*.tex"))
    assert {"fig-column-a.caption.tex", "fig-column-numbers.caption.tex"} < {
        p.name for p in captions
    }
    body = [rf"\input{{{path.relative_to(tmp_path)}}}" for path in tmp_path.glob("*/tables/*.tex")]
    for caption in captions:
        float_, pdf = "figure" + "*" * ("column" not in caption.name), str(caption).split(".")[0]
        body.append(
            rf"\begin{{{float_}}}[tp]\includegraphics{{{pdf}}}"
            rf"\caption[Short]{{\input{{{caption}}}}}\end{{{float_}}}"
        )
    (tmp_path / "paper.tex").write_text(PREAMBLE + "\n".join(body) + r"\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    log = (tmp_path / "paper.log").read_text(errors="replace")
    assert done.returncode == 0, log[-2000:]
    assert re.findall(r"(?m)^.*(?:Overfull|too large|Missing character).*", log) == []
