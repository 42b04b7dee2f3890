"""report.html in a real browser, opened as a file."""

import os
import runpy
import shlex
import shutil
import subprocess
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import browser_rig
import pytest
from browser_rig import BULK, LOADS, MARKUP, ODD, Page
from selenium.webdriver import ActionChains, Keys
from synthetic_results import LOAD, PLACEMENT, POLICY, add_to_manifest
from test_analysis_search import CPU, P99, searched
from test_analysis_study import study

from coresweep.store.layout import CHART_LIBRARY
from coresweep_analysis import figures, write_report
from coresweep_analysis.figures.style import COLOURS
from coresweep_analysis.study import write_study
from harness_rig import COMMAND, coresweep, table

slow = pytest.mark.slow
FOLDERS = {
    "search": searched,
    "front": lambda folder: searched(folder, (3, 4), aims=("cpu_percent", "rtt_p99_us.a")),
}
POINTS = "points.open=true"
WHOLE_CPU = "the whole point", "CPU (% of a core)"


def write_without_figures(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(figures, "KINDS", ())
        write_report(folder)
    return folder


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    @cache
    def made(name):
        folder = tmp_path_factory.mktemp(name)
        (FOLDERS.get(name) or getattr(browser_rig, name))(folder)
        return write_without_figures(folder)

    return made


@pytest.fixture(scope="module")
def shared_page(pytestconfig, tmp_path_factory):
    tool = runpy.run_path(pytestconfig.rootpath / "tools/benchmark_report.py")
    downloads = tmp_path_factory.mktemp("downloads")
    if not (browser := tool["headless_browser"](downloads)):
        why = "REPORT NOT TESTED IN A BROWSER: neither chromedriver nor geckodriver is on PATH"
        (pytest.fail if os.environ.get("CORESWEEP_REQUIRE_BROWSER") else pytest.skip)(why)
    with browser:
        browser.set_window_size(1280, 900)
        yield Page(browser, downloads)


@pytest.fixture
def page(shared_page):
    """No test may end with a script's error, or with a request for anything but a local file."""
    yield shared_page
    assert shared_page.errors() == []


def test_it_opens_on_the_answer_and_a_chart_with_gaps_intervals_and_hollow_points(page, report):
    page.open(report("sweep"), "y=cpu_percent")
    assert page.texts("h2")[0] == "Answer"
    assert page.texts("li")[0].startswith("Best: a|b+c")
    cores = ["core 0 10.0%a 10.0%", "core 1 20.0%b 10.0%c 10.0%"]
    assert page.texts(".featured .core") == cores
    assert page.texts("#ranking tbody tr:first-child .core") == cores
    assert page.find(".featured .core").rect["y"] < 600

    odd, best = page.series()
    assert (odd["x"][:5], odd["y"][3:7]) == (LOADS[:5], [4, 5, None, 7])
    assert best["y"] == [*(load / 20 for load in LOADS[:-1]), None]
    assert odd["error_y"]["array"][:4] == [0.75, 0.5, 0.25, None]
    assert best["marker"]["color"][1:4] == [COLOURS[1], "white", COLOURS[1]]
    assert page.text("#chart-target").startswith("Simulated, not a board measurement.")
    assert page.text("#chart-notes").startswith(
        "Not drawn: 1 point without a result; 1 point with no value. A hollow point is not steady."
    )

    page.find("#frame").send_keys(Keys.RIGHT)
    assert "CPU (% of a core): 2 (95% interval 1.5 to 2.5)" in page.text("#reading")
    page.keys(Keys.RIGHT * 4)
    assert "CPU (% of a core): no value" in page.text("#reading")
    assert f"No result (failed: {MARKUP})." in page.text("#reading")
    page.keys(Keys.DOWN, Keys.HOME, Keys.RIGHT * 2)
    assert page.text("#reading").startswith("Point 22, simulated")
    assert page.text("#reading").endswith("Not steady.")
    page.keys(Keys.END, Keys.ESCAPE)
    assert page.text("#reading") == ""


def test_the_keyboard_sorts_by_true_values_filters_pages_and_exports(page, report):
    page.open(report("sweep"))
    page.find("#points summary").send_keys(Keys.ENTER)
    page.box("points", "CPU")
    assert page.shown("points") == [*range(5), *range(6, 16)]
    page.press("points", "CPU")
    assert page.shown("points")[:3] == [20, 0, 21]
    page.keys(Keys.SPACE)
    assert page.shown("points")[:2] == [18, 19]
    page.press("points", "Next")
    page.keys(Keys.ENTER, Keys.ENTER)
    assert page.shown("points")[-2:] == [20, 39]

    page.box("points", "Point").send_keys(Keys.TAB)
    page.keys("A|", Keys.TAB, ">20")
    assert page.text("#points .pager span") == "Rows 1 to 15 of 35 (filtered from 39)"
    rows = page.export("points", "CSV")
    cpu = "CPU (% of a core)"
    assert len(rows) == 35 and [int(row["Point"]) for row in rows[:15]] == page.shown("points")
    assert (rows[0][cpu], rows[0]["Placement"], rows[-1][cpu]) == ("20.0125", ODD, "")
    [third] = [row for row in rows if row["Point"] == "2"]
    assert (third[f"{cpu}, 95% low"], third["Target"]) == ("2.75", "simulated")
    assert set(page.texts("#points thead th button")) < third.keys()
    page.press("points", "CPU")
    assert page.shown("points")[:2] == [2, 3]


def test_two_points_differ_by_metric_core_component_and_stage(page, report):
    page.open(report("clients"))
    assert page.find("#y").get_property("value") == "rtt_p99_us.ctl"  # the objective
    assert [line["y"] for line in page.series()[1:3]] == [[201, None], [201, 201]]
    assert "2 points with a starved client" in page.text("#chart-notes")
    page.find("#frame").send_keys(Keys.ENTER)
    page.pick("objective", 7)
    assert page.text("#picked-names") == "A: point 0, B: point 7"
    assert page.traces()[-1]["customdata"] == [0, 7]
    assert page.texts(".card:last-child mark") == ["priority", "b|c", "600"]
    assert page.differences("by-metric")[WHOLE_CPU] == ["20", "60", "+40", "+200.0%"]
    assert list(page.differences("by-core").values()) == [
        ["20", "10", "-10", "-50.0%"],
        ["n/a", "10", "n/a", ""],
    ]
    assert page.differences("by-component")["", "c (core 0 → 1)"] == ["10", "10", "0", "0.0%"]
    assert [(name, *row[:3]) for (_, name), row in page.differences("by-stage").items()][:3] == [
        ("driver", "10", "17", "+7"),
        ("copier", "n/a", "27", "n/a"),
        ("wire out", "20", "37", "+17"),
    ]

    page.pick("objective", 1)
    assert page.text("#picked-names") == "A: point 0, B: point 1"
    assert page.text(".card .caveat") == "Starves ctl."
    assert page.differences("by-metric")["client ctl", "p99 RTT (µs)"][:3] == ["201", "n/a", "n/a"]
    assert page.differences("by-stage")["client ctl", "driver"][:3] == ["10", "n/a", "n/a"]


@slow
def test_picks_swap_and_clear_and_overlapping_intervals_are_marked(page, report):
    page.open(report("sweep"), "pick=0&pick=1")
    assert page.differences("by-metric")[WHOLE_CPU] == [
        "1.00 ± 0.75",
        "2.00 ± 0.50",
        "+1",
        "+100.0% ≈",
    ]
    page.press("picked", "Swap")
    assert page.differences("by-metric")[WHOLE_CPU][2] == "-1"
    page.pick("failures", 5)
    assert page.differences("by-metric")[WHOLE_CPU] == ["2.00 ± 0.50", "n/a", "n/a", ""]
    assert ("the whole point", "Corrupt") not in page.differences("by-metric")
    page.find("#every-metric").send_keys(Keys.SPACE)
    assert ("the whole point", "Corrupt") in page.differences("by-metric")
    page.press("picked", "Compare")
    assert page.js("return document.activeElement.id") == "compare"
    page.press("picked", "Clear")
    assert page.texts(".card") == [] and page.traces()[-1]["x"] == []


@slow
def test_filters_take_ranges_and_names_and_say_when_they_cannot_be_read(page, report):
    page.open(report("sweep"), f"{POINTS}&points.filter.Placement=script")
    queries = {
        "2..4": [1, 2, 3],
        "..2, 17..": [0, 1, 16, 17, 18, 19],
        ">= 7 <9": [6, 7],
        "20.0": [18, 19],  # as they are shown
        ">20": [18],
        "<4 !=2": [0, 2],
    }
    assert {query: page.filter("points", "CPU", query) for query in queries} == queries
    box, every = page.box("points", "CPU"), page.filter("points", "CPU", "")
    message = f"#{box.get_attribute('aria-describedby')}[role=alert]"
    for query, advice in {
        "<1x": "“<1x” is not a number",
        "5..1": "as in 1..5",
        "1,000": "with no comma",
        "1 2": "Put a comma",
    }.items():
        assert page.filter("points", "CPU", query) == every
        assert advice in page.find(message).text and box.get_attribute("aria-invalid") == "true"
    page.press("points", "Clear filters")
    assert page.text(message) == ""
    assert page.filter("points", "CPU", "n/a") == [39]

    page.open(report("clients"), "clients.open=true&clients.filter.Client=ctl")
    queries = {
        "FIFO, strict": [0, 1, 2, 3, 8, 9, 10, 11],
        '"priority"': [4, 5, 6, 7],
        "prio !strict": [4, 5, 6, 7],
        '"prio': list(range(12)),
    }
    assert {query: page.filter("clients", "tx_policy", query) for query in queries} == queries
    assert "not closed" in "".join(page.texts("#clients .error"))
    rows = page.export("clients", "CSV")
    assert [(row["Placement"], row["p99 RTT (µs)"], row["Caveat"]) for row in rows[1:3]] == [
        ("b+c", "", "starved"),
        ("b|c", "201", ""),
    ]


@slow
def test_the_chart_takes_any_metric_axis_and_series(page, report):
    page.open(report("clients"))
    assert "RTT is not fitted" in page.text("#chart-target")
    page.find("#y").send_keys("Achieved, client bulk")
    assert [(line["customdata"], line["y"], line["mode"]) for line in page.series()] == [
        ([n, n + 1], [200, 600], "lines+markers") for n in range(0, 12, 2)
    ]
    page.find("#series input").send_keys(Keys.SPACE, Keys.TAB, Keys.SPACE)
    assert [line["line"]["color"] for line in page.series()] == list(COLOURS[2:6])
    page.find("#grey").send_keys(Keys.SPACE)
    assert page.traces()[1]["y"] == [200, 600, 200, 600]
    assert page.js("return plot.layout.shapes[0].path") == "M200,200L600,600" * 2
    page.find("#tick-none").send_keys(Keys.ENTER)
    assert page.series() == []
    page.find("#tick-all").send_keys(Keys.ENTER)
    page.choose(f"[name='{PLACEMENT}']", "b|c")
    assert page.texts("#series label") == ["fifo (starves ctl)", "priority", "strict_priority"]
    assert page.text("#chart-title").endswith("against bulk.load_mbps, with placement = b|c")

    page.choose("#x", POLICY)
    assert page.axis("y")["ticktext"] == ["fifo", "priority", "strict_priority"]
    assert [(line["customdata"], line["mode"]) for line in page.series()] == [
        ([2, 6, 10], "markers"),
        ([3, 7, 11], "markers"),
    ]
    page.choose("#x", "cpu_percent")
    assert {(*line["x"], line["mode"]) for line in page.series()} == {(20, 60, "markers")}
    page.choose("#y", "loss_percent.ctl")
    page.find("#log-y").send_keys(Keys.SPACE)
    assert page.axis("y")["type"] == "log"
    assert page.text("#chart-notes").startswith("Not drawn: 5 points at zero")


@slow
def test_the_pointer_reads_picks_and_zooms(page, report):
    page.open(report("sweep"), "y=cpu_percent")
    marker = page.marker(1, 9)
    ActionChains(page.browser).move_to_element(marker).perform()
    page.until(lambda: page.text("#reading"))
    assert page.text("#reading").startswith("Point 29, simulatedCPU (% of a core): 5place")
    ring, mark = (
        page.js("return arguments[0].getBoundingClientRect()", each)
        for each in (page.find("#ring"), marker)
    )
    for start, size in (("x", "width"), ("y", "height")):
        assert ring[start] + ring[size] / 2 == pytest.approx(mark[start] + mark[size] / 2, abs=2)
    ActionChains(page.browser).click().perform()
    assert page.until(lambda: page.text("#picked-names")) == "A: point 29"

    whole = page.axis("x")["range"]
    ActionChains(page.browser).move_by_offset(-90, -90).click_and_hold().move_by_offset(
        180, 120
    ).release().perform()
    page.until(lambda: "zoom=" in page.browser.current_url)
    low, high = page.axis("x")["range"]
    assert 50 < low < 100 < high < 150
    page.find("#unzoom").send_keys(Keys.ENTER)
    assert page.axis("x")["range"] == pytest.approx(whole)
    page.find("#frame").send_keys("+")
    low, high = page.axis("x")["range"]
    assert high - low == pytest.approx((whole[1] - whole[0]) / 2)
    page.keys("-", "-", "0")
    assert page.axis("x")["range"] == pytest.approx(whole)


@slow
def test_among_many_series_the_best_are_named_and_any_can_be_found(page, report):
    page.open(report("crowd"))
    assert page.texts("#series label:has(:checked)") == [f"a|p{n}" for n in range(49, 41, -1)]
    assert len(page.traces()[1]["x"]) == 42 * 3 and page.axis("x")["type"] == "log"
    lines, dots = (
        page.find(f"#plot {each}").rect for each in (".shapelayer path", ".trace .points")
    )
    assert lines == pytest.approx(
        dots, abs=7
    )  # the grey lines, on this axis too, join their points
    page.find("#series input").send_keys(Keys.SPACE)
    page.find("#finder input").send_keys("p00, p01", Keys.TAB, Keys.ENTER)
    colours = {line["customdata"][0] // 3: line["line"]["color"] for line in page.series()}
    assert (len(colours), colours[1], colours[48]) == (9, COLOURS[0], COLOURS[1])


@slow
def test_a_search_is_a_scatter_of_its_verdicts(page, report):
    page.open(report("search"))
    assert page.texts("#series label") == ["ruled out", "eligible", "best found"]
    assert [(each["x"], each["y"], each["mode"]) for each in page.series()] == [
        (numbers, [CPU[n] for n in numbers], "markers") for numbers in ([1, 5], [0, 2, 4], [3])
    ]
    page.pick("search", 3)
    page.find("#frame").send_keys(Keys.ENTER)
    assert "ruled out, picked as B" in page.text("#reading")
    assert page.differences("by-metric")[WHOLE_CPU] == ["20", "10", "-10", "-50.0%"]
    assert page.filter("search", "Verdict", "best, tied") == [3, 2]
    assert [row["CPU (% of a core)"] for row in page.export("search", "CSV")] == ["20", "20.2"]
    front = page.open(report("front")).series()[-1]
    assert (front["x"], front["y"]) == (CPU[3:5], P99[3:5])


@slow
def test_a_study_links_to_a_page_for_each_run_and_they_share_the_library(page, tmp_path):
    study(tmp_path, [], runs=("configured", "tuned"))
    for run in ("configured", "tuned"):
        add_to_manifest(tmp_path / run / "fig", config="fig.toml")
    write_study(tmp_path)
    assert list(tmp_path.rglob(CHART_LIBRARY)) == [tmp_path / CHART_LIBRARY]
    page.open(tmp_path)
    for run, cheap, commands in (("configured", [10, 30], 2), ("tuned", [5, 15], 0)):
        page.js("for (const each of document.querySelectorAll('details')) each.open = true")
        page.find(f"a[href='{run}/fig/report.html']").click()
        page.ready().choose("#y", "cpu_percent")
        assert page.texts("#series label") == ["cheap", "dear"] and page.series()[0]["y"] == cheap
        assert page.filter("points", "variant", "dear") == [2, 3]
        page.pick("points", 3)
        page.find("#frame").send_keys(Keys.END, Keys.ENTER)
        assert page.differences("by-metric")[WHOLE_CPU][3] == "-16.7%"
        assert len(page.texts(".card .copy")) == commands  # one would run the configured point
        page.find("a[href='../../report.html']").click()


@slow
def test_with_no_ok_point_there_are_reasons_and_no_chart(page, report):
    page.open(folder := report("all_failed"))
    assert page.texts("#plot") == [] and not (folder / CHART_LIBRARY).exists()
    assert page.filter("failures", "load_mbps", ">100") == [1]
    page.pick("failures", 1)
    assert page.text(".card .caveat") == "No result (timeout: stuck)."
    assert page.differences("by-metric") == {}


@slow
def test_markup_stays_text_in_the_page_the_chart_and_the_exports(page, report, tmp_path):
    page.open(report("sweep"), f"{POINTS}&x={PLACEMENT}&pick=19")
    assert page.filter("points", "Point", "19") == [19]
    page.find("#points td.point button").send_keys(Keys.ENTER)
    assert MARKUP.partition("+")[2] + " 10.0%" in page.texts("#points .panel .component")
    words = shlex.split(page.copied("points", "ranking"))
    assert words[2] == MARKUP
    assert words[5:] == ["--set", f"{PLACEMENT}={ODD}", "--set", f"{LOAD}=200"]
    page.find("#points td.point button").send_keys(Keys.ENTER)
    assert page.texts("#points .panel") == []

    page.find("#frame").send_keys(Keys.HOME)
    assert f"placement = {ODD}" in page.text("#reading")
    assert page.texts("#plot .ytick")[0].replace(" ", "") == ODD.replace(" ", "")
    assert (page.browser.title, page.texts("h1")) == (f"{MARKUP}: coresweep", [MARKUP])
    assert page.texts("img, #plot a") == []
    assert page.export("failures", "CSV")[0]["Reason"] == f"'{MARKUP}"

    page.filter("points", "Point", "!=7")
    text = page.export("points", "LaTeX")
    assert text.count("Simulated, not a board measurement.") == text.count(r"\caption") > 1
    assert "38 of 39 rows, filtered by Point: !=7." in text
    assert [int(line.split()[0]) for line in text.splitlines() if line[0].isdigit()] == [
        n for n in range(40) if n not in (5, 7)
    ]
    if not shutil.which("pdflatex"):
        pytest.skip("LaTeX NOT COMPILED: no pdflatex on PATH")
    start = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{text}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "too large" not in done.stdout, done.stdout


@slow
def test_every_choice_survives_reload_and_back(page, report):
    def seen():
        controls = "[...document.querySelectorAll('input:not(#ranking *), select, details')]"
        values = page.js(f"return {controls}.map(each => [each.value, each.checked, each.open])")
        parts = page.texts("#points table, #points .pager, #differences, #picked-names")
        return values, parts, page.traces(), page.axis("x")["range"], page.axis("y")["type"]

    page.open(report("sweep"))
    at_first = seen()
    for summary in ("#ranking", "#points"):
        page.find(f"{summary} summary").click()
    page.filter("points", "load_mbps", ">10")
    page.filter("points", "Lost", "oops")
    page.press("points", "CPU")
    page.keys(Keys.ENTER)
    page.press("points", "Next")
    page.find("#points td.point button").send_keys(Keys.ENTER)
    page.pick("points", page.shown("points")[2])
    page.choose("#y", "rtt_p99_us")
    for box in ("#log-y", "#grey", "#series input", "#every-metric"):
        page.find(box).send_keys(Keys.SPACE)
    page.find("#by-core summary").send_keys(Keys.ENTER)
    page.find("#frame").send_keys(Keys.ENTER, "+")
    page.find("nav [data-jump=experiment]").send_keys(Keys.ENTER)
    chosen = seen()
    assert all(now != before for now, before in zip(chosen, at_first, strict=True))

    page.find("a[href='manifest.json']").send_keys(Keys.ENTER)
    page.until(lambda: page.browser.current_url.endswith("manifest.json"))
    page.browser.back()
    assert page.ready() and seen() == chosen
    page.browser.refresh()
    assert page.ready() and seen() == chosen


@slow
def test_an_address_from_another_report_does_no_harm(page, report):
    usual = page.open(report("clients"), POINTS).series(), page.shown("points")
    stale = f"x=gone&y=gone&series=gone&only.{POLICY}=gone&pick=99&pick=x&zoom=1&zoom=%"
    page.open(report("clients"), f"{POINTS}&{stale}&points.sort=gone&points.page=9")
    assert (page.series(), page.shown("points")) == usual and page.texts(".card") == []


@slow
@pytest.mark.parametrize("name", ["sweep", "clients", "search"])
def test_at_400_pixels_the_page_does_not_scroll_sideways(page, report, name):
    """In a frame, since a browser's window can't be so narrow."""
    state = f"pick=0&pick=3&x={BULK}&{POINTS}&points.opened=0&clients.open=true"
    frame = f"<iframe width=400 height=800 src='report.html#{state}'></iframe>"
    (holder := report(name) / "narrow.html").write_text(frame)
    page.browser.get(holder.as_uri())
    page.browser.switch_to.frame(0)
    page.ready().find("#frame").send_keys(Keys.END)
    assert page.text("#reading") and page.js("return innerWidth") == 400
    assert (
        page.js("const all = document.documentElement; return all.scrollWidth - all.clientWidth")
        == 0
    )


@slow
def test_the_page_cannot_reach_a_server(page, report):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.open(report("sweep"))
        assert page.errors() == []
        script = """const [src, done] = arguments, refused = [];
            addEventListener('securitypolicyviolation', ({effectiveDirective}) =>
                refused.push(effectiveDirective) === 3 && done(refused.sort()));
            fetch(src).catch(() => {});
            for (const tag of ['img', 'script'])
                document.body.append(Object.assign(document.createElement(tag), {src}));"""
        refused = page.browser.execute_async_script(
            script, f"http://127.0.0.1:{server.server_port}"
        )
        server.shutdown()
    page.errors()
    assert (refused, asked) == (["connect-src", "img-src", "script-src-elem"], [])


@slow
def test_without_its_library_the_page_says_so_and_its_tables_work(page, report, tmp_path):
    shutil.copy(report("sweep") / "report.html", tmp_path)
    page.browser.get((tmp_path / "report.html").as_uri())
    assert CHART_LIBRARY in page.until(lambda: page.find(".chart .warning")).text
    page.pick("failures", 5)
    assert page.text("#picked-names") == "A: point 5"
    assert all(CHART_LIBRARY in error["message"] for error in page.errors())


@slow
def test_a_copied_command_gives_that_points_numbers(page, tmp_path):
    (tmp_path / "my own.toml").write_text(
        "clients = {a = {}, b = {work = 2}}\n"
        "[sweep]\n"
        "system.placement = ['single_core', 'a+a_copier||b+b_copier+driver+rx_mux+tx_mux']\n"
        "clients.b.load_mbps = [50, 120.5]\n"
    )
    given = ("--set", "traffic.packets=300", "--jobs", 1, "--no-figures", "--rerun", 0)
    assert coresweep("run", "my own.toml", "--out", "out", *given, cwd=tmp_path).returncode == 0
    page.open(write_without_figures(tmp_path / "out"), f"{POINTS}&clients.open=true")
    page.pick("points", 3)
    [shown] = [row for row in page.export("points", "CSV") if row["Point"] == "3"]
    p99s = [row["p99 RTT (µs)"] for row in page.export("clients", "CSV") if row["Point"] == "3"]

    command = page.copied("cards", "points")
    path = {"PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}"}
    subprocess.run(
        ["sh", "-c", f"{command} --no-figures"], cwd=tmp_path, env=os.environ | path, check=True
    )
    again = tmp_path / "rerun/my own-sim-3"
    [point] = table(again, "points")
    assert float(point["cpu_percent"]) == float(shown["CPU (% of a core)"])
    assert [float(row["rtt_p99_us"]) for row in table(again, "flows")] == list(map(float, p99s))
    assert len({row["cpu_percent"] for row in table(tmp_path / "out", "points")}) == 4
