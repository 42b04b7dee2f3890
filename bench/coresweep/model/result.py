"""Result format 1: a point's rows, and the CSV files that hold them. See docs/results.md."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from coresweep.model.adaptation import REAL_LINK_MBPS
from coresweep.model.sweep import Point

FORMAT = 1
PERCENTILES = (0, 1, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 98, 99, 99.5, 99.9, 100)
# Reasons that can come of nothing worse than overload.
NEVER_ANSWERED, ALL_LOST = "no request was ever answered", "every request was lost"
UNREPORTED = "sent no report after the window"

Row = dict[str, Any]

POINT_LABELS = ("status", "reason", "steady", "carried", "target", "placement")
POINT_MEASURES = (
    *("cpu_percent", "cycles_per_packet", "kernel_entries_per_packet", "ipis_per_packet"),
    *("instructions_per_packet", "shared_lines_per_packet", "window_us", "warmup_us", "what_if"),
    *("load_tool", "caveat"),
    *("bottleneck", "bottleneck_where", "bottleneck_percent", "bottleneck_binds"),
    *("extrapolated", "polling_percent", "jain_index", "capacity_mbps", "capacity_runs"),
    *("cpu_margin_percent", "second_bottleneck", "second_bottleneck_where"),
)
TABLES: dict[str, tuple[str, ...]] = {
    "flows": (
        *("client", "offered_mbps", "achieved_mbps", "sent", "received", "corrupt", "loss_percent"),
        *("rtt_min_us", "rtt_mean_us", "rtt_p50_us", "rtt_p99_us", "rtt_max_us"),
        *("demand_mbps", "payload", "lag_p99_us", "sent_mbps", "stream_bytes", "resent_segments"),
        *("own_cpu_percent", "shared_buffers_held"),
        *("rtt_mean_margin_us", "client_steady", "client_carried"),
    ),
    "cores": (
        *("core", "busy_percent", "kernel_percent", "lock_wait_percent", "probe_busy_percent"),
        "polling_percent",
    ),
    "components": (
        *("component", "core", "busy_percent", "instructions", "kernel_entries", "drops"),
        *("kernel_percent", "booked_percent", "polling_percent"),
    ),
    "drops": ("where", "cause", "drops"),
    "stages": ("client", "step", "stage", "mean_us"),
    "rtt": ("client", "percentile", "rtt_us"),
    "intervals": ("client", "column", "mean", "low", "high", "repeats"),
    "timeline": ("client", "start_ms", "end_ms", "achieved_mbps"),
    "events": (
        *("repeat", "at_ms", "event", "component", "detail", "restart_us"),
        *("client", "outage_us"),
    ),
}
REPEAT_LABELS = ("repeat", "seed", "order", "status", "reason", "steady", "carried")
TABLES["repeats"] = (
    *REPEAT_LABELS,
    *(name for name in POINT_MEASURES if name != "what_if"),
    *TABLES["flows"],
)
FILES = [f"{name}.csv" for name in ("points", *TABLES)]


@dataclass
class Result:
    status: str
    reason: str = ""
    point: Row = field(default_factory=dict)
    flows: list[Row] = field(default_factory=list)
    cores: list[Row] = field(default_factory=list)
    components: list[Row] = field(default_factory=list)
    drops: list[Row] = field(default_factory=list)
    console: str = ""
    stages: list[Row] = field(default_factory=list)
    rtts_us: dict[str, list[float]] = field(default_factory=dict)  # by client, at PERCENTILES
    intervals: list[Row] = field(default_factory=list)
    repeats: list[Row] = field(default_factory=list)
    timeline: list[Row] = field(default_factory=list)
    events: list[Row] = field(default_factory=list)

    @property
    def carried(self) -> bool:
        return self.status == "ok" and self.point["carried"]

    @property
    def rtt(self) -> list[Row]:
        return [
            {"client": client, "percentile": percentile, "rtt_us": round(rtt_us, 3)}
            for client, rtts_us in self.rtts_us.items()
            for percentile, rtt_us in zip(PERCENTILES, rtts_us, strict=True)
        ]

    def invalidate(self, reason: str) -> None:
        """The first reason stands."""
        if self.status == "ok":
            self.status, self.reason = "invalid", reason


@dataclass(frozen=True)
class Outcome:
    key: str
    result: Result
    host_seconds: float
    final: bool = True  # if not, the next run tries the point again


def at_percentiles(by_permille: Sequence[float]) -> list[float]:
    return [by_permille[round(10 * percentile)] for percentile in PERCENTILES]


def each_keeps_up(flows: list[Row]) -> bool:
    """As the simulator judges. The point is then carried, unless its figures are too noisy."""
    return all(flow.get("client_carried") for flow in flows)


def demand_shares(flows: Sequence[Row]) -> list[float]:
    return [(flow["achieved_mbps"] or 0) / flow["demand_mbps"] for flow in flows]


def jain_index(flows: Sequence[Row]) -> float | None:
    """Of the share of its own demand that each client achieved."""
    if any(flow["achieved_mbps"] is None for flow in flows):
        return None
    shares = demand_shares(flows)
    squares = sum(share**2 for share in shares)
    return sum(shares) ** 2 / (len(shares) * squares) if squares else None


def result_files(
    axes: Sequence[str], labels: Sequence[Row], results: Sequence[Result]
) -> dict[str, str]:
    """`labels` has what was known of each point before it ran."""
    points = [
        label | point_row(result) | {"point": number, "caveat": _caveat(label, result)}
        for number, (label, result) in enumerate(zip(labels, results, strict=True))
    ]
    files = {"points.csv": _csv((*POINT_LABELS, *axes, *POINT_MEASURES), points)}
    for name, columns in TABLES.items():
        rows = (
            row | {"point": number}
            for number, result in enumerate(results)
            for row in getattr(result, name)
        )
        files[f"{name}.csv"] = _csv(columns, rows)
    consoles = {f"consoles/{n}.txt": r.console for n, r in enumerate(results) if r.console}
    return files | consoles


def _caveat(label: Row, result: Result) -> str:
    return " ".join(filter(None, (label.get("caveat"), result.point.get("caveat"))))


def point_row(result: Result) -> Row:
    return {
        "status": result.status,
        "reason": result.reason,
        "steady": False,
        **result.point,
        "carried": result.carried,
    }


def labels_of(point: Point, target: str, caveat: str) -> Row:
    return {
        "target": target,
        "caveat": caveat,
        "placement": point.canonical_placement,
        # As typed: rounding could merge two values.
        **{key: str(v) if isinstance(v, float) else v for key, v in point.swept.items()},
        "what_if": _what_if(point) if target == "sim" else "",
    }


def _what_if(point: Point) -> str:
    system = point.experiment.system
    unreal = []
    if system.link_mbps != REAL_LINK_MBPS:
        unreal.append(f"{system.link_mbps:g} Mb/s link")
    if system.usable_cores > point.machine.cores:
        unreal.append(f"{system.usable_cores} cores")
    return ", ".join(unreal)


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").rstrip(".")
    return value


def _csv(columns: Sequence[str], rows: Iterable[Row]) -> str:
    return csv_text(("point", *columns), rows)


def csv_text(columns: Sequence[str], rows: Iterable[Row]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in row.items()} for row in rows)
    return text.getvalue()
