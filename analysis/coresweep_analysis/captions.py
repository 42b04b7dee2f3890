"""What a figure or a table says of where its numbers come from."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from coresweep.model.roles import WITH_THE_DRIVER
from coresweep.store.record import Record
from coresweep_analysis.labels import capitalised, component_words, in_words
from coresweep_analysis.results import Results
from coresweep_analysis.wording import listed, setup_text, target_lines, target_name

DOUBTS = {"what_if": "what-if", "extrapolated": "extrapolated"}
MOST_CHARACTERS = 800  # of caveats. With more, a figure and its caption may not fit in a column


def source_lines(
    results: Results,
    points: Sequence[Record],
    columns: Collection[str],
    *,
    brief: bool = False,
    counts_unsteady: bool = False,
) -> list[str]:
    """`counts_unsteady` gives one line in place of the caveat of each point that is not steady."""
    counted = []
    if counts_unsteady and (unsteady := sum(point.unsteady for point in points)):
        counted = [f"Not steady at {unsteady} of {len(points)} points; points.csv says why."]
        points = [replace(p, point=p.point | {"caveat": ""}) if p.unsteady else p for p in points]
    return target_lines(results, points, columns, brief=brief) + counted


@dataclass(frozen=True)
class Source:
    """The points that a figure shows of one folder."""

    results: Results
    points: Sequence[Record]
    name: str = ""  # if the figure has several
    chosen: str = ""  # the swept settings that they share, unless the title has them

    def caveats(self, columns: Collection[str]) -> list[str]:
        lines = source_lines(self.results, self.points, columns)
        if sum(map(len, lines)) > MOST_CHARACTERS:
            lines = source_lines(self.results, self.points, columns, counts_unsteady=True)
        first, *rest = lines or [""]
        return [f"{self.name}: {first}" if self.name else first, *rest]

    def settings(self) -> str:
        setup = in_words(self.results, setup_text(self.results, self.points))
        unnamed = {
            row["component"]: None
            for point in self.points
            for row in point.components
            if row["component"] in WITH_THE_DRIVER and "|" in point.placement
            if row["component"] not in re.split("[+|]", point.placement)
        }
        beside = unnamed and listed(component_words(self.results, name) for name in unnamed)
        shared = f"{beside} on the driver's core unless named" if beside else ""
        text = "; ".join(filter(None, [self.chosen, setup, shared]))
        return text and f"Settings{f' of {self.name}' * bool(self.name)}: {text}."


def tag(sources: Sequence[Source], beside: str = "") -> str:
    """The least that a picture must say when it is parted from its caption."""
    doubts: dict[str, dict[str, None]] = {}
    for results, point in ((each.results, point) for each in sources for point in each.points):
        own = doubts.setdefault(target_name(results, point), {})
        own |= {words: None for column, words in DOUBTS.items() if point.text(column)}
    targets = (name + f" ({', '.join(own)})" * bool(own) for name, own in doubts.items())
    return capitalised(listed(targets)) + f", beside {beside}" * bool(beside)
