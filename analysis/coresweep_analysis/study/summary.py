"""A study's answer in words."""

from coresweep.model.study import CONFIGURED, TUNED, Declaration
from coresweep_analysis.answer import wrapped
from coresweep_analysis.starvation import starved_at
from coresweep_analysis.study.findings import breakdown, rows_of, tally
from coresweep_analysis.study.reading import Experiment
from coresweep_analysis.wording import count, listed, report_target_lines

HEADINGS = {CONFIGURED: "Findings as configured.", TUNED: "With the tuned defaults."}


def published_text(declaration: Declaration) -> str:
    """How much there is to compare a figure with."""
    series = declaration.published
    curves = [each for each in series if each.joined and len(each.x) > 1]
    numbers = sum(len(ys) for each in series if each not in curves for ys in each.values.values())
    numbers += sum(each.is_numeric and not each.follow_up for each in declaration.findings)
    counts = {"measured run": len(curves), "number": numbers}
    return " and ".join(count(n, noun) for noun, n in counts.items() if n) or "none"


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
    lines = (report_target_lines(each)[0] for each in results)
    return list(dict.fromkeys(lines))


def summary_of(experiments: list[Experiment]) -> list[str]:
    """As lines for a terminal."""
    rows = [row for each in experiments for row in rows_of(each)]
    lines = wrapped(*starvation_of(experiments), *targets_of(experiments))
    for run in experiments[0].runs:
        lines.append(f"{HEADINGS[run]} {tally(rows, run)}")
        lines += [f"    {line}" for line in breakdown(rows, run)]
    return lines
