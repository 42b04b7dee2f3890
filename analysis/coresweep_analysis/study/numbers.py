"""A figure's numeric claims as pairs of bars. On a curve's scale they are often too small to
read, and a ratio of two curves has no place at all."""

import math

from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.patches import Rectangle

from coresweep_analysis.figures.sheet import Sheet, wrapped
from coresweep_analysis.figures.style import BLUE, GREY, HOLLOW, INK
from coresweep_analysis.study.findings import Row

TITLE = "Each published number, beside ours"
NOTE = "Each pair of bars has its own scale, from zero."
POINTS = 8
LINE_INCHES = 0.15
GAP_LINES = 0.6
# In inches. In a column, the claim and its verdict go above the bars.
CLAIM_INCHES, BARS_START, BAR_INCHES, VERDICT_START = 3.8, 3.9, 1.8, 7.75
NARROW_BAR_INCHES = 1.1


class Numbers:
    def __init__(self, rows: list[Row], run: str, width: float, *, narrow: bool) -> None:
        self.run, self.width, self.narrow = run, width - (0.25 if narrow else 0.85), narrow
        self.rows = [(row, self._claim(row)) for row in rows]
        self.lines = sum(self._lines(claim) for _, claim in self.rows)
        self.inches = 0.35 + LINE_INCHES * self.lines

    def _claim(self, row: Row) -> str:
        if self.narrow:
            return wrapped(f"{row.finding.claim} ({row.verdict(self.run)})", self.width, POINTS)
        return wrapped(row.finding.claim, CLAIM_INCHES, POINTS)

    def _lines(self, claim: str) -> float:
        lines = claim.count("\n") + 1
        return GAP_LINES + (lines + 2 if self.narrow else max(lines, 2))

    def draw(self, sheet: Sheet, axes: Axes) -> None:
        def write(x: float, y: float, text: str) -> None:
            axes.text(x, y, text, size=POINTS, va="top", in_layout=False)

        start, length = (0, NARROW_BAR_INCHES) if self.narrow else (BARS_START, BAR_INCHES)
        bars, top = [], GAP_LINES / 2
        for row, claim in self.rows:
            verdict, published = row.verdicts[self.run], row.finding.published or 0
            write(0, top, claim)
            if not self.narrow:
                write(VERDICT_START, top, ",\n".join(row.verdict(self.run).rsplit(", ", 1)))
            ours = 0 if math.isnan(verdict.value) else verdict.value
            low, high = min(0, published, ours), max(0, published, ours)
            scale = length / (high - low or 1)
            y = top + (claim.count("\n") + 1) * self.narrow
            bars.append(Rectangle((start - low * scale, y - 0.1), 0, 1.95, ec=INK, lw=0.8))
            for value, text, colour, hollow in (
                (published, f"published: {row.claimed}", GREY, False),
                (ours, f"ours: {row.number(self.run) or 'none'}", BLUE, verdict.unsteady),
            ):
                corner, fill = (start - low * scale, y), HOLLOW if hollow else colour
                bars.append(Rectangle(corner, value * scale, 0.75, fc=fill, ec=colour, lw=0.8))
                write(start + (max(value, 0) - low) * scale + 0.06, y, text)
                y += 1
            top += self._lines(claim)
            axes.axhline(top - GAP_LINES / 2 - 0.1, color="#e0e0e0", linewidth=0.6)
        axes.add_collection(PatchCollection(bars, match_original=True))
        axes.set(xlim=(0, self.width), ylim=(self.lines, 0))
        axes.set_axis_off()
        sheet.notes.append(NOTE)
        sheet.has_hollow |= any(row.verdicts[self.run].unsteady for row, _ in self.rows)
