"""--minimise and --maximise for `run` and `report`, which rank by one column."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Annotated

import typer

from coresweep.model.objective import Objective, ObjectiveTable
from coresweep.support.errors import InputError

Minimise = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN", help="Rank what is swept by this, lowest first: rtt_p99_us.a, say."
    ),
]
Maximise = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Rank by this, highest first.")
]
Carried = Annotated[
    bool | None,
    typer.Option(
        "--carried/--allow-loss",
        help="Must the best point carry every client's load? By default it must.",
        show_default=False,
    ),
]


@dataclass(frozen=True)
class ObjectiveFlags:
    minimise: list[str] | None = None
    maximise: list[str] | None = None
    carried: bool | None = None

    def __bool__(self) -> bool:
        return bool(self.minimise or self.maximise) or self.carried is not None

    def over(self, own: Objective | None, clients: Collection[str]) -> Objective | None:
        """`own` is the experiment's, which stands unless a flag names another column."""
        less, more = self.minimise or [], self.maximise or []
        if len(less + more) > 1:
            raise InputError(
                "give one column to --minimise or --maximise; for the Pareto front of two, use "
                "coresweep search"
            )
        table = ObjectiveTable(minimise=min(less, default=None), maximise=min(more, default=None))
        objective = table.parsed(clients, "--") or own
        if self.carried is None:
            return objective
        if not objective:
            raise InputError("--carried and --allow-loss need --minimise or --maximise")
        return replace(objective, must_carry=self.carried)
