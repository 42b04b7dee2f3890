"""How quick a report of 10,000 made-up points is to make and to use. See docs/report.md."""

import json
import os
import random
import shutil
import statistics
import tempfile
import time
from itertools import islice, product
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.remote.webdriver import WebDriver

from coresweep.model.placement import enumerate_all
from coresweep.model.result import PERCENTILES, Result, Row
from coresweep.store.writing import result_files
from coresweep_analysis import write_report

POINTS, REPEATS, STAGES = 10_000, 3, 9
LOADS, CLIENTS = (100, 200, 300, 400), ("a", "b", "c")
COMPONENTS = ["driver", "rx_mux", "tx_mux", *CLIENTS, *(f"{name}_copier" for name in CLIENTS)]
QUIET = ("--disable-background-networking", "--disable-component-update", "--disable-sync")
# Each ends by asking for a size, which makes the browser lay the page out.
ACTIONS = {
    "sort by a number": "table.querySelectorAll('th.number button')[3].click()",
    "sort by placement": "table.querySelector('[data-kind=placement] button').click()",
    "filter": "box.value = box.value ? '' : 'a+b'; box.dispatchEvent(new Event('input'))",
}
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


def made_up(placement: str, load: int, rng: random.Random) -> Result:
    capacity = random.Random(placement).uniform(120, 450)
    point: Row = {"steady": True, "carried": load <= capacity, "jain_index": rng.uniform(0.9, 1)}
    point |= {"bottleneck": "core", "bottleneck_where": 0, "bottleneck_binds": load > capacity}
    point |= {"bottleneck_percent": min(100, 100 * load / capacity)}
    result = Result("ok", point=point | {"cpu_percent": load * rng.uniform(0.5, 0.8)})
    for client in CLIENTS:
        rtts = result.rtts_us[client] = sorted(rng.uniform(50, 900) for _ in PERCENTILES)
        flow = {"client": client, "offered_mbps": load, "demand_mbps": load, "corrupt": 0}
        flow |= {"achieved_mbps": min(load, capacity), "rtt_p50_us": rtts[7]}
        flow |= {"loss_percent": max(0, 100 * (1 - capacity / load)), "rtt_p99_us": rtts[14]}
        result.flows.append(flow)
        result.stages += [
            {"client": client, "step": n, "stage": f"stage {n}", "mean_us": rng.uniform(1, 40)}
            for n in range(STAGES)
        ]
    for core, group in enumerate(placement.split("|")):
        loads = {name: rng.uniform(2, 11) for name in group.split("+")}
        result.cores.append({"core": core, "busy_percent": sum(loads.values())})
        result.components += [
            {"component": name, "core": core, "busy_percent": busy} for name, busy in loads.items()
        ]
    return result


def write_folder(folder: Path) -> None:
    placements = list(islice(enumerate_all(COMPONENTS, 4), POINTS // len(LOADS)))
    sweep = {"system.placement": placements, "traffic.load_mbps": LOADS}
    pairs, rng = list(product(placements, LOADS)), random.Random(1)
    labels = [
        {"target": "sim", "placement": pair[0], **dict(zip(sweep, pair, strict=True))}
        for pair in pairs
    ]
    results = [made_up(placement, load, rng) for placement, load in pairs]
    for name, text in result_files(list(sweep), labels, results).items():
        (folder / name).write_text(text)
    manifest = {"format": 1, "name": "made up", "config": "made_up.toml", "target": "sim"}
    (folder / "manifest.json").write_text(json.dumps(manifest | {"experiment": {"sweep": sweep}}))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        page = Path(scratch, "report.html")
        write_folder(page.parent)
        started = time.process_time()
        write_report(page.parent)
        print(f"make: {time.process_time() - started:.1f} s of CPU for {POINTS:,} points")
        print(f"size: {page.stat().st_size / 1e6:.1f} MB")
        if not (browser := headless_browser()):
            raise SystemExit("Neither chromium and chromedriver nor geckodriver is on PATH")
        with browser:
            print(browser.name, browser.capabilities["browserVersion"])
            opened = []
            for _ in range(REPEATS):
                browser.get(page.as_uri())
                opened.append(
                    browser.execute_script("document.body.offsetHeight; return performance.now()")
                )
            print(f"open: {statistics.median(opened):.0f} ms")
            for name, action in ACTIONS.items():
                slowest = max(browser.execute_script(TIMED % action) for _ in range(REPEATS))
                print(f"{name}: {slowest:.0f} ms at most")


if __name__ == "__main__":
    main()
