"""From a result folder to its figures, its report and its answer. See docs/reference/figures.md."""

from collections.abc import Iterable
from pathlib import Path

from coresweep.model.objective import Objective
from coresweep.support.errors import FolderError
from coresweep_analysis.answer import answer_of
from coresweep_analysis.folder import read_folder
from coresweep_analysis.latex import write_latex
from coresweep_analysis.listings import listings_of
from coresweep_analysis.ranking import rank_placements
from coresweep_analysis.robustness import Contender, contenders, contests_of
from coresweep_analysis.views import ranking_views

__all__ = ["FolderError", "leading_points", "points_to_rerun", "read_answer", "write_report"]


def leading_points(folder: Path) -> list[list[int]]:
    """For each ranking, its placements' points at the load that decides it, best first."""
    results = read_folder(folder)
    rankings = (rank_placements(results, view.points) for view in ranking_views(results))
    return _numbers(contenders(results, ranking) for ranking in rankings)


def points_to_rerun(folder: Path) -> list[list[int]]:
    """As `leading_points`. With an objective, the best point and then its rivals."""
    results = read_folder(folder)
    return _numbers(contests_of(results).values())


def _numbers(contests: Iterable[list[Contender]]) -> list[list[int]]:
    return [[each.point.number for each in among] for among in contests if len(among) > 1]


def read_answer(folder: Path) -> list[str]:
    """What `write_report` returns, with nothing drawn or written."""
    return answer_of(read_folder(folder)).for_terminal()


def write_report(
    folder: Path, *, column_width: bool = False, objective: Objective | None = None
) -> list[str]:
    """Redraw figures/, tables/ and report.html, and return the answer as lines for a terminal.
    With `column_width`, figures/ also gets figures for one column of a paper."""
    from coresweep_analysis.figures import redraw  # here, since matplotlib is slow to import
    from coresweep_analysis.report import write_page

    results = read_folder(folder, objective)
    answer = answer_of(results)
    gallery = redraw(results, folder / "figures", column_width=column_width)
    listings = listings_of(results)
    write_latex(results, listings, folder / "tables")
    write_page(results, answer, gallery, listings, folder)
    return answer.for_terminal()
