"""What the tuned defaults changed in an experiment."""

from collections.abc import Iterator
from dataclasses import dataclass

from coresweep.model.study import CONFIGURED, TUNED
from coresweep.store.record import Record
from coresweep_analysis.study.reading import Experiment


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
