"""The findings table, in words for the report and as CSV."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from coresweep.model.columns import Column
from coresweep.model.study import CONFIGURED, TUNED, Finding
from coresweep.store.writing import csv_text
from coresweep.support.files import write_whole
from coresweep.support.text import FORMULA_STARTS
from coresweep_analysis.study.reading import Experiment
from coresweep_analysis.study.verdicts import DIFFERS, WORDS, Verdict, bounds, judge
from coresweep_analysis.wording import amount

UNSAID = ("about", "same")  # relations that a bare number stands for


@dataclass(frozen=True)
class Row:
    experiment: Experiment
    finding: Finding
    verdicts: dict[str, Verdict]  # by run

    @property
    def source(self) -> str:
        if self.finding.follow_up:
            return "our follow-up"
        return self.finding.source or self.experiment.declaration.figure.source

    @property
    def unit(self) -> str:
        if self.finding.against:
            return "% above"
        return Column.parse(self.finding.ours.measure).metric.unit if self.finding.ours else ""

    @property
    def claimed(self) -> str:
        finding, words = self.finding, self.finding.relation.replace("_", " ")
        if finding.published is None:
            return words if finding.ours else ""
        number = f"{finding.published:+g}%" if finding.against else f"{finding.published:g}"
        unit = "" if finding.against else self.unit
        return f"{'' if words in UNSAID else words} {number} {unit}".strip().replace(" %", "%")

    def ours(self, run: str) -> str:
        verdict = self.verdicts[run]
        if math.isnan(verdict.value):
            return ""
        text = f"{amount(verdict.value)} {self.unit}".replace(" %", "%")
        if verdict.parts:
            text = f"{verdict.value:+.1f}% ({' against '.join(map(amount, verdict.parts))})"
        return text + (", unsteady" if verdict.unsteady else "")

    @property
    def why(self) -> str:
        if self.verdicts[CONFIGURED].word == DIFFERS:
            return self.finding.why or "Not explained."
        return self.finding.untestable

    @property
    def changed(self) -> bool:
        return len({verdict.word for verdict in self.verdicts.values()}) > 1


def rows_of(experiment: Experiment) -> list[Row]:
    """A follow-up explains the configured run, and so is judged on no other."""
    rows = []
    for finding in experiment.declaration.findings:
        runs = [CONFIGURED] if finding.follow_up else experiment.runs
        verdicts = {name: judge(finding, experiment.runs[name]) for name in runs}
        rows.append(Row(experiment, finding, verdicts))
    return rows


def tally(rows: list[Row], run: str) -> str:
    """Follow-ups are ours, and so are not counted."""
    counts = Counter(row.verdicts[run].word for row in rows if not row.finding.follow_up)
    return "; ".join(f"{word}: {counts[word]}" for word in WORDS if counts[word]) or "none"


def write_csv(rows: list[Row], path: Path) -> None:
    records = ({key: _cell(value) for key, value in _record(row).items()} for row in rows)
    write_whole(path, csv_text(COLUMNS, records))


COLUMNS = (
    *("figure", "source", "follow_up", "claim", "relation", "published", "unit"),
    *("holds_from", "holds_to", "target", "ours", "verdict", "steady", "extrapolated", "why"),
    *("tuned", "tuned_verdict", "tuned_steady"),
)


def _record(row: Row) -> dict[str, object]:
    finding, verdict = row.finding, row.verdicts[CONFIGURED]
    record: dict[str, object] = {
        "figure": row.experiment.name,
        "source": row.source,
        "follow_up": finding.follow_up,
        "claim": finding.claim,
        "published": finding.published,
        "verdict": verdict.word,
        "why": row.why,
    }
    if finding.ours:
        low, high = bounds(finding)
        record |= {
            **{"relation": finding.relation, "unit": row.unit, "holds_from": low, "holds_to": high},
            "target": row.experiment.runs[CONFIGURED].results.points[0].target,
            **{"ours": verdict.value, "steady": _steady(verdict)},
            "extrapolated": verdict.extrapolated,
        }
    if tuned := row.verdicts.get(TUNED):
        record |= {"tuned": tuned.value, "tuned_verdict": tuned.word}
        record["tuned_steady"] = _steady(tuned)
    return record


def _steady(verdict: Verdict) -> bool | None:
    return None if math.isnan(verdict.value) else not verdict.unsteady


def _cell(value: object) -> object:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{round(value, 2):.10g}" if math.isfinite(value) else ""
    # A spreadsheet would run it as a formula.
    return f"'{value}" if str(value).lstrip().startswith(FORMULA_STARTS) else value
