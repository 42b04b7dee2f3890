"""Bottlenecks and RTT stages in the answer, the report and their figure."""

import pytest
from synthetic_results import LOAD, PLACEMENT, answer, figure_of, views_of, write_folder

from coresweep_analysis import FolderError, figures, write_report

STAGES = [("switch and wire in", 12), ("<b>$a", 30), ("wire out", 8)]


def explained(tmp_path, sweep, where="1"):
    """Loads up to 200 are carried. Point n's stages are n + 1 times STAGES, written backwards."""
    folder = write_folder(tmp_path, sweep, lambda swept: {"capacity": 200})
    header, *rows = (folder / "points.csv").read_text().splitlines()
    lines = [f"{header},bottleneck,bottleneck_where,bottleneck_percent,bottleneck_binds"]
    for row in rows:
        carried = row.split(",")[4] == "true"
        lines.append(row + (",budget,driver,61.2,false" if carried else f",core,{where},100,true"))
    (folder / "points.csv").write_text("\n".join(lines))
    stages = [
        f"{n},a,{step},{name},{us * (n + 1)}"
        for n in range(len(rows))
        for step, (name, us) in enumerate(STAGES)
    ]
    (folder / "stages.csv").write_text(
        "\n".join(["point,client,step,stage,mean_us", *reversed(stages)])
    )
    return folder


def test_the_answer_tells_a_limit_from_the_nearest_one(tmp_path):
    assert answer(explained(tmp_path, {LOAD: [100, 300]}))[-1].endswith("limited by core 1")
    text = " ".join(" ".join(answer(explained(tmp_path, {LOAD: [100, 200]}))).split())
    assert text.endswith("nearest limit: driver's budget, 61% full")


def test_the_report_lists_each_points_bottleneck_as_text(tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "KINDS", ())
    folder = explained(tmp_path, {PLACEMENT: ["a|b", "a|c"], LOAD: [100, 300]}, where="<b>")
    write_report(folder)
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "<b>" not in page
    assert page.count("<td>core &lt;b&gt;</td>") == 4  # twice ranked, and twice as a point
    assert page.count("budget, 61% full</td>") == 2
    assert 'href="stages.csv"' in page


def test_stages_are_drawn_end_to_end_at_the_first_last_carried_and_last_points(tmp_path):
    figure = figure_of(explained(tmp_path, {LOAD: [100, 150, 200, 300, 400]}), "stages")
    for axes, times in zip(figure.axes, (1, 3, 5), strict=True):
        bars = [(bar.get_x() / times, bar.get_width() / times) for bar in axes.patches]
        assert bars == [(0, 12), (12, 30), (42, 8)]
        assert [text.get_text() for text in axes.get_yticklabels()] == [s for s, _ in STAGES]
    assert figure.axes[2].get_title("left").endswith("limited by core 1")


def test_a_folder_without_them_says_nothing_of_them(tmp_path):
    folder = write_folder(tmp_path, {LOAD: [100, 300]}, lambda swept: {"capacity": 200})
    assert views_of(folder, "stages") == []
    assert "limit" not in " ".join(answer(folder))


def test_a_stage_with_no_time_is_refused(tmp_path):
    folder = explained(tmp_path, {})
    (folder / "stages.csv").write_text("point,client,step,stage,mean_us\n0,a,0,driver,\n")
    with pytest.raises(FolderError, match=r"stages\.csv: line 2: mean_us is empty"):
        write_report(folder)
