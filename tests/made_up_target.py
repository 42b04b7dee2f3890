"""A target whose figures are drawn from a known distribution, for tests of statistics."""

import random

from rich.console import Console

from coresweep.experiments.sweep import run_sweep
from coresweep.model.result import Outcome, Result
from coresweep.model.sweep import load_sweep

CPU_PERCENT = 40


class MadeUpTarget:
    def __init__(self, name="sim", slowdown=lambda point: 1, edit=lambda point, result: None):
        self.name, self.slowdown, self.edit = name, slowdown, edit
        self.ran = []

    def caveat(self, point):
        return ""

    def adapt(self, points):
        return points

    def build(self, points):
        pass

    def describe(self):
        return {}

    def run_all(self, points, jobs):
        for key, point in points.items():
            load, seed = point.experiment.load_mbps("a"), point.experiment.traffic.seed
            self.ran.append((load, seed))
            noise = random.Random(f"{load} {seed}").gauss
            cpu = CPU_PERCENT * self.slowdown(point) * noise(1, 0.01)
            flow = dict.fromkeys(("offered_mbps", "demand_mbps", "achieved_mbps"), load)
            flow |= {"client": "a", "rtt_mean_us": noise(300, 6), "rtt_p99_us": noise(500, 20)}
            figures = {"steady": True, "carried": True, "cpu_percent": cpu}
            result = Result("ok", point=figures, flows=[flow])
            self.edit(point, result)
            yield Outcome(key, result, 1)


def folder_of(out, text, target=None):
    config = out.with_suffix(".toml")
    config.write_text(text)
    run_sweep(load_sweep(config), target or MadeUpTarget(), out, 1, Console(quiet=True))
    return out
