"""Progress as a bar on a terminal, and as a few plain lines in a file or a pipe."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from coresweep.support.text import printable

# A plain line is due after a tenth of the work, but not within 2 seconds, or after a minute.
STEPS, SHORTEST_GAP_S, LONGEST_GAP_S = 10, 2, 60

Advance = Callable[[int], None]


@contextmanager
def building(console: Console) -> Iterator[None]:
    if not console.is_interactive:
        console.print("Building")
    with console.status("Building"):
        yield


@contextmanager
def progress(console: Console, label: str, total: int) -> Iterator[Advance]:
    """Call what it gives with the steps just done. With no label or no steps, nothing is shown."""
    if not (label and total):
        yield lambda steps: None
    elif console.is_interactive:
        with _bar(console) as bar:
            task = bar.add_task(label, total=total)
            yield lambda steps: bar.advance(task, steps)
    else:
        lines = PlainProgress(console, label, total)
        yield lines.advance
        lines.finish()


def _bar(console: Console) -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
        speed_estimate_period=600,  # a point on a board can take a minute
    )


class PlainProgress:
    def __init__(
        self, console: Console, label: str, total: int, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._console, self._label, self._total, self._clock = console, label, total, clock
        self._done, self._started = 0, clock()
        self._print()

    def advance(self, steps: int) -> None:
        self._done += steps
        gap_s = self._clock() - self._printed_at
        a_step_on = STEPS * (self._done - self._printed) >= self._total
        if gap_s >= (SHORTEST_GAP_S if a_step_on else LONGEST_GAP_S):
            self._print()

    def finish(self) -> None:
        if self._done > self._printed:
            self._print()

    def _print(self) -> None:
        self._printed, self._printed_at = self._done, self._clock()
        line = f"{printable(self._label)}: {self._done}/{self._total} done"
        if self._done:
            line += f" in {self._printed_at - self._started:.0f} s"
        self._console.print(line, markup=False, highlight=False)


class _Messages(Console):
    def on_broken_pipe(self) -> None:
        self.quiet = True  # a sweep goes on though nobody watches it


messages = _Messages(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def shown(lines: str) -> str:
    return "\n".join(map(printable, lines.splitlines()))
