"""The report's tables as text, for the page and for LaTeX."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from coresweep.model.columns import ACHIEVED, CAPACITY, CPU, JAIN, P99, Column
from coresweep.model.keys import PLACEMENT
from coresweep.store.record import Record
from coresweep_analysis.columns import value_text
from coresweep_analysis.ranking import TIE_MARK, Ranked, rank_placements, ranking_tie_rule
from coresweep_analysis.results import Results, Search, Trial
from coresweep_analysis.search import (
    eligible_in_order,
    miss_text,
    nearest_misses,
    search_tie_rule,
    tied_with_best,
)
from coresweep_analysis.starvation import starved_at, starves_text
from coresweep_analysis.views import ranking_views
from coresweep_analysis.wording import amount, bottleneck_text, load_scope, short_key, target_name

Kind = Literal["text", "number", "point", "placement"]
OF_A_POINT = (
    *(CAPACITY, Column("capacity_runs"), Column("offered_mbps"), ACHIEVED, CPU),
    *(Column("loss_percent"), Column("rtt_p50_us"), P99),
)
OF_A_CLIENT = (
    *("offered_mbps", "achieved_mbps", "loss_percent"),
    *("rtt_mean_us", "rtt_p50_us", "rtt_p99_us"),
)
LIMITS = (
    "A bottleneck is what held throughput down in the simulator. Where nothing did, the fullest "
    "resource is given as the nearest limit; batching may stretch a core or a budget well beyond."
)


@dataclass(frozen=True)
class Heading:
    label: str
    kind: Kind


@dataclass(frozen=True)
class Listing:
    stem: str
    title: str
    note: str
    headings: list[Heading]
    rows: list[tuple[str, ...]]


Cells = tuple[Heading, list[str]]


def listings_of(results: Results) -> list[Listing]:
    makers = (_search, _predicted, _ranking, _points, _clients, _failures)
    return [listing for make in makers if (listing := make(results)) and listing.rows]


def _listing(stem: str, title: str, note: str, columns: Iterable[Cells]) -> Listing:
    """A column with nothing in it is left out."""
    kept = [(heading, cells) for heading, cells in columns if set(cells) - {"", amount(math.nan)}]
    rows = list(zip(*(cells for _, cells in kept), strict=True))
    if any(" ± " in cell for heading, cells in kept if heading.kind == "number" for cell in cells):
        note += " “±” gives the 95% interval of the mean over repeats."
    return Listing(stem, title, note, [heading for heading, _ in kept], rows)


def _cells(label: str, kind: Kind, items: Sequence[Any], text: Callable[[Any], str]) -> Cells:
    return Heading(label, kind), [text(item) for item in items]


def _identity(results: Results, points: Sequence[Record], *without: str | None) -> list[Cells]:
    def placement(point: Record) -> str:
        return point.swept.get(PLACEMENT) or point.placement_by_core

    return [
        _cells("Point", "point", points, lambda point: str(point.number)),
        _cells("Placement", "placement", points, placement),
        *(
            (
                Heading(short_key(key), "number" if key in results.numeric else "text"),
                [point.swept.get(key, "") for point in points],
            )
            for key in results.axes_but(PLACEMENT, *without)
        ),
    ]


def _explained(results: Results, points: Sequence[Record]) -> list[Cells]:
    return [
        _cells("Starved", "text", points, lambda point: ", ".join(starved_at(results, point))),
        _cells("Bottleneck", "text", points, bottleneck_text),
        _cells("Extrapolated in", "text", points, lambda point: point.text("extrapolated")),
    ]


def _search(results: Results) -> Listing | None:
    if not (search := results.search):
        return None
    failed = [trial for trial in search.trials if not trial.point.ok]
    trials = [*eligible_in_order(search), *nearest_misses(search), *failed]
    points, verdicts = [trial.point for trial in trials], _verdicts(search)
    columns = [
        _cells("Verdict", "text", trials, verdicts.__getitem__),
        *_identity(results, points),
    ]
    for column in search.columns:
        cells = [value_text(column, trial.point, trial.values[column]) for trial in trials]
        columns.append((Heading(column.label(len(results.clients)), "number"), cells))
    note = (
        "The best first, then the others that meet the constraints, then the nearest misses. "
        f"Points are numbered in the order tried. A tie is {search_tie_rule(search)}."
    )
    columns += _explained(results, points)
    return _listing("search", "What the search tried", note, columns)


def _verdicts(search: Search) -> dict[Trial, str]:
    best = "on the front" if search.has_front else "best" if search.exhaustive else "best found"
    return (
        {
            trial: "eligible" if trial.eligible else f"ruled out: {miss_text(search, trial)}"
            for trial in search.trials
        }
        | {t: f"tied with point {twin.point.number}" for t, twin in tied_with_best(search).items()}
        | dict.fromkeys(search.best, best)
    )


def _predicted(results: Results) -> Listing | None:
    pairs = [(point, Column(name)) for point in results.points for name in point.predictions]
    if not pairs:
        return None
    points, clients = [point for point, _ in pairs], len(results.clients)
    target = target_name(results, points[0])
    predicted = [amount(point.predictions[column.name][0]) for point, column in pairs]
    measured = [
        value_text(column, point, point.predictions[column.name][1]) for point, column in pairs
    ]
    columns = [
        *_identity(results, points),
        (Heading("Column", "text"), [column.label(clients) for _, column in pairs]),
        (Heading("Predicted (simulated)", "number"), predicted),
        (Heading(target[0].upper() + target[1:], "number"), measured),
    ]
    note = "Each point as the simulator predicts it and as it ran. The cores drawn are as it ran."
    title = "The two engines" if results.is_full_engine(points[0]) else "Predicted and measured"
    return _listing("predicted", title, note, columns)


def _ranking(results: Results) -> Listing | None:
    rankings = [rank_placements(results, view.points) for view in ranking_views(results)]
    entries = [entry for ranking in rankings for entry in ranking]
    if not entries:
        return None

    def load(entry: Ranked) -> str:
        capacity = entry.capacity
        if capacity.carried and capacity.searched:
            return value_text(CAPACITY, capacity.carried)
        return f"{'≥ ' * capacity.lower_bound}{capacity.load_mbps:g}"

    def cpu(entry: Ranked) -> str:
        return value_text(CPU, point) if (point := entry.capacity.carried) else amount(math.nan)

    def peak(entry: Ranked) -> str:
        point = entry.capacity.peak
        return value_text(ACHIEVED, point) + " (unsteady)" * point.unsteady if point else ""

    def limit(entry: Ranked) -> str:
        capacity = entry.capacity
        text = bottleneck_text(capacity.limit or capacity.carried)
        return text and "none tried; " * (not capacity.limit and not capacity.searched) + text

    searched = results.finds_capacity
    carried = f"Load{load_scope(results)} carried (Mb/s)"
    if searched:
        carried = CAPACITY.label(len(results.clients))
    points = [entry.capacity.deciding or entry.example for entry in entries]
    columns = [
        _cells("Rank", "number", entries, lambda entry: entry.rank_text),
        *_identity(results, points, results.load_key),
        _cells(carried, "number", entries, load),
        _cells("CPU there (% of a core)", "number", entries, cpu),
        _cells("Peak throughput (Mb/s)", "number", [] if searched else entries, peak),
        _cells(f"Bottleneck{' at the next load' * (not searched)}", "text", entries, limit),
        _cells("Starvation", "text", entries, lambda e: starves_text(results, e.capacity.points)),
        _cells("Extrapolated in", "text", entries, lambda entry: entry.capacity.extrapolated),
    ]
    note = (
        "By capacity, the highest load that trials found carried."
        if searched
        else "By throughput. A closed loop's load is the requests that it sent."
        if all(entry.capacity.is_closed_loop for entry in entries)
        else "By the highest load carried, with all lower loads carried too, and then by CPU at "
        "that load. Placements that carry no load go by their peak. “≥” marks one whose next load "
        "has no result."
    )
    note += f" {TIE_MARK}: {ranking_tie_rule(entries)}."
    note += " Each value of the other keys has its own ranking." * (len(rankings) > 1)
    return _listing("ranking", "Every placement, ranked", note, columns)


def _points(results: Results) -> Listing:
    def carried(point: Record) -> str:
        word = {True: "yes", False: "no", None: "unknown"}[point.carried]
        return word + " (unsteady)" * point.unsteady

    points, clients = [point for point in results.points if point.ok], len(results.clients)
    measures = (*OF_A_POINT, JAIN) if clients > 1 else OF_A_POINT
    columns = [
        *_identity(results, points),
        _cells("Carried", "text", points, carried),
        *(
            _cells(column.label(clients), "number", points, partial(value_text, column))
            for column in measures
        ),
        *_explained(results, points),
    ]
    note = (
        LIMITS if any(point.text("bottleneck") for point in points) else "The points that are ok."
    )
    return _listing("points", "Every point", note, columns)


def _clients(results: Results) -> Listing | None:
    if len(results.clients) < 2:
        return None
    pairs = [(point, client) for point in results.points for client in point.clients]
    numbers, _, *keys = _identity(results, [point for point, _ in pairs])
    columns = [numbers, *keys, (Heading("Client", "text"), [client for _, client in pairs])]
    for name in OF_A_CLIENT:
        of = {client: Column(name, client) for client in results.clients}
        cells = [value_text(of[client], point) for point, client in pairs]
        columns.append((Heading(Column(name).label(), "number"), cells))
    return _listing("clients", "Each client at each point", "Each row is one client's.", columns)


def _failures(results: Results) -> Listing:
    points = [point for point in results.every_point if not point.ok]
    columns = [
        *_identity(results, points),
        _cells("Status", "text", points, lambda point: point.status),
        _cells("Reason", "text", points, lambda point: point.reason),
    ]
    return _listing("failures", "Points that are not ok", "No figure draws them as data.", columns)
