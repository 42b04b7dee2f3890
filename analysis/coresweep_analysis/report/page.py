"""Writes a result folder's page, and the charting library that it loads."""

from collections.abc import Mapping
from pathlib import Path

from plotly.offline import get_plotlyjs

from coresweep.model.metrics import TABLES
from coresweep.model.study import TUNED
from coresweep.store.layout import CHART_LIBRARY, MANIFEST, REPORT, STUDY
from coresweep.store.record import Record
from coresweep.support.files import write_whole
from coresweep_analysis import wording
from coresweep_analysis.answer import Answer, answer_of
from coresweep_analysis.figures import MAX_FIGURES, Drawn, Gallery
from coresweep_analysis.listing import Listing
from coresweep_analysis.listings import listings_of
from coresweep_analysis.ranking import rank_placements
from coresweep_analysis.report.page_data import listing_data, page_data
from coresweep_analysis.report.templates import template
from coresweep_analysis.rerun_commands import rerun_commands
from coresweep_analysis.results import Results
from coresweep_analysis.robustness import contests_of, judged_by, robustness_of
from coresweep_analysis.search import leaders
from coresweep_analysis.search_answer import WINNER_FORMS, winner_stem
from coresweep_analysis.standings import standings_of
from coresweep_analysis.views import ranking_views

PAGE_ROWS = 15  # of a table. The others wait as JSON: a browser lays out few rows quickly
ANSWER_LINES = 12


def write_page(
    results: Results, answer: Answer, gallery: Gallery, listings: list[Listing], folder: Path
) -> None:
    if _has_chart(results):
        write_whole(folder / CHART_LIBRARY, get_plotlyjs())
    write_whole(folder / REPORT, _render(results, answer, gallery, listings, folder))


def write_explorers(study: Path, experiments: Mapping[Path, Results]) -> None:
    """A page with no static figures in each of these folders of a study. They share one library."""
    write_whole(study / CHART_LIBRARY, get_plotlyjs())
    for folder, results in experiments.items():
        up = "../" * len(folder.relative_to(study).parts)
        page = _render(results, answer_of(results), Gallery(), listings_of(results), folder, up)
        write_whole(folder / REPORT, page)


def _has_chart(results: Results) -> bool:
    return len(results.points) > 1 and any(point.ok for point in results.points)


def _is_tuned(folder: Path) -> bool:
    """A study's tuned run drops keys from its experiment's file, which no command can do."""
    run = folder.resolve().parent
    return run.name == TUNED and (run.parent / STUDY).is_file()


def _render(
    results: Results,
    answer: Answer,
    gallery: Gallery,
    listings: list[Listing],
    folder: Path,
    up_to_study: str = "",
) -> str:
    tuned, search = _is_tuned(folder), results.search
    commands = {} if tuned else rerun_commands(results)
    winners = [winner_stem(search, trial) for trial in search.best] if search else []
    best_files = [f"{stem}.{form}" for stem in winners for form in WINNER_FORMS]
    simulated = any(point.target == "sim" for point in results.points)
    contests, aim = contests_of(results), judged_by(results)
    return template("report/report.html.j2").render(
        results=results,
        answer=answer,
        answer_lines=ANSWER_LINES,
        featured=_featured(results),
        gallery=gallery,
        kinds=_by_kind(gallery.figures[1:]),
        max_figures=MAX_FIGURES,
        listings=listings,
        listing_data=listing_data,
        page_rows=PAGE_ROWS,
        data=page_data(results, listings, commands),
        library=_has_chart(results) and up_to_study + CHART_LIBRARY,
        study_page=up_to_study and up_to_study + REPORT,
        tuned=tuned,
        has_commands=bool(commands),
        setup=wording.setup_text(results, results.points),
        load_scope=wording.load_scope(results),
        may_be_rerun=simulated and any(len(among) > 1 for among in contests.values()),
        reruns=[(fixed, robustness_of(among, aim)) for fixed, among in contests.items()],
        files=[
            name
            for name in (*(f"{t}.csv" for t in TABLES), MANIFEST, *best_files)
            if (folder / name).is_file()
        ],
    )


def _by_kind(figures: list[Drawn]) -> dict[str, list[Drawn]]:
    kinds: dict[str, list[Drawn]] = {}
    for figure in figures:
        kinds.setdefault(figure.stem.partition("-")[0], []).append(figure)
    return kinds


def _featured(results: Results) -> list[tuple[str, Record]]:
    """The points that the answer names first, to be drawn under it."""
    if standings := standings_of(results):
        tie = standings.deciding.best
        role = "tied for best" if len(tie) > 1 else "best"
        return [(f"point {each.point.number}, {role}", each.point) for each in tie[:1]]
    if search := results.search:
        shown = leaders(search) if search.has_front else leaders(search)[:1]
        return [(role, trial.point) for role, trial in shown]
    rankings = [rank_placements(results, view.points) for view in ranking_views(results)]
    best = rankings[0][0].capacity.deciding if len(rankings) == 1 else None
    if not best or results.is_emulated(best):
        return []
    return [(f"point {best.number}, {'tied for ' * (rankings[0][0].sharing > 1)}best", best)]
