"""How quick a report of 10,000 points is to make, and to use in a browser."""

import os
import shutil
import tempfile
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.remote.webdriver import WebDriver
from selenium.webdriver.support.wait import WebDriverWait

from benchmark_scaling import cost, of_placements, report, sweep
from evaluation import host, write_table

POINTS, REPEATS, MOST_MS = 10_000, 5, 2000
QUIET = (
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--no-first-run"),
)
OPENED = "return performance.getEntriesByName('chart drawn')[0]?.startTime"
ACTIONS = {
    "sort by a number": "table.querySelectorAll('th.number button')[3].click()",
    "sort by placement": "table.querySelector('th.placement button').click()",
    "filter": "box.value = box.value ? '' : 'a+b'; box.dispatchEvent(new Event('input'))",
    "chart another metric": "y.selectedIndex += 1; y.dispatchEvent(new Event('change'))",
    "pick a point": "table.querySelector('.pick button').click()",
}
# It ends when the browser has laid the page out and drawn it.
TIMED = """
const table = document.getElementById('points'), box = table.querySelectorAll('input')[1];
const y = document.getElementById('y'), done = arguments[0], start = performance.now();
%s;
requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
"""


def headless_browser(downloads: Path) -> WebDriver | None:
    """Chromium or Firefox from PATH. Naming the driver keeps Selenium from downloading one."""
    if (binary := shutil.which("chromium")) and (driver := shutil.which("chromedriver")):
        chromium = webdriver.ChromeOptions()
        chromium.binary_location = binary
        for flag in ("--headless", "--disable-gpu", *QUIET, *["--no-sandbox"] * (not os.geteuid())):
            chromium.add_argument(flag)
        chromium.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
        return webdriver.Chrome(chromium, webdriver.ChromeService(driver))
    if driver := shutil.which("geckodriver"):
        firefox = webdriver.FirefoxOptions()
        firefox.add_argument("-headless")
        firefox.set_preference("browser.download.folderList", 2)
        firefox.set_preference("browser.download.dir", str(downloads))
        # conda-forge's `firefox` is a wrapper, and geckodriver wants the program itself.
        if binary := shutil.which("firefox", path=Path(driver).with_name("FirefoxApp")):
            firefox.binary_location = binary
        return webdriver.Firefox(firefox, webdriver.FirefoxService(driver))
    return None


def opening_ms(browser: WebDriver, page: Path) -> float:
    """Until its first table and its chart are drawn."""
    browser.get("about:blank")
    browser.get(page.as_uri())
    return float(WebDriverWait(browser, 60).until(lambda _: browser.execute_script(OPENED)))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if not (browser := headless_browser(Path(scratch))):
            raise SystemExit("Neither chromium and chromedriver nor geckodriver is on PATH")
        with browser:
            (config := Path(scratch, "large.toml")).write_text(of_placements(POINTS))
            cost(sweep, config)
            times = {"make the report": f"{cost(report, config)[0]:.0f} s of CPU"}
            page = Path(scratch, "large/report.html")
            browser.set_window_size(1280, 900)
            opened = min(opening_ms(browser, page) for _ in range(REPEATS))
            times[f"open its {page.stat().st_size / 1e6:.0f} MB"] = f"{opened:.0f} ms"
            browser.find_element("css selector", "#points summary").click()
            for name, action in ACTIONS.items():
                each = (browser.execute_async_script(TIMED % action) for _ in range(REPEATS))
                times[name] = f"{max(each):.0f} ms at most"
            note = f"{host()} Browser: {browser.name} {browser.capabilities['browserVersion']}."
    write_table("report", [{"step": step, "time": time} for step, time in times.items()], note)
    if opened > MOST_MS:
        raise SystemExit(f"The report took over {MOST_MS} ms to open.")


if __name__ == "__main__":
    main()
