"""What the tuned defaults changed in an experiment."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from coresweep.model.columns import ACHIEVED, CPU, Column
from coresweep.model.statistics import TIE
from coresweep.model.study import CONFIGURED, TUNED
from coresweep.store.record import Record
from coresweep_analysis.study.reading import Experiment
from coresweep_analysis.study.verdicts import Place
from coresweep_analysis.wording import amount, bottleneck_text, listed, x_text

TELLING = {
    ACHIEVED: "throughput from {} to {} Mb/s",
    CPU: "CPU from {}% to {}%",
    Column("kernel_entries_per_packet"): "kernel entries per packet from {} to {}",
    Column("ipis_per_packet"): "IPIs per packet from {} to {}",
}


@dataclass(frozen=True)
class Change:
    variant: str
    x: float
    before: Record
    after: Record


def changed_settings(experiment: Experiment) -> str:
    before, after = (
        experiment.runs[run].results.setting("experiment", "system") or {}
        for run in (CONFIGURED, TUNED)
    )
    return "; ".join(
        f"{key} from {_value(value)} to {_value(after.get(key))}"
        for key, value in before.items()
        if value != after.get(key)
    )


def _value(value: object) -> object:
    return "none" if value is None else value


def changes_of(experiment: Experiment) -> Iterator[Change]:
    """Each variant at the two ends of its line."""
    tuned = experiment.runs[TUNED].lines
    for variant, line in experiment.runs[CONFIGURED].lines.items():
        for x in sorted({min(line), max(line)} & tuned.get(variant, {}).keys()):
            yield Change(variant, x, line[x], tuned[variant][x])


def changes_at(experiment: Experiment, places: Iterable[Place]) -> str:
    """A sentence for each. It is read from the results, and so can't go out of date."""
    sentences = []
    for variant, x in dict.fromkeys(places):
        before, after = (experiment.runs[run].lines[variant][x] for run in (CONFIGURED, TUNED))
        changes = [
            words.format(amount(column(before)), amount(column(after)))
            for column, words in TELLING.items()
            if not math.isnan(column(before) + column(after))
            and not math.isclose(column(before), column(after), rel_tol=TIE)
        ]
        old, new = map(_limit, (before, after))
        if old != new:
            changes.append(f"the bottleneck from {old or 'none'} to {new or 'none'}")
        where = f"At {x_text(experiment.runs[TUNED].results, after)}"
        where += f", with “{variant}”" if variant else ""
        what = listed(changes) if changes else "neither throughput nor CPU"
        still = f" The bottleneck is still {new}." if new and old == new else ""
        sentences.append(f"{where}, tuning changes {what}.{still}")
    return " ".join(sentences)


def _limit(point: Record) -> str:
    return bottleneck_text(point) if point.point.get("bottleneck_binds") else ""
