"""sDDF's unmodified echo server. CORESWEEP_SDDF holds its build folders, as BOARD/KERNEL.

Each must be built with every domain on core 0, since the tests place the domains themselves.
"""

import os
from pathlib import Path
from statistics import fmean

import pytest

from coresweep.model.sweep import sweep_of
from coresweep.support.files import read_toml
from harness_rig import achieved, results_of, table

FITS = "results/calibration"
SERIES = ["imx8mm-uni", "imx8mm-uni-barriers", "imx8mm-smp-1core", "imx8mm-smp-2core"]
TWO_CORES = "{ethernet_driver = 1, net_virt_tx = 1}"


def busy(result):
    return {row["component"]: row["busy_percent"] for row in result.components}


@pytest.mark.parametrize(
    ("board", "kernel", "system"),
    [
        ("imx8mm_evk", "benchmark", 'kernel = "uniprocessor"'),
        ("imx8mm_evk", "smp-benchmark", f"placement = {TWO_CORES}"),
        ("maaxboard", "benchmark", 'kernel = "uniprocessor"'),
    ],
)
def test_it_gets_a_lease_and_echoes(target, sddf, board, kernel, system):
    (result,) = results_of(
        target,
        f'[system]\nexternal = "{sddf(kernel, board)}"\n{system}\n[traffic]\nload_mbps = 100',
    )
    assert achieved(result) == pytest.approx([100], rel=0.01)
    assert "netif client0 is: 10.0.2.15" in result.console
    assert busy(result)["bench_idle0"] == 0
    assert result.point["cpu_percent"] == pytest.approx(sum(busy(result).values()))
    assert 10 < result.point["cpu_percent"] < 50


def test_load_goes_to_the_domain_that_pd_names(target, sddf):
    (result,) = results_of(
        target,
        f"""
        system.external = "{sddf("smp-benchmark")}"
        clients.a = {{pd = "client1", load_mbps = 300}}
        clients.b = {{pd = "client0", load_mbps = 20}}
        """,
    )
    assert achieved(result) == pytest.approx([300, 20], rel=0.02)
    assert busy(result)["client1"] > 5 * busy(result)["client0"] > 0


def measured(root, board, measure, column="measured"):
    """The board's figures, as the fit's residuals quote them: (series, load) -> value."""
    rows = table(root / FITS / board, "residuals")
    return {
        (row["series"], float(row["load_mbps"])): float(row[column])
        for row in rows
        if row["measure"] == measure
    }


def cpus_of_series(target, root, series, loads, seed):
    """The build that the board ran, as the plan of the fit describes it."""
    settings = read_toml(root / "configs/calibration/imx8mm.toml")["series"][series]
    system = settings["system"] | {"probes": False}
    system["external"] = os.path.expandvars(system["external"])
    document = {
        "system": system,
        "traffic": settings["traffic"] | {"seed": seed, "off_board_rtt": False},
        "sweep": {"traffic.load_mbps": list(loads)},
    }
    points = target.adapt(sweep_of(document, Path("series.toml")).points)
    target.build(points)
    return [target.run(point).point["cpu_percent"] for point in points]


@pytest.mark.usefixtures("sddf", "sdk")
@pytest.mark.parametrize("series", SERIES)
def test_the_fits_published_figures_are_what_the_simulator_gives(target, pytestconfig, series):
    cpus = measured(pytestconfig.rootpath, "imx8mm", "cpu_percent", "simulated")
    saved = {load: cpu for (name, load), cpu in cpus.items() if name == series and load >= 100}
    today = cpus_of_series(target, pytestconfig.rootpath, series, saved, seed=1)
    assert today == pytest.approx(list(saved.values()), rel=0.01)


@pytest.mark.usefixtures("sddf", "sdk")
@pytest.mark.parametrize("series", SERIES)
def test_cpu_is_near_the_boards_with_arrivals_that_the_fit_never_saw(target, pytestconfig, series):
    cpus = measured(pytestconfig.rootpath, "imx8mm", "cpu_percent")
    board = {load: cpu for (name, load), cpu in cpus.items() if name == series}
    simulated = cpus_of_series(target, pytestconfig.rootpath, series, board, seed=99)
    errors = []
    for (load, cpu), ours in zip(board.items(), simulated, strict=True):
        if load < 100:
            assert ours == pytest.approx(cpu, abs=3)
        else:
            errors.append(abs(ours / cpu - 1))
    assert len(errors) == 10
    assert fmean(errors) < 0.08
    claims = {r["series"]: r for r in table(pytestconfig.rootpath / FITS / "imx8mm", "errors")}
    assert 100 * max(errors) < float(claims[series]["left_out_worst_percent"]) + 2


@pytest.mark.parametrize("load", [50, 200, 500, 1000])
def test_components_share_the_cpu_as_on_the_maaxboard(target, sddf, pytestconfig, load):
    names = ("ethernet_driver", "net_virt_rx", "client0_net_copier", "client0", "net_virt_tx")
    figures = (measured(pytestconfig.rootpath, "maaxboard", f"busy_percent of {n}") for n in names)
    board = [each["maaxboard-1core", load] for each in figures]
    (result,) = results_of(
        target,
        f"""
        system.external = "{sddf("benchmark", "maaxboard")}"
        system.machine = "maaxboard"
        system.kernel = "uniprocessor"
        traffic = {{load_mbps = {load}, seed = 99}}
        """,
    )
    ours = [busy(result)[name] for name in names]
    assert ours == pytest.approx(board, abs=5)
    assert [n / sum(ours) for n in ours] == pytest.approx([n / sum(board) for n in board], abs=0.05)


def test_its_passive_timer_is_not_left_stranded_on_an_idle_core(target, sddf):
    """Both clients call it at once, from two cores: seL4 then sends no IPI."""
    (result,) = results_of(
        target,
        f'system.external = "{sddf("smp-benchmark")}"\ntraffic.load_mbps = 20\n'
        "system.placement = {ethernet_driver = 1, net_virt_tx = 1, client0 = 2}",
    )
    assert result.point["carried"]
