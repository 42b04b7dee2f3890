"""The column by which a sweep is ranked: from `[objective]`, or from the command line."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

from pydantic import model_validator

from coresweep.model.columns import Aim, Column
from coresweep.support.errors import InputError, suggest
from coresweep.support.files import Table, key


@dataclass(frozen=True)
class Objective(Aim):
    must_carry: bool = True  # a point that carries its load beats any that does not

    @property
    def as_table(self) -> dict[str, Any]:
        sense = "minimise" if self.sign > 0 else "maximise"
        return {sense: str(self.column), "allow_loss": not self.must_carry}


class ObjectiveTable(Table):
    minimise: str | None = key(
        None, "a [column](columns.md) of which less is better, such as `rtt_p99_us.a`"
    )
    maximise: str | None = key(None, "a column of which more is better, such as `capacity_mbps`")
    allow_loss: bool = key(
        False, "judge by that column alone, even if a point does not carry its load"
    )

    @model_validator(mode="after")
    def _one_column(self) -> Self:
        if self.minimise is not None and self.maximise is not None:
            raise InputError("objective: give minimise or maximise, not both")
        return self

    def parsed(self, clients: Collection[str], prefix: str = "objective.") -> Objective | None:
        for sense, text, sign in (("minimise", self.minimise, 1), ("maximise", self.maximise, -1)):
            if text is not None:
                column = column_named(f"{prefix}{sense} {text}", text, clients)
                return Objective(column, sign, must_carry=not self.allow_loss)
        return None


def column_named(where: str, text: str, clients: Collection[str]) -> Column:
    try:
        column = Column.parse(text)
    except ValueError as error:
        raise InputError(f"{where}: {error}") from error
    if column.client and column.client not in clients:
        raise InputError(f"{where}: no such client; {suggest(column.client, clients)}")
    if column.metric.subject == "core" and not column.subject.isdecimal():
        raise InputError(f"{where}: a core goes by its number, as in '{column.name}.0'")
    return column
