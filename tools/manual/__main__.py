"""Writes the pages into the folder that it is given."""

import sys
from pathlib import Path

from manual import PAGES

for name, page in PAGES.items():
    Path(sys.argv[1], name).write_text(page().markdown(), encoding="utf-8")
