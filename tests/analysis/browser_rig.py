"""A report in a browser, worked as a reader works it, and a few reports with known numbers."""

import csv
import io

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait
from synthetic_results import (
    LOAD,
    PLACEMENT,
    POLICY,
    add_intervals,
    add_to_manifest,
    write_folder,
    write_table,
)

MARKUP = "=1+</script><!--<script><img src=x onerror=document.title=1><b>&amp;\"'%{x}$_é核\\"
ODD, BEST = f"a|{MARKUP}", "a|b+c"
LOADS = list(range(10, 210, 10))
BULK = "clients.bulk.load_mbps"


def sweep(folder):
    """Points 0 to 19 have markup in their placement, and 20 to 39 are best. 5 failed, 22 is not
    steady and 39 has no CPU. 18 and 19 are both shown as 20.0% CPU, and 18 has the more."""

    def model(swept):
        number = LOADS.index(swept[LOAD]) + 20 * (swept[PLACEMENT] == BEST)
        usual = {"cpu_percent": swept[LOAD] / (20 if number >= 20 else 10), "capacity": 190}
        return usual | {
            5: {"status": "failed", "reason": MARKUP},
            18: {"cpu_percent": 20.0125},
            22: {"steady": False},
            39: {"cpu_percent": ""},
        }.get(number, {})

    write_folder(folder, {PLACEMENT: [ODD, BEST], LOAD: LOADS}, model)
    add_intervals(folder, "cpu_percent", [1, 2, 3], [0.75, 0.5, 0.25])
    add_to_manifest(folder, name=MARKUP, config=MARKUP)


def clients(folder):
    """Points go by policy, placement and load. At 600 Mb/s fifo starves ctl: points 1 and 3."""

    def model(swept):
        starves = (swept[POLICY], swept[BULK]) == ("fifo", 600)
        return {"shares": {"ctl": 0.1}} if starves else {}

    axes = {POLICY: ["fifo", "priority", "strict_priority"], PLACEMENT: ["b+c", "b|c"]}
    write_folder(folder, axes | {BULK: [200, 600]}, model, ("bulk", "ctl"))
    paths = (("driver", "wire out"), ("driver", "copier", "wire out"))
    stages = [
        (number, client, step, name, 10 * (step + 1) + number)
        for number in range(12)
        for client in ("bulk", "ctl")
        for step, name in enumerate(paths[number // 2 % 2])
    ]
    write_table(folder, "stages", "point,client,step,stage,mean_us", stages)
    add_to_manifest(folder, objective={"minimise": "rtt_p99_us.ctl"})


def crowd(folder):
    """Fifty placements, of which the last is best."""

    def model(swept):
        return {"cpu_percent": swept[LOAD] / 100 * (99 - int(swept[PLACEMENT][3:]))}

    write_folder(folder, {PLACEMENT: [f"a|p{n:02}" for n in range(50)], LOAD: [1, 2, 100]}, model)


def all_failed(folder):
    write_folder(folder, {LOAD: [100, 200]}, lambda swept: {"status": "timeout", "reason": "stuck"})


class Page:
    def __init__(self, browser, downloads):
        self.browser, self.downloads = browser, downloads

    def open(self, folder, state=""):
        self.browser.get("about:blank")
        self.browser.get(f"{(folder / 'report.html').as_uri()}#{state}")
        return self.ready()

    def ready(self):
        drawn = "performance.getEntriesByName('chart drawn').length"
        self.until(lambda: self.js(f"return !document.getElementById('plot') || {drawn}"))
        return self

    def until(self, condition):
        return WebDriverWait(self.browser, 60, 0.02).until(lambda _: condition())

    def js(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def errors(self):
        """Since the last call. A refused request is one. Only Chromium's driver has the log."""
        return self.browser.get_log("browser") if self.browser.name == "chrome" else []

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        every = "[...document.querySelectorAll(arguments[0])]"
        return self.js(f"return {every}.map(each => each.textContent)", selector)

    def text(self, selector):
        [text] = self.texts(selector)
        return text

    def keys(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def press(self, within, text):
        path = f"//*[@id='{within}']//button[starts-with(., '{text}')]"
        self.browser.find_element(By.XPATH, path).send_keys(Keys.ENTER)

    def choose(self, selector, value):
        Select(self.find(selector)).select_by_value(value)

    def box(self, table, label):
        return self.until(lambda: self.find(f"#{table} input[aria-label^='Filter {label}']"))

    def filter(self, table, label, query):
        self.box(table, label).send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.DELETE, query)
        return self.shown(table)

    def shown(self, table):
        return [int(text) for text in self.texts(f"#{table} td.point")]

    def pick(self, table, number):
        self.find(f"#{table} [aria-label='Pick point {number}']").send_keys(Keys.ENTER)

    def copied(self, within, table):
        """What its button puts on the clipboard, as pasted into one of this table's boxes."""
        self.press(within, "Copy command")
        self.until(lambda: "Copied." in self.texts(f"#{within} .command span"))
        box = self.box(table, "Point")
        box.send_keys(Keys.CONTROL, "v")
        return box.get_property("value")

    def export(self, table, form):
        self.press(table, f"Export {form}")
        ending = {"CSV": "csv", "LaTeX": "tex"}[form]
        [path] = self.until(
            lambda: [p for p in self.downloads.glob(f"*.{ending}") if p.stat().st_size]
        )
        text = path.read_text(encoding="utf-8")
        path.unlink()
        return list(csv.DictReader(io.StringIO(text))) if form == "CSV" else text

    def traces(self):
        """As the library has them: two for the grey series, each ticked one, and the picks."""
        return self.js("return document.getElementById('plot').data")

    def series(self):
        return self.traces()[2:-1]

    def axis(self, name):
        return self.js(f"return document.getElementById('plot').layout.{name}axis")

    def marker(self, series, nth):
        found = "document.querySelectorAll('#plot .trace .points:has(.point)')[arguments[0]]"
        self.js("document.getElementById('chart').scrollIntoView()")
        return self.js(f"return {found}.children[arguments[1]]", series, nth)

    def differences(self, part):
        """Each row's cells, by its group and its label."""
        script = """return [...document.querySelectorAll(arguments[0])].map(row => [
            row.parentNode.querySelector('[scope=rowgroup]')?.textContent ?? '',
            ...[...row.cells].map(cell => cell.textContent)])"""
        rows = self.js(script, f"#{part} tr:has([scope=row])")
        return {(group, label): cells[:4] for group, label, *cells in rows}
