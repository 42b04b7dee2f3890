"""How a command that has written a result folder ends."""

import shlex
from contextlib import nullcontext
from pathlib import Path
from typing import NoReturn

import typer

from coresweep.model.objective import Objective
from coresweep.model.result import Result
from coresweep.store.layout import JOURNAL, STUDY
from coresweep.support.console import messages, shown
from coresweep.support.errors import writing_to
from coresweep.support.locking import locked
from coresweep_analysis import FolderError, read_answer, write_report
from coresweep_analysis.study import read_summary, write_study

FAILURES_SHOWN = 5


def numbered(results: list[Result]) -> dict[str, Result]:
    return {f"point {number}": result for number, result in enumerate(results)}


def conclude(results: dict[str, Result], out: Path, figures: bool) -> NoReturn:
    failures = [(name, result) for name, result in results.items() if not result.ok]
    for name, result in failures[:FAILURES_SHOWN]:
        messages.print(shown(f"{name}: {result.status}: {result.reason}"))
    if failures:
        messages.print(f"{len(failures)} of {len(results)} points are not ok; see points.csv")
    print_answer(out, figures)
    raise typer.Exit(1 if failures else 0)


def print_answer(folder: Path, figures: bool) -> None:
    if figures:
        print_report(folder)
        return
    try:
        answer = read_summary(folder) if (folder / STUDY).is_file() else read_answer(folder)
    except FolderError as error:  # the tables were all that was asked for, and they are written
        messages.print(shown(f"There is no answer: {error}"))
        return
    command = shlex.join(["coresweep", "report", str(folder)])
    print(shown("\n".join([*answer, f"For the figures and the report, run: {command}"])))


def print_report(
    folder: Path, *, column_width: bool = False, objective: Objective | None = None
) -> None:
    is_study = (folder / STUDY).is_file()
    journal = folder / JOURNAL
    with locked(journal) if journal.exists() else nullcontext(), writing_to(folder):
        answer = (
            write_study(folder, column_width=column_width)
            if is_study
            else write_report(folder, column_width=column_width, objective=objective)
        )
    print(shown("\n".join([*answer, f"Report: {folder / 'report.html'}"])))
