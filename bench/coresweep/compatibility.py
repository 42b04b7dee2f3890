"""Documented names whose code lives elsewhere. Nothing is imported until it is asked for."""

import os
import sys
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from coresweep.store.frames import Frames

ALIASES = {
    "coresweep.errors": "coresweep.support.errors",
    "coresweep.load.ipbench_output": "coresweep.targets.generators.ipbench_output",
    "coresweep.load.builtin": "coresweep.targets.generators.builtin",
    "coresweep.load.flows": "coresweep.targets.generators.flows",
    "coresweep.count": "coresweep.targets.count",
    "coresweep.count.packets": "coresweep.targets.count.packets",
}


class _Aliases(Loader):
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in ALIASES else None

    def exec_module(self, module: ModuleType) -> None:
        real = vars(import_module(ALIASES[module.__name__]))
        vars(module).update({name: real[name] for name in real if not name.startswith("_")})


class _Load(ModuleType):
    """`coresweep.load` is both a function and the package of the load generator."""

    def __call__(self, folder: str | os.PathLike[str]) -> "Frames":
        """A result folder's tables, as DataFrames."""
        from coresweep.store.frames import read_frames

        return read_frames(Path(folder).expanduser())


sys.modules["coresweep.load"] = load = _Load("coresweep.load")
load.__path__, load.__spec__ = [], ModuleSpec(load.__name__, None, is_package=True)
sys.meta_path.append(_Aliases())
