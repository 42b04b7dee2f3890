"""A study's answer in words."""

from coresweep.model.study import CONFIGURED, TUNED
from coresweep_analysis.answer import wrapped
from coresweep_analysis.starvation import starved_at
from coresweep_analysis.study.findings import rows_of, tally
from coresweep_analysis.study.reading import Experiment
from coresweep_analysis.wording import listed, report_target_lines


def starvation_of(experiments: list[Experiment]) -> list[str]:
    """One sentence, or none if no client is starved."""
    places = []
    for experiment in experiments:
        clients = {
            client
            for run in experiment.runs.values()
            for point in run.results.points
            for client in starved_at(run.results, point)
        }
        if clients:
            places.append(f"{experiment.name} ({', '.join(sorted(clients))})")
    return [f"A client is starved at some points of {listed(places)}."] if places else []


def targets_of(experiments: list[Experiment]) -> list[str]:
    results = (run.results for each in experiments for run in each.runs.values())
    return list(dict.fromkeys(report_target_lines(each)[0] for each in results))


def summary_of(experiments: list[Experiment]) -> list[str]:
    """As lines for a terminal."""
    rows = [row for each in experiments for row in rows_of(each)]
    lines = wrapped(*starvation_of(experiments), *targets_of(experiments))
    lines.append(f"Findings as configured. {tally(rows, CONFIGURED)}")
    if TUNED in experiments[0].runs:
        lines.append(f"With the tuned defaults. {tally(rows, TUNED)}")
    return lines
