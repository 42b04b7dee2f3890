"""From a study's folder to its figures, findings and report. See docs/reference/studies.md."""

import re
from pathlib import Path

from coresweep.model.study import CONFIGURED
from coresweep.store.layout import COLUMN_FILE, STUDY
from coresweep.support.files import write_whole
from coresweep_analysis.starvation import starvation_lines
from coresweep_analysis.study import findings, summary
from coresweep_analysis.study.changes import changed_settings, changes_of
from coresweep_analysis.study.findings import rows_of, write_csv
from coresweep_analysis.study.reading import read_study
from coresweep_analysis.study.summary import summary_of
from coresweep_analysis.study.verdicts import RULE

INDEX = STUDY
__all__ = ["INDEX", "read_summary", "write_study"]


def read_summary(folder: Path) -> list[str]:
    """What `write_study` returns, with nothing drawn or written."""
    return summary_of(read_study(folder))


def write_study(folder: Path, *, column_width: bool = False) -> list[str]:
    """Redraw figures/, findings.csv and report.html, and return a summary for a terminal.
    With `column_width`, figures/ also gets figures for one column of a paper."""
    import matplotlib.style  # here, since it is slow to import

    from coresweep_analysis.figures import save, save_columns
    from coresweep_analysis.figures.style import RC
    from coresweep_analysis.report import template, write_explorers
    from coresweep_analysis.study.drawing import columns, draw

    experiments = read_study(folder)
    runs = list(experiments[0].runs)
    rows = {each.name: rows_of(each) for each in experiments}
    every_row = [row for some in rows.values() for row in some]
    write_csv(every_row, folder / "findings.csv")
    figures = {
        run: folder / "figures" if run == CONFIGURED else folder / "figures" / run for run in runs
    }
    stale = re.compile(f"({'|'.join(re.escape(each.name) for each in experiments)}){COLUMN_FILE}")
    for path in figures.values():
        path.mkdir(exist_ok=True)
        for file in [file for file in path.iterdir() if stale.fullmatch(file.name)]:
            file.unlink()
    with matplotlib.style.context(["default", RC]):
        drawn = {
            (each.name, run): save(draw(each, run), figures[run], each.name, few_colours=True)
            for each in experiments
            for run in runs
        }
        narrow = {
            (each.name, run): save_columns(columns(each, run), figures[run], each.name)
            for each in experiments
            for run in runs
            if column_width
        }
    page = template("study/report.html.j2").render(
        name=folder.resolve().name,
        experiments=experiments,
        rows=rows,
        every_row=every_row,
        drawn=drawn,
        narrow=narrow,
        runs=runs,
        starvation_lines=starvation_lines,
        findings=findings,
        summary=summary,
        rule=RULE,
        changed_settings=changed_settings,
        changes_of=changes_of,
    )
    results = {folder / run / e.name: e.runs[run].results for e in experiments for run in runs}
    write_explorers(folder, results)
    write_whole(folder / "report.html", page)
    return summary_of(experiments)
