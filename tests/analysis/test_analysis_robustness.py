"""The reruns of a ranking, and what the report says of them."""

import csv
from pathlib import Path

import pytest

from coresweep.cli.options import reruns_asked
from coresweep.experiments import reruns
from coresweep.model.machine import CROSS_CORE, load_machine
from coresweep.model.result import Result
from coresweep.store.record import Record
from coresweep_analysis import read_answer, write_report
from coresweep_analysis.folder import read_folder
from coresweep_analysis.ranking import rank_placements
from coresweep_analysis.robustness import Contender, contenders, first_place_text, robustness_of
from harness_rig import coresweep, points_of, results_of, table

# Only the cost of sending an IPI is in doubt. At its high end one core is better than two.
PROFILE = """
extends = "imx8mm_unfitted"
[ranges]
{}
sgi_cycles = [100, 900000]
"""
ACROSS = "reruns with sgi_cycles at the ends of its interval, counting ties."
TESTS = Path(__file__).parents[1]
EXPERIMENT = """
system.machine = "doubt.toml"
clients.a.work = 20
traffic = {load_mbps = 950, packets = 600, max_warmup_packets = 1000}
sweep."system.placement" = ["single_core", "isolate_client", "isolate_driver"]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reruns")
    (point,) = points_of('system.machine = "imx8mm_unfitted"')
    known = [f'"{name}" = [1, 1]' for name in point.machine.ranges if name != "sgi_cycles"]
    (folder / "doubt.toml").write_text(PROFILE.format("\n".join(known)))
    (folder / "x.toml").write_text(EXPERIMENT)
    done = coresweep("run", folder / "x.toml", "--out", folder / "x", "--no-figures", "--rerun", 3)
    assert done.returncode == 0, done.stderr
    return folder / "x"


def verdicts(folder):
    results = read_folder(folder)
    found = robustness_of(contenders(results, rank_placements(results, results.points)))
    return {verdict.entry.name: verdict for verdict in found.verdicts}


@pytest.mark.slow
def test_a_place_that_hangs_on_a_constant_is_named_with_it(folder):
    assert len(table(folder, "reruns")) == 3 * 2
    best, *_ = verdicts(folder).values()
    assert best.entry.name == "isolate_client"
    assert best.overtaken["single_core"] == ["sgi_cycles = 900000"]
    said = f"First place is uncertain: it won 1 of 2 {ACROSS}"
    assert said in " ".join(" ".join(write_report(folder)).split())
    page = (folder / "report.html").read_text()
    assert "Beaten by single_core with sgi_cycles = 900000" in page


@pytest.mark.slow
def test_it_holds_within_a_tie_and_is_unknown_without_a_result(folder):
    path, rows = folder / "reruns.csv", table(folder, "reruns")
    saved = path.read_bytes()

    def first_with(**changes):
        with path.open("w") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            same = {"status": "ok", "carried": "true", "cpu_percent": 50}
            writer.writerows([row | same for row in rows[:-1]] + [rows[-1] | same | changes])
        return verdicts(folder)["isolate_client"]

    assert first_with(cpu_percent=49.5).holds
    assert "First place is robust: it won 2 of 2 reruns" in " ".join(read_answer(folder))
    assert first_with(cpu_percent=10, carried="false").holds
    assert first_with(cpu_percent=48).overtaken
    assert first_with(status="failed").unknown
    assert verdicts(folder)["isolate_client"].wins == 1
    path.write_bytes(saved)


@pytest.mark.slow
def test_a_later_run_leaves_no_stale_reruns(folder, tmp_path):
    (tmp_path / "x").mkdir()
    for name in ("manifest.json", "reruns.csv", "journal.jsonl"):
        (tmp_path / "x" / name).write_bytes((folder / name).read_bytes())
    coresweep("run", folder.parent / "x.toml", "--out", tmp_path / "x", "--no-figures")
    assert table(tmp_path / "x", "points") == table(folder, "points")
    assert not (tmp_path / "x/reruns.csv").exists()


def answer_to(folder, command, *arguments):
    out = folder.with_name(f"{command}-again")
    done = coresweep(command, folder.with_suffix(".toml"), "--out", out, "--no-figures", *arguments)
    assert done.returncode == 0, done.stderr
    return " ".join(done.stdout.split()), table(out, "reruns")


@pytest.mark.slow
def test_each_rerun_of_a_ranking_by_capacity_finds_its_own(folder):
    # A collapsed system takes many trials, so this range is a likely one.
    mild = folder.with_name("doubt.toml").read_text().replace("900000", "3000")
    folder.with_name("mild.toml").write_text(mild)
    settings = ("traffic.find_capacity=true", "system.machine=mild.toml", "traffic.packets=200")
    settings += ("clients.a.work=0", "traffic.payload=64", "traffic.max_window_packets=8000")
    text, rows = answer_to(folder, "run", "--rerun=1", *(f"--set={each}" for each in settings))
    assert f"of 2 {ACROSS}" in text and len({row["point"] for row in rows}) == 2
    assert len({row["capacity_mbps"] for row in rows}) > 2


@pytest.mark.slow
def test_a_search_is_rerun_outside_its_budget(folder):
    goal = ("--minimise=cpu_percent", "--require=cores_used>=2", "--set=traffic.load_mbps=200")
    goal += ("--require=cpu_percent<=60",)
    text, rows = answer_to(folder, "search", *goal, "--budget=3", "--rerun=3")
    assert f"of 2 {ACROSS} It broke the constraints in 1." in text
    assert "Tried 3 of 3" in text and len(rows) == 3 * 2
    assert (rows[0]["eligible"], rows[0]["objective"]) == ("true", rows[0]["cpu_percent"])


@pytest.mark.parametrize(("capacity_mbps", "wins"), [(400, 1), (505, 1), (600, 0)])
def test_capacity_and_not_cpu_decides_a_rerun_that_has_one(capacity_mbps, wins):
    def leader(rank, **figures):
        row = {"constant": "sgi_cycles", "value": 10, "status": "ok", "carried": True} | figures
        return Contender(str(rank), rank, str(rank), Record("ok", reruns=[row]))

    best = leader(1, capacity_mbps=500, cpu_percent=150)
    rival = leader(2, capacity_mbps=capacity_mbps, cpu_percent=100)
    assert robustness_of([best, rival]).verdicts[0].wins == wins


def leader(rank, usual, *reruns):
    """`usual` and each rerun are whether the load is carried, and the CPU."""
    names = ("carried", "cpu_percent", "undecided")
    rows = [
        {"constant": "sgi_cycles", "value": n, "status": "ok"}
        | dict(zip(names, each, strict=False))
        for n, each in enumerate(reruns)
    ]
    point = Record("ok", point=dict(zip(names, usual, strict=False)), reruns=rows)
    return Contender(f"p{rank}", rank, str(rank), point)


def test_no_cost_is_blamed_for_a_loss_that_happens_with_none_changed():
    lower = leader(3, (True, 40), (True, 40), (True, 40))
    among = [leader(1, (True, 30), (True, 30), (True, 30)), leader(2, *[(False, 20)] * 3), lower]
    second = robustness_of(among).verdicts[1]
    assert (second.behind, second.overtaken, second.holds) == (["p3"], {}, False)


def test_a_winner_that_misses_its_load_says_so_even_if_its_rival_does_too():
    best = leader(1, (True, 30), (True, 30), (False, 30), (False, 30, True))
    among = [best, leader(2, (True, 40), (True, 40), (False, 40), (True, 40))]
    text = first_place_text(among)
    assert "uncertain: it won 1 of 3" in text
    assert text.endswith("It missed its load in 1. There was no verdict in 1.")


def test_closed_loops_are_judged_by_throughput():
    among = [leader(1, (True, 90), (True, 90)), leader(2, (True, 10), (True, 10))]
    for each, mbps in zip(among, (500, 100), strict=True):
        each.point.flows = [{"outstanding": 4, "achieved_mbps": mbps}]
        each.point.reruns[0]["achieved_mbps"] = mbps
    assert robustness_of(among).verdicts[0].holds


def varied(machine, engine, **options):
    return {name for name, _, _ in machine.at_its_ends(engine, **options)}


@pytest.mark.parametrize("engine", ["fast", "full"])
def test_the_costs_that_cross_cores_are_varied_however_well_they_are_known(engine):
    machine = load_machine("imx8mm_unfitted", TESTS)
    machine.ranges.update(shared_line_cycles=[50, 55], l2_cycles=[13, 14])
    assert varied(machine, engine, cross_core_only=True) == set(CROSS_CORE)
    assert varied(machine, engine) > {*CROSS_CORE, "dram_cycles"}
    assert "l2_cycles" not in varied(machine, engine)


@pytest.mark.parametrize("name", ["imx8mm", "imx8mm_unfitted"])
def test_an_earlier_releases_profile_has_its_own_costs_that_cross_cores(name):
    machine = load_machine(f"released/format_1/machines/{name}.toml", TESTS)
    crossing = varied(machine, "fast", cross_core_only=True)
    assert crossing >= {"shared_line_cycles", "kernel.smp.ipi_send_cycles"}
    assert "dram_cycles" not in crossing


def test_an_older_folder_says_that_every_cost_was_varied():
    text = " ".join(" ".join(read_answer(TESTS / "analysis/saved_by_0.1.0/sweep")).split())
    assert "of 22 reruns with each of 11 uncertain hardware costs at the ends" in text


def test_reruns_come_with_the_figures_or_when_asked_for():
    assert reruns_asked("sim", None, False, True) == reruns.Reruns(None, cross_core_only=True)
    assert reruns_asked("sim", None, True, False) == reruns.Reruns(None, cross_core_only=False)
    assert reruns_asked("sim", None, False, False) is None
    assert reruns_asked("sim", 0, True, True) is None
    assert reruns_asked("board", 3, False, True) is None


@pytest.mark.parametrize(("window_us", "leaders"), [(1e3, 6), (1e9, 2)])
def test_two_leaders_are_rerun_however_long_they_take(window_us, leaders, monkeypatch, tmp_path):
    class Instant:
        def __init__(self, *_):
            pass

        def measure(self, points, _):
            return [Result("failed")] * len(points)

    monkeypatch.setattr(reruns, "Measurer", Instant)
    points = points_of('system.machine = "imx8mm_unfitted"') * 8
    results = [Result("ok", point={"window_us": window_us})] * 8
    asked = reruns.Reruns(None, cross_core_only=True)
    reruns.rerun_leaders(asked, points, results, [list(range(8))], None, tmp_path, 1, None)
    assert len(table(tmp_path, "reruns")) == leaders * 2 * len(CROSS_CORE)


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("text", "beyond"),
    [
        ('system.placement = "two_core"', ""),
        ("system.placement = {a = 1, rx_mux = 2}", "3 cores"),
        ("traffic = {payload = 64, load_mbps = 10}", "payload size"),
        ("clients = {a.load_mbps = 100, b.load_mbps = 100}", "2 clients"),
        ('system.kernel_config = "release"', "release kernel"),
        ("clients.a.work = 60", "client work, overload"),
        ("clients.a = {replies = 2, load_mbps = 100}", "several replies"),
        ('system = {machine = "maaxboard", placement = "two_core"}', "2 cores, smp kernel"),
        ('system.machine = "imx8mm_unfitted"', "unchecked profile"),
    ],
)
def test_a_point_says_how_it_is_beyond_what_was_checked(target, text, beyond):
    (result,) = results_of(target, text)
    assert result.point["extrapolated"] == beyond
