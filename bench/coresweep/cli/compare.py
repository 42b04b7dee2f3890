"""The command. Exit status: 0 no regression, 1 a regression, 2 bad input."""

from pathlib import Path
from typing import Annotated

import typer

from coresweep.support.console import messages, shown
from coresweep.support.errors import InputError
from coresweep_analysis.compare.comparison import compare_folders
from coresweep_analysis.compare.reading import Side
from coresweep_analysis.compare.wording import lines_of


def compare(
    before: Annotated[Path, typer.Argument(metavar="A", help="The result folder to compare with.")],
    after: Annotated[Path, typer.Argument(metavar="B", help="The one that may be worse.")],
    tolerance: Annotated[
        float, typer.Option(metavar="PERCENT", help="A change of up to this is no regression.")
    ] = 2,
    everything: Annotated[bool, typer.Option("--all", help="Show every difference.")] = False,
) -> None:
    """Show how B differs from A. The exit status is 1 if B is worse."""
    if not 0 <= tolerance <= 1000:
        raise InputError(f"--tolerance {tolerance:g}: should be from 0 to 1000")
    comparison = compare_folders(Side(before), Side(after), tolerance / 100)
    for warning in comparison.warnings:
        messages.print(f"coresweep: warning: {warning}")
    print(shown("\n".join(lines_of(comparison, everything=everything))))
    raise typer.Exit(1 if comparison.regressions else 0)
