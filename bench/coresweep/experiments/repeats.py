"""A point's repeats: their seeds, and one result that holds their means and intervals."""

import math
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from coresweep.model.metrics import METRICS, TABLES
from coresweep.model.result import Result, Row
from coresweep.model.statistics import student
from coresweep.support.compiler import text_digest

SEED_DIGITS = 12  # hexadecimal: a spreadsheet keeps a number of this size whole
BOTTLENECK = (
    *("bottleneck", "bottleneck_where", "bottleneck_binds"),
    *("second_bottleneck", "second_bottleneck_where"),
)
AT_CAPACITY = ("capacity_bottleneck", "capacity_bottleneck_where")


@dataclass(frozen=True)
class Repeat:
    seed: int | None  # None for an imported run
    order: int | None  # None if it could not run
    result: Result


def seeds_of(seed: int, repeats: int) -> list[int]:
    """Hashed, so that neighbouring seeds share no repeat."""
    others = (text_digest(f"{seed} {nth}")[:SEED_DIGITS] for nth in range(1, repeats))
    return [seed, *(int(digits, 16) for digits in others)]


def interval_of(values: Sequence[float]) -> Row:
    mean, count = _mean(values), len(values)
    margin = student(count - 1) * statistics.stdev(values) / math.sqrt(count)
    return {"mean": mean, "low": mean - margin, "high": mean + margin, "repeats": count}


def combined(repeats: Sequence[Repeat]) -> Result:
    results = [each.result for each in repeats]
    rows = [
        {"repeat": nth, "seed": each.seed, "order": each.order, **each.result.summary, **flow}
        for nth, each in enumerate(repeats)
        for flow in each.result.flows or [{}]
    ]
    for nth, each in enumerate(repeats):
        if not each.result.ok:
            reason = f"repeat {nth} (seed {each.seed}): {each.result.reason}"
            return replace(each.result, reason=reason, repeats=rows)
    intervals = _intervals("", [result.point for result in results])
    for flows in zip(*(result.flows for result in results), strict=True):
        intervals += _intervals(flows[0]["client"], flows)
    timed = [name for name in results[0].rtts_us if all(name in r.rtts_us for r in results)]
    means: dict[str, Any] = {
        name: _mean_table([getattr(result, name) for result in results], *TABLES[name].key)
        for name in ("flows", "cores", "components", "drops")
    }
    return Result(
        "ok",
        point=_mean_point([result.point for result in results]),
        **means,
        stages=_mean_stages([result.stages for result in results], timed),
        console="".join(
            f"[repeat {nth}]\n{r.console}\n" for nth, r in enumerate(results) if r.console
        ),
        rtts_us={
            name: list(map(_mean, zip(*(r.rtts_us[name] for r in results), strict=True)))
            for name in timed
        },
        timeline=_mean_timeline([result.timeline for result in results]),
        events=[row | {"repeat": nth} for nth, r in enumerate(results) for row in r.events],
        intervals=intervals,
        repeats=rows,
        link_mbps=results[0].link_mbps,
    )


def _mean(values: Sequence[float]) -> float:
    return values[0] if len(set(values)) == 1 else statistics.fmean(values)


def _numbers(rows: Sequence[Row]) -> dict[str, list[Any]]:
    """The columns that every row has a number in. The mean of only some would be another thing."""
    columns = {name: [row.get(name) for row in rows] for name in rows[0]}
    return {k: values for k, values in columns.items() if {*map(type, values)} <= {int, float}}


def _intervals(client: str, rows: Sequence[Row]) -> list[Row]:
    return [
        {"client": client, "column": column, **interval_of(values)}
        for column, values in _numbers(rows).items()
        if METRICS[column].interval
    ]


def _mean_row(rows: Sequence[Row]) -> Row:
    means = {column: _mean(values) for column, values in _numbers(rows).items()}
    verdicts = {
        k: all(row.get(k) for row in rows) for k, v in rows[0].items() if isinstance(v, bool)
    }
    return dict.fromkeys(column for row in rows for column in row) | means | verdicts


def _mean_point(rows: Sequence[Row]) -> Row:
    point = _mean_row(rows)
    for key in point:
        if between := METRICS[key].list_separator:
            gap = between.replace(". ", r"(?<=\.) ")  # a sentence keeps its full stop
            parts = (part for row in rows for part in re.split(gap, row.get(key, "")))
            point[key] = between.lstrip(".").join(dict.fromkeys(filter(None, parts)))
    if "bottleneck" in point:
        # If one repeat was held down, the point is not carried, and that needs its cause.
        telling = [row for row in rows if row["bottleneck_binds"]] or rows
        usual = statistics.mode(tuple(row[key] for key in BOTTLENECK) for row in telling)
        alike = [row for row in telling if tuple(row[key] for key in BOTTLENECK) == usual]
        point |= dict(zip(BOTTLENECK, usual, strict=True))
        point["bottleneck_percent"] = _mean([row["bottleneck_percent"] for row in alike])
    if stops := [tuple(map(row.get, AT_CAPACITY)) for row in rows if row.get(AT_CAPACITY[0])]:
        point |= dict(zip(AT_CAPACITY, statistics.mode(stops), strict=True))
    return point


def _mean_table(tables: Sequence[list[Row]], *keys: str) -> list[Row]:
    """A repeat that lacks a row had none of it: no such drop, or no time on that core."""
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for row in (row for table in tables for row in table):
        groups.setdefault(tuple(row[key] for key in keys), []).append(row)
    return [
        _mean_row(rows + [dict.fromkeys(rows[0], 0)] * (len(tables) - len(rows)))
        | dict(zip(keys, identity, strict=True))
        for identity, rows in groups.items()
    ]


def _mean_timeline(tables: Sequence[list[Row]]) -> list[Row]:
    """From when every repeat's load had begun."""
    began_ms = max(table[0]["start_ms"] if table else math.inf for table in tables)
    means = _mean_table(tables, "client", "start_ms", "end_ms")
    return [row for row in means if row["start_ms"] >= began_ms]


def _mean_stages(tables: Sequence[list[Row]], clients: list[str]) -> list[Row]:
    means = _mean_table(tables, "client", "stage")
    return [
        row | {"step": step}
        for client in clients
        for step, row in enumerate(row for row in means if row["client"] == client)
    ]
