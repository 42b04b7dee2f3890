"""report.html: one page that needs nothing but its own folder."""

import math
from pathlib import Path
from typing import Any

import jinja2

from coresweep.model.metrics import TABLES
from coresweep.model.result import number_in
from coresweep.model.statistics import TIE
from coresweep.store.layout import MANIFEST
from coresweep.store.record import Record
from coresweep_analysis import wording
from coresweep_analysis.answer import Answer
from coresweep_analysis.figures import MAX_FIGURES, Gallery
from coresweep_analysis.listing import Listing
from coresweep_analysis.ranking import Ranked, rank_placements
from coresweep_analysis.rerun_commands import rerun_commands
from coresweep_analysis.results import Results
from coresweep_analysis.robustness import contests_of, judged_by, robustness_of
from coresweep_analysis.search import leaders
from coresweep_analysis.search_answer import WINNER_FORMS, winner_stem
from coresweep_analysis.standings import standings_of
from coresweep_analysis.ties import tolerance
from coresweep_analysis.views import ranking_views

PAGE_ROWS = 15  # of a table. The others wait as JSON: a browser lays out few rows quickly
ANSWER_LINES = 12


def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("coresweep_analysis", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "amount": wording.amount,
        "settings": wording.settings_text,
        "bottleneck": wording.bottleneck_text,
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template(name)


def render(
    results: Results, answer: Answer, gallery: Gallery, listings: list[Listing], folder: Path
) -> str:
    rankings = [
        (view.fixed, rank_placements(results, view.points)) for view in ranking_views(results)
    ]
    commands, search = rerun_commands(results), results.search
    winners = [winner_stem(search, trial) for trial in search.best] if search else []
    best_files = [f"{stem}.{form}" for stem in winners for form in WINNER_FORMS]
    simulated = any(point.target == "sim" for point in results.points)
    contests, aim = contests_of(results), judged_by(results)
    return template("report/report.html.j2").render(
        results=results,
        answer=answer,
        answer_lines=ANSWER_LINES,
        featured=_featured(results, [ranking for _, ranking in rankings]),
        gallery=gallery,
        max_figures=MAX_FIGURES,
        listings=listings,
        page_rows=PAGE_ROWS,
        details={p.number: _details(p, commands.get(p.number, "")) for p in results.every_point},
        has_commands=bool(commands),
        tie=f"{tolerance(aim.column) if aim else TIE:.0%}",
        setup=wording.setup_text(results, results.points),
        load_scope=wording.load_scope(results),
        may_be_rerun=contests and simulated,
        reruns=[(fixed, robustness_of(among, aim)) for fixed, among in contests.items()],
        files=[
            name
            for name in (*(f"{t}.csv" for t in TABLES), MANIFEST, *best_files)
            if (folder / name).is_file()
        ],
    )


def _featured(results: Results, rankings: list[list[Ranked]]) -> list[tuple[str, Record]]:
    """The points that the answer names first, to be drawn under it."""
    if standings := standings_of(results):
        tie = standings.deciding.best
        role = "tied for best" if len(tie) > 1 else "best"
        return [(f"point {each.point.number}, {role}", each.point) for each in tie[:1]]
    if search := results.search:
        shown = leaders(search) if search.has_front else leaders(search)[:1]
        return [(role, trial.point) for role, trial in shown]
    best = rankings[0][0].capacity.deciding if len(rankings) == 1 else None
    if not best or results.is_emulated(best):
        return []
    return [(f"point {best.number}, {'tied for ' * (rankings[0][0].sharing > 1)}best", best)]


def _details(point: Record, command: str) -> list[Any]:
    """As report.js reads them. Each core is its number, its load and its components' loads."""

    def load(percent: float) -> float | None:
        return None if math.isnan(percent) else round(percent, 1)

    held: dict[int, list[Any]] = {}
    for row in point.components:
        held.setdefault(row["core"], []).append(
            [row["component"], load(number_in(row, "busy_percent"))]
        )
    busy = {row["core"] for row in point.cores if row["busy_percent"]}
    cores = [
        [core, load(point.core(core, "busy_percent")), held.get(core, [])]
        for core in sorted(busy | held.keys())
    ]
    return [cores, wording.bottleneck_text(point, labelled=True), command]
