"""The files of a result folder, in format 1."""

import re

from coresweep.model.metrics import TABLES

FORMAT = 1
JOURNAL, MANIFEST, REPORT = "journal.jsonl", "manifest.json", "report.html"
CHART_LIBRARY = "plotly.min.js"  # which the report loads
IMPORTED = "imported.csv"
STUDY, CALIBRATION = "study.json", "residuals.csv"  # by which the other kinds of folder are known
DATA = (
    *(f"{name}.csv" for name in TABLES),
    *(IMPORTED, "best/placement.*", "best/point_*", "consoles/*.txt"),
)
CAPTION = ".caption.tex"  # in place of a figure's suffix, so that paper.pdf spares paper.tex
COLUMN_FILE = rf"-column-[\w-]+(\.pdf|{re.escape(CAPTION)})"  # follows the wide figure's stem
DRAWN = ("figures/*.png", "figures/*.pdf", f"figures/*{CAPTION}", "tables/*.tex")
WRITTEN = (*DATA, REPORT, CHART_LIBRARY, *DRAWN)

# In the report's order. Each is drawn by the module of its name in coresweep_analysis.figures.
FIGURES = (
    *("objective", "timeline", "neighbours", "front", "progress", "predicted", "ranking"),
    *("scaling", "policies"),
    *("variants", "throughput", "clients", "latency", "rtt", "stages", "cores", "components"),
)
OWN_FIGURE = re.compile(rf"({'|'.join(FIGURES)})(-\d+)?(\.png|\.pdf|{COLUMN_FILE})")
LATEX_TABLES = (
    "objective",
    "search",
    "predicted",
    "ranking",
    "scaling",
    "points",
    "clients",
    "failures",
)
