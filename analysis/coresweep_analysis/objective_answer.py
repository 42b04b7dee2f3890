"""The answer to an objective, in sentences: the winner, its margin, its cost, and how sure."""

from collections.abc import Iterator, Sequence

from coresweep.model.columns import CPU, P99, Column
from coresweep.model.keys import SEED, VARIANT
from coresweep.model.objective import Objective
from coresweep.store.record import Settings
from coresweep_analysis.columns import column_words, value_text, with_unit
from coresweep_analysis.effects import Effect, costs_of, effects_of, parts_of
from coresweep_analysis.results import Results
from coresweep_analysis.robustness import first_place_text, objective_contenders
from coresweep_analysis.standings import CIRCUMSTANCES, LOADS, Entry, Standing, Standings, Tier
from coresweep_analysis.starvation import clients_text, starved_at
from coresweep_analysis.ties import tie_rule
from coresweep_analysis.wording import (
    amount,
    count,
    limit_of,
    listed,
    load_scope,
    name_of,
    settings_text,
    short_key,
)

MOST_NAMED = 3  # settings in a tie, costs, keys, or clients with a gap
FIRST_TIES = 3  # of a ranking, before the answer skips to the last
MOST_VALUES = 5
TIMES_FROM = 2  # a smaller ratio is given as a percentage


def condition_text(results: Results, standing: Standing) -> str:
    """To follow "at". Empty if there is one ranking."""
    return " and ".join(
        f"{value} Mb/s{load_scope(results)}"
        if key == results.load_key
        else settings_text(((key, value),))
        for key, value in standing.condition
    )


def aim_text(standings: Standings) -> str:
    words = column_words(standings.column, len(standings.results.clients))
    return f"{'lowest' if standings.objective.sign > 0 else 'highest'} {words}"


def objective_tie_rule(standings: Standings) -> str:
    """To follow "a tie is"."""
    what = column_words(Column(standings.column.name))
    return tie_rule(what, standings.column, standings.results.points)


def objective_sections(standings: Standings) -> Iterator[tuple[str, list[str]]]:
    """Each heading with its lines."""
    results = standings.results
    keys = listed(map(short_key, standings.choices)) if standings.choices else "setting"
    summary = [
        *_overall(standings),
        *_margin(standings),
        *_cause(standings),
        *_cost(standings),
        *_keys(standings),
        *_sureness(standings),
    ]
    yield (
        f"Which {keys} give{'s' * (len(standings.choices) < 2)} the {aim_text(standings)}?",
        summary,
    )
    for standing in standings.shown if len(standings.overall) > 1 else ():
        where = condition_text(results, standing)
        yield f"The ranking{where and f' at {where}'}:", list(_ranking(standings, standing))


def _at(standings: Standings, standing: Standing, sentence: str) -> str:
    where = condition_text(standings.results, standing)
    return f"At {where}, {sentence}" if where else sentence[0].upper() + sentence[1:]


def _conditions(standings: Standings) -> str:
    keys = [key for key, _ in standings.each[0].condition]
    return count(len(standings.each), "load" if all(map(LOADS.fullmatch, keys)) else "case")


def _described(some: Sequence[Settings], among: Sequence[Settings]) -> str:
    """By one key's values, if those pick out just these."""
    if len(some) == 1:
        return name_of(some[0])
    if len(some) == len(among):
        return f"all {len(some)} settings"
    for nth, (key, _) in enumerate(some[0] if len(some[0]) > 1 else ()):
        values = dict.fromkeys(choice[nth][1] for choice in some)
        if len(values) <= MOST_VALUES and sum(c[nth][1] in values for c in among) == len(some):
            return f"the {len(some)} settings with {short_key(key)} = {listed(values, 'or')}"
    names = [name_of(choice) for choice in some[:MOST_NAMED]]
    names += [f"{len(some) - len(names)} more"] * (len(some) > len(names))
    return listed(names) if len(some[0]) == 1 else "; ".join(names)


def _overall(standings: Standings) -> Iterator[str]:
    if len(standings.each) < 2 or len(standings.overall) < 2:
        return
    best = [{entry.choice for entry in standing.best} for standing in standings.each]
    if always := [choice for choice in standings.overall if all(choice in tie for tie in best)]:
        how = "Best" if all(len(tie) == 1 for tie in best) else "Best or tied for best"
        yield f"{how} at all {_conditions(standings)}: {_described(always, standings.overall)}."
        return
    wins = {choice: sum(choice in tie for tie in best) for choice in standings.overall}
    often = max(wins, key=wins.__getitem__)
    yield (
        f"No setting is best at all {_conditions(standings)}."
        + f" The nearest is {name_of(often)}, which is best or tied for best at {wins[often]}."
        * bool(wins[often])
    )


def compared(value: float, to: float) -> str:
    """Empty where a ratio would mean nothing."""
    if to <= 0 or value <= 0:
        return ""
    if value >= TIMES_FROM * to:
        return f"{value / to:,.{int(value < 10 * to)}f} times as much"
    return f"{abs(value / to - 1):.0%} {'more' if value > to else 'less'}"


def _value(standings: Standings, entry: Entry, against: Entry | None = None) -> str:
    text = with_unit(standings.column, value_text(standings.column, entry.point))
    ratio = compared(entry.value, against.value) if against else ""
    return f"{text} ({ratio})" if ratio else text


def _margin(standings: Standings) -> Iterator[str]:
    standing = standings.deciding
    winner, beaten = standing.winner, standing.beaten
    if not standing.best:
        yield _at(standings, standing, "no setting wins, since each starves a client.")
        return
    text = f"the winner is {name_of(winner.choice)}, with {_value(standings, winner)}."
    if tied := len(standing.best) - 1:
        text += f" It can't be told from {count(tied, 'other')}."
    if beaten:
        text += " The best of the rest has " if tied else " The runner-up has "
        text += _value(standings, beaten[0], winner)
        text += f", and the worst has {_value(standings, beaten[-1], winner)}" * (len(beaten) > 1)
        text += "."
    yield _at(standings, standing, text)
    if winner.point.carried is False and not winner.point.undecided:
        yield (
            "No setting carries every client's load there."
            if standings.objective.must_carry
            else "The winner does not carry every client's load."
        )
    lossy = (each for each in standing.entries if each.tier == Tier.NOT_CARRIED != winner.tier)
    if (first := next(lossy, None)) and standings.objective.sign * (first.value - winner.value) < 0:
        yield (
            f"The value is better with {name_of(first.choice)}, at {_value(standings, first)}, but "
            "that does not carry its load. To judge by the value alone, add --allow-loss."
        )


def _cause(standings: Standings) -> Iterator[str]:
    if not (beaten := standings.deciding.beaten):
        return
    column, worst = standings.column, beaten[-1]
    own, theirs = (parts_of(column, each.point) for each in (standings.deciding.winner, worst))
    losses = {name: value - own.get(name, 0) for name, value in theirs.items()}
    if own and (name := max(losses, key=losses.__getitem__, default="")) and losses[name] > 0:
        unit = Column("rtt_mean_us") if column.name.startswith("rtt_") else CPU
        more, less = (with_unit(unit, amount(each.get(name, 0))) for each in (theirs, own))
        yield (
            f"The widest gap is in {name}, which takes {more}{' on average' * (unit != CPU)} with "
            f"{name_of(worst.choice)}, against {less} with the winner."
        )
    elif limit := limit_of(worst.point):
        yield f"What limits {name_of(worst.choice)} is {limit}."


def _cost(standings: Standings) -> Iterator[str]:
    standing, clients = standings.deciding, len(standings.results.clients)
    winner = standing.winner
    if not standing.best or sum(each.tier == winner.tier for each in standing.entries) < 2:
        return
    prices = []
    for cost in costs_of(standings)[:MOST_NAMED]:
        column, rival = cost.column, cost.rival
        own, theirs = (with_unit(column, value_text(column, e.point)) for e in (winner, rival))
        prices.append(
            f"the {column_words(column, clients)} is {own}, against {theirs} with "
            f"{name_of(rival.choice)}{', which ties with it' * (standing.ranks[rival] == 1)}"
        )
    yield (
        f"The winner has a cost: {'; '.join(prices)}."
        if prices
        else "No rival clearly beats the winner in CPU, or in any client's throughput or p99 RTT."
    )


def _effect(effect: Effect) -> str:
    parts = []
    if effect.widest:
        low, high = sorted(effect.widest)
        by = compared(high, low).removesuffix(" as much").removesuffix(" more")
        parts.append(f"changes the result by up to {by}" if by else "changes the result")
    if effect.decides:
        what = "a client starves" if effect.decides == Tier.STARVES else "the load is carried"
        parts.append(f"decides whether {what}")
    return " and ".join(parts) or "makes no clear difference"


def _keys(standings: Standings) -> Iterator[str]:
    effects = effects_of(standings)
    if len(effects) < 2 or not effects[0].mean_gap:
        return
    first, *others = effects[:MOST_NAMED]
    yield " ".join(
        [
            f"The key that matters most is {short_key(first.key)}: alone, it {_effect(first)}.",
            *(f"Alone, {short_key(each.key)} {_effect(each)}." for each in others),
        ]
    )


def _sureness(standings: Standings) -> Iterator[str]:
    results, standing = standings.results, standings.deciding
    points = [entry.point for entry in standing.entries]
    if len(standings.overall) > 1:
        text = f"A tie is {objective_tie_rule(standings)}."
        if SEED not in results.axes and not any(point.intervals for point in points):
            text += " Each point ran once; set traffic.repeats to tell closer settings apart."
        yield text
    if standing.best and standing.winner.point.unsteady:
        yield "The winner's figures were not steady."
    if reruns := first_place_text(objective_contenders(standings), standings.objective):
        yield reruns
    set_by_variants = {key for values in results.variants.values() for key in values}
    unlike = sorted(k for k in set_by_variants if LOADS.fullmatch(k) or CIRCUMSTANCES.fullmatch(k))
    if unlike and VARIANT in standings.choices:
        yield f"The variants also set {listed(unlike)}, so they may not do the same work."
    if results.finds_capacity and standings.column.name != "capacity_mbps":
        yield "Each point is measured at its own capacity, so the loads differ."
    if len(standings.each) > len(standings.shown):
        yield f"The report's table has the ranking at each of the {_conditions(standings)}."


def shortcoming(results: Results, tie: Sequence[Entry]) -> str:
    """Why these rank where they do, whatever their value. Empty if nothing is wrong."""
    if tie[0].tier == Tier.STARVES:
        starved = {client for entry in tie for client in starved_at(results, entry.point)}
        return f"starves {clients_text(sorted(starved))}"
    return {Tier.NOT_CARRIED: "load not carried", Tier.NO_VALUE: "no value"}.get(tie[0].tier, "")


def _ranking(standings: Standings, standing: Standing) -> Iterator[str]:
    winner, among = standing.winner, [entry.choice for entry in standing.entries]
    last_of_tier = {tie[0].tier: tie for tie in standing.ties}
    skipped = 0
    for nth, tie in enumerate(standing.ties):
        first, last = tie[0], tie[-1]
        if nth >= FIRST_TIES and tie is not last_of_tier[first.tier]:
            skipped += len(tie)
            continue
        if skipped:
            yield f"... {skipped} more, which the report lists ..."
        skipped, parts = 0, [shortcoming(standings.results, tie)]
        if first.is_measured and value_text(standings.column, last.point) != value_text(
            standings.column, first.point
        ):
            low = value_text(standings.column, first.point)
            parts.insert(0, f"{low} to {_value(standings, last)}")
        elif first.is_measured:
            parts.insert(0, _value(standings, first, winner if nth else None))
        who = _described([entry.choice for entry in tie], among)
        yield f"{standing.rank_texts[first]}. {', '.join(filter(None, parts))}: {who}"
    if standing.failed:
        yield f"Not ranked: {count(len(standing.failed), 'setting')} with no result."


def latency_gaps(results: Results) -> Iterator[str]:
    """Throughput may be the same everywhere while one client's latency is not."""
    if len(results.clients) < 2 or len(results.points) < 2:
        return
    found = (Standings(results, Objective(Column(P99.name, name), 1)) for name in results.clients)
    widest = [
        (standings, max(standings.each, key=lambda standing: standing.spread))
        for standings in found
        if standings.each and not all(map(LOADS.fullmatch, standings.choices))
    ]
    widest = sorted((pair for pair in widest if pair[1].spread), key=lambda pair: -pair[1].spread)
    for nth, (standings, standing) in enumerate(widest[:MOST_NAMED]):
        best, worst = standing.winner, standing.beaten[-1]
        text = (
            f"the {column_words(standings.column)} ranges from {_value(standings, best)} with "
            f"{name_of(best.choice)} to {_value(standings, worst, best)} with "
            f"{name_of(worst.choice)}."
        )
        hint = f" To rank by it, add --minimise {standings.column}." * (nth == 0)
        yield _at(standings, standing, text) + hint
