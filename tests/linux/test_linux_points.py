"""What an experiment asks of a simulated Linux, short of running it."""

import pytest

from coresweep.build.image import variant_of
from coresweep.experiments.provenance import point_key
from coresweep.experiments.trace.recording import record
from coresweep.support.errors import InputError
from coresweep.system.echo_server import server_arguments
from coresweep.targets.sim.linux import failure_of, warning_in
from harness_rig import points_of

LINUX = 'system.os = "linux"\n'


@pytest.mark.parametrize(
    ("text", "placements"),
    [
        ("", [{}]),
        ('system.placement = "unpinned"', [{}]),
        ('system.placement = "two_core"', [{"driver": 0, "a": 1}]),
        ('system.placement = "a||driver"', [{"driver": 2, "a": 0}]),
        ('system.placement = "all"', [{"driver": 0, "a": 0}, {"driver": 1, "a": 0}]),
        ('system.placement = "all"\nsystem.cores = 1', [{"driver": 0, "a": 0}]),
        ('system.placement = {a = 3}\nsystem.pipeline = "monolithic"', [{"driver": 3, "a": 3}]),
    ],
)
def test_a_placement_gives_the_cores_of_the_interrupt_and_the_servers(target, text, placements):
    assert [point.placement for point in target.adapt(points_of(LINUX + text))] == placements


def test_the_server_is_told_its_batch_and_its_cores(target):
    text = 'linux.batch = 8\nsystem.placement = "driver+b|a"\nclients = {a = {}, b = {work = 2}}'
    (point,) = target.adapt(points_of(LINUX + text))
    assert server_arguments("xy", point) == "--batch=8 x:1:0=1:0:1235:1 y:1:2=1:0:1235:0"


def test_each_system_is_measured_once_for_what_it_has_and_linux_booted_once(target):
    sweep = """
    [sweep]
    "system.os" = ["sel4", "linux"]
    "system.tx_policy" = ["fifo", "priority"]
    "system.placement" = ["single_core", "isolate_copier", "isolate_driver"]
    "linux.batch" = [1, 32]
    """
    points = target.adapt(points_of(sweep))
    ours, linux = points[:12], points[12:]
    runs = [len({point_key(point, {}, "") for point in each}) for each in (ours, linux)]
    assert runs == [2 * 3, 2 * 2]
    assert len(set(map(variant_of, linux))) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("system.cores = 5", "Linux has the 4 of imx8mm_evk"),
        ("system.check = true", "system.check: is for seL4"),
        ("crashes.a.at_ms = 9", "crashes: is for seL4"),
        ('clients.a.app = "rx_mostly"', "only echoes"),
        ('linux.modules = "x"', "set linux.kernel too"),
        ('linux.command_line = "a\\nb"', "one line"),
        ("linux.rx_coalesce_us = 16000", "linux.rx_coalesce_us"),
    ],
)
def test_what_linux_can_not_do_is_refused_by_its_key(target, text, message):
    with pytest.raises(InputError, match=message):
        target.adapt(points_of(LINUX + text))


def test_only_linux_is_unpinned_and_only_sel4_is_traced(target):
    with pytest.raises(InputError, match='"unpinned" is only for'):
        points_of('system.placement = "unpinned"')
    with pytest.raises(InputError, match="only seL4 can be traced"):
        record(target, target.adapt(points_of(LINUX))[0], 1)


def test_the_console_explains_a_failure_or_spoils_a_run():
    panic = "[ 1.0] Kernel panic - not syncing: Attempted to kill init!\r\n"
    output = {"reason": "the guest reset the board", "console": panic}
    assert failure_of(output) == "Kernel panic - not syncing: Attempted to kill init!"
    output["console"] = f"coresweep-echo: can't listen\r\n{panic}"
    assert failure_of(output) == "coresweep-echo: can't listen"
    assert failure_of({"reason": "no ARP reply"}) == "no ARP reply"
    assert not warning_in("[ 0.0] Booting Linux\r\n")
    assert "transmit queue 0" in warning_in("[ 9.0] NETDEV WATCHDOG: eth0: transmit queue 0\r\n")
