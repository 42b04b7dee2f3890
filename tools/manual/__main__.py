"""python -m coresweep.manual FOLDER"""

import sys
from pathlib import Path

from manual.pages import PAGES

for name, page in PAGES.items():
    Path(sys.argv[1], name).write_text(page().markdown(), encoding="utf-8")
