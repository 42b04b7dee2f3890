"""An experiment's [figure], [[published]] and [[findings]]. See docs/reference/studies.md."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from coresweep.model.columns import Column
from coresweep.support.errors import suggest
from coresweep.support.files import Table

CONFIGURED, TUNED = "configured", "tuned"  # a study's runs, and their folders


def _measure(text: str) -> str:
    Column.parse(text)
    return text


def _one_column(texts: list[str]) -> list[str]:
    if len({Column.parse(text).name for text in texts}) > 1:
        raise ValueError("a panel has one y axis, so these may differ only in client or core")
    return texts


def _rising(ends: list[float]) -> list[float]:
    if ends and (len(ends) != 2 or ends[0] >= ends[1]):
        raise ValueError("give the lowest x and then the highest, as in [50, 300]")
    return ends


MeasureText = Annotated[str, AfterValidator(_measure)]
Words = Annotated[str, Field(min_length=1)]


class Panel(Table):
    title: str = ""
    measures: Annotated[list[MeasureText], Field(min_length=1), AfterValidator(_one_column)]
    variants: list[str] = Field(default=[])  # none: all
    published: list[str] | None = None  # the labels of the series to draw; by default all
    zoom: Annotated[list[float], AfterValidator(_rising)] = Field(default=[])


class Figure(Table):
    title: Words
    source: Words  # of its findings' claims and numbers
    note: str = ""
    panels: list[Panel] = Field(min_length=1, max_length=9)


class Published(Table):
    """A series measured elsewhere. With a variant it is that one's counterpart."""

    label: Words
    source: Words
    variant: str | None = None
    x: list[float] = Field(default=[])  # none: each measure has one value, its ceiling
    joined: bool = True
    values: dict[MeasureText, list[float]] = Field(min_length=1)

    @model_validator(mode="after")
    def _as_long_as_x(self) -> Self:
        for measure, values in self.values.items():
            if len(values) != (len(self.x) or 1):
                raise ValueError(f"{measure} has {len(values)} values, and x has {len(self.x)}")
        return self


class Reading(Table):
    """One number from our results."""

    measure: MeasureText
    variant: str | list[str] = Field(default=[])  # none: all
    at: float | Literal["max", "min", "mean"]  # an x, or over all of them
    take: Literal["max", "min"] | None = None  # among the variants

    @property
    def variants(self) -> list[str]:
        return [self.variant] if isinstance(self.variant, str) else self.variant


class Finding(Table):
    claim: Words
    ours: Reading | None = None
    against: Reading | None = None  # then the number is by what percentage `ours` is above it
    relation: Literal["about", "same", "above", "below", "at_least", "at_most"] = "about"
    published: float | None = None
    source: str = ""  # of the number, if that is not the figure's
    why: str = ""  # shown if it differs
    why_tuned: str = ""  # shown if the tuned run differs, or has another verdict
    untestable: str = ""  # the reason
    follow_up: bool = False  # our own claim, which tests an explanation

    @property
    def is_numeric(self) -> bool:
        """It gives a size. The others say only whether something is the same, more or less."""
        return bool(self.ours) and self.relation == "about"

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if bool(self.untestable) == bool(self.ours):
            raise ValueError("give either ours or untestable")
        if self.ours and self.published is None and (not self.against or self.relation == "about"):
            raise ValueError("give the published number, or else against and a relation")
        if self.ours and self.against:
            one, other = (Column.parse(each.measure) for each in (self.ours, self.against))
            if one.metric.unit != other.metric.unit:
                raise ValueError(f"{one.name} can't be compared with {other.name}")
        return self


@dataclass(frozen=True)
class Use:
    """What one table asks of the experiment's sweep."""

    where: str
    variants: list[str]
    measures: list[Column]
    x: float | None = None
    needs_one: bool = False


class Declaration(Table):
    figure: Figure
    published: list[Published] = Field(default=[])
    findings: list[Finding] = Field(default=[])

    @model_validator(mode="after")
    def _names_its_series(self) -> Self:
        labels = [series.label for series in self.published]
        for nth, panel in enumerate(self.figure.panels):
            for label in panel.published or ():
                if label not in labels:
                    hint = f"; {suggest(label, labels)}" if labels else ""
                    raise ValueError(
                        f"figure.panels.{nth}.published: no series has the label {label!r}{hint}"
                    )
        return self

    def uses(self) -> Iterator[Use]:
        for nth, panel in enumerate(self.figure.panels):
            measures = list(map(Column.parse, panel.measures))
            yield Use(f"figure.panels.{nth}", panel.variants, measures)
        for nth, series in enumerate(self.published):
            variants = [series.variant] if series.variant else []
            yield Use(f"published.{nth}", variants, list(map(Column.parse, series.values)))
        for nth, finding in enumerate(self.findings):
            for key, reading in (("ours", finding.ours), ("against", finding.against)):
                if reading:
                    yield Use(
                        f"findings.{nth}.{key}",
                        reading.variants,
                        [Column.parse(reading.measure)],
                        None if isinstance(reading.at, str) else reading.at,
                        needs_one=not reading.take,
                    )
