"""A result folder as DataFrames, for a notebook."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pandas as pd

from coresweep.model.metrics import TABLES
from coresweep.store.reading import axis_parsers, axis_types, read_manifest, read_table

LABELS = ("status", "target", "placement")


class Frames(SimpleNamespace):
    """`manifest`, and each table with its points' swept keys. An absent table is empty."""

    def __repr__(self) -> str:
        sizes = (f"{name}: {len(getattr(self, name))} rows" for name in TABLES)
        return f"<Frames of {self.manifest.get('name')!r}; {', '.join(sizes)}>"


def read_frames(folder: Path) -> Frames:
    manifest = read_manifest(folder)
    axes, swept = axis_parsers(manifest), axis_types(manifest)

    def frame(name: str) -> pd.DataFrame:
        types = {each.name: each.type for each in TABLES[name].every_column()} | swept
        table = read_table(folder, name, axes if name == "points" else {}).reset_index(drop=True)
        return pd.DataFrame({each: _typed(table[each], types.get(each)) for each in table.columns})

    tables = {"points": (points := frame("points"))}
    for name in (name for name in TABLES if name != "points"):
        table = frame(name) if (folder / f"{name}.csv").exists() else points[["point"]].iloc[:0]
        labels = points[["point", *(key for key in (*LABELS, *axes) if key not in table)]]
        tables[name] = table.merge(labels, on="point", how="left")
    return Frames(manifest=manifest, **tables)


def _typed(cells: "pd.Series[Any]", kind: str | None) -> "pd.Series[Any]":
    """Text stays text whatever it looks like: a client may be called NA, or 1."""
    if kind == "flag":
        return cells.map({True: True, "true": True, False: False, "false": False}).astype("boolean")
    try:
        return cells.astype(str) if kind == "text" else pd.to_numeric(cells)
    except ValueError:  # a column of the user's own
        return cells.astype(str)
