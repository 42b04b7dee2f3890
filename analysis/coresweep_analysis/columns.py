"""A column's value in words."""

import math

from coresweep.model.columns import ACHIEVED, CAPACITY, CPU, JAIN, P99, Column
from coresweep.store.record import Record
from coresweep_analysis.wording import amount, with_margin

__all__ = ["ACHIEVED", "CAPACITY", "CPU", "JAIN", "P99", "Column", "value_text"]  # for figures


def value_text(column: Column, point: Record, value: float | None = None) -> str:
    """With its margin, if it has one. `value` is the column's, as another table gives it."""
    value = column(point) if value is None else value
    if math.isnan(value):
        return amount(value)
    alone = format(value, column.metric.format) if column.metric.format else amount(value)
    return with_margin(alone, value, column.interval(point))
