"""configs/external/sddf.toml, which is sDDF's unmodified echo server, on each target."""

import json

import pytest

from coresweep.model.image import load_image
from coresweep.support.paths import CONFIGS, LABS
from harness_rig import BOARD, QEMU_VIRT, coresweep, table
from lab_rig import left_running

CONFIG = CONFIGS / "external/sddf.toml"
LIGHT = ("traffic.load_mbps=2", "traffic.packets=100", "traffic.warmup_s=0.3")
TWO_CORES = "system.placement={ethernet_driver = 1, net_virt_tx = 1}"
pytestmark = pytest.mark.slow


@pytest.fixture
def built_for_qemu(sddf, qemu):
    if not (path := sddf("smp-release", QEMU_VIRT.name)).is_file():
        pytest.skip(f"NOT TESTED AGAINST THE REAL sDDF IN QEMU: there is no {path}")


def options(*settings):
    return [word for each in settings for word in ("--set", each)]


def run(out, *more):
    done = coresweep("run", CONFIG, "--out", out, "--no-figures", *more)
    assert done.returncode == 0, done.stderr
    return table(out, "points")


def assert_it_echoed(out, count):
    """A busy host may leave the generator behind, which says nothing of the system."""
    points, flows = table(out, "points"), table(out, "flows")
    assert len({point["placement"] for point in points}) == count
    assert all(each["status"] == "ok" or "behind" in each["reason"] for each in points), points
    assert all(flow["corrupt"] == "0" and float(flow["loss_percent"]) < 50 for flow in flows)
    assert all("no evidence of speed" in p["caveat"] and not p["cpu_percent"] for p in points)


def test_the_engines_agree_on_each_placement(sddf, sdk, tmp_path):
    fast = run(tmp_path / "fast")
    full = run(tmp_path / "full", *options("system.engine=full"))
    assert len({point["placement"] for point in fast}) == 4
    for one, other in zip(fast, full, strict=True):
        assert one["placement"] == other["placement"]
        assert one["carried"] == other["carried"] == "true"
        assert float(one["cpu_percent"]) == pytest.approx(float(other["cpu_percent"]), rel=0.1)
        assert (float(other["ipis_per_packet"]) > 0.1) == ("|" in other["placement"])


@pytest.mark.usefixtures("built_for_qemu")
def test_each_placement_echoes_in_qemu(tmp_path):
    done = coresweep(
        "run", CONFIG, "--out", tmp_path, "--no-figures", "--target", "qemu", *options(*LIGHT)
    )
    assert done.returncode < 2, done.stderr
    assert_it_echoed(tmp_path, 4)
    (built,) = json.loads((tmp_path / "manifest.json").read_text())["external_systems"]
    assert QEMU_VIRT.name in built
    assert not left_running(tmp_path)


@pytest.mark.usefixtures("built_for_qemu")
def test_a_lab_files_board_chooses_the_build_and_a_shortlist_predicts_with_another(tmp_path):
    run(tmp_path / "sim", *options("traffic.load_mbps=100", "traffic.packets=300"))
    lab = ("--target", "board", "--lab", LABS / "stand_in.toml", *options(*LIGHT))
    done = coresweep(
        "shortlist", tmp_path / "sim", "--top", 1, "--out", tmp_path / "real", "--no-figures", *lab
    )
    assert done.returncode < 2, done.stderr
    assert_it_echoed(tmp_path / "real", 1)
    assert "cpu_percent" in {row["column"] for row in table(tmp_path / "real", "predicted")}


@pytest.mark.usefixtures("built_for_qemu")
def test_the_load_never_goes_to_a_domain_that_leased_the_clients_address(tmp_path):
    """One of sDDF's two clients gets 10.0.2.15, and which one is up to the guest."""
    (tmp_path / "x.toml").write_text(
        f'extends = "{CONFIG}"\nsweep."clients.a.pd" = ["client0", "client1"]\n'
    )
    static = options(*LIGHT, "system.placement=single_core", 'network.addresses=["10.0.2.15"]')
    out = tmp_path / "out"
    coresweep("run", tmp_path / "x.toml", "--out", out, "--no-figures", "--target", "qemu", *static)
    assert sum("10.0.2.15 is leased to client" in p["reason"] for p in table(out, "points")) == 1


def test_an_image_is_made_from_files_on_the_search_path(sddf, sdk, tmp_path):
    built = sddf("smp-benchmark")
    symbols = 'path="echo0.elf" path_for_symbols="echo0.elf"'
    (tmp_path / "x.system").write_text(built.read_text().replace('path="echo0.elf"', symbols))
    asked = options(
        f"system.external={tmp_path}/x.system", f'system.search_path=["{built.parent}"]'
    )
    done = coresweep("build", CONFIG, "--point", 0, "--out", tmp_path / "out", *asked)
    assert done.returncode == 0, done.stderr
    assert "client0" in load_image(tmp_path / "out/loader.img", BOARD).report.domains


def test_an_image_has_the_placement_and_the_scheduling(sddf, sdk, tmp_path):
    asked = options(TWO_CORES, "components.client0.priority=90")
    done = coresweep("build", CONFIG, "--out", tmp_path, *asked)
    assert done.returncode == 0, done.stderr
    threads = load_image(tmp_path / "loader.img", BOARD).report.domains
    assert {name for name in threads if threads[name].core} == {"ethernet_driver", "net_virt_tx"}
    assert threads["client0"].priority == 90
