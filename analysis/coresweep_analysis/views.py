"""Cuts a sweep into what one figure can show. No two points that differ in a key share a line."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from coresweep.model.keys import PLACEMENT, POLICY
from coresweep.store.record import LINUX, Record, Settings
from coresweep_analysis.incidents import has_incidents
from coresweep_analysis.ranking import rank_placements, single_core, tie_text, worst_known
from coresweep_analysis.results import Results, grouped
from coresweep_analysis.search import leaders, trial_name
from coresweep_analysis.wording import settings_text

MAX_SERIES = 8  # as many as the palette has colours


@dataclass(frozen=True)
class Series:
    label: str
    points: list[Record]  # they differ only along the x axis, and rise along it

    @property
    def title(self) -> str:
        return self.label.replace(": ", ":\n")

    @property
    def last_ok(self) -> Record | None:
        return next((point for point in reversed(self.points) if point.ok), None)


@dataclass(frozen=True)
class View:
    fixed: Settings  # the swept keys that all its points share
    series: list[Series]
    background: list[Series] = field(default_factory=list)  # too many to name

    @property
    def points(self) -> list[Record]:
        return [point for series in (*self.series, *self.background) for point in series.points]


def curve_views(results: Results) -> list[View]:
    """As many keys as fit go into the legend, and the others into separate figures."""
    if results.search:
        series = [
            Series(f"{role}: {trial_name(results, trial)}", [trial.point])
            for role, trial in leaders(results.search)
        ]
        return [View((), series)] if series else []
    others = results.axes_but(results.x_key)
    others.sort(key=lambda key: (key != PLACEMENT, key != POLICY))
    keys = others[:1]
    for key in others[1:]:
        if len(grouped(results.points, [*keys, key])) <= MAX_SERIES:
            keys.append(key)
    return views_by(results, keys)


def views_by(results: Results, keys: Sequence[str]) -> list[View]:
    """A series for each value of these keys, and a view for each value of the others."""
    views = []
    for fixed, points in grouped(results.points, results.axes_but(results.x_key, *keys)).items():
        series = [
            Series(settings_text(settings, bare=True), _along_x(results, same))
            for settings, same in grouped(points, keys).items()
            if any(point.ok for point in same)
        ]
        if PLACEMENT in keys and len(series) > MAX_SERIES:
            views.append(_highlighted(results, fixed, series))
        else:
            starts = range(0, len(series), MAX_SERIES)
            views += [View(fixed, series[start : start + MAX_SERIES]) for start in starts]
    return views


def ranking_views(results: Results) -> list[View]:
    """Each set of points that differ only in placement and load."""
    if results.search or PLACEMENT not in results.axes or has_incidents(results):
        return []
    groups = grouped(results.points, results.axes_but(results.load_key, PLACEMENT))
    return [
        View(
            fixed,
            [Series(name, same) for ((_, name),), same in grouped(points, [PLACEMENT]).items()],
        )
        for fixed, points in groups.items()
        if any(point.ok for point in points)
    ]


def whole_view(results: Results) -> View:
    return View((), [Series("", results.points)])


def _along_x(results: Results, points: list[Record]) -> list[Record]:
    key = results.x_key
    return sorted(points, key=lambda point: float(point.swept[key])) if key else points


def _highlighted(results: Results, fixed: Settings, series: list[Series]) -> View:
    points = [point for one in series for point in one.points]
    where = ""
    if (key := results.x_key) and key != results.load_key:
        # A ranking holds for one value of any key but the load.
        last = _along_x(results, [point for point in points if point.ok])[-1]
        points = [point for point in points if point.swept[key] == last.swept[key]]
        where = f" at {settings_text(last.settings([key]))}"
    ranking = rank_placements(results, points)
    roles: dict[str, list[str]] = {}
    for word, entry in (("best", ranking[0]), worst_known(ranking)):
        if entry:
            roles[entry.name] = [word + tie_text(ranking, entry) + where]
    if single := single_core(ranking):
        roles.setdefault(single.name, []).append("single core")
    by_name = {one.points[0].swept[PLACEMENT]: one for one in series}
    if linux := next((entry for entry in ranking if entry.example.placement == LINUX), None):
        roles.setdefault(linux.name, []).append("baseline")
    named = [
        Series(f"{', '.join(role)}: {name}", by_name.pop(name).points)
        for name, role in roles.items()
    ]
    return View(fixed, named, list(by_name.values()))
