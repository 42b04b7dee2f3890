"""Which clients get nothing, or next to nothing, of their demand, and where."""

from collections.abc import Sequence

from coresweep.store.record import Record
from coresweep_analysis.incidents import rogues_of
from coresweep_analysis.results import Results
from coresweep_analysis.wording import amount, clients_text, count, listed, settings_text, short_key

MOST_LINES = 3
MOST_VALUES_WIDTH = 60


def starved_at(results: Results, point: Record) -> list[str]:
    """A client that is meant to misbehave has only itself to blame."""
    return [client for client in point.starved if client not in rogues_of(results, point)]


def starves_text(results: Results, points: Sequence[Record]) -> str:
    """To follow the name of one variant, whose points differ only in load. Empty if none does."""
    starving = {point: found for point in points if (found := starved_at(results, point))}
    if not starving:
        return ""
    text = f"starves {clients_text(sorted({c for found in starving.values() for c in found}))}"
    if results.load_key and len(points) > 1:
        text += f", first at {min(map(results.load_mbps, starving)):g} Mb/s"
    return text


def starvation_lines(results: Results, points: Sequence[Record]) -> list[str]:
    """A sentence for each starved client. Those starved at the same points share one."""
    where: dict[str, list[Record]] = {}
    for point in points:
        for client in starved_at(results, point):
            where.setdefault(client, []).append(point)
    alike: dict[tuple[Record, ...], list[str]] = {}
    for client in sorted(where):
        alike.setdefault(tuple(where[client]), []).append(client)
    groups = list(alike.items())
    lines = [_line(results, points, *group) for group in groups[:MOST_LINES]]
    if others := [client for _, clients in groups[MOST_LINES:] for client in clients]:
        lines.append(f"Also starved at some points: {clients_text(others)}.")
    return lines


def _line(
    results: Results, points: Sequence[Record], starving: Sequence[Record], clients: list[str]
) -> str:
    point, client = min(
        ((point, client) for point in starving for client in clients),
        key=lambda pair: (
            pair[0].flow(pair[1], "achieved_mbps") / pair[0].flow(pair[1], "demand_mbps")
        ),
    )
    text = f"C{clients_text(clients)[1:]} {'are' if len(clients) > 1 else 'is'} starved"
    if len(points) > 1:
        text += f" at {len(starving)} of {count(len(points), 'point')}"
    if conditions := [c for key in results.axes if (c := _values(results, key, points, starving))]:
        text += f", with {listed(conditions)}"
    worst = f"At worst (point {point.number})" if len(starving) > 1 else f"At point {point.number}"
    if point.row_of(client).get("outstanding"):
        return f"{text}. {worst} next to none of {client}'s requests is answered."
    return (
        f"{text}. {worst} {client} gets {amount(point.flow(client, 'achieved_mbps'))} of the "
        f"{point.flow(client, 'demand_mbps'):g} Mb/s that it asks for."
    )


def _values(
    results: Results, key: str, points: Sequence[Record], starving: Sequence[Record]
) -> str:
    """The key's values at which it happens. Empty if it happens at all of them."""
    values, every = ([*dict.fromkeys(p.swept[key] for p in some)] for some in (starving, points))
    if len(values) == len(every):
        return ""
    if len(text := listed(values, "or")) <= MOST_VALUES_WIDTH or len(values) == 1:
        return settings_text(((key, text),))
    if key in results.numeric:
        return f"{short_key(key)} from {min(values, key=float)} to {max(values, key=float)}"
    return f"{len(values)} of the {len(every)} values of {short_key(key)}"
