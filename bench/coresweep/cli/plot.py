"""The command. Exit status: 0 the figure was drawn, 2 bad input."""

from pathlib import Path
from typing import Annotated

import typer

from coresweep.support.console import shown
from coresweep.support.errors import writing_to
from coresweep_analysis.answer import wrapped
from coresweep_analysis.plot import Request, write_plot


def plot(
    folders: Annotated[list[Path], typer.Argument(metavar="FOLDER", help="Result folders.")],
    y: Annotated[
        list[str],
        typer.Option("--y", metavar="COLUMN", help="What to draw, such as rtt_p99_us.a."),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The figure: a .pdf, .png or .svg.")],
    x: Annotated[
        str | None,
        typer.Option(
            "--x", metavar="KEY", help="A key or a column. By default, the sweep's x axis."
        ),
    ] = None,
    series: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="A curve for each of its values.")
    ] = None,
    panel: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="A panel for each of its values.")
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Only these points. Two values of a key keep both."),
    ] = None,
    name: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Each folder's name in the legend, in their order."),
    ] = None,
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The caption's first sentence.")
    ] = None,
    log_x: Annotated[bool, typer.Option("--log-x", help="A logarithmic x axis.")] = False,
    log_y: Annotated[bool, typer.Option("--log-y", help="A logarithmic y axis.")] = False,
    column_width: Annotated[
        bool, typer.Option("--column-width", help="Make it 3.3 inches wide, and not 7.")
    ] = False,
) -> None:
    """Draw a column against a key, from one folder or several, with a caption for LaTeX."""
    lists = (series or [], panel or [], where or [], name or [])
    request = Request(folders, y, x, *lists, title or "", log_x, log_y, column_width)
    with writing_to(out):
        lines, caption = write_plot(request, out)
    print(shown("\n".join([*wrapped(*lines), f"Figure: {out}", f"Caption: {caption}"])))
