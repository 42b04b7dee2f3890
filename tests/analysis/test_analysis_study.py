"""Findings and declared figures, from made-up results whose right answers are known."""

import csv
import json

import matplotlib.style
import pytest
from synthetic_results import LOAD, edit, legend_of, points_of, words_around, write_folder

from coresweep.model.columns import Column
from coresweep_analysis import FolderError
from coresweep_analysis.figures.style import RC
from coresweep_analysis.folder import read_folder
from coresweep_analysis.study import read_summary, write_study
from coresweep_analysis.study.drawing import draw, lettered
from coresweep_analysis.study.findings import rows_of
from coresweep_analysis.study.reading import read_study

FIGURE = {"title": "T", "source": "a paper", "panels": [{"measures": ["cpu_percent"]}]}
COST = {"cheap": 1, "dear": 1.2}


def cpu(variant, at, **more):
    return {"measure": "cpu_percent", "variant": variant, "at": at, **more}


def study(folder, findings, model=lambda swept: {}, runs=("configured",), **more):
    """At loads of 100 and 300, "cheap" takes 10% and 30% and "dear" 12% and 36%. Tuned, half."""
    for nth, run in enumerate(runs, start=1):
        write_folder(
            folder / run / "fig",
            {"variant": list(COST), LOAD: [100, 300]},
            lambda s, nth=nth: {"cpu_percent": COST[s["variant"]] * s[LOAD] / 10 / nth} | model(s),
        )
    declared = {"figure": FIGURE, "findings": [{"claim": "c"} | each for each in findings], **more}
    index = {"format": 1, "complete": True, "runs": runs, "experiments": {"fig": declared}}
    (folder / "study.json").write_text(json.dumps(index))
    return read_study(folder)[0]


def verdicts(experiment):
    return [row.verdicts["configured"] for row in rows_of(experiment)]


LEVEL = {"ours": cpu("cheap", 300)}  # 30
RATIO = {"ours": cpu("dear", 100), "against": cpu("cheap", 100)}  # 20% above


@pytest.mark.parametrize(
    ("finding", "relation", "holding", "differing"),
    [
        (LEVEL, "about", [27.3, 33.3], [27.2, 33.4]),
        (LEVEL, "same", [29.5, 30.6], [29.4, 30.7]),
        (LEVEL, "above", [29.4], [29.5, 40]),
        (LEVEL, "below", [30.7], [30.6, 20]),
        (LEVEL, "at_least", [30.6, 20], [30.7]),
        (LEVEL, "at_most", [29.5, 40], [29.4]),
        (RATIO, "about", [17.1, 22.9], [16.9, 23.1, -20]),
        (RATIO, "same", [18.1, 21.9], [17.9, 22.1, None]),
        (RATIO, "above", [None, 17.9], [18.1]),
    ],
)
def test_the_rule_at_its_edges(tmp_path, finding, relation, holding, differing):
    findings = [finding | {"relation": relation, "published": n} for n in holding + differing]
    words = [verdict.word for verdict in verdicts(study(tmp_path, findings))]
    assert words == ["holds"] * len(holding) + ["differs"] * len(differing)


def test_a_reading_reduces_along_x_and_then_among_variants(tmp_path):
    readings = [cpu("dear", "max"), cpu([], "mean", take="min"), cpu([], "min", take="max")]
    found = verdicts(study(tmp_path, [{"ours": each, "published": 1} for each in readings]))
    assert [verdict.value for verdict in found] == pytest.approx([36, 20, 12])


def test_a_measure_is_of_one_client_of_all_or_of_the_worst_served(tmp_path):
    write_folder(tmp_path, {LOAD: [100]}, lambda _: {"shares": {"b": 40}}, clients=("a", "b"))
    (point,) = read_folder(tmp_path).points
    texts = [
        "achieved_mbps.a",
        "achieved_mbps",
        "least_mbps",
        "delivered_percent",
        "busy_percent.0",
    ]
    assert [Column.parse(text)(point) for text in texts] == [100, 140, 40, 70, 30]


def test_a_failed_point_gives_no_verdict_and_an_unsteady_one_is_flagged(tmp_path):
    def model(swept):
        broken = {"status": "failed"} if swept["variant"] == "dear" else {"steady": False}
        return broken if swept[LOAD] == 300 else {}

    readings = [cpu("dear", "min"), cpu("cheap", "min"), cpu("cheap", 100)]
    found = verdicts(study(tmp_path, [{"ours": r, "published": 10} for r in readings], model))
    assert [(each.word, each.unsteady) for each in found] == [
        ("no result", False),
        ("holds", True),
        ("holds", False),
    ]


def test_published_values_are_marks_with_their_source_beside_our_lines(tmp_path):
    series = {"label": "Linux", "source": "data", "x": [100], "values": {"cpu_percent": [50]}}
    findings = [
        {"ours": cpu("dear", 300), "published": 44},
        {"ours": cpu("dear", 300), "published": 45, "follow_up": True},
        RATIO | {"published": 46},
    ]
    with matplotlib.style.context(["default", RC]):
        figure = draw(study(tmp_path, findings, published=[series]), "configured").finish()
    cheap, dear, linux, star = figure.axes[0].lines
    assert points_of(cheap) == [(100, 10), (300, 30)]
    assert (points_of(linux), points_of(star)) == ([(100, 50)], [(300, 44)])
    assert star.get_color() == dear.get_color() != linux.get_color()
    assert legend_of(figure)[:3] == ["cheap", "dear", "published: Linux"]
    assert "Published values are from data; a paper." in words_around(figure)
    assert "Simulated, not a board measurement" in words_around(figure)


def test_a_star_points_to_its_own_line_and_a_ceiling_spans_the_panel(tmp_path):
    findings = [
        {"ours": cpu("dear", 300), "published": 30},  # where "cheap" is
        {"ours": cpu("dear", 100), "published": 20, "source": "a book"},
        {"ours": cpu("cheap", "max"), "published": 25},
    ]
    with matplotlib.style.context(["default", RC]):
        figure = draw(study(tmp_path, findings), "configured").finish()
    axes = figure.axes[0]
    arrows = [(arrow.xyann, arrow.xy) for arrow in axes.texts]
    assert arrows == [((300, 30), (300, 36)), ((100, 20), (100, 12))]
    cheap, *_, ceiling = axes.lines
    assert (list(ceiling.get_ydata()), ceiling.get_color()) == ([25, 25], cheap.get_color())
    assert legend_of(figure)[2:] == [
        "published ceiling: cheap",
        "published number; an arrow points to ours",
    ]
    assert "Published values are from a paper; a book." in words_around(figure)


def drawn(experiment):
    with matplotlib.style.context(["default", RC]):
        return draw(experiment, "configured").finish()


def test_no_two_panels_have_one_letter():
    assert lettered(["(a) Load", "(a) CPU", "RTT"]) == ["(a) Load", "(b) CPU", "(c) RTT"]
    assert lettered(["(b) Load", "(a) CPU"]) == ["(b) Load", "(a) CPU"]


def test_a_star_goes_where_it_is_largest_and_every_number_gets_bars(tmp_path):
    linux = {"label": "Linux", "source": "d", "x": [100, 300], "values": {"cpu_percent": [90, 250]}}
    near = {"measures": ["cpu_percent"], "zoom": [50, 200], "published": []}
    panels = [*FIGURE["panels"], near, {"measures": ["achieved_mbps"]}]
    findings = [{"ours": cpu("dear", 100), "published": 20}, RATIO | {"published": -10}]
    figure = drawn(study(tmp_path, findings, figure=FIGURE | {"panels": panels}, published=[linux]))
    whole, zoomed, throughput, bars = figure.axes
    assert [points_of(line)[-1] for line in whole.lines] == [(300, 30), (300, 36), (300, 250)]
    assert list(map(points_of, zoomed.lines)) == [[(100, 10)], [(100, 12)], [(100, 20)]]
    assert zoomed.get_ylim() == (0, 21)
    assert [text.get_text() for text in throughput.texts] == ["Our lines overlap."]
    assert "There are none to draw in (c)." in words_around(figure)
    assert [text.get_text() for text in bars.texts] == [
        *("c", "differs", "published: 20% of a core", "ours: 12.0% of a core"),
        *("c", "differs", "published: -10%", "ours: +20.0%"),
    ]
    # Each path starts at its zero, and its next corner is its end.
    lengths = [
        path.vertices[1, 0] - path.vertices[0, 0] for path in bars.collections[0].get_paths()
    ]
    assert [lengths[2] / lengths[1], lengths[5] / lengths[4]] == pytest.approx([12 / 20, -2])


def test_a_panel_may_name_only_a_series_that_exists(tmp_path):
    panels = [{"measures": ["cpu_percent"], "published": ["Linus"]}]
    linux = {"label": "Linux", "source": "d", "values": {"cpu_percent": [90]}}
    with pytest.raises(FolderError, match="no series has the label 'Linus'; did you mean Linux"):
        study(tmp_path, [], figure=FIGURE | {"panels": panels}, published=[linux])


def test_kinds_of_claim_are_counted_apart_and_extrapolation_is_marked(tmp_path):
    findings = [
        LEVEL | {"published": 30, "why_tuned": "It is cheaper."},
        {"ours": cpu("cheap", "min"), "published": 99},
        RATIO | {"relation": "above"},
    ]

    def model(swept):
        return {"extrapolated": "overload" * (swept[LOAD] == 300)}

    rows = rows_of(study(tmp_path, findings, model, runs=("configured", "tuned")))
    assert read_summary(tmp_path)[-7:-4] == [
        "    Numeric claims that hold: 1 of 2.",
        "    Yes-or-no claims that hold: 1 of 1.",
        "    Verdicts that rest on extrapolated points: 2 of 3.",
    ]
    assert [row.verdict("tuned") for row in rows] == [*["differs, extrapolated"] * 2, "holds"]
    assert [row.why_tuned for row in rows] == [
        "It is cheaper. At 300 Mb/s offered, with “cheap”, tuning changes CPU from 30.0% to 15.0%.",
        "Not explained. At 100 Mb/s offered, with “cheap”, tuning changes CPU from 10.0% to 5.00%.",
        "",
    ]


def test_the_table_and_the_page_show_what_tuning_changed_and_keep_text_as_text(tmp_path):
    findings = [
        LEVEL | {"published": 30, "claim": "=1+1 <script>", "why": "unneeded"},
        LEVEL | {"published": 15, "why": "a reason"},
        LEVEL | {"published": 99, "follow_up": True},
        {"untestable": "no Linux"},
    ]
    study(tmp_path, findings, runs=("configured", "tuned"))
    assert write_study(tmp_path)[1] == (
        "Findings as configured. holds: 1; differs: 1; can't be tested here: 1"
    )
    with (tmp_path / "findings.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [(r["ours"], r["verdict"], r["why"], r["tuned"], r["tuned_verdict"]) for r in rows] == [
        ("30", "holds", "", "15", "differs"),
        ("30", "differs", "a reason", "15", "holds"),
        ("30", "differs", "Not explained.", "", ""),
        ("", "can't be tested here", "no Linux", "", "can't be tested here"),
    ]
    assert rows[0]["claim"] == "'=1+1 <script>"
    page = (tmp_path / "report.html").read_text()
    assert "<script>" not in page and "&lt;script&gt;" in page and "http" not in page
    assert "36.0 → 18.0" in page
    index = page.partition("Index of figures")[2].partition("</table>")[0]
    assert '<a href="#fig">T</a>' in index and "2 numbers" in index and 'id="fig"' in page
    changed = page.partition("tuned defaults change</h2>")[2].partition("<h2")[0]
    assert changed.count("<tr>") == 1 + 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"complete": true', '"complete": false', "incomplete"),
        ('"fig"', '"../fig"', "no name of a folder"),
        ('"at": 300', '"at": 301', "lacks a point that findings.0.ours needs"),
        ('"title"', '"titel"', "figure.title"),
        ('{"format"', '"format"', "is not JSON"),
    ],
)
def test_a_damaged_study_is_refused(tmp_path, old, new, message):
    study(tmp_path, [LEVEL | {"published": 1}])
    edit(tmp_path / "study.json", old, new)
    with pytest.raises(FolderError, match=message):
        write_study(tmp_path)


def test_a_clients_finding_goes_by_its_own_steadiness(tmp_path):
    readings = [
        {"measure": m, "variant": "cheap", "at": 100} for m in ("rtt_p50_us.a", "cpu_percent")
    ]
    study(
        tmp_path, [{"ours": each, "published": 1} for each in readings], lambda _: {"steady": False}
    )
    flows = tmp_path / "configured/fig/flows.csv"
    edit(flows, "\n", ",true\n")
    edit(flows, "rtt_p99_us,true", "rtt_p99_us,client_steady")
    assert [verdict.unsteady for verdict in verdicts(read_study(tmp_path)[0])] == [False, True]


def test_a_study_says_first_that_a_client_is_starved(tmp_path):
    study(tmp_path, [], lambda swept: {"capacity": 0} if swept["variant"] == "dear" else {})
    assert write_study(tmp_path)[0] == "A client is starved at some points of fig (a)."
    page = (tmp_path / "report.html").read_text()
    assert "This figure has no published values" in page
    assert "Client a is starved at 2 of 4 points, with variant = dear." in page
