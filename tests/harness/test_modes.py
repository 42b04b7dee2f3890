"""Each component is linked with the modes that its experiment asks for, and no more is linked."""

from dataclasses import replace

import pytest

from coresweep.model.roles import MODES, ROLES
from coresweep.support.paths import COMPONENTS, stems
from coresweep.system.modes import program_variants
from coresweep.targets.sim.target import SimTarget
from harness_rig import QEMU_VIRT, points_of


@pytest.mark.parametrize("folder", MODES)
def test_each_mode_is_a_file(folder):
    assert sorted(MODES[folder]) == stems(COMPONENTS / folder, ".c")
    assert [not cases for cases in MODES[folder].values()][-2:] == [False, True]  # the default


@pytest.mark.parametrize("program", ROLES)
def test_a_modes_name_says_which_folder_it_is_from(program):
    names = [mode for folder in ROLES[program].modes for mode in MODES[folder]]
    assert len(names) == len(set(names))


@pytest.mark.parametrize(
    ("text", "component", "name"),
    [
        ("", "driver", "driver"),
        ('system.signalling = "always"', "driver", "driver-always-unmoderated"),
        ('system.signalling = "on_demand"', "rx_mux", "rx_mux-on_demand-mux_drops"),
        ('system.driver = "split"', "driver", "driver-rx_moderated-split"),
        ('system.muxes = "split"', "tx_mux", "tx_mux-split"),
        ('system.pipeline = "forwarder"', "a", "client-shared"),
        ("clients.a.tx_copier = true", "a_tx_copier", "copier-tx"),
        ('clients.a.app = "bad_tx_tail"', "a", "client-insistent"),
    ],
)
def test_a_variant_is_named_by_its_modes(text, component, name):
    assert program_variants(*points_of(text))[component].name == name


def test_the_mux_drops_for_a_nic_that_never_does():
    (point,) = points_of("")
    assert program_variants(replace(point, board=QEMU_VIRT))["rx_mux"].modes == ("mux_drops",)


def test_only_the_variants_that_run_are_built():
    target = SimTarget()
    target.build(points_of('sweep."system.muxes" = ["single", "split"]'))
    (elfs,) = target._builds.values()
    usual = {"driver", "rx_mux", "copier", "client", "tx_mux", "arp", "timer"}
    split = {"rx_mux-split", "rx_mux_free", "tx_mux-split", "tx_mux_free"}
    assert set(elfs) == {f"{name}.elf" for name in usual | split}
