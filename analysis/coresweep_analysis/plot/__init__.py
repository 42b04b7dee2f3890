"""`coresweep plot`: a chosen column against a chosen key. See docs/reference/figures.md."""

from pathlib import Path

from coresweep.support.errors import InputError
from coresweep_analysis.plot.selection import Request, select

FORMATS = (".pdf", ".png", ".svg")
__all__ = ["Request", "write_plot"]


def write_plot(request: Request, out: Path) -> tuple[list[str], Path]:
    """Returns what the user should know of the figure, and its caption's file."""
    if out.suffix.lower() not in FORMATS:
        raise InputError(f"--out {out}: should end in one of {', '.join(FORMATS)}")
    selection = select(request)

    import matplotlib.style  # here, since it is slow to import

    from coresweep_analysis.figures import save_with_caption
    from coresweep_analysis.figures.style import COLUMN_RC, RC
    from coresweep_analysis.plot.drawing import draw

    with matplotlib.style.context(["default", RC, COLUMN_RC]):
        sheet = draw(request, selection)
        out.parent.mkdir(parents=True, exist_ok=True)
        caption = save_with_caption(sheet, out)
    return [*sheet.caveats, *sheet.notes, *selection.advice], caption
