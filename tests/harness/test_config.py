"""Bad input is refused before any build, naming the file, the key and what would be right."""

import pytest

from coresweep.model.sweep import load_sweep
from coresweep.support.errors import InputError
from coresweep.support.paths import ROOT
from harness_rig import coresweep, points_of

THIRTY_CLIENTS = "".join(f"[clients.c{i}]\n" for i in range(30))

REFUSED = {
    "[system]\ncorse = 2": ("system.corse", "did you mean cores?"),
    "[System]\ncores = 2": ("System", "did you mean system?"),
    "[sweeps]\nx = [1]": ("sweeps", "did you mean sweep?"),
    "cores = 2": ("cores belongs in [system]",),
    "[traffic]\nwork = 2": ("work belongs in [clients.NAME]",),
    "[system]\ncores = 0": ("system.cores", "greater than or equal to 1"),
    "[system]\ncores = true": ("system.cores", "integer"),
    '[system]\ntx_policy = "round-robin"': ("system.tx_policy", "did you mean round_robin?"),
    '[system]\nkernel = "SMP"': ("system.kernel", "'smp'"),
    '[system]\nmachine = "imx8m"': ("system.machine", "did you mean imx8mm?"),
    "[traffic]\npayload = 1473": ("traffic.payload", "1472"),
    "[traffic]\nload_mbps = nan": ("traffic.load_mbps", "finite"),
    '[traffic]\nload_mbps = "100"': ("traffic.load_mbps", "number"),
    "[traffic]\nload_mbps = [1, 2]": ("traffic.load_mbps", "[sweep]"),
    "[traffic]\nload_mbps = 1,5": ("not valid TOML", "line 2"),
    '[sweep]\n"traffic.load" = [1]': ("traffic.load", "did you mean"),
    '[sweep]\n"traffic.load_mbps" = []': ("traffic.load_mbps", "at least one"),
    '[sweep]\n"traffic.load_mbps" = [100, -1]': ("traffic.load_mbps", "not -1"),
    '[sweep]\n"clients.b.work" = [1]': ("clients.b.work", "no such client"),
    "[sweep]\nload_mbps = [1]": ("load_mbps", "whole path"),
    '[clients.a]\nload_mbps = 5\n[sweep]\n"traffic.load_mbps" = [1]': ("would change nothing",),
    "[system]\nplacement = {driver = 4}": ("system.placement", "driver is on core 4", "0 to 3"),
    '[system]\nplacement = "a|rxmux"': ("system.placement", "did you mean rx_mux?"),
    '[system]\nplacement = "a|a+driver"': ("system.placement", "a twice"),
    '[system]\nplacement = "two_cores"': ("system.placement", "did you mean two_core?"),
    '[system]\nplacement = "a|driver_tx"': ("system.placement", "no 'driver_tx'"),
    '[system]\nkernel = "uniprocessor"\nplacement = "two_core"': ("system.kernel", "only 0"),
    "[components.driver]\nbudget_us = 500": ("components.driver.budget_us", "period_us (400)"),
    "[components.a]\nbudget_us = 30\nperiod_us = 9_000_000": ("components.a.period_us", "shorten"),
    "[components.a]\npriority = 200": ("components.a.priority", "components.timer.priority"),
    "[components.copier]\npriority = 1": ("components.copier", "did you mean a_copier?"),
    "[clients.driver]": ("clients.driver", "rename"),
    "[clients.a]\n[clients.a_copier]": ("a_copier", "rename"),
    '[clients."<a>"]': ("'<a>'", "a letter"),
    THIRTY_CLIENTS: ("65 protection domains", "allows 63"),
    '[system]\nplacement = "all"\n' + "".join(f"[clients.c{i}]\n" for i in range(5)): ("limit",),
}


@pytest.mark.parametrize("text", REFUSED, ids=lambda text: text[:50])
def test_bad_input_is_explained(text):
    with pytest.raises(InputError) as raised:
        points_of(text)
    for part in ("x.toml", *REFUSED[text]):
        assert part in str(raised.value)


def test_bad_input_exits_2_before_anything_is_built_or_written(tmp_path, monkeypatch):
    monkeypatch.setenv("CORESWEEP_CACHE", str(tmp_path / "cache"))
    (tmp_path / "x.toml").write_text('[sweep]\n"system.cores" = [2, 0]')
    done = coresweep("run", tmp_path / "x.toml", "--out", tmp_path / "out")
    assert done.returncode == 2
    assert "system.cores" in done.stderr and "Traceback" not in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["x.toml"]


def test_an_empty_file_is_the_documented_default():
    (point,) = points_of("")
    assert list(point.experiment.clients) == ["a"]
    assert set(point.placement.values()) == {0}
    by_priority = sorted(point.components.values(), key=lambda component: -component.priority)
    order = ["timer", "driver", "tx_mux", "rx_mux", "a_copier", "arp", "a"]
    assert [component.name for component in by_priority] == order
    assert (by_priority[1].budget_us, by_priority[1].period_us) == (100, 400)


def test_a_sweep_is_the_product_of_its_lists_quoted_or_not():
    points = points_of('[sweep]\n"clients.a.work" = [0, 3]\ntraffic.load_mbps = [1, 2.5]')
    pairs = [(p.experiment.clients["a"].work, p.experiment.load_mbps("a")) for p in points]
    assert pairs == [(0, 1), (0, 2.5), (3, 1), (3, 2.5)]


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    clean = ROOT / "configs/policies_link.toml"
    saved = tmp_path / clean.name
    saved.write_text(clean.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert load_sweep(saved).points == load_sweep(clean).points
    saved.write_text(clean.read_text(), encoding="utf-16")
    with pytest.raises(InputError, match="save it as UTF-8"):
        load_sweep(saved)


def test_a_machine_profile_can_extend_another():
    changes = 'extends = "imx8mm"\nclock_mhz = 1800\n[kernel.smp]\nirq_cycles = 1'
    (mine,) = points_of('[system]\nmachine = "mine.toml"', mine=changes)
    (shipped,) = points_of("")
    assert mine.machine.constants("smp") == shipped.machine.constants("smp") | {
        "clock_mhz": 1800,
        "irq_cycles": 1,
    }
    with pytest.raises(InputError, match="did you mean clock_mhz"):
        points_of('[system]\nmachine = "mine.toml"', mine='extends = "imx8mm"\nclock_hz = 1')
    with pytest.raises(InputError, match="extends itself"):
        points_of('[system]\nmachine = "mine.toml"', mine='extends = "mine.toml"')


def test_a_window_spans_twenty_turns_of_clients_that_share_a_core():
    text = "[clients.a]\n[clients.b]\n[components.b]\nbudget_us = 20_000\n[system]\nplacement = "
    assert points_of(text + '"two_clients"')[0].window_packets == 2000
    (shared,) = points_of(text + '"single_core"')
    assert shared.window_packets * 1472 * 8 / 500 == pytest.approx(20 * 20_000, rel=0.001)
