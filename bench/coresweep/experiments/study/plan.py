"""From a study's files to its sweeps, all checked before anything runs."""

from dataclasses import dataclass
from pathlib import Path

from coresweep.experiments.sweep import adapted
from coresweep.model.columns import Column
from coresweep.model.extends import read_experiment
from coresweep.model.keys import VARIANT
from coresweep.model.study import CONFIGURED, TUNED, Declaration
from coresweep.model.sweep import STUDY_TABLES, Sweep, sweep_of
from coresweep.support.errors import InputError, prefixed, suggest
from coresweep.support.files import Document, validate
from coresweep.targets.protocol import Target

# How the same system is tuned, as against what system it is.
TUNING_KEYS = (
    *("signalling", "tx_inflight", "batch", "buffer_reuse", "rx_pool", "rx_filter"),
    *(f"{way}_coalesce_{unit}" for way in ("rx", "tx") for unit in ("frames", "us")),
)


@dataclass(frozen=True)
class Plan:
    name: str
    declaration: Declaration
    sweeps: dict[str, Sweep]  # by run: CONFIGURED, and perhaps TUNED


def plans_of(paths: list[Path], target: Target, *, tuned: bool) -> list[Plan]:
    plans: dict[str, Plan] = {}
    for path in paths:
        if path.stem in plans:
            raise InputError(f"{path}: another experiment of the study is called {path.stem} too")
        document = read_experiment(path)
        sweeps = {CONFIGURED: adapted(sweep_of(document, path), target)}
        with prefixed(path):
            tables = {key: document[key] for key in STUDY_TABLES if key in document}
            declaration = validate(Declaration, tables)
            _check(declaration, sweeps[CONFIGURED])
        if tuned:
            with prefixed("--tuned"):
                sweeps[TUNED] = adapted(sweep_of(_tuned(document), path), target)
        plans[path.stem] = Plan(path.stem, declaration, sweeps)
    return list(plans.values())


def _tuned(document: Document) -> Document:
    """A variant or a sweep keeps its own keys, since they are what it is about."""
    system = document.get("system", {})
    return document | {"system": {k: v for k, v in system.items() if k not in TUNING_KEYS}}


def _check(declaration: Declaration, sweep: Sweep) -> None:
    swept = [key for key in sweep.axes if key != VARIANT]
    values = sweep.axes[swept[0]] if len(swept) == 1 else []
    if len(set(map(str, values))) < 2 or any(type(value) not in (int, float) for value in values):
        raise InputError(
            "sweep: a figure needs one swept key, with at least two numbers for its x axis; "
            "other differences go in [variants.NAME]"
        )
    if swept == ["traffic.seed"]:
        raise InputError("sweep: a seed is no quantity, and so can't be a figure's x axis")
    xs: dict[str, list[float]] = {}
    for point in sweep.points:
        xs.setdefault(point.swept.get(VARIANT, ""), []).append(point.swept[swept[0]])
    if any(len(set(each)) < len(each) for each in xs.values()):
        raise InputError(f'sweep."{swept[0]}": has a value twice')
    for use in declaration.uses():
        for name in use.variants:
            if VARIANT not in sweep.axes:
                raise InputError(f"{use.where}: names {name!r}, but there is no [variants.NAME]")
            if name not in xs:
                raise InputError(f"{use.where}: no variant is called {name!r}; {suggest(name, xs)}")
        chosen = use.variants or list(xs)
        if use.needs_one and len(chosen) > 1:
            raise InputError(f'{use.where}: name one variant, or choose among several with "take"')
        for name in chosen:
            if use.x is not None and use.x not in xs[name]:
                raise InputError(f"{use.where}.at: {use.x:g} is not swept; choose from {xs[name]}")
        for measure in use.measures:
            _check_subject(use.where, measure, sweep, chosen)


def _check_subject(where: str, measure: Column, sweep: Sweep, variants: list[str]) -> None:
    for point in sweep.points:
        if point.swept.get(VARIANT, "") in variants and measure.subject:
            cores = map(str, range(point.experiment.system.usable_cores))
            known = list(cores if measure.metric.subject == "core" else point.experiment.clients)
            if measure.subject not in known:
                raise InputError(
                    f"{where}: there is no {measure.whose}; {suggest(measure.subject, known)}"
                )
