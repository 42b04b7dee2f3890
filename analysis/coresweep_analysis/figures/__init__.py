"""The figures. Each kind is a module here with `views(results)` and `draw(results, view)`.
It may have `columns(results, view)` too, for a paper; see column.py."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

import matplotlib.style
import numpy as np
from PIL import Image

from coresweep.store.layout import CAPTION, FIGURES, OWN_FIGURE
from coresweep_analysis.figures.column import Named, sheets_of
from coresweep_analysis.figures.sheet import Sheet
from coresweep_analysis.figures.style import COLUMN_RC, RC
from coresweep_analysis.latex import write_caption
from coresweep_analysis.results import Results
from coresweep_analysis.views import View
from coresweep_analysis.wording import settings_text

KINDS: tuple[str, ...] = FIGURES
MAX_FIGURES = 6  # of one kind
SCREEN_DPI, PRINT_DPI = 100, 300


@dataclass(frozen=True)
class Drawn:
    stem: str
    title: str
    width_px: int


@dataclass
class Gallery:
    figures: list[Drawn] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)  # by kind
    columns: dict[str, list[str]] = field(default_factory=dict)  # file names, by a figure's stem


def redraw(results: Results, folder: Path, *, column_width: bool = False) -> Gallery:
    folder.mkdir(exist_ok=True)
    for path in folder.iterdir():
        if OWN_FIGURE.fullmatch(path.name):
            path.unlink()
    gallery = Gallery()
    # From the defaults, so that a user's matplotlibrc changes nothing.
    with matplotlib.style.context(["default", RC]):
        for name in KINDS:
            kind = import_module(f"{__name__}.{name}")
            views: list[View] = kind.views(results)
            chosen = _spread(len(views))
            for nth, view in enumerate(views):
                if nth not in chosen:
                    gallery.left_out.setdefault(name, []).append(_described(view))
                elif sheet := kind.draw(results, view):
                    stem = f"{name}-{nth + 1}" if len(views) > 1 else name
                    gallery.figures.append(save(sheet, folder, stem))
                    if column_width:
                        gallery.columns[stem] = save_columns(
                            sheets_of(kind, results, view), folder, stem
                        )
    return gallery


def save_columns(sheets: Named, folder: Path, stem: str) -> list[str]:
    """The sheets are drawn as they are taken, and so with a column's fonts."""
    names = []
    with matplotlib.style.context(COLUMN_RC):
        for what, sheet in sheets:
            names.append(f"{stem}-column-{what}.pdf")
            save_with_caption(sheet, folder / names[-1])
    return names


def save_with_caption(sheet: Sheet, path: Path) -> Path:
    """In the format of its suffix. Returns the caption's file."""
    figure, suffix = sheet.finish(), path.suffix.lower()
    if suffix == ".pdf":
        _save_pdf(sheet, path)
    else:
        figure.savefig(path, dpi=PRINT_DPI, metadata={"Date": None} if suffix == ".svg" else None)
    write_caption(sheet.caption, caption := path.with_suffix(CAPTION))
    return caption


def _save_pdf(sheet: Sheet, path: Path) -> None:
    # A ligature makes matplotlib embed a font twice, which is a fifth of a figure's time.
    for text in sheet.figure.findobj(lambda artist: hasattr(artist, "set_fontfeatures")):
        text.set(fontfeatures=["-liga"])
    sheet.figure.savefig(path, metadata={"CreationDate": None, "Title": sheet.title})


def _spread(count: int) -> Sequence[int]:
    """From first to last: the first few alone would all have one value of the outermost key."""
    if count <= MAX_FIGURES:
        return range(count)
    return [round(nth * (count - 1) / (MAX_FIGURES - 1)) for nth in range(MAX_FIGURES)]


def _described(view: View) -> str:
    first, last = view.series[0].label, view.series[-1].label
    series = first if first == last else f"{first} … {last}"
    return "; ".join(filter(None, [settings_text(view.fixed), series]))


def save(sheet: Sheet, folder: Path, stem: str, *, few_colours: bool = False) -> Drawn:
    """With `few_colours` the PNG is only for a screen: it has a palette and a fifth of the size."""
    if few_colours:
        sheet.figure.set_dpi(SCREEN_DPI)  # before the layout, since text's width depends on it
    figure = sheet.finish()
    png = folder / f"{stem}.png"
    if few_colours:
        sheet.canvas.draw()  # type: ignore[no-untyped-call]
        image = Image.fromarray(np.asarray(sheet.canvas.buffer_rgba()))  # type: ignore[no-untyped-call]
        image.convert("RGB").quantize(64, Image.Quantize.FASTOCTREE).save(png)
    else:
        figure.savefig(png, dpi=figure.dpi)
    _save_pdf(sheet, folder / f"{stem}.pdf")
    return Drawn(stem, sheet.title, round(figure.get_figwidth() * SCREEN_DPI))
