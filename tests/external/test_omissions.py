"""A system with two more domains: one drives a device that has no model, and one uses atomics."""

import json
from pathlib import Path

import pytest

from coresweep.build.image import sdk_runtime
from coresweep.build.programs import OWN_RUNTIME
from coresweep.experiments.sweep import labels_of
from coresweep.model.system_table import System
from coresweep.support.compiler import cached_build, digest
from coresweep.support.errors import InputError
from coresweep.support.paths import COMPONENTS
from coresweep.targets.lab.file import Boot, Lab
from coresweep.targets.lab.target import LabTarget
from harness_rig import BOARD, achieved, coresweep, points_of, results_of, table
from own_programs import build_programs

GUESTS = Path(__file__).with_name("guests")
MORE = """
<memory_region name="rtc@30370000.regs" size="0x2000" phys_addr="0x30370000"/>
<memory_region name="turns" size="0x1000"/>
<protection_domain name="sensor" priority="20" budget="50" period="2000" cpu="3">
    <program_image path="sensor.elf"/>
    <map mr="rtc@30370000.regs" vaddr="0x2000000" cached="false"/>
    <irq irq="51" id="1"/>
</protection_domain>
<protection_domain name="tally" priority="10" budget="50" period="2000" cpu="2">
    <program_image path="tally.elf"/>
    <map mr="turns" vaddr="0x3000000"/>
</protection_domain>
<channel><end pd="sensor" id="0"/><end pd="tally" id="0"/></channel>
</system>"""
STUB = 'system.stub = {"rtc@30370000.regs" = {0x18 = 0x11223344, 0x1ffc = 7}}\n'
LEAVE_OUT = 'system.leave_out = ["sensor"]\n'
LIGHT = "traffic = {load_mbps = 100, packets = 300}\n"


def guests(runtime=OWN_RUNTIME):
    programs = {path.stem: [path] for path in GUESTS.glob("*.c")}
    inputs = (digest(GUESTS, ".c", ".h"), digest(COMPONENTS, ".c", ".h", ".ld"), runtime)
    return cached_build("test-external", inputs, lambda out: build_programs(programs, runtime, out))


@pytest.fixture
def ours(export):
    def experiment(*edits):
        line = export("", ("</system>", MORE), *edits)
        return f'{line}system.search_path = ["{guests()}"]\nclients.a.pd = "a"\n{LIGHT}'

    return experiment


@pytest.fixture
def theirs(sddf, tmp_path):
    built = sddf("smp-benchmark")
    (tmp_path / "more.system").write_text(built.read_text().replace("</system>", MORE))
    return lambda runtime=OWN_RUNTIME: (
        f'system.external = "{tmp_path}/more.system"\n'
        f'system.search_path = ["{built.parent}", "{guests(runtime)}"]\n{LIGHT}'
    )


@pytest.fixture(params=["ours", "theirs"])
def either(request):
    return request.getfixturevalue(request.param)()


def entries(result):
    return {row["component"]: row["kernel_entries"] for row in result.components}


def test_the_device_stops_the_run_and_the_reason_names_both_keys(target, either):
    result = target.run(*points_of(either))
    assert (result.status, result.reason.split()[0]) == ("failed", "sensor")
    assert result.reason.endswith(
        "0x30370000, at offset 0x0 of the region rtc@30370000.regs; name that region in "
        "system.stub, or the domain in system.leave_out"
    )


def test_with_a_stub_both_domains_run_beside_the_load(target, either):
    (result,) = results_of(target, either + STUB)
    assert achieved(result) == pytest.approx([100], rel=0.02)
    assert entries(result)["sensor"] > 10 and entries(result)["tally"] > 10


def test_a_domain_that_is_left_out_never_answers_a_signal(target, either):
    (result,) = results_of(target, either + LEAVE_OUT)
    assert achieved(result) == pytest.approx([100], rel=0.02)
    assert entries(result)["sensor"] == entries(result)["tally"] == 0


def test_a_register_with_no_value_reads_as_zero(target, ours):
    result = target.run(*points_of(ours() + 'system.stub = ["rtc@30370000.regs"]'))
    assert result.reason.startswith("sensor faulted") and "trap" in result.reason


def test_a_call_to_a_domain_that_is_left_out_fails_the_point(target, ours):
    calls = ('<end pd="tally" id="0"/>', '<end pd="tally" id="0" pp="true"/>')
    result = target.run(*points_of(ours(("tally.elf", "caller.elf"), calls) + LEAVE_OUT))
    assert result.status == "failed"
    assert result.reason == "tally called sensor, which system.leave_out names"


def test_its_parent_cant_start_a_domain_that_is_left_out(target, ours):
    sensor = '<protection_domain name="sensor"'
    parent = '<protection_domain name="parent" priority="30"><program_image path="parent.elf"/>'
    irq = '<irq irq="51" id="1"/>'
    text = ours((sensor, f'{parent}{sensor} id="0"'), (irq, f"{irq}</protection_domain>"))
    (result,) = results_of(target, text + LEAVE_OUT)  # or it would fault at its device
    assert entries(result)["sensor"] == 0


def test_a_domain_that_is_left_out_may_have_what_the_fast_engine_lacks(target, ours):
    irq, machine = (
        '<irq irq="51" id="1"/>',
        '<virtual_machine name="m"><vcpu id="0"/></virtual_machine>',
    )
    text = ours((irq, machine), ('name="sensor"', 'name="sensor" smc="true"'))
    with pytest.raises(InputError, match=r"sensor: .* <virtual_machine> .*system\.leave_out"):
        target.adapt(points_of(text))
    (result,) = results_of(target, text + LEAVE_OUT)
    assert achieved(result) == pytest.approx([100], rel=0.02)


def test_a_board_runs_the_whole_system_and_says_so(ours):
    board = LabTarget("board", Lab(board=BOARD.name, sel4=Boot(console="true")), Path())
    (point,) = board.adapt(points_of(ours() + LEAVE_OUT + STUB))
    labels = labels_of(point, board.name, board.caveat(point))
    assert labels["what_if"] == ""
    assert "Nothing was left out or stubbed" in labels["caveat"]
    assert "does not say which image booted" in labels["caveat"]


@pytest.mark.slow
def test_the_full_engine_has_stubs_too(target, theirs, sdk):
    text = theirs(sdk_runtime(System(), BOARD)) + 'system.engine = "full"\n'
    assert target.run(*points_of(text)).reason.endswith("name that region in system.stub")
    (result,) = results_of(target, text + STUB)
    assert entries(result)["sensor"] > 10 and entries(result)["tally"] > 10


@pytest.mark.slow
def test_the_results_state_what_was_done_without(ours, tmp_path):
    config, out = tmp_path / "x.toml", tmp_path / "out"
    config.write_text(f"{ours()}[variants.stubbed]\n{STUB}[variants.without]\n{LEAVE_OUT}")
    done = coresweep("run", config, "--out", out, "--no-figures")
    assert done.returncode == 0, done.stderr
    stated = ["device rtc@30370000.regs stubbed", "domain sensor left out"]
    assert [point["what_if"] for point in table(out, "points")] == stated
    assert json.loads((out / "manifest.json").read_text())["what_ifs"] == stated
    assert ", ".join(stated) in " ".join(done.stdout.split())
    assert stated[1] in coresweep("bottleneck", config, "--point", 1).stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('system.leave_out = ["senser"]', "leave_out: the system has no 'senser'; did you mean"),
        ('system.leave_out = ["driver"]', "leave_out: the load can't be answered without driver"),
        ('system.leave_out = ["a"]', "leave_out: the load can't be answered without a"),
        (LEAVE_OUT + 'system.engine = "full"', 'leave_out: needs system.engine = "fast"'),
        ('system.stub = "turns"', "system.stub: should be a list of memory regions"),
        ('system.stub = ["turns"]', "system.stub: 'turns' is no memory region .* registers"),
        ('system.stub = ["nic.registers"]', "other than the NIC"),
        ('system.stub = ["rtc@30370000.reg"]', "did you mean rtc@30370000.regs"),
        (STUB.replace("0x18", "status"), "regs: 'status' should be a register's offset"),
        (STUB.replace("0x18", "0x19"), "a multiple of 4 below 0x2000"),
        (STUB.replace("0x18", "0x2000"), "a multiple of 4 below 0x2000"),
        (STUB.replace("0x1ffc", "24"), "0x18 is given twice"),
        (STUB.replace("= 7", "= -1"), "does not fit in a 32-bit register"),
    ],
)
def test_a_wrong_choice_is_refused(target, ours, text, message):
    with pytest.raises(InputError, match=message):
        target.adapt(points_of(ours() + text))
