"""A device is an instance of a model, which only sim/devices/ knows."""

import re

import pytest
from parts_rig import REGISTERS, GaveUpError, started

from coresweep.support.files import read_toml
from coresweep.support.paths import BOARDS, SIM

SOURCES = {path: path.read_text() for path in SIM.rglob("*.[ch]")}
MODELS = set(re.findall(r'device_model \w+ = \{\s+\.name = "(\w+)"', "".join(SOURCES.values())))
NEXT_PAGE = 0x1000


def test_nothing_outside_the_devices_folder_names_a_model():
    named = re.compile(rf"(?<![a-z])({'|'.join(MODELS)})(?![a-z])", re.IGNORECASE)
    interface = {SIM / "devices/device.h", SIM / "devices/nic.h"}
    outside = [path for path in SOURCES if path.parent != SIM / "devices" or path in interface]
    assert [str(path) for path in outside if named.search(SOURCES[path])] == []


def test_the_kinds_of_device_name_the_models_that_there_are():
    roles = read_toml(BOARDS / "devices/kinds.toml").values()
    assert {
        kind["model"] for kinds in roles for kind in kinds.values() if "model" in kind
    } == MODELS


def test_two_instances_of_a_model_share_no_state():
    control, count, counting = 0x00, 0x24, 0x241
    with started("gpt", gpt_hz=1_000_000) as timers:
        timers.ask("attach", "gpt", REGISTERS + NEXT_PAGE)
        timers[control] = counting
        timers.until(30_000)
        timers[NEXT_PAGE + control] = counting
        timers.until(100_000)
        assert (timers[count], timers[NEXT_PAGE + count]) == (100, 70)


@pytest.mark.parametrize(("model", "reason"), [("enet", "two NICs"), ("e1000", "no model of")])
def test_a_device_that_cant_be_attached_ends_the_run(model, reason):
    with started("enet") as parts, pytest.raises(GaveUpError, match=reason):
        parts.ask("attach", model, REGISTERS + NEXT_PAGE)
