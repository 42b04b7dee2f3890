"""The fast engine's kernel paths: what they charge, and `coresweep derive`, which measures them."""

from dataclasses import replace

import pytest

from coresweep.experiments.derive.paths import derived
from coresweep.experiments.derive.survey import survey
from coresweep.model.adaptation import changed
from coresweep.model.machine import load_machine
from coresweep.support.errors import InputError
from coresweep.support.paths import ROOT
from harness_rig import coresweep, points_of

SHORT = "traffic = {load_mbps = 100, packets = 600, max_window_packets = 600}\n"
WAIT = "Recv,idles"


def surveyed(target, path, more=""):
    profile = f'extends = "imx8mm_unfitted"\n{more}\n[paths.smp-benchmark]\n{path}'
    points = target.adapt(points_of(SHORT + 'system.machine = "m.toml"', m=profile))
    target.build(points)
    return survey(target, points, 1)


def path(extra=0, code="1", lines=0):
    sizes = f"core_lines = {lines}, thread_lines = {lines}"
    return f'"{WAIT}" = {{extra_cycles = {extra}, {sizes}, code = "{code}"}}'


def cycles(found, name=WAIT):
    return found.paths[name].mean("spent_ps", "passes") * 1200 / 1e6


def test_a_path_adds_its_extra_cycles_to_the_tables_and_to_no_other_path(target):
    plain, dearer = surveyed(target, ""), surveyed(target, path(extra=500))
    assert cycles(plain) == pytest.approx(1602 * 1.2, abs=1)
    assert cycles(dearer) == pytest.approx(cycles(plain) + 500, abs=25)  # and its line of code
    assert cycles(dearer, "IRQ,leaves_idle") == pytest.approx(cycles(plain, "IRQ,leaves_idle"))


@pytest.mark.parametrize("large", [path(code="0-400"), path(lines=255)], ids=["code", "data"])
def test_a_paths_lines_miss_and_evict_those_of_user_code(target, large):
    small, wide = surveyed(target, path()), surveyed(target, large)
    assert cycles(wide) > cycles(small) + 500
    assert wide.user_cycles > 1.01 * small.user_cycles


def test_a_path_that_the_model_lacks_is_named(target):
    with pytest.raises(InputError, match="a kernel path that the model lacks: Recv,dozes"):
        surveyed(target, path().replace("idles", "dozes"))


@pytest.mark.parametrize(
    ("machine", "engine", "label"),
    [
        ('extends = "imx8mm"', "fast", ""),
        ('extends = "imx8mm_fitted"', "fast", "fast engine"),
        ('extends = "imx8mm"\nkernel_slowdown = 2', "fast", "unchecked profile"),
        (f'extends = "imx8mm"\n[paths.smp-benchmark]\n{path()}', "fast", "unchecked profile"),
    ],
)
def test_a_fit_holds_for_the_fast_engine_only_with_its_paths(target, machine, engine, label):
    text = SHORT + f'system = {{machine = "m.toml", engine = "{engine}"}}'
    points = target.adapt(points_of(text, m=machine))
    assert target.run(points[0]).point["extrapolated"] == label


def test_a_path_that_is_written_by_hand_leaves_the_others(tmp_path):
    (tmp_path / "m.toml").write_text(f'extends = "imx8mm"\n[paths.smp-benchmark]\n{path(7)}')
    own, usual = (load_machine(name, tmp_path).paths for name in ("m.toml", "imx8mm"))
    assert own["smp-benchmark"].pop(WAIT).extra_cycles == 7
    del usual["smp-benchmark"][WAIT]
    assert own == usual


@pytest.mark.parametrize("base", ["imx8mm", "imx8mm_unfitted"])
def test_a_fit_of_the_first_model_pays_for_its_kernel_once(tmp_path, base):
    saved = (ROOT / "tests/released/format_1/machines/imx8mm.toml").read_text()
    (tmp_path / "old.toml").write_text(saved.replace('"imx8mm_unfitted"', f'"{base}"'))
    old = load_machine("old.toml", tmp_path)
    assert (old.kernel_slowdown, old.paths, old.sgi_cycles) == (1.38, {}, 0)
    (tmp_path / "new.toml").write_text('extends = "old.toml"\nderived = true\nkernel_slowdown = 1')
    new = load_machine("new.toml", tmp_path)
    assert not new.checked
    assert {each.kernel_slowdown for *_, each in new.at_its_ends("fast")} == {1}


def test_a_board_with_little_ram_runs_and_what_is_left_out_has_no_count(target):
    files = {
        "b": 'extends = "imx8mm_evk"\nram_size = 0x100_0000\ndma_base = 0x4080_0000\n'
        "load_address = 0x4010_0000",
        "m": 'extends = "imx8mm"\nfetch_cycles = 0',
    }
    (point,) = points_of(SHORT + 'system = {board = "b.toml", machine = "m.toml"}', **files)
    figures = target.run(point).point
    assert figures["dtlb_misses_per_packet"] > 0 and "l1i_misses_per_packet" not in figures


def test_derive_overwrites_nothing(tmp_path):
    (tmp_path / "mine.toml").write_text("mine")
    done = coresweep("derive", "imx8mm", "--out", tmp_path / "mine.toml")
    assert (done.returncode, (tmp_path / "mine.toml").read_text()) == (2, "mine")


@pytest.mark.slow
@pytest.mark.usefixtures("sdk")
def test_derived_paths_bring_the_fast_engine_to_the_full_one(target, tmp_path):
    """On another placement than the one that they were measured on."""
    system = 'system = {engine = "full", machine = "imx8mm_unfitted"}\n'
    placements = 'sweep."system.placement" = ["two_core", "a+a_copier|driver|rx_mux+tx_mux"]'
    window = SHORT.replace("600", "4000")  # a short one's batches differ by chance
    measured, other = target.adapt(points_of(system + window + placements))
    start = load_machine("imx8mm_unfitted", tmp_path).with_costs({"kernel_slowdown": 2})
    machine = derived(target, start, {"smp-benchmark": [measured]}, 1, lambda: None)

    def cpu(point, **changes):
        return target.run(changed(point, **changes)).point["cpu_percent"]

    real = cpu(other)
    assert cpu(replace(other, machine=start), engine="fast") > 1.2 * real
    assert cpu(replace(other, machine=machine), engine="fast") == pytest.approx(real, rel=0.04)
