"""A search's own answer in words."""

from collections.abc import Iterator

from coresweep_analysis.columns import value_text
from coresweep_analysis.results import Results, Search, Trial
from coresweep_analysis.robustness import first_place_text, search_contenders
from coresweep_analysis.search import (
    LEADERS,
    eligible_in_order,
    miss_text,
    nearest_misses,
    search_tie_rule,
    tied_with_best,
    trial_name,
)
from coresweep_analysis.starvation import starves_text
from coresweep_analysis.wording import bottleneck_text, count

WINNER_FORMS = ("toml", "json", "system")


def winner_stem(search: Search, trial: Trial) -> str:
    return f"best/point_{trial.point.number}" if search.has_front else "best/placement"


def search_answer(results: Results, search: Search) -> tuple[str, list[str]]:
    """A heading and its lines."""
    aims = " and ".join(
        f"{'lowest' if aim.sign > 0 else 'highest'} {aim.column}" for aim in search.objectives
    )
    if not search.best:
        lines = [*search_terms(search), *_misses(results, search)]
        return f"Search for the {aims}: no point that was tried meets the constraints.", lines
    if search.has_front:
        front = count(len(search.best), "point")
        return f"Search for the {aims}: a Pareto front of {front}.", [*_front(results, search)]
    return f"Search for the {aims}:", [*_winner(results, search)]


def _values(trial: Trial) -> str:
    return ", ".join(
        f"{column} {value_text(column, trial.point, value)}"
        for column, value in trial.values.items()
    )


def _entry(results: Results, trial: Trial) -> str:
    text = f"{trial_name(results, trial)} (point {trial.point.number}): {_values(trial)}"
    return "; ".join(filter(None, [text, starves_text(results, [trial.point])]))


def search_terms(search: Search) -> Iterator[str]:
    yield f"Constraints: {'; '.join(search.constraints) or 'none'}."
    eligible = sum(trial.eligible for trial in search.trials)
    tried = (
        f"Tried {len(search.trials):,} of {search.candidates:,} candidates on a budget of "
        f"{search.budget:,}; {eligible:,} met the constraints."
    )
    if search.exhaustive and len(search.trials) < search.candidates:
        yield (
            f"{tried} The search is exhaustive: each other candidate is not allowed, or only "
            "swaps alike cores or clients."
        )
    elif search.exhaustive:
        yield f"{tried} The search is exhaustive."
    elif search.best:
        yield f"{tried} This is the best found, not proven best."
    else:
        yield f"{tried} One that was not tried may meet them."


def _winner(results: Results, search: Search) -> Iterator[str]:
    best, *others = eligible_in_order(search)
    tied = tied_with_best(search)
    among = f" (1 of {len(tied) + 1} tied)" if tied else ""
    yield f"Best{'' if search.exhaustive else ' found'}{among}: {trial_name(results, best)}"
    limit = bottleneck_text(best.point, labelled=True)
    unsteady = "not steady" if best.point.unsteady else ""
    remarks = [starves_text(results, [best.point]), unsteady, limit]
    yield "; ".join(filter(None, [f"Point {best.point.number}: {_values(best)}", *remarks]))
    if reruns := first_place_text(search_contenders(results), search.objectives[0]):
        yield reruns
    yield from search_terms(search)
    yield f"Its placement is in {winner_stem(search, best)}.{{{','.join(WINNER_FORMS)}}}."
    for trial in list(tied)[: LEADERS - 1]:
        yield f"Tied with it: {_entry(results, trial)}"
    for trial in [trial for trial in others if trial not in tied][: 1 if tied else LEADERS - 1]:
        yield f"Runner-up: {_entry(results, trial)}"
    if others:
        yield f"A tie is {search_tie_rule(search)}."


def _front(results: Results, search: Search) -> Iterator[str]:
    yield from search_terms(search)
    if search.best[0].point.target == "sim":
        yield "A Pareto front is not rerun with other hardware costs."
    yield f"Point N's placement is in best/point_N.{{{','.join(WINNER_FORMS)}}}."
    yield from (_entry(results, trial) for trial in search.best)
    if tied := tied_with_best(search):
        yield (
            f"Off the front, but tied with a point on it: {count(len(tied), 'point')}. "
            f"A tie is {search_tie_rule(search)}."
        )


def _misses(results: Results, search: Search) -> Iterator[str]:
    for trial in nearest_misses(search)[:LEADERS]:
        name = f"{trial_name(results, trial)} (point {trial.point.number})"
        reasons = [miss_text(search, trial), starves_text(results, [trial.point])]
        yield f"Near miss: {name}: {'; '.join(filter(None, reasons))}"
