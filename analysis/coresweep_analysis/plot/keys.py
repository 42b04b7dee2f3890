"""The folders of a plot, and the keys by which their points can be chosen and told apart."""

import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from coresweep.model.keys import PLACEMENT
from coresweep.store.layout import STUDY
from coresweep.store.record import Record
from coresweep.support.errors import InputError, suggest
from coresweep.support.files import flattened
from coresweep_analysis.folder import read_folder
from coresweep_analysis.results import Results

FOLDER = "folder"  # a key whose value is the folder's name


@dataclass(frozen=True, eq=False)
class Folder:
    name: str
    results: Results

    def value(self, point: Record, key: str) -> str | None:
        """Wherever it was set. None if the folder has no such setting, as an import may not."""
        if key == FOLDER:
            return self.name
        value = self.results.value_at(point, key)
        if key == PLACEMENT and not isinstance(value, str):
            value = point.placement_by_core
        return None if value in (None, "") or isinstance(value, dict | list) else spelt(value)


def spelt(value: object) -> str:
    """One spelling for 100, 100.0 and "1e2"."""
    with suppress(ValueError):
        if math.isfinite(number := float(str(value))):
            return f"{number:.16g}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def read_folders(paths: list[Path], names: list[str]) -> list[Folder]:
    if names and len(names) != len(paths):
        raise InputError(f"--name: give one for each of the {len(paths)} folders, in their order")
    for path in paths:
        if (path / STUDY).is_file():
            raise InputError(f"{path} is a study; give a result folder in {path / 'configured'}")
    if not names:
        names = [path.resolve().name for path in paths]
        names = names if len(set(names)) == len(names) else list(map(str, paths))
    if len(set(names)) < len(names):
        raise InputError("two folders have the same name; give each a --name of its own")
    return [Folder(name, read_folder(path)) for name, path in zip(names, paths, strict=True)]


def swept_keys(folders: list[Folder]) -> list[str]:
    return list(dict.fromkeys(key for each in folders for key in each.results.axes))


def key_called(text: str, folders: list[Folder]) -> str | None:
    """The end of a key will do, such as `tx_policy`. A swept key comes before any other."""
    fixed = [FOLDER, "target"]
    for each in folders:
        experiment = each.results.setting("experiment")
        settings = {k: v for k, v in experiment.items() if k not in ("sweep", "variants")}
        fixed += [*each.results.points[0].swept, *dict(flattened(settings))]
        fixed += (key for variant in each.results.variants.values() for key in variant)
    for keys in (swept_keys(folders), fixed):
        found = list(dict.fromkeys(key for key in keys if f".{key}".endswith(f".{text}")))
        if text in found or len(found) == 1:
            return text if text in found else found[0]
        if found:
            raise InputError(f"could be any of {', '.join(found)}; give the whole key")
    return None


def known_key(text: str, folders: list[Folder]) -> str:
    if key := key_called(text, folders):
        return key
    keys = [*swept_keys(folders), FOLDER]
    ends = {key if "." in text else key.rpartition(".")[2]: key for key in keys}
    raise InputError(f"no key is called {text!r}; {suggest(text, ends)}")
