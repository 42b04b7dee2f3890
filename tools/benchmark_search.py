"""How near `coresweep search` comes to the true best with a tenth of the points.

Each problem of configs/search/ is run whole, into results/runs/search/. Searches with ten seeds,
and random samples, then take their results from there.
"""

import os
import random
from collections.abc import Iterable, Iterator
from statistics import fmean, quantiles

from coresweep.cli.search import usually_at_once
from coresweep.experiments.search.goal import parse_goal, value_of
from coresweep.experiments.search.problem import spaces_of
from coresweep.experiments.search.rules import Rules
from coresweep.experiments.search.strategy import Candidate, Search
from coresweep.experiments.sweep import run_sweep
from coresweep.model.columns import Column
from coresweep.model.result import Result
from coresweep.model.sweep import load_sweep
from coresweep.support.console import messages
from coresweep.support.paths import CONFIGS, ROOT, stems
from coresweep.targets.sim.target import SimTarget
from evaluation import Row, write_table

PROBLEMS = CONFIGS / "search"
NEAR, SEEDS, SAMPLES = 0.03, range(1, 11), 1000


def every_result(name: str) -> dict[str, Result]:
    sweep = load_sweep(PROBLEMS / f"{name}.toml", default_placement="all")
    out = ROOT / "results/runs/search" / name
    results = run_sweep(sweep, SimTarget(), out, os.cpu_count() or 1, messages)
    return {p.canonical_placement: r for p, r in zip(sweep.points, results, strict=True)}


def p99_limit(results: Iterable[Result]) -> str:
    """One that a quarter of the carried placements keep."""
    p99s = [value_of(Column("rtt_p99_us"), result, 0) or 0 for result in results if result.carried]
    return f"rtt_p99_us<={quantiles(p99s)[0]:.0f}"


def judged(name: str, results: dict[str, Result], column: str, limits: list[str]) -> Row:
    sweep = load_sweep(PROBLEMS / f"{name}.toml", default_placement="all", spread=False)
    goal = parse_goal([column], [], limits, (), carried=True)
    (space,) = spaces_of(sweep, Rules(), goal)
    costs = [goal.costs(result, text.count("|") + 1) for text, result in results.items()]
    best, budget = min(filter(None, costs))[0], len(costs) // 10

    def is_near(tried: list[tuple[float, ...] | None]) -> bool:
        return any(cost and cost[0] <= (1 + NEAR) * best for cost in tried)

    def measure(candidates: list[Candidate]) -> list[Result]:
        points = (space.point_of(layout, PROBLEMS) for _, layout in candidates)
        return [results[point.canonical_placement] for point in points]

    hits = 0
    for seed in SEEDS:
        search = Search([space], goal, seed)
        search.run(measure, budget, usually_at_once(budget))
        hits += is_near(search.costs)
    chance = fmean(is_near(random.Random(n).sample(costs, budget)) for n in range(SAMPLES))
    return {
        "problem": f"`{name}`",
        "minimised": f"`{column}`" + ", with a p99 limit" * bool(limits),
        "points tried": f"{budget} of {len(costs)}",
        "searches that succeed": f"{hits} of {len(SEEDS)}",
        "random samples that do": f"{chance:.0%}",
    }


def rows() -> Iterator[Row]:
    for name in stems(PROBLEMS, ".toml"):
        results = every_result(name)
        yield judged(name, results, "cpu_percent", [])
        yield judged(name, results, "cpu_percent", [p99_limit(results.values())])
        yield judged(name, results, "rtt_mean_us", [])


if __name__ == "__main__":
    write_table("search", list(rows()))
