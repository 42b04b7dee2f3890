"""A saved folder's points, made ready to draw and rank: each measurement once, and told apart."""

from pathlib import Path
from typing import Any

from coresweep.model.keys import OS, PLACEMENT, POLICY, VARIANT
from coresweep.model.objective import Objective, ObjectiveTable
from coresweep.store.reading import axis_types, read_manifest, read_records
from coresweep.store.record import LINUX, Record
from coresweep.support.errors import FolderError, prefixed
from coresweep.support.files import validate
from coresweep_analysis.results import Results, grouped
from coresweep_analysis.search_file import read_search


def read_folder(folder: Path, objective: Objective | None = None) -> Results:
    """An `objective` takes the place of the one that the folder was run with."""
    manifest = read_manifest(folder)
    points = read_records(folder, manifest)
    placed = [point for point in points.values() if all(point.swept.values())]
    if not placed:
        raise FolderError(f"{folder / 'points.csv'}: no point has a value for each swept key")
    unplaced = [point for point in points.values() if not all(point.swept.values())]
    placed = _with_linux_once(placed, manifest["experiment"])
    if "search" not in manifest:
        placed = _without_duplicates(placed)
    _tell_apart(placed)
    results = Results(
        name=str(manifest.get("name") or folder.resolve().name),
        manifest=manifest,
        points=placed,
        unplaced=unplaced,
        clients=_clients(folder / "flows.csv", placed),
        numeric={key for key, kind in axis_types(manifest).items() if kind == "number"},
        search=read_search(folder, manifest["search"], points) if "search" in manifest else None,
    )
    saved = _objective(folder / "manifest.json", results) if "objective" in manifest else None
    results.objective = objective or saved
    if results.objective != saved:  # the reruns were judged by something else
        for point in placed:
            point.reruns = []
    for point in placed:
        point.point["cores_used"] = point.cores_used
        point.link_mbps = float(results.value_at(point, "system.link_mbps") or point.link_mbps)
    return results


def _objective(path: Path, results: Results) -> Objective | None:
    with prefixed(path):
        return validate(ObjectiveTable, results.manifest["objective"]).parsed(results.clients)


def _clients(path: Path, points: list[Record]) -> list[str]:
    clients = sorted({client for point in points for client in point.clients})
    for point in points:
        missing = [client for client in clients if client not in point.clients]
        if point.ok and (missing or not clients):
            whose = f", client {missing[0]}" if missing else ""
            raise FolderError(f"{path}: has no row for point {point.number}{whose}")
    return clients


def _with_linux_once(points: list[Record], experiment: dict[str, Any]) -> list[Record]:
    """Linux has no Tx policy and few placements, so its rows for ours repeat a measurement. Each
    takes the place of one more placement or policy, and so is drawn and ranked beside ours."""
    kept: dict[object, Record] = {}
    usual_os = experiment.get("system", {}).get("os")
    for point in points:
        variant = experiment.get("variants", {}).get(point.swept.get(VARIANT), {})
        linux = (variant | point.swept).get(OS, usual_os) == LINUX
        if ours := [key for key in (PLACEMENT, POLICY) if key in point.swept]:
            point.swept.pop(OS, None)
        if linux:
            names = {PLACEMENT: f"{LINUX} {point.placement}".strip(), POLICY: LINUX}
            point.swept |= {key: names[key] for key in ours}
            point.point["placement"] = LINUX
        kept.setdefault(point.settings(point.swept) if linux else point.number, point)
    return list(kept.values())


def _without_duplicates(points: list[Record]) -> list[Record]:
    """An older sweep has a row for each spelling of a value, such as 100 and 100.0, or of a
    placement. They are one measurement. Imported runs at one load are several."""
    firsts: dict[object, Record] = {}
    kept = []
    for point in points:
        own = point.placement != LINUX and point.placement  # Linux's is only in its swept name
        meant = point.swept | {PLACEMENT: own or point.swept.get(PLACEMENT, "")}
        first = firsts.setdefault((point.target, *meant.values()), point)
        if first is point or point.target == "imported" or point.figures != first.figures:
            kept.append(point)
    return kept


def _tell_apart(points: list[Record]) -> None:
    """Points that no swept key tells apart get a key that does, so that none is drawn over."""
    for point in points:
        point.swept["target"] = point.target
    for same in grouped(points, list(points[0].swept)).values():
        for nth, point in enumerate(same, start=1):
            point.swept["repeat"] = str(nth)
