"""A search's trials in order of merit: the best, those tied with it, and the nearest misses."""

import math

from coresweep.model.columns import Column
from coresweep.model.keys import PLACEMENT
from coresweep.store.record import Record
from coresweep_analysis.results import Results, Search, Trial
from coresweep_analysis.ties import are_tied, tie_rule
from coresweep_analysis.wording import amount, settings_text

LEADERS = 3


def trial_name(results: Results, trial: Trial) -> str:
    point = trial.point
    sweep = results.setting("experiment", "sweep")
    placement = point.swept.get(PLACEMENT) or point.placement_by_core
    keys = tuple((k, value) for k, value in point.as_run if k != PLACEMENT and len(sweep[k]) > 1)
    return placement + (f", with {settings_text(keys)}" if keys else "")


def eligible_in_order(search: Search) -> list[Trial]:
    """The best, and then the others by the first objective."""
    best, aim = set(search.best), search.objectives[0]
    others = [trial for trial in search.trials if trial.eligible and trial not in best]
    return [*search.best, *sorted(others, key=lambda trial: aim.sign * trial.values[aim.column])]


def tied_with_best(search: Search) -> dict[Trial, Trial]:
    """Each trial that can't be told from a best one in any objective, and which that is."""

    def alike(one: Trial, other: Trial) -> bool:
        return all(
            are_tied(column, (one.point, one.values[column]), (other.point, other.values[column]))
            for column in (aim.column for aim in search.objectives)
        )

    return {
        trial: twin
        for trial in eligible_in_order(search)[len(search.best) :]
        if (twin := next((best for best in search.best if alike(best, trial)), None))
    }


def search_tie_rule(search: Search) -> str:
    points = [trial.point for trial in search.trials if trial.eligible]
    rules = (tie_rule(str(aim.column), aim.column, points) for aim in search.objectives)
    return " and ".join(rules)


def _shortfall(point: Record) -> float:
    """The share of its demand that the worst-off client did not get."""
    shares = (Column("delivered_percent", client)(point) for client in point.clients)
    return max([0, *(1 - share / 100 for share in shares if not math.isnan(share))])


def misses(search: Search, trial: Trial) -> list[tuple[float, str]]:
    """Each constraint that it breaks: by what share, and in words."""
    point = trial.point
    if not point.ok:
        return [(math.inf, point.status)]
    found = []
    if search.must_carry and not point.carried:
        short = _shortfall(point)
        why = f" (a client is {amount(100 * short)}% short)" if short else ""
        found.append((short, "load not carried" + (" (not steady)" if point.unsteady else why)))
    found += [(math.inf, f"{c} not measured") for c, v in trial.values.items() if math.isnan(v)]
    for aim in search.limits:
        value = trial.values[aim.column]
        if aim.bound is not None and (excess := aim.sign * (value - aim.bound)) > 0:
            side = "above" if aim.sign > 0 else "below"
            text = f"{aim.column} {value:.6g} is {side} {aim.bound:g}"
            found.append((excess / (aim.bound or 1), text))
    return found


def miss_text(search: Search, trial: Trial) -> str:
    return "; ".join(text for _, text in misses(search, trial))


def nearest_misses(search: Search) -> list[Trial]:
    """The ok trials that are ruled out, by their largest miss."""
    return sorted(
        (trial for trial in search.trials if trial.point.ok and not trial.eligible),
        key=lambda trial: max((share for share, _ in misses(search, trial)), default=0),
    )


def leaders(search: Search) -> list[tuple[str, Trial]]:
    """The few that are shown in full, each with a word for it."""
    best = search.best
    if not best:
        return [(f"point {t.point.number}, ruled out", t) for t in nearest_misses(search)[:LEADERS]]
    if search.has_front:
        ends_and_middle = dict.fromkeys([best[0], best[len(best) // 2], best[-1]])
        return [(f"point {t.point.number}, on the front", t) for t in ends_and_middle]
    tied = tied_with_best(search)
    return [
        (f"point {t.point.number}, {'best' if t in best else 'tied' if t in tied else 'next'}", t)
        for t in eligible_in_order(search)[:LEADERS]
    ]
