"""`coresweep search`."""

from dataclasses import replace
from functools import partial
from typing import Annotated

import typer

from coresweep.cli.answer import print_answer
from coresweep.cli.objective import Carried
from coresweep.cli.options import (
    Config,
    Figures,
    Jobs,
    LabFile,
    Out,
    Rerun,
    RerunAll,
    Scheduler,
    Settings,
    TargetName,
    jobs_or_cores,
    reruns_asked,
)
from coresweep.cli.targets import board_of, chosen_target, hosts_in
from coresweep.experiments.reruns import rerun_leaders
from coresweep.experiments.search.goal import parse_goal
from coresweep.experiments.search.rules import parse_rules
from coresweep.model.columns import CAPACITY
from coresweep.model.duplicates import without_duplicates
from coresweep.model.keys import FIND_CAPACITY
from coresweep.model.overrides import parse_settings
from coresweep.model.sweep import MAX_POINTS, load_sweep
from coresweep.support.console import messages
from coresweep_analysis import points_to_rerun

SMALL_BUDGET = 20  # below this, every point is chosen with all the others known
STEPS = 100


def usually_at_once(budget: int) -> int:
    """Not from --jobs, so that the answer is the same on any machine."""
    return 1 if budget < SMALL_BUDGET else max(2, budget // STEPS)


def _repeatable(metavar: str, text: str) -> object:
    return typer.Option(metavar=metavar, help=text)


def search(
    config: Config,
    out: Out,
    minimise: Annotated[
        list[str] | None, _repeatable("COLUMN", "Such as cpu_percent. Two give a Pareto front.")
    ] = None,
    maximise: Annotated[list[str] | None, _repeatable("COLUMN", "Such as capacity_mbps.")] = None,
    budget: Annotated[
        int, typer.Option(min=1, max=MAX_POINTS, help="The most points to run.")
    ] = 50,
    require: Annotated[list[str] | None, _repeatable("LIMIT", "Such as 'rtt_p99_us<=500'.")] = None,
    carried: Carried = None,
    max_cores: Annotated[int | None, typer.Option(min=1, help="The most cores to use.")] = None,
    pin: Annotated[list[str] | None, _repeatable("NAME=CORE", "Such as driver=0.")] = None,
    together: Annotated[list[str] | None, _repeatable("NAMES", "On one core: a,a_copier.")] = None,
    apart: Annotated[list[str] | None, _repeatable("NAMES", "No two on one core: a,b.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Of the search, not of the traffic.")] = 1,
    at_once: Annotated[
        int | None, typer.Option(min=1, help="Points chosen at a time. Raise it for a cluster.")
    ] = None,
    settings: Settings = None,
    target: TargetName = "sim",
    lab: LabFile = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    rerun: Rerun = None,
    rerun_all: RerunAll = False,
    figures: Figures = True,
) -> None:
    """Look for the best placement, and value of each swept key, within a budget of points."""
    # Here, since SciPy takes a second to import.
    from coresweep.experiments.search.running import Request, run_search
    from coresweep.experiments.search.space import data_path

    given, board = parse_settings(settings or ()), board_of(target, lab)
    load = partial(load_sweep, config, default_placement="all", spread=False, board=board)
    sweep = load(settings=given)
    if (own := sweep.objective) and not (minimise or maximise):
        minimise, maximise = ([str(own.column)] * (own.sign == sign) for sign in (1, -1))
        carried = own.must_carry if carried is None else carried
    clients = sweep.points[0].experiment.clients
    goal = parse_goal(
        minimise or (), maximise or (), require or (), clients, carried=carried is not False
    )
    if any(aim.column == CAPACITY for aim in goal.objectives):
        sweep = load(settings=given | {FIND_CAPACITY: True})
    sweep = replace(without_duplicates(sweep), objective=None)  # the goal takes its place
    names = {name for point in sweep.points for name in data_path(point)}
    rules = parse_rules(max_cores, pin or (), together or (), apart or (), names)
    request = Request(goal, rules, budget, at_once or usually_at_once(budget), seed)
    jobs = jobs_or_cores(jobs)
    with chosen_target(target, lab, hosts_in(sweep), scheduler) as chosen:
        points, results, best = run_search(sweep, request, chosen, out, jobs, messages)
        if best and (asked := reruns_asked(target, rerun, rerun_all, figures)):
            leaders = points_to_rerun(out)
            rerun_leaders(asked, points, results, leaders, chosen, out, jobs, messages, goal)
    if failed := sum(not result.ok for result in results):
        messages.print(f"{failed} of {len(results)} points are not ok; see points.csv")
    if not (figures or best):
        messages.print("No point that was tried meets the constraints.")
    print_answer(out, figures)
    raise typer.Exit(1 if failed or not best else 0)
