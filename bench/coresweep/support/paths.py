"""Where the sources are, and where what is made from them is kept."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
_INSTALLED = PACKAGE.parent / "coresweep_data"
ROOT = _INSTALLED if _INSTALLED.is_dir() else PACKAGE.parents[1]

COMPONENTS = ROOT / "components"
HOST = ROOT / "host"
SIM = ROOT / "sim"
CONFIGS = ROOT / "configs"
BOARDS = CONFIGS / "boards"
LABS = CONFIGS / "labs"
MACHINES = CONFIGS / "machines"
PLACEMENTS = ROOT / "placements"
STARTER = ROOT / "starter"


def cache() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("CORESWEEP_CACHE") or base / "coresweep").absolute()


def stems(folder: Path, suffix: str) -> list[str]:
    return sorted(path.stem for path in folder.glob(f"*{suffix}"))
