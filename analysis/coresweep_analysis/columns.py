"""A column's value in words."""

import math

from coresweep.model.columns import ACHIEVED, CAPACITY, CPU, JAIN, P99, Column
from coresweep.store.record import Record
from coresweep_analysis.wording import amount, with_margin

__all__ = ["ACHIEVED", "CAPACITY", "CPU", "JAIN", "P99", "Column", "value_text"]  # for figures
IN_A_SENTENCE = {
    "achieved_mbps": "throughput",
    "loss_percent": "loss",
    "cpu_percent": "CPU use",
    "jain_index": "Jain's index",
    "answered_per_s": "rate of answers",
    "cores_used": "number of cores used",
}


def column_words(column: Column, clients: int = 1) -> str:
    """To follow "the", as in "p99 RTT of client a"."""
    words = Column(column.name).label().removesuffix(f" ({column.metric.unit})")
    words = IN_A_SENTENCE.get(column.name) or (
        words[0].lower() + words[1:] if words[1].islower() else words
    )
    whose = {"sum": "all clients", "most": "the worst client"}.get(column.metric.clients or "")
    if column.subject or (whose and clients > 1):
        words += f" of {column.whose or whose}"
    return words


def with_unit(column: Column, text: str) -> str:
    unit = column.metric.unit
    return f"{text}{' ' * (not unit.startswith('%'))}{unit}".strip()


def value_text(column: Column, point: Record, value: float | None = None) -> str:
    """With its margin, if it has one. `value` is the column's, as another table gives it."""
    value = column(point) if value is None else value
    if math.isnan(value):
        return amount(value)
    alone = format(value, column.metric.format) if column.metric.format else amount(value)
    return with_margin(alone, value, column.interval(point))
