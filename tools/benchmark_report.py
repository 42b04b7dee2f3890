"""How quick a report of 10,000 points is to make, and to use in a browser."""

import os
import shutil
import statistics
import tempfile
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.remote.webdriver import WebDriver

from benchmark_scaling import cost, of_placements, report, sweep
from evaluation import host, write_table

POINTS, REPEATS = 10_000, 3
QUIET = ("--disable-background-networking", "--disable-component-update", "--disable-sync")
# Each ends by asking for a size, which makes the browser lay the page out.
ACTIONS = {
    "sort by a number": "table.querySelectorAll('th.number button')[3].click()",
    "sort by placement": "table.querySelector('[data-kind=placement] button').click()",
    "filter": "box.value = box.value ? '' : 'a+b'; box.dispatchEvent(new Event('input'))",
}
OPENED = "document.body.offsetHeight; return performance.now()"
TIMED = """
const table = document.getElementById('points'), box = table.querySelectorAll('input')[1];
table.open = true; document.body.offsetHeight;
const start = performance.now(); %s; document.body.offsetHeight;
return performance.now() - start;
"""


def headless_browser() -> WebDriver | None:
    """Chromium or Firefox from PATH. Naming the driver keeps Selenium from downloading one."""
    if (binary := shutil.which("chromium")) and (driver := shutil.which("chromedriver")):
        chromium = webdriver.ChromeOptions()
        chromium.binary_location = binary
        for flag in ("--headless", "--disable-gpu", *QUIET, *["--no-sandbox"] * (not os.geteuid())):
            chromium.add_argument(flag)
        return webdriver.Chrome(chromium, webdriver.ChromeService(driver))
    if driver := shutil.which("geckodriver"):
        firefox = webdriver.FirefoxOptions()
        firefox.add_argument("-headless")
        # conda-forge's `firefox` is a wrapper, and geckodriver wants the program itself.
        if binary := shutil.which("firefox", path=Path(driver).with_name("FirefoxApp")):
            firefox.binary_location = binary
        return webdriver.Firefox(firefox, webdriver.FirefoxService(driver))
    return None


def main() -> None:
    if not (browser := headless_browser()):
        raise SystemExit("Neither chromium and chromedriver nor geckodriver is on PATH")
    with browser, tempfile.TemporaryDirectory() as scratch:
        (config := Path(scratch, "large.toml")).write_text(of_placements(POINTS))
        cost(sweep, config)
        times = {"make the report": f"{cost(report, config)[0]:.0f} s of CPU"}
        page, opened = Path(scratch, "large/report.html"), []
        for _ in range(REPEATS):
            browser.get(page.as_uri())
            opened.append(browser.execute_script(OPENED))
        megabytes = page.stat().st_size / 1e6
        times[f"open its {megabytes:.0f} MB"] = f"{statistics.median(opened):.0f} ms"
        for name, action in ACTIONS.items():
            slowest = max(browser.execute_script(TIMED % action) for _ in range(REPEATS))
            times[name] = f"{slowest:.0f} ms at most"
        note = f"{host()} Browser: {browser.name} {browser.capabilities['browserVersion']}."
    write_table("report", [{"step": step, "time": time} for step, time in times.items()], note)


if __name__ == "__main__":
    main()
