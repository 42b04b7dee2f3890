"""tables/*.tex: the first rows of the report's tables, for a paper that uses booktabs."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from coresweep.store.layout import LATEX_TABLES
from coresweep_analysis.listings import Heading, Listing
from coresweep_analysis.results import Results
from coresweep_analysis.wording import broken, target_lines

MAX_LINES = 40  # so that a table fits on a page
HEADING_CHARACTERS, CELL_CHARACTERS = 12, 44
ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # after a \\ they would be its options
    | {"±": r"$\pm$", "≥": r"$\geq$", "µ": r"$\mu$", "“": "``", "”": "''"}
)


def escaped(text: str) -> str:
    return re.sub(r"[\x00-\x20\x7f]+", " ", text).translate(ESCAPES)


def write_latex(results: Results, listings: list[Listing], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for stem in LATEX_TABLES:
        (folder / f"{stem}.tex").unlink(missing_ok=True)
    for listing in listings:
        columns = ["rtt_mean_us"] * any("RTT" in heading.label for heading in listing.headings)
        target = " ".join(target_lines(results, results.points, columns, brief=True))
        text = _table(results.name, target, listing)
        (folder / f"{listing.stem}.tex").write_text(text, encoding="utf-8")


def _stacked(lines: list[str], align: str, anchor: str) -> str:
    if len(lines) < 2:
        return escaped("".join(lines))
    body = r" \\ ".join(map(escaped, lines))
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{align}@{{}}}}{body}\end{{tabular}}"


def _align(heading: Heading) -> str:
    return "r" if heading.kind in ("number", "point") else "l"


def _rows(listing: Listing, kept: list[int]) -> Iterator[str]:
    used = 0
    for row in listing.rows:
        cells = {n: broken(row[n], CELL_CHARACTERS) for n in kept}
        yield (
            " & ".join(_stacked(cells[n], _align(listing.headings[n]), "t") for n in kept) + r" \\"
        )
        if (used := used + max(map(len, cells.values()))) >= MAX_LINES:
            return


def _table(name: str, target: str, listing: Listing) -> str:
    # The caption says in which ways points are extrapolated.
    kept = [n for n, heading in enumerate(listing.headings) if heading.label != "Extrapolated in"]
    headings, rows = [listing.headings[n] for n in kept], list(_rows(listing, kept))
    part = f" The first {len(rows)} of {len(listing.rows):,} rows." * (
        len(rows) < len(listing.rows)
    )
    caption = f"{name}: {listing.title}. {target} {listing.note}{part}"
    labels = (
        _stacked(textwrap.wrap(h.label, HEADING_CHARACTERS, break_long_words=False), _align(h), "b")
        for h in headings
    )
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}.",
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{escaped(caption)}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join(map(_align, headings))}}}",
        r"\toprule",
        " & ".join(labels) + r" \\",
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"
