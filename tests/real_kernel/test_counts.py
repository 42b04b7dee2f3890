"""The simulator against the real kernel in QEMU, in instructions and kernel entries a packet."""

import pytest

from compare_counts import SYSTEMS, both_sides
from coresweep.build.image import build_image, sdk_programs
from coresweep.model.adaptation import for_image
from coresweep.model.system_table import System
from coresweep.support.errors import InputError
from coresweep.targets.count.packets import count_packets
from coresweep.targets.count.table import UNKNOWN
from harness_rig import QEMU_VIRT, points_of, require_sdk


@pytest.mark.parametrize("system", ["release", "smp-release, two_core"])
def test_a_lone_packet_costs_the_same_within_a_tenth(system):
    require_sdk(QEMU_VIRT, system.partition(",")[0], boots=True)
    simulated, emulated = both_sides(system, packets=200)
    ours, theirs = simulated.user_instructions, emulated.user_instructions
    assert sum(ours.values()) == pytest.approx(sum(theirs.values()), rel=0.1)
    assert simulated.kernel_entries == pytest.approx(emulated.kernel_entries, rel=0.1)
    for name in ("rx_mux", "a_copier", "a", "tx_mux"):
        assert ours[name] == pytest.approx(theirs[name], rel=0.1), name


def test_with_the_same_library_the_muxes_and_copier_agree_closely(monkeypatch):
    """Not lazy: there, how many sent buffers come back at once depends on the NIC's speed."""
    require_sdk(QEMU_VIRT, "release", boots=True)
    monkeypatch.setitem(SYSTEMS, "release", SYSTEMS["release"] + '\nsignalling = "on_demand"')
    system = System(kernel="uniprocessor", kernel_config="release")

    def with_qemus_library(board, variants, **_):
        """The name picks the SDK's folder. Another board's may come from another compiler."""
        renamed = board.model_copy(update={"name": QEMU_VIRT.name})
        return sdk_programs(system, renamed, variants=variants)

    monkeypatch.setattr("coresweep.targets.sim.target.build_components", with_qemus_library)
    simulated, emulated = both_sides("release", packets=200)
    for name in ("rx_mux", "a_copier", "tx_mux"):
        ours, theirs = simulated.user_instructions[name], emulated.user_instructions[name]
        assert ours == pytest.approx(theirs, rel=0.002), name


def test_bursts_share_their_kernel_entries_and_an_image_alone_will_do(tmp_path):
    require_sdk(QEMU_VIRT, "release", boots=True)
    (point,) = points_of('system = {kernel = "uniprocessor", probes = false}')
    build_image(for_image(point, QEMU_VIRT), tmp_path / "a,b")
    (tmp_path / "a,b/report.txt").unlink()
    counts = count_packets(tmp_path / "a,b/loader.img", packets=128)
    assert list(counts[1].by_domain("user_instructions")) == [UNKNOWN]
    for measure in ("kernel_entries", "kernel_instructions"):
        lone = counts[1].total(measure)
        assert counts[8].total(measure) == pytest.approx(lone / 8, rel=0.25)
        assert counts[32].total(measure) < lone / 16


def test_bad_input_is_refused(qemu, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no such file"):
        count_packets(tmp_path / "loader.img")
    (tmp_path / "loader.img").write_bytes(b"\0\0\0\x14")  # a branch to itself
    with pytest.raises(InputError, match="a burst has"):
        count_packets(tmp_path / "loader.img", bursts=[0])
    with pytest.raises(InputError, match="QEMU exited"):
        count_packets(tmp_path / "loader.img", cores=100)
    monkeypatch.setattr("coresweep.targets.count.guest.BOOT_S", 1)
    with pytest.raises(InputError, match="echoed nothing"):
        count_packets(tmp_path / "loader.img")
