"""What a place to run points offers, and running those that a folder lacks."""

from collections.abc import Generator
from contextlib import closing
from typing import Any, Protocol

from rich.console import Console

from coresweep.model.result import Outcome
from coresweep.model.sweep import Point
from coresweep.store.folder import ResultFolder
from coresweep.support.console import progress


class Target(Protocol):
    name: str

    def caveat(self, point: Point) -> str:
        """What a reader of its row must know."""

    def adapt(self, points: list[Point]) -> list[Point]:
        """The points as they will run. It refuses one that can't, and builds nothing."""

    def build(self, points: list[Point]) -> None: ...

    def describe(self) -> dict[str, Any]:
        """For the manifest. A result is reused only while this stays the same."""

    def run_all(self, points: dict[str, Point], jobs: int) -> Generator[Outcome, None, None]: ...


def run_missing(
    folder: ResultFolder,
    target: Target,
    points: dict[str, Point],
    jobs: int,
    console: Console,
    label: str,
) -> None:
    """Run and record those that the folder lacks. With no label, no progress is shown."""
    to_run = {key: point for key, point in points.items() if key not in folder.results}
    with (
        progress(console, label, len(to_run)) as advance,
        closing(target.run_all(to_run, jobs)) as outcomes,
    ):
        for outcome in outcomes:
            folder.record(outcome)
            advance(1)
