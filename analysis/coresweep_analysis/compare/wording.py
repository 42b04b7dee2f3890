"""A comparison as lines for a terminal or a CI's log."""

import math
from collections import Counter

from coresweep_analysis.compare.comparison import Comparison
from coresweep_analysis.compare.judging import BETTER, OVERALL, SAME, UNSURE, WORSE, Difference

SHOWN = 40
ORDER = (WORSE, UNSURE, BETTER, SAME)
SAME_SEEDS = (
    "Without repeats there are no intervals. The seeds are the same, so each difference comes of a "
    "change, but any change can act as another seed does, which moves CPU by 1 to 4%. Over 2% in "
    "CPU counts. Set traffic.repeats to tell the two apart."
)
OTHER_RUNS = (
    "Without repeats there are no intervals, and the noise is assumed: two seeds of the simulator "
    "differ by 1 to 4% in CPU, and a real target's may be more. Only over 4% counts, or more among "
    "many points, so a smaller regression can pass. Set traffic.repeats to measure the noise."
)


def lines_of(comparison: Comparison, *, everything: bool) -> list[str]:
    verdicts = comparison.verdicts
    overall = [pair for pair in verdicts if pair[0].label == OVERALL]
    single = [pair for pair in verdicts if pair[0].label != OVERALL]
    ranked = sorted(single, key=lambda pair: (ORDER.index(pair[1]), -abs(pair[0].change)))
    events = [f"{WORSE}: {text}" for text in comparison.losses] + comparison.notes
    most = None if everything else SHOWN
    lines = _table([*ranked[:most], *overall]) + events[:most]
    if hidden := len(ranked) - len(ranked[:most]) + len(events) - len(events[:most]):
        lines.append(f"--all shows {hidden} more lines.")
    unrepeated = {each.exact for each, _ in single if not each.repeated}
    lines += [SAME_SEEDS if exact else OTHER_RUNS for exact in sorted(unrepeated)]
    counts = Counter(verdict for _, verdict in single)
    if counts[UNSURE]:
        lines.append(f'"{UNSURE}" is worse, but by no more than chance explains: repeat it more.')
    tally = ", ".join(f"{counts[each]} {each.lower()}" for each in ORDER)
    outcome = "Regression" if comparison.regressions else "No regression found"
    return [*lines, f"{outcome}. Points matched: {comparison.matched}. Figures: {tally}."]


def _table(verdicts: list[tuple[Difference, str]]) -> list[str]:
    rows: list[tuple[str, ...]] = [("", "column", "A", "B", "change", "95% interval", "")]
    for each, verdict in verdicts:
        low, high = each.change - each.margin, each.change + each.margin
        rows.append(
            (
                verdict,
                " of ".join(filter(None, (each.subject.name, each.subject.client))),
                *("" if math.isnan(mean) else f"{mean:.2f}" for mean in (each.before, each.after)),
                f"{each.change:+.1%}",
                f"{low:+.1%} to {high:+.1%}" if each.repeated else "",
                each.label,
            )
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return lines if verdicts else []
