"""sel4bench's figures from a board, beside those of the same images in the full engine."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coresweep.build.simulator import build_simulator
from coresweep.experiments.calibrate.residuals import SEL4BENCH, Residual
from coresweep.experiments.calibrate.typed_files import OF_SEL4BENCH, read_typed
from coresweep.model.image import Image, load_image
from coresweep.model.machine import Machine
from coresweep.model.result import Row
from coresweep.support.errors import InputError
from coresweep.support.files import Table, expanded
from coresweep.targets.sim.console import watch_console

TOLERANCE = 0.03


class Sel4bench(Table):
    measured: str
    images: dict[str, str]  # by the kernel's name in that file


@dataclass(frozen=True)
class Suite:
    """One image, and the rows that were measured with it."""

    series: str
    image: Image
    rows: list[Row]


def read_suites(table: Sel4bench, plan: Path, machine: Machine) -> list[Suite]:
    path = plan.parent / expanded(table.measured)
    return [
        Suite(
            f"{SEL4BENCH}-{kernel}",
            load_image(plan.parent / expanded(image), machine.board),
            list(map(_checked, read_typed(path, kernel, *OF_SEL4BENCH, "kernel"))),
        )
        for kernel, image in table.images.items()
    ]


def _checked(row: Row) -> Row:
    if not row["value"]:
        raise InputError(f"{row['where']}: value should be above 0")
    try:
        return row | {"match": dict(json.loads(row["match"]))}
    except (ValueError, TypeError) as error:
        raise InputError(f"{row['where']}: match should be a JSON object") from error


def run_suites(suites: list[Suite], machine: Machine, jobs: int) -> list[Residual]:
    with ThreadPoolExecutor(jobs) as pool:
        printed = list(pool.map(lambda suite: _printed(suite, machine), suites))
    return [
        Residual(
            *(suite.series, None, None, False, row["metric"]),
            *(row["value"], _figure(row, benchmarks), TOLERANCE * row["value"]),
        )
        for suite, benchmarks in zip(suites, printed, strict=True)
        for row in suite.rows
    ]


def _printed(suite: Suite, machine: Machine) -> list[dict[str, Any]]:
    console = bytearray()
    verdict = watch_console(build_simulator(), suite.image, machine, None, console.extend)
    text = console.partition(b"JSON OUTPUT")[2].partition(b"END JSON OUTPUT")[0]
    try:
        return list(json.loads(text))
    except ValueError as error:
        raise InputError(f"{suite.series}: printed no results; {verdict['reason']}") from error


def _figure(row: Row, benchmarks: list[dict[str, Any]]) -> float:
    found = [
        each
        for benchmark in benchmarks
        if benchmark["Benchmark"] == row["benchmark"]
        for each in benchmark["Results"]
        if row["match"].items() <= each.items() and "Mean" in each
    ]
    if len(found) != 1:
        raise InputError(f"{row['where']}: matches {len(found)} of the results that were printed")
    return float(found[0].get("Median") or found[0]["Mean"])  # some benchmarks keep only the mean
