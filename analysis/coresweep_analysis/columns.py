"""A result column as one number for a point, with its interval, its name and its unit."""

import math
from dataclasses import dataclass

from coresweep_analysis.results import Interval, Point
from coresweep_analysis.wording import amount, with_margin

NAMES = {
    "cpu_percent": ("CPU", "% of one core"),
    "polling_percent": ("Polling", "% of one core"),
    "jain_index": ("Jain's index", ""),
    "capacity_mbps": ("Capacity", "Mb/s"),
    "capacity_runs": ("Capacity trials", ""),
    "cores_used": ("Cores used", ""),
    "offered_mbps": ("Offered", "Mb/s"),
    "demand_mbps": ("Demand", "Mb/s"),
    "achieved_mbps": ("Achieved", "Mb/s"),
    "loss_percent": ("Lost", "%"),
    "rtt_p50_us": ("Median RTT", "µs"),
    "rtt_p99_us": ("p99 RTT", "µs"),
    **{f"rtt_{what}_us": (f"{what.capitalize()} RTT", "µs") for what in ("min", "mean", "max")},
}
SUMMED = ("offered_mbps", "demand_mbps", "achieved_mbps")
OF_THE_WORST = ("loss_percent", *(name for name in NAMES if name.startswith("rtt_")))
COUNTS = ("cores_used", "capacity_runs")


@dataclass(frozen=True)
class Column:
    """Without a client, a column of flows.csv is the clients' sum or the worst one's."""

    name: str
    client: str = ""

    def __call__(self, point: Point) -> float:
        if self.client:
            return point.flow(self.client, self.name)
        if self.name in SUMMED:
            return point.total(self.name)
        if self.name in OF_THE_WORST:
            return point.flow(self._worst(point), self.name)
        return float(getattr(point, self.name))

    def _worst(self, point: Point) -> str:
        for client, row in point.flows.items():
            # One that gets no reply has no RTT, and a neighbour's must not pass for the worst.
            if math.isnan(row[self.name]) and row["loss_percent"] == 100:
                return client
        values = ((row[self.name], client) for client, row in point.flows.items())
        return max((pair for pair in values if not math.isnan(pair[0])), default=(0, ""))[1]

    def interval(self, point: Point) -> Interval | None:
        if not point.intervals:
            return None
        if self.client or self.name not in (*SUMMED, *OF_THE_WORST):
            return point.intervals.get((self.client, self.name))
        known = [found for c in point.flows if (found := point.intervals.get((c, self.name)))]
        if self.name in OF_THE_WORST:
            return max(known, key=sum, default=None)
        if len(known) < len(point.flows):
            return None
        # However the clients' errors are correlated, the sum's own interval is no wider.
        return math.fsum(low for low, _ in known), math.fsum(high for _, high in known)

    def text(self, point: Point, value: float | None = None) -> str:
        """`value` is the column's, as another table gives it."""
        value = self(point) if value is None else value
        if math.isnan(value):
            return amount(value)
        return with_margin(self._alone(value), value, self.interval(point))

    def _alone(self, value: float) -> str:
        if self.name == "jain_index":
            return f"{value:.3f}"
        return f"{value:.3g}" if self.name in COUNTS else amount(value)

    def label(self, clients: int = 1) -> str:
        words, unit = NAMES.get(self.name, (self.name.replace("_", " ").capitalize(), ""))
        if self.client:
            words += f", client {self.client}"
        elif clients > 1 and self.name in (*SUMMED, "capacity_mbps"):
            words += ", all clients"
        elif clients > 1 and self.name in OF_THE_WORST:
            words += ", worst client"
        return f"{words} ({unit})" if unit else words


def column_named(text: str) -> Column:
    """As a search names it: `rtt_p99_us`, or `rtt_p99_us.CLIENT`."""
    name, _, client = text.partition(".")
    return Column(name, client)


CPU, CAPACITY, JAIN = Column("cpu_percent"), Column("capacity_mbps"), Column("jain_index")
ACHIEVED, P99 = Column("achieved_mbps"), Column("rtt_p99_us")
