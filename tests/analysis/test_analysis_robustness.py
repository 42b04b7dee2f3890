"""The reruns of a ranking, and what the report says of them."""

import csv

import pytest

from coresweep_analysis import read_answer, write_report
from coresweep_analysis.folder import read_folder
from coresweep_analysis.ranking import rank_placements
from coresweep_analysis.robustness import robustness_of
from harness_rig import coresweep, points_of, results_of, table

# Only the cost of sending an IPI is in doubt. At its high end one core is better than two.
PROFILE = """
extends = "imx8mm_unfitted"
[ranges]
{}
"kernel.smp.ipi_send_cycles" = [100, 900000]
"""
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
    known = [f'"{name}" = [1, 1]' for name in point.machine.ranges if "ipi" not in name]
    (folder / "doubt.toml").write_text(PROFILE.format("\n".join(known)))
    (folder / "x.toml").write_text(EXPERIMENT)
    done = coresweep("run", folder / "x.toml", "--out", folder / "x", "--no-figures", "--rerun", 3)
    assert done.returncode == 0, done.stderr
    return folder / "x"


def verdicts(folder):
    results = read_folder(folder)
    found = robustness_of(results, rank_placements(results, results.points))
    return {verdict.entry.name: verdict for verdict in found.verdicts}


@pytest.mark.slow
def test_a_place_that_hangs_on_a_constant_is_named_with_it(folder):
    assert len(table(folder, "reruns")) == 3 * 2
    best, *_ = verdicts(folder).values()
    assert best.entry.name == "isolate_client"
    assert best.overtaken["single_core"] == ["kernel.smp.ipi_send_cycles = 900000"]
    said = "First place is uncertain: it won 1 of 2 reruns with other plausible hardware costs"
    assert said in " ".join(" ".join(write_report(folder)).split())
    page = (folder / "report.html").read_text()
    assert "Beaten by single_core with kernel.smp.ipi_send_cycles = 900000" in page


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
        ('system = {machine = "maaxboard", placement = "two_core"}', "2 cores, smp kernel"),
        ('system.machine = "imx8mm_unfitted"', "unchecked profile"),
    ],
)
def test_a_point_says_how_it_is_beyond_what_was_checked(target, text, beyond):
    (result,) = results_of(target, text)
    assert result.point["extrapolated"] == beyond
