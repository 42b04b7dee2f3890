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
from coresweep_analysis.study.changes import changes_at
from coresweep_analysis.study.reading import Experiment
from coresweep_analysis.study.verdicts import DIFFERS, HOLDS, WORDS, Verdict, bounds, judge
from coresweep_analysis.wording import amount

UNSAID = ("about", "same")  # relations that a bare number stands for
NUMERIC, YES_OR_NO = "numeric", "yes-or-no"
UNEXPLAINED = "Not explained."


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
    def kind(self) -> str:
        return NUMERIC if self.finding.is_numeric else YES_OR_NO if self.finding.ours else ""

    @property
    def measure(self) -> Column:
        assert self.finding.ours
        return Column.parse(self.finding.ours.measure)

    @property
    def unit(self) -> str:
        if self.finding.against:
            return "% above"
        return self.measure.metric.unit if self.finding.ours else ""

    @property
    def claimed(self) -> str:
        finding, words = self.finding, self.finding.relation.replace("_", " ")
        if finding.published is None:
            return words if finding.ours else ""
        number = f"{finding.published:+g}%" if finding.against else f"{finding.published:g}"
        unit = "" if finding.against else self.unit
        return f"{'' if words in UNSAID else words} {number} {unit}".strip().replace(" %", "%")

    def number(self, run: str) -> str:
        if math.isnan(value := self.verdicts[run].value):
            return ""
        if self.finding.against:
            return f"{value:+z.1f}%"
        return f"{amount(value)} {self.unit}".strip().replace(" %", "%")

    def ours(self, run: str) -> str:
        parts = " against ".join(map(amount, self.verdicts[run].parts))
        return self.number(run) + (f" ({parts})" if parts else "")

    def verdict(self, run: str) -> str:
        """With what weakens it."""
        verdict = self.verdicts[run]
        doubts = ["extrapolated"] * bool(verdict.extrapolated) + ["not steady"] * verdict.unsteady
        return ", ".join([verdict.word, *doubts])

    @property
    def why(self) -> str:
        if self.verdicts[CONFIGURED].word == DIFFERS:
            return self.finding.why or UNEXPLAINED
        return self.finding.untestable

    @property
    def why_tuned(self) -> str:
        tuned = self.verdicts.get(TUNED)
        if not tuned or not (tuned.word == DIFFERS or self.changed):
            return ""
        reason = self.finding.why_tuned or UNEXPLAINED
        return f"{reason} {changes_at(self.experiment, tuned.deciding)}".strip()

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


def _judged(rows: list[Row], run: str) -> list[Row]:
    claims = (row for row in rows if not row.finding.follow_up)
    return [row for row in claims if row.verdicts[run].word in (HOLDS, DIFFERS)]


def holding(rows: list[Row], run: str, kind: str) -> str:
    """Such as "3 of 7", or nothing if no claim of this kind has a verdict."""
    words = [row.verdicts[run].word for row in _judged(rows, run) if row.kind == kind]
    return f"{words.count(HOLDS)} of {len(words)}" if words else ""


def extrapolated(rows: list[Row], run: str) -> str:
    verdicts = [row.verdicts[run] for row in _judged(rows, run)]
    beyond = sum(bool(verdict.extrapolated) for verdict in verdicts)
    return f"{beyond} of {len(verdicts)}" if beyond else ""


def breakdown(rows: list[Row], run: str) -> list[str]:
    """A yes-or-no claim is far easier to meet than a number, so one total would flatter."""
    counts = {
        "Numeric claims that hold": holding(rows, run, NUMERIC),
        "Yes-or-no claims that hold": holding(rows, run, YES_OR_NO),
        "Verdicts that rest on extrapolated points": extrapolated(rows, run),
    }
    return [f"{words}: {count}." for words, count in counts.items() if count]


def write_csv(rows: list[Row], path: Path) -> None:
    records = ({key: _cell(value) for key, value in _record(row).items()} for row in rows)
    write_whole(path, csv_text(COLUMNS, records))


COLUMNS = (
    *("figure", "source", "follow_up", "claim", "relation", "published", "unit"),
    *("holds_from", "holds_to", "target", "ours", "verdict", "steady", "extrapolated", "why"),
    *("tuned", "tuned_verdict", "tuned_steady", "kind", "tuned_extrapolated", "tuned_why"),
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
        "kind": row.kind,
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
        record |= {"tuned_steady": _steady(tuned), "tuned_extrapolated": tuned.extrapolated}
        record["tuned_why"] = row.why_tuned
    return record


def _steady(verdict: Verdict) -> bool | None:
    return None if math.isnan(verdict.value) else not verdict.unsteady


def _cell(value: object) -> object:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{round(value, 2):.10g}" if math.isfinite(value) else ""
    # A spreadsheet would run it as a formula.
    return f"'{value}" if str(value).lstrip().startswith(FORMULA_STARTS) else value
