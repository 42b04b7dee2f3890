"""Which points a plot has, and on which curve and panel each one goes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from coresweep.model.columns import NUMERIC, Column
from coresweep.model.keys import SEED
from coresweep.store.record import Record, Settings
from coresweep.support.errors import InputError, prefixed, suggest
from coresweep_analysis.plot.keys import (
    FOLDER,
    Folder,
    key_called,
    known_key,
    read_folders,
    spelt,
    swept_keys,
)
from coresweep_analysis.results import grouped
from coresweep_analysis.wording import count, listed

MOST_CURVES, MOST_PANELS, MOST_NAMES = 16, 9, 12


@dataclass(frozen=True)
class Request:
    """The command's arguments, as typed."""

    folders: list[Path]
    ys: list[str]
    x: str | None = None
    series: list[str] = field(default_factory=list)
    panels: list[str] = field(default_factory=list)
    where: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    title: str = ""
    log_x: bool = False
    log_y: bool = False
    column_width: bool = False


@dataclass(frozen=True)
class Curve:
    folder: Folder
    settings: Settings  # what tells it from the folder's other curves
    y: Column
    points: list[Record]  # if joined, they differ in one key only, and rise in it
    joined: bool


@dataclass(frozen=True)
class Panel:
    settings: Settings
    ys: list[Column]  # of one unit
    curves: list[Curve]


@dataclass
class Selection:
    points: dict[Folder, list[Record]]
    x: str | Column
    names_on_x: list[str] = field(default_factory=list)  # if x is no quantity
    panels: list[Panel] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # for the caption
    advice: list[str] = field(default_factory=list)  # for the terminal alone

    def x_of(self, folder: Folder, point: Record) -> float:
        if isinstance(self.x, Column):
            return self.x(point)
        value = folder.value(point, self.x) or "nan"
        return self.names_on_x.index(value) if self.names_on_x else float(value)


def select(request: Request) -> Selection:
    folders = read_folders(request.folders, request.names)
    ys = list(dict.fromkeys(_column(f"--y {text}", text, folders) for text in request.ys))
    series, panels = (
        [_key(f"{flag} {text}", text, folders) for text in dict.fromkeys(texts)]
        for flag, texts in (("--series", request.series), ("--panel", request.panels))
    )
    selection = Selection({each: each.results.points for each in folders}, _x(request.x, folders))
    if selection.x in (*series, *panels) or set(series) & set(panels):
        raise InputError("--x, --series and --panel should each name a different key")
    _filter(selection, request.where)
    if isinstance(selection.x, str):
        _place_on_x(selection, selection.x)
    curves = [c for folder in folders for c in _curves(selection, folder, ys, series, panels)]
    for y in ys:
        _check_measured(selection, y, curves)
    selection.panels = list(_panels(selection, ys, panels, curves))
    if len(selection.panels) > MOST_PANELS:
        raise InputError(
            f"that is {len(selection.panels)} panels, and at most {MOST_PANELS} can be read; "
            "choose some with --where"
        )
    return selection


def _key(option: str, text: str, folders: list[Folder]) -> str:
    with prefixed(option):
        return known_key(text, folders)


def _column(option: str, text: str, folders: list[Folder]) -> Column:
    try:
        column = Column.parse(text)
    except ValueError as error:
        raise InputError(f"{option}: {error}") from error
    cores = {row["core"] for f in folders for point in f.results.points for row in point.cores}
    clients = (client for each in folders for client in each.results.clients)
    known = list(dict.fromkeys(clients if column.client else map(str, sorted(cores))))
    if column.subject and column.subject not in known:
        hint = f"; {suggest(column.subject, known)}" if known else ""
        raise InputError(f"{option}: there is no {column.whose}{hint}")
    return column


def _x(text: str | None, folders: list[Folder]) -> str | Column:
    keys = swept_keys(folders)
    if text is None:
        if usual := next(filter(None, (each.results.x_key for each in folders)), None):
            return usual
        raise InputError(f"no quantity is swept, so give --x a column or a key: {', '.join(keys)}")
    with prefixed(f"--x {text}"):
        key = key_called(text, folders)
    is_column = text.partition(".")[0].lower() in NUMERIC
    if key and (key in keys or not is_column):
        return key
    if is_column:
        return _column(f"--x {text}", text, folders)
    ends = (key if "." in text else key.rpartition(".")[2] for key in keys)
    raise InputError(f"--x {text}: is no key and no column; {suggest(text, [*ends, *NUMERIC])}")


def _filter(selection: Selection, conditions: list[str]) -> None:
    """Two conditions on one key are alternatives."""
    points, wanted = selection.points, dict[str, set[str]]()
    for condition in conditions:
        name, equals, text = (part.strip() for part in condition.partition("="))
        if not equals:
            raise InputError(f"--where {condition}: should be KEY=VALUE")
        key = _key(f"--where {condition}", name, list(points))
        values = (folder.value(point, key) for folder, own in points.items() for point in own)
        if spelt(text) not in (known := dict.fromkeys(filter(None, values))):
            hint = f"; {suggest(text, known)}" if known else ""
            raise InputError(f"--where {condition}: no point has that value{hint}")
        wanted.setdefault(key, set()).add(spelt(text))
    for folder, own in points.items():
        for key, allowed in wanted.items():
            if all(folder.value(point, key) is None for point in own):
                selection.advice.append(f"{folder.name} has no {key}, so --where leaves it whole.")
            elif not (own := [point for point in own if folder.value(point, key) in allowed]):
                raise InputError(f"--where: no point of {folder.name} is left once {key} is chosen")
        points[folder] = own


def _place_on_x(selection: Selection, key: str) -> None:
    values: dict[str, None] = {}
    for folder, points in selection.points.items():
        own = [folder.value(point, key) for point in points]
        if None in own:
            raise InputError(
                f"--x: some points of {folder.name} have no {key}; a column such as offered_mbps "
                "or achieved_mbps suits every folder"
            )
        values |= dict.fromkeys(filter(None, own))
    if key == SEED or not all(map(_is_number, values)):
        selection.names_on_x = list(values)
        if len(values) > MOST_NAMES:
            raise InputError(
                f"--x: {key} has {len(values)} values, and at most {MOST_NAMES} names fit on an "
                "axis; choose some with --where"
            )


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False


def _settings(folder: Folder, point: Record, keys: list[str]) -> Settings:
    return tuple((key, value) for key in keys if (value := folder.value(point, key)) is not None)


def _curves(
    selection: Selection, folder: Folder, ys: list[Column], series: list[str], panels: list[str]
) -> Iterator[Curve]:
    """Any swept key that would vary along a curve splits it, as if it were a series."""
    results, x, named = folder.results, selection.x, [*series, *panels]
    along = x if isinstance(x, str) else results.x_key if results.x_key not in named else None
    groups: dict[Settings, list[Record]] = {}
    for point in selection.points[folder]:
        groups.setdefault(_settings(folder, point, named), []).append(point)
    varying = [
        key
        for key in results.axes_but(along, *named)
        if any(len(grouped(points, [key])) > 1 for points in groups.values())
    ]
    if varying:
        how = "each value has a curve of its own" if along else "they are not joined"
        said = selection.advice if along else selection.remarks  # a legend shows the former
        said.append(f"The points of {folder.name} also differ in {listed(varying)}, so {how}.")
    for settings, points in groups.items():
        for same in grouped(points, varying if along else []).values():
            own = (*settings, *_settings(folder, same[0], varying if along else []))
            joined = bool(along) and not selection.names_on_x
            if joined:
                same.sort(key=lambda point: float(folder.value(point, along or "") or 0))
            for y in ys:
                if any(not math.isnan(y(p) + selection.x_of(folder, p)) for p in same):
                    yield Curve(folder, own, y, same, joined)
                elif any(p.starved for p in same) and (not y.client or y.client in results.clients):
                    yield Curve(folder, own, y, same, joined)  # its gap is a result


def _check_measured(selection: Selection, y: Column, curves: list[Curve]) -> None:
    having = {curve.folder for curve in curves if curve.y == y}
    what = f"both {y} and {selection.x}" if isinstance(selection.x, Column) else f"a value of {y}"
    if not having:
        raise InputError(f"--y {y}: no point that was chosen has {what}")
    for folder in selection.points:
        if folder not in having:
            selection.remarks.append(f"No point of {folder.name} has {what}.")


def _panels(
    selection: Selection, ys: list[Column], keys: list[str], curves: list[Curve]
) -> Iterator[Panel]:
    """A curve from a folder that lacks a panel's key is a baseline, and goes on each of them."""
    places = {id(c): tuple(pair for pair in c.settings if pair[0] in keys) for c in curves}
    every = list(dict.fromkeys(places.values()))
    whole = [place for place in every if not any(set(place) < set(other) for other in every)]
    for folder in dict.fromkeys(c.folder for c in curves if places[id(c)] not in whole):
        selection.remarks.append(f"{folder.name} lacks a key of the panels, so it is repeated.")
    units: dict[str, list[Column]] = {}
    for y in ys:
        units.setdefault(y.metric.unit or y.name, []).append(y)
    for alike in units.values():
        for place in whole:
            own = [c for c in curves if c.y in alike and set(places[id(c)]) <= set(place)]
            if len(own) > MOST_CURVES:
                apart = dict.fromkeys(
                    k for c in own for k, _ in c.settings if k not in (*keys, FOLDER)
                )
                raise InputError(
                    f"that is {count(len(own), 'curve')} on a panel, and at most {MOST_CURVES} can "
                    f"be told apart; use --where or --panel with {listed(apart or [FOLDER], 'or')}"
                )
            yield Panel(place, alike, own)
