"""report.html in a real browser, opened as a file."""

import os
import runpy
import shlex

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from synthetic_results import LOAD, PLACEMENT, add_to_manifest, write_folder

from coresweep_analysis import figures, write_report

MARKUP = "</script><!--<script><img src=x onerror=document.title=1>&amp;\"'"
LOADS = list(range(10, 210, 10))


@pytest.fixture(scope="module")
def browser(pytestconfig):
    tool = runpy.run_path(pytestconfig.rootpath / "tools/benchmark_report.py")
    if not (found := tool["headless_browser"]()):
        why = "REPORT NOT TESTED IN A BROWSER: neither chromedriver nor geckodriver is on PATH"
        (pytest.fail if os.environ.get("CORESWEEP_REQUIRE_BROWSER") else pytest.skip)(why)
    with found:
        found.set_window_size(1280, 900)
        yield found


@pytest.fixture
def page(browser, tmp_path, monkeypatch):
    """Points 0 to 19 have the markup in their placement, 20 to 39 are best, and 39 has no CPU."""

    def model(swept):
        cpu = swept[LOAD] / (20 if swept[PLACEMENT] == "a|b+c" else 10)
        cpu = "" if (swept[PLACEMENT], swept[LOAD]) == ("a|b+c", 200) else cpu
        return {"cpu_percent": cpu, "capacity": 190}

    monkeypatch.setattr(figures, "KINDS", ())
    write_folder(tmp_path, {PLACEMENT: [f"a|{MARKUP}", "a|b+c"], LOAD: LOADS}, model)
    add_to_manifest(tmp_path, name=MARKUP, config=MARKUP)
    write_report(tmp_path)
    browser.get((tmp_path / "report.html").as_uri())
    find(browser, "#points summary").click()
    return browser


def find(within, selector):
    return within.find_element(By.CSS_SELECTOR, selector)


def texts(page, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent)"
    return page.execute_script(script, selector)


def shown(page):
    return [int(text) for text in texts(page, "#points td.point")]


def heading(page, label):
    return page.find_element(By.XPATH, f"//*[@id='points']//th/button[starts-with(., '{label}')]")


def box(page, label):
    return find(page, f"#points input[aria-label^='Filter {label}']")


def test_it_opens_on_the_answer_drawn_as_cores_and_fetches_nothing(page):
    assert texts(page, "h2")[0] == "Answer"
    assert texts(page, "li")[0].startswith("Best: a|b+c")
    cores = ["core 0 10.0%a 10.0%", "core 1 20.0%b 10.0%c 10.0%"]
    assert texts(page, ".featured .core") == cores
    assert texts(page, "#ranking tbody tr:first-child .core") == cores
    assert find(page, ".featured .core").rect["y"] < 600
    assert page.execute_script("return performance.getEntriesByType('resource')") == []


def test_the_keyboard_sorts_filters_and_pages_every_row(page):
    assert shown(page) == list(range(15))
    heading(page, "CPU").send_keys(Keys.ENTER)
    assert shown(page)[:3] == [20, 0, 21]
    ActionChains(page).send_keys(Keys.SPACE).perform()
    assert shown(page)[:2] == [19, 18]  # as numbers: as text, 9.50 would be above 20.0
    for _ in range(3):
        find(page, "#points .pager button:nth-child(2)").send_keys(Keys.ENTER)
    assert shown(page)[-2:] == [20, 39]
    box(page, "Point").send_keys(Keys.TAB)
    ActionChains(page).send_keys("B+C", Keys.TAB, ">=170").perform()
    assert shown(page) == [38, 37, 36, 39]
    assert texts(page, "#points [role=status]") == ["Rows 1 to 4 of 4 (filtered from 40)"]
    heading(page, "CPU").send_keys(Keys.ENTER)
    assert shown(page) == [36, 37, 38, 39]


@pytest.mark.sampled
@pytest.mark.parametrize("point", [0, 19], ids=["in the HTML", "in the JSON"])
def test_markup_in_a_name_is_text_and_a_point_opens_its_command(page, point):
    box(page, "Point").send_keys(str(point))
    opener = find(page, "#points td.point button")
    opener.send_keys(Keys.ENTER)
    assert texts(page, "#points .panel .component")[1] == f"{MARKUP} 10.0%"
    words = shlex.split(*texts(page, "#points pre"))
    assert words[2] == MARKUP
    assert words[5:] == ["--set", f"{PLACEMENT}=a|{MARKUP}", "--set", f"{LOAD}={LOADS[point]}"]
    assert (page.title, texts(page, "h1"), texts(page, "img")) == (
        f"{MARKUP}: coresweep",
        [MARKUP],
        [],
    )
    opener.send_keys(Keys.ENTER)
    assert texts(page, "#points .panel") == []
