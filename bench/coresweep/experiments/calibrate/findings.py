"""A calibration as files: the profile, the constants with their uncertainty, and the residuals."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict
from itertools import starmap, zip_longest

import numpy as np

from coresweep.experiments.calibrate.calibration import Calibration
from coresweep.experiments.calibrate.fit import Estimate
from coresweep.experiments.calibrate.plan import Plan
from coresweep.experiments.calibrate.residuals import (
    RTT,
    Residual,
    counter_error_percent,
    cpu_errors,
    shows_overload,
)
from coresweep.model.machine import MODEL, Checked, End
from coresweep.model.result import Row
from coresweep.store.writing import csv_text
from coresweep.targets.sim.extrapolation import requests_per_s

OFF_BOARD = "off_board_rtt_us"
PROFILE = "profile.toml"
AT_BOUND = 0.02


def _rounded(value: float | None, digits: int = 3) -> float | None:
    return None if value is None else float(f"{value:.{digits}g}")


def constant_rows(plan: Plan, found: Calibration) -> list[Row]:
    rows = [
        {
            "constant": name,
            "value": value,
            "low": estimate.low,
            "high": estimate.high,
            "start": plan.start.cost(name),
            "verdict": _verdict(plan, name, value, estimate),
        }
        for (name, value), estimate in zip(found.costs.items(), found.estimates, strict=True)
    ]
    for name, source in plan.carried.items():
        (low, high), value = plan.start.ranges[name], plan.start.cost(name)
        figures = {"value": value, "low": low, "high": high, "start": value}
        rows.append({"constant": name, **figures, "verdict": f"carried from {source}"})
    gaps = [r.measured - r.simulated for r in found.residuals if r.measure == RTT]
    if gaps := [gap for gap in gaps if not math.isnan(gap)]:
        low, value, high = (max(round(q), 0) for q in np.percentile(gaps, [25, 50, 75]))
        rows.append(
            {
                "constant": OFF_BOARD,
                **{"value": value, "low": low, "high": high},
                "start": plan.start.off_board_rtt_us,
                "verdict": "the median and quartiles of measured less simulated RTT",
            }
        )
    return rows


def _verdict(plan: Plan, name: str, value: float, estimate: Estimate) -> str:
    if not estimate.has_effect:
        return "not found: it changes this data too little"
    rivals = ", ".join(plan.constants[index] for index in estimate.rivals)
    if not estimate.informed:
        return f"not told apart from {rivals or 'a mix of the others'}"
    if any(math.isclose(value, end, rel_tol=AT_BOUND) for end in plan.start.ranges[name]):
        return "at an end of its range: the data may want more"
    return "fitted" + (f", but trades off against {rivals}" if rivals else "")


def error_rows(found: Calibration) -> list[Row]:
    """A row for each series, and then one for all."""

    def row(label: str, names: Iterable[str]) -> Row:
        fitted, left_out = (
            cpu_errors([each for each in residuals if each.series in set(names)])
            for residuals in (found.residuals, found.left_out)
        )
        figures = asdict(fitted) | {f"left_out_{k}": v for k, v in asdict(left_out).items()}
        own = [each for each in found.residuals if each.series == label]
        rtts = [each for each in own if each.is_comparable_rtt]
        figures |= {
            "counters_percent": counter_error_percent(own),
            OFF_BOARD: rtts[0].off_board if rtts else None,
            "rtt_worst_percent": max((abs(each.error_percent) for each in rtts), default=None),
        }
        return {"series": label} | {k: v and round(v, 1) for k, v in figures.items()}

    names = list(dict.fromkeys(each.series for each in found.residuals))
    return [*(row(name, [name]) for name in names), row("all", names)]


def _residual_row(residual: Residual, left_out: Residual | None) -> Row:
    is_comparable = residual.measure != RTT or residual.is_comparable_rtt
    error = residual.error_percent if is_comparable else math.nan
    return {
        **{key: getattr(residual, key) for key in ("series", "load_mbps", "payload", "measure")},
        "fitted_to": math.isfinite(residual.tolerance),
        "measured": residual.measured,
        "simulated": _rounded(residual.simulated, 4),
        "error_percent": None if math.isnan(error) else round(error, 1),
        "simulated_left_out": _rounded(left_out.simulated, 4) if left_out else None,
    }


def checked_of(plan: Plan, errors: Row) -> Checked | None:
    if not plan.measurements:
        return None
    points = [each.point for each in plan.measurements]
    experiments = [point.experiment for point in points]
    clients = [client for each in experiments for client in each.clients.values()]
    simulated = any(each.simulated for each in plan.measurements)
    return Checked(
        data=plan.data + (" (simulated, not measured on a board)" if simulated else ""),
        model=MODEL,
        engines=sorted({each.system.engine for each in experiments}),
        points=len(points),
        left_out_worst_error_percent=errors["left_out_worst_percent"],
        left_out_error_percent=errors["left_out_mean_percent"],
        mean_error_percent=errors["mean_percent"],
        worst_error_percent=errors["worst_percent"],
        light_error_points=errors["light_points"],
        payloads=sorted(
            {n for each in experiments for name in each.clients for n in each.sizes(name)}
        ),
        most_cores=max(len(set(point.placement.values())) for point in points),
        most_clients=max(len(each.clients) for each in experiments),
        most_requests_per_s=math.ceil(max(map(requests_per_s, points))),
        kernels=sorted({each.system.kernel for each in experiments}),
        kernel_configs=sorted({each.system.kernel_config for each in experiments}),
        protocols=sorted({each.protocol(name) for each in experiments for name in each.clients}),
        work=any(any(each.passes) or each.replies > 1 for each in clients),
        overload=any(map(shows_overload, plan.measurements)),
    )


def _profile(plan: Plan, constants: list[Row], ends: list[End], checked: Checked | None) -> str:
    def line(key: str, value: object) -> str:
        return f"{key} = {json.dumps(value, ensure_ascii=False)}"

    def end_line(end: End) -> str:
        others = ", ".join(line(f'"{name}"', value) for name, value in end.others.items())
        return f'    {{constant = "{end.constant}", value = {end.value}, others = {{{others}}}}},'

    lines = [
        "# Written by `coresweep calibrate`. The profile that it extends explains each key.",
        "",
        line("extends", plan.extends),
        line(
            "description", f"{plan.description}, fitted to {checked.data if checked else plan.data}"
        ),
        *(f"{line(row['constant'], row['value'])}  # {row['verdict']}" for row in constants),
        "",
        "# With one constant at an end of its range, these others make up for it.",
        "ends = [",
        *(end_line(end) for end in ends if end.others),
        "]",
        "",
        "[ranges]",
        *(
            line(row["constant"], [row["low"], row["high"]])
            for row in constants
            if row["constant"] != OFF_BOARD
        ),
    ]
    if checked:
        lines += ["", "[checked]", *starmap(line, checked.model_dump(exclude_none=True).items())]
    return "\n".join(lines) + "\n"


def files_of(plan: Plan, found: Calibration) -> dict[str, str]:
    constants, errors = constant_rows(plan, found), error_rows(found)
    residuals = list(starmap(_residual_row, zip_longest(found.residuals, found.left_out)))
    tables = {"constants": constants, "errors": errors, "residuals": residuals}
    return {PROFILE: _profile(plan, constants, found.ends, checked_of(plan, errors[-1]))} | {
        f"{name}.csv": csv_text(list(rows[0]), rows) for name, rows in tables.items()
    }
