"""`coresweep plot`, on made-up folders whose right curves are known."""

import re

import matplotlib.style
import pytest
from synthetic_results import LOAD, PLACEMENT, POLICY, legend_of, points_of, write_folder
from typer.testing import CliRunner

from coresweep.cli.app import app
from coresweep.support.errors import InputError
from coresweep_analysis.figures.style import COLUMN_RC, RC
from coresweep_analysis.plot import Request, write_plot
from coresweep_analysis.plot.drawing import draw
from coresweep_analysis.plot.selection import select

BUDGET = "components.driver.budget_us"
CAPACITIES = {"fifo": 150, "round_robin": 250}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """A simulated sweep, and loads measured on a board that has no policy or budget."""
    root = tmp_path_factory.mktemp("plot")

    def model(swept):
        cpu = swept[LOAD] / 10 + swept[BUDGET] / 100
        return {"capacity": CAPACITIES[swept[POLICY]], "cpu_percent": cpu}

    sweep = {POLICY: list(CAPACITIES), BUDGET: [100, 200], LOAD: [300, 100, 200]}
    simulated = write_folder(root / "sim", sweep, model, clients=("a", "b"))
    return [simulated, write_folder(root / "lab", {LOAD: [100, 400]}, target="board")]


def drawn(folders, *ys, **options):
    request = Request(folders, list(ys), **options)
    with matplotlib.style.context(["default", RC, COLUMN_RC]):
        sheet = draw(request, select(request))
        return sheet.finish(), sheet


def curves_of(axes):
    return list(map(points_of, axes.lines))


def test_simulated_and_measured_curves_share_axes_and_each_names_its_target(folders):
    options = {"series": ["tx_policy"], "where": ["budget_us=100.0"], "names": ["Ours", "Rig"]}
    figure, sheet = drawn(folders, "achieved_mbps.a", **options)
    assert curves_of(*figure.axes) == [
        [(100, 100), (200, 150), (300, 150)],
        [(100, 100), (200, 200), (300, 250)],
        [(100, 100), (400, 400)],
    ]
    assert legend_of(figure) == [
        "Ours: FIFO (simulated)",
        "Ours: Round robin (simulated)",
        "Rig (measured on a board)",
    ]
    assert [text.get_text() for text in figure.texts] == ["Simulated and measured on a board"]
    for said in ("Ours: Simulated, not a board", "Rig: Measured on a", "driver budget 100 µs"):
        assert said in sheet.caption


def test_a_key_that_was_not_named_splits_the_curves_and_the_user_is_told(folders):
    selection = select(Request(folders[:1], ["cpu_percent"], series=["tx_policy"]))
    (panel,) = selection.panels
    assert [len({p.swept[BUDGET] for p in curve.points}) for curve in panel.curves] == [1] * 4
    assert f"also differ in {BUDGET}" in selection.advice[0]


def test_x_is_any_swept_key_and_a_folder_without_the_panels_key_is_on_each(folders):
    options = {"x": "budget_us", "where": ["tx_policy=fifo", "load_mbps=100", "load_mbps=300"]}
    figure, _ = drawn(folders[:1], "cpu_percent", **options)
    assert curves_of(*figure.axes) == [[(100, 31), (200, 32)], [(100, 11), (200, 12)]]
    assert figure.axes[0].get_xlabel() == "Driver budget (µs)"
    figure, _ = drawn(folders, "cpu_percent", panels=["tx_policy"], where=["budget_us=200"])
    assert [axes.get_title("left") for axes in figure.axes] == ["FIFO", "Round robin"]
    assert [curves_of(axes)[1] for axes in figure.axes] == [[(100, 10), (400, 40)]] * 2


def test_a_measured_x_is_joined_in_the_order_of_the_load_and_units_get_their_own_panels(folders):
    options = {"x": "achieved_mbps.a", "where": ["tx_policy=fifo", "budget_us=100"], "log_y": True}
    figure, _ = drawn(folders[:1], "rtt_p50_us.a", "rtt_p50_us.b", "cpu_percent", **options)
    rtt, cpu = figure.axes
    assert curves_of(rtt) == [[(100, 100 + n), (150, 200 + n), (150, 300 + n)] for n in (0, 1)]
    assert curves_of(cpu) == [[(100, 11), (150, 21), (150, 31)]] and cpu.get_yscale() == "log"
    assert legend_of(figure) == ["Client a", "Client b"]


def test_names_on_the_x_axis_are_not_joined(folders):
    options = {"x": "tx_policy", "where": ["load_mbps=300", "budget_us=100"]}
    (axes,) = drawn(folders[:1], "achieved_mbps", **options)[0].axes
    assert curves_of(axes) == [[(0, 300), (1, 500)]] and axes.lines[0].get_linestyle() == "None"
    assert [label.get_text() for label in axes.get_xticklabels()] == ["FIFO", "Round robin"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ys": ["cpu_precent"]}, "did you mean cpu_percent?"),
        ({"ys": ["rtt_p99_us.z"]}, "there is no client z; choose from a, b"),
        ({"ys": ["busy_percent.x"]}, "there is no core x"),
        ({"ys": ["ipis_per_packet"]}, "no point that was chosen has a value of ipis_per_packet"),
        ({"x": "load_mpbs"}, "is no key and no column; did you mean load_mbps?"),
        ({"x": "budget_us"}, "some points of lab have no components.driver.budget_us"),
        ({"series": ["tx_polcy"]}, "--series tx_polcy: no key is called 'tx_polcy'; did you mean"),
        ({"series": ["load_mbps"]}, "should each name a different key"),
        (
            {"where": ["tx_policy=round_robbin"]},
            "no point has that value; did you mean round_robin?",
        ),
        ({"where": ["tx_policy"]}, "should be KEY=VALUE"),
        ({"where": ["load_mbps=200"]}, "no point of lab is left"),
        ({"names": ["one"]}, "give one for each of the 2 folders"),
    ],
)
def test_a_mistake_gets_a_suggestion(folders, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        select(Request(folders, **{"ys": ["cpu_percent"]} | options))


def test_what_could_not_be_read_is_refused(tmp_path):
    folder = write_folder(tmp_path, {PLACEMENT: [f"a|b{n}" for n in range(17)], LOAD: [1, 2]})
    with pytest.raises(InputError, match=r"17 curves on a panel.*--panel with system\.placement"):
        select(Request([folder], ["cpu_percent"]))
    with pytest.raises(InputError, match="can't show a value of zero"):
        drawn([folder], "loss_percent", where=["placement=a|b1"], log_y=True)
    with pytest.raises(InputError, match="should end in one of"):
        write_plot(Request([folder], ["cpu_percent"]), tmp_path / "x.jpg")


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("suffix", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")]
)
def test_the_command_writes_the_same_figure_twice_and_spares_a_tex_file(
    folders, tmp_path, suffix, start
):
    (tmp_path / "paper.tex").write_text("mine")
    out, written = tmp_path / f"paper.{suffix}", []
    for _ in range(2):
        words = [
            "plot",
            str(folders[1]),
            "--y",
            "cpu_percent",
            "--title",
            "5% & up",
            "--out",
            str(out),
        ]
        done = CliRunner().invoke(app, words)
        assert done.exit_code == 0 and "Measured on a board" in done.output
        written.append(out.read_bytes())
    assert written[0] == written[1] and written[0].startswith(start)
    assert (
        (tmp_path / "paper.caption.tex").read_text().startswith(r"5\% \& up. Measured on a board")
    )
    assert (tmp_path / "paper.tex").read_text() == "mine"
