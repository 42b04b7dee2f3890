import re

import pytest
from synthetic_results import LOAD, PLACEMENT, POLICY, edit, listing, write_folder

from coresweep.store.folder import clear
from coresweep.store.layout import CHART_LIBRARY
from coresweep_analysis import figures, write_report


def drawn(folder):
    return {path.name: path.read_bytes() for path in (folder / "figures").iterdir()}


@pytest.mark.slow
def test_a_redraw_is_identical_and_removes_only_its_own_stale_files(tmp_path):
    folder = write_folder(tmp_path, {})
    lines = write_report(folder)
    first, page = drawn(folder), (folder / "report.html").read_text(encoding="utf-8")
    assert sorted(first) == ["components.pdf", "components.png", "variants.pdf", "variants.png"]
    assert b"CreationDate" not in first["variants.pdf"]
    assert page.index(lines[-1].strip()) < page.index("<img")
    links = set(re.findall(r'(?:href|src)="([^"]*)"', page))
    assert links >= {"points.csv", "flows.csv", *(f"figures/{name}" for name in first)}
    assert all((folder / link).is_file() for link in links)

    (folder / "figures/ranking-2.pdf").write_bytes(b"stale")
    (folder / "figures/mine.png").write_bytes(b"mine")
    assert write_report(folder) == lines
    assert drawn(folder) == first | {"mine.png": b"mine"}
    assert (folder / "report.html").read_text(encoding="utf-8") == page


def test_text_from_the_folder_is_neither_markup_nor_math(tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "KINDS", ("ranking", "throughput"))
    odd = r"<b>$\oops{$"

    def model(swept):
        failed = {"status": "failed", "reason": odd} if swept[LOAD] == 200 else {}
        return {"what_if": odd} | failed

    folder = write_folder(tmp_path, {PLACEMENT: [odd, "a|b"], LOAD: [100, 200]}, model)
    edit(folder / "manifest.json", "trial", "<b>$^^$")
    write_report(folder)
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "<b>" not in page
    assert r"<td>failed</td><td>&lt;b&gt;$\oops{$</td>" in page


def test_a_folder_with_no_ok_point_gets_a_report_and_no_figure(tmp_path):
    sweep = {PLACEMENT: ["a|b", "a|c"], LOAD: [100, 200]}
    folder = write_folder(tmp_path, sweep, lambda swept: {"status": "timeout", "reason": "stuck"})
    assert "  point 0: timeout: stuck" in write_report(folder)
    assert drawn(folder) == {}
    assert (folder / "report.html").read_text(encoding="utf-8").count("<td>stuck</td>") == 4


def test_the_page_is_reproducible_and_its_library_keeps_its_licence(tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "KINDS", ())
    for name in ("one", "two"):
        write_report(write_folder(tmp_path / name, {LOAD: [100, 200]}, clients=("a", "b")))
    assert (tmp_path / "one/report.html").read_bytes() == (
        tmp_path / "two/report.html"
    ).read_bytes()
    library = tmp_path / "one" / CHART_LIBRARY
    assert b"Licensed under the MIT license" in library.read_bytes()[:200]
    clear(library.parent)
    assert not library.exists()


def test_the_table_of_clients_has_every_swept_key(tmp_path):
    sweep = {PLACEMENT: ["a|b", "a+b"], POLICY: ["fifo", "priority"], LOAD: [100, 200]}
    columns = listing(write_folder(tmp_path, sweep, clients=("a", "b")), "clients")
    keys = (columns[label] for label in ("Placement", "tx_policy", "load_mbps", "Client"))
    assert len(set(zip(*keys, strict=True))) == 16
    assert "Placement" not in listing(write_folder(tmp_path, {}, clients=("a", "b")), "clients")


def test_what_was_not_measured_gets_no_figure(tmp_path):
    empty = ("cpu_percent", "busy_percent", "kernel_percent", "rtt_p50_us", "rtt_p99_us")
    folder = write_folder(tmp_path, {LOAD: [1, 2]}, lambda swept: dict.fromkeys(empty, ""))
    write_report(folder)
    assert sorted(drawn(folder)) == ["throughput.pdf", "throughput.png"]


@pytest.mark.slow
def test_figures_above_the_cap_are_listed_instead(tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "KINDS", ("ranking",))
    monkeypatch.setattr(figures, "MAX_FIGURES", 2)
    folder = write_folder(tmp_path, {PLACEMENT: ["a|b", "a|c"], "traffic.seed": [7, 8, 9]})
    write_report(folder)
    assert {name for name in drawn(folder) if "png" in name} == {"ranking-1.png", "ranking-3.png"}
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "Not drawn: 1 of" in page
    assert "<li>seed = 8; a|b … a|c</li>" in page
