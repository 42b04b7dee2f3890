"""A result folder as DataFrames, for a notebook."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd

from coresweep.store.tables import Parser, flag, read_cells, read_columns
from coresweep_analysis.folder import FLOW_VERDICTS, read_manifest

# Text whatever it looks like: a client may be called NA, or 1.
TEXT = {
    *("status", "reason", "target", "placement", "what_if", "load_tool", "caveat", "extrapolated"),
    *("bottleneck", "bottleneck_where", "client", "component", "where", "cause", "stage"),
    *("column", "constant", "event", "detail", "second_bottleneck", "second_bottleneck_where"),
}
FLAGS = {"steady", "carried", "bottleneck_binds", "eligible", "best", *FLOW_VERDICTS}
LABELS = ("status", "target", "placement")


@dataclass(frozen=True, repr=False, eq=False)
class Frames:
    """Each table has its points' swept keys too. One that the folder lacks is empty."""

    manifest: dict[str, Any]
    points: pd.DataFrame
    flows: pd.DataFrame
    cores: pd.DataFrame
    components: pd.DataFrame
    drops: pd.DataFrame
    stages: pd.DataFrame
    rtt: pd.DataFrame
    intervals: pd.DataFrame
    repeats: pd.DataFrame
    reruns: pd.DataFrame
    search: pd.DataFrame
    predicted: pd.DataFrame
    timeline: pd.DataFrame
    events: pd.DataFrame

    def __repr__(self) -> str:
        sizes = (f"{name}: {len(getattr(self, name))} rows" for name in ("points", *TABLES))
        return f"<Frames of {self.manifest.get('name')!r}; {', '.join(sizes)}>"


TABLES = [field.name for field in fields(Frames) if field.name not in ("manifest", "points")]


def read_frames(folder: Path) -> Frames:
    manifest = read_manifest(folder)
    sweep = manifest["experiment"].get("sweep", {})
    types = {key: set(map(type, values)) for key, values in sweep.items()}
    text = TEXT | {key for key in sweep if not types[key] <= {int, float, bool}}
    flags = FLAGS | {key for key in sweep if types[key] == {bool}}

    def frame(path: Path, *needed: str) -> pd.DataFrame:
        names = [*read_cells(path)[0], "point", *needed]
        parsers: dict[str, Parser] = {name: flag if name in flags else str for name in names}
        columns = read_columns(path, parsers)
        return pd.DataFrame({n: _series(c, n in text, n in flags) for n, c in columns.items()})

    keys = [*LABELS, *sweep]
    points = frame(folder / "points.csv", *keys)
    tables = {}
    for name in TABLES:
        path = folder / f"{name}.csv"
        table = frame(path) if path.exists() else points[["point"]].iloc[:0]
        labels = points[["point", *(key for key in keys if key not in table)]]
        tables[name] = table.merge(labels, on="point", how="left")
    return Frames(manifest, points, **tables)


def _series(cells: list[Any], is_text: bool, is_flag: bool) -> "pd.Series[Any]":
    if is_flag:
        return pd.Series(cells, dtype="boolean")
    series = pd.Series(cells, dtype=str)
    try:
        return series if is_text else pd.to_numeric(series)
    except ValueError:  # a column of the user's own
        return series
