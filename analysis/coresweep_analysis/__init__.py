"""From a result folder to its figures, its report and its answer. See docs/reference/figures.md."""

from pathlib import Path

from coresweep.support.errors import FolderError
from coresweep_analysis.answer import answer_of
from coresweep_analysis.folder import read_folder
from coresweep_analysis.latex import write_latex
from coresweep_analysis.listings import listings_of
from coresweep_analysis.ranking import rank_placements
from coresweep_analysis.results import Results
from coresweep_analysis.robustness import contenders, search_contenders
from coresweep_analysis.views import ranking_views

__all__ = ["FolderError", "leading_points", "points_to_rerun", "read_answer", "write_report"]


def leading_points(folder: Path) -> list[list[int]]:
    """For each ranking, its placements' points at the load that decides it, best first."""
    return _leaders(read_folder(folder))


def points_to_rerun(folder: Path) -> list[list[int]]:
    """As `leading_points`. Of a search, its best point and then its rivals, the nearest first."""
    results = read_folder(folder)
    rivals = [each.point.number for each in search_contenders(results)]
    return [rivals] if len(rivals) > 1 else _leaders(results)


def _leaders(results: Results) -> list[list[int]]:
    rankings = (rank_placements(results, view.points) for view in ranking_views(results))
    leaders = ([each.point.number for each in contenders(results, ranking)] for ranking in rankings)
    return [numbers for numbers in leaders if len(numbers) > 1]


def read_answer(folder: Path) -> list[str]:
    """What `write_report` returns, with nothing drawn or written."""
    return answer_of(read_folder(folder)).for_terminal()


def write_report(folder: Path, *, column_width: bool = False) -> list[str]:
    """Redraw figures/, tables/ and report.html, and return the answer as lines for a terminal.
    With `column_width`, figures/ also gets figures for one column of a paper."""
    from coresweep_analysis.figures import redraw  # here, since matplotlib is slow to import
    from coresweep_analysis.report import write_page

    results = read_folder(folder)
    answer = answer_of(results)
    gallery = redraw(results, folder / "figures", column_width=column_width)
    listings = listings_of(results)
    write_latex(results, listings, folder / "tables")
    write_page(results, answer, gallery, listings, folder)
    return answer.for_terminal()
