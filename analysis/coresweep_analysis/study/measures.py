"""What a declared figure can draw and a finding can read: "cpu_percent", "rtt_p50_us.a"."""

import math
from dataclasses import dataclass

from coresweep_analysis.results import Point


@dataclass(frozen=True)
class Column:
    label: str
    unit: str
    of: str = ""  # "client" or "core", if it may be of one
    sums: bool = False  # over all clients


COLUMNS = {
    "achieved_mbps": Column("Achieved throughput", "Mb/s", "client", sums=True),
    "delivered_percent": Column("Share of the demand achieved", "%", "client", sums=True),
    "least_mbps": Column("Worst served client's throughput", "Mb/s"),
    "rtt_mean_us": Column("Mean RTT", "µs", "client"),
    "rtt_p50_us": Column("Median RTT", "µs", "client"),
    "rtt_p99_us": Column("p99 RTT", "µs", "client"),
    "cpu_percent": Column("CPU, all cores", "% of a core"),
    "busy_percent": Column("Busy time", "% of the core", "core"),
    "kernel_percent": Column("Kernel time", "% of the core", "core"),
    "cycles_per_packet": Column("Cost", "cycles a packet"),
    "instructions_per_packet": Column("User instructions", "a packet"),
    "kernel_entries_per_packet": Column("Kernel entries", "a packet"),
    "ipis_per_packet": Column("IPIs", "a packet"),
}


@dataclass(frozen=True)
class Measure:
    name: str
    subject: str  # a client, a core's number, or nothing

    @classmethod
    def parse(cls, text: str) -> "Measure":
        name, _, subject = text.partition(".")
        if name not in COLUMNS:
            raise ValueError(f"no measure is called {name!r}; choose from {', '.join(COLUMNS)}")
        column = COLUMNS[name]
        if subject and not column.of:
            raise ValueError(f"{name} is of the whole system; leave out '.{subject}'")
        if column.of and not subject and not column.sums:
            raise ValueError(f"{name} needs a {column.of}, as in '{name}.{column.of.upper()}'")
        return cls(name, subject)

    @property
    def column(self) -> Column:
        return COLUMNS[self.name]

    @property
    def of(self) -> str:
        return self.column.of

    @property
    def whose(self) -> str:
        return self.subject and f"{self.of} {self.subject}"

    def __call__(self, point: Point) -> float:
        """NaN at a point that is not ok."""
        if self.name == "delivered_percent":
            return 100 * self._flow(point, "achieved_mbps") / self._flow(point, "demand_mbps")
        if self.name == "least_mbps":
            return min(
                (point.flow(name, "achieved_mbps") for name in point.flows), default=math.nan
            )
        if self.of == "client":
            return self._flow(point, self.name)
        if self.of == "core":
            return point.core(int(self.subject), self.name)
        if self.name == "cpu_percent":
            return point.cpu_percent
        return point.per_packet.get(self.name, math.nan)

    def _flow(self, point: Point, column: str) -> float:
        return point.flow(self.subject, column) if self.subject else point.total(column)
