"""system.external, with files of our own standing in for somebody else's."""

import os

import pytest

from coresweep.support.errors import InputError
from harness_rig import BOARD, achieved, coresweep, points_of, results_of, table

TWO_CLIENTS = "clients = {a = {}, b = {}}\n"
CHANNEL = '<channel><end pd="a" id="{}"/><end pd="a" id="{}"/></channel>'


def busy(result):
    return {row["component"]: row["busy_percent"] for row in result.components}


def cores(point):
    return {name: core for name, core in point.placement.items() if core}


def test_it_measures_the_same_as_when_the_system_is_known(target, export):
    settings = 'system.placement = "a+a_copier|arp+driver+rx_mux+timer+tx_mux"\n'
    (known,) = results_of(target, settings)
    (foreign,) = results_of(target, export() + settings + 'clients.a.pd = "a"')
    assert foreign.point["cpu_percent"] == pytest.approx(known.point["cpu_percent"], rel=0.01)
    assert foreign.flows[0]["rtt_mean_us"] == pytest.approx(known.flows[0]["rtt_mean_us"], rel=0.05)
    assert {row["drops"] for row in foreign.components} == {None}


@pytest.mark.parametrize("loaded", ["a", "b"])
def test_the_lease_and_the_load_go_to_the_named_domain(target, export, loaded):
    line = export(TWO_CLIENTS + 'network.addresses = "dhcp"')
    (result,) = results_of(target, line + f'clients.x.pd = "{loaded}"')
    assert achieved(result) == pytest.approx([500], rel=0.01)
    assert max("ab", key=busy(result).get) == loaded
    assert min(busy(result)["a"], busy(result)["b"]) < 0.1
    assert "10.0.2.15" in result.console
    assert "10.0.2.254" in result.console


def test_a_static_address_that_is_another_domains_is_noticed(target, export):
    line = export(TWO_CLIENTS)
    (point,) = points_of(line + 'clients.x.pd = "b"')
    assert "10.0.2.15 is answered by a MAC that is not" in target.run(point).reason
    (result,) = results_of(target, line + 'clients.x.pd = "b"\nnetwork.addresses = ["10.0.2.16"]')
    assert busy(result)["b"] > 1


def test_idle_counters_are_not_counted_as_busy(target, export):
    (plain,) = results_of(target, "")
    (counted,) = results_of(target, export("system.probes = true") + 'clients.a.pd = "a"')
    assert [busy(counted)[f"idle.{core}"] for core in range(4)] == [0] * 4
    assert counted.point["cpu_percent"] == pytest.approx(plain.point["cpu_percent"], rel=0.03)


def test_a_spinner_that_could_be_waiting_for_work_is_counted(target, export):
    own = '<map mr="idle.1.config"'
    line = export("system.probes = true", (own, f'<map mr="a.rx_pool" vaddr="0x70000000"/>{own}'))
    stage = target.stage(*points_of(line + 'clients.a.pd = "a"\ntraffic.packets = 100'))
    stage.plan[:] = ["set quiet_us 100" if "quiet_us" in each else each for each in stage.plan]
    result, _ = target.perform(stage)
    assert (busy(result)["idle.1"], busy(result)["idle.2"]) == (pytest.approx(100, abs=1), 0)


def test_domains_stay_where_the_file_has_them_unless_placed(export):
    line = export('system.placement = "two_core"') + 'clients.a.pd = "a"\n'
    assert cores(*points_of(line)) == {"rx_mux": 1, "a_copier": 1, "a": 1}
    assert cores(*points_of(line + "system.placement = {driver = 2}")) == {"driver": 2}
    assert cores(*points_of(line + 'system.placement = "single_core"')) == {}


def test_all_spreads_out_the_data_path_and_each_string_reads_back(export):
    line = export(TWO_CLIENTS) + 'clients.a.pd = "a"\n'
    points = points_of(line + 'system.placement = "all"')
    assert len({point.canonical_placement for point in points}) == len(points) == 51
    assert points[0].canonical_placement == "*+a+a_copier+driver+rx_mux+tx_mux"
    for placement in ["{a = 1}", "{timer = 1}", '{"*" = 2, driver = 1}']:
        (point,) = points_of(line + f"system.placement = {placement}")
        (again,) = points_of(line + f'system.placement = "{point.canonical_placement}"')
        assert again.canonical_placement == point.canonical_placement
        assert len(set(again.placement.values())) == len(set(point.placement.values()))
    chosen = 'system.data_path = ["a", "b", "driver"]\nsystem.placement = "all"'
    assert len(points_of(line + chosen)) == 5


def test_a_budget_can_be_set(target, export):
    (result,) = results_of(
        target, export() + 'clients.a.pd = "a"\ncomponents.a = {budget_us = 50, period_us = 1000}'
    )
    assert 2 < busy(result)["a"] <= 5
    assert not result.point["carried"]


@pytest.mark.slow
def test_a_changed_elf_is_run_again(export, tmp_path):
    (tmp_path / "x.toml").write_text(export() + 'clients.a.pd = "a"\ntraffic.packets = 100')
    command = ("run", tmp_path / "x.toml", "--out", tmp_path / "out", "--no-figures")
    assert coresweep(*command).returncode == 0
    (tmp_path / "copier.elf").write_bytes((tmp_path / "copier.elf").read_bytes() + b"!")
    assert "already" not in coresweep(*command).stderr
    assert "already" in coresweep(*command).stderr


@pytest.mark.slow
def test_an_unmodelled_register_stops_the_run_and_is_named(export, tmp_path):
    moved = (f'phys_addr="{BOARD.timer.address:#x}"', 'phys_addr="0x30200000"')
    (tmp_path / "x.toml").write_text(export("", moved) + 'clients.a.pd = "a"')
    done = coresweep("run", tmp_path / "x.toml", "--out", tmp_path / "out", "--no-figures")
    (point,) = table(tmp_path / "out", "points")
    assert (done.returncode, point["status"]) == (1, "failed")
    assert point["reason"].startswith("timer ")
    assert "register that is not modelled: 0x302000" in point["reason"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("<system>", "<system><oops"), "not well-formed"),
        (("<program_image", "<virtual_machine/><program_image"), "has no name"),
        (('fpu="false"', 'smc="true"'), 'no smc="true" in <protection_domain>'),
        (('priority="160"', 'priority="high"'), 'no priority="high"'),
        (('priority="160"', 'priority="255"'), 'no priority="255"'),
        (('budget="100"', 'budget="500"'), "driver: its budget should be"),
        (('mr="nic.rings"', 'mr="rings"'), "names 'rings', which is not there"),
        (('name="arp"', 'name="a"'), "two of the name 'a'"),
        ((' path="arp.elf"', ""), "a <program_image> has no path"),
        (('"arp.elf"', '"gone.elf"'), "gone.elf: No such file"),
        (('"arp.elf"', '"arp.config"'), "arp.config: is no ELF file"),
        (('setvar_vaddr="ledger"', 'setvar_vaddr="nil"'), "rx_mux: its ELF has no symbol nil"),
        (("encoding='utf-8'", "encoding='ansi'"), "unknown encoding"),
        (('"arp.elf"', '""'), 'no path=""'),
        (('"arp.elf"', '"pipe"'), "pipe should be a plain file"),
        (('"arp.elf"', '"cut.elf"'), "cut.elf: is "),
        (('irq="152"', 'irq="87"'), "uses interrupt 87 twice"),
        (("<system>", "<system>" + CHANNEL.format(60, 60)), "uses id 60 of a twice"),
        (("<system>", "<system>" + CHANNEL.format(60, 62)), 'no id="62"'),
        (("<system>", '<system><memory_region name="x"/>'), "x is empty"),
        (("<system>", '<system><memory_region name="x" size="100"/>'), "whole number of pages"),
        (("<system>", '<system><memory_region name="x" size="0x80000000"/>'), "MiB of RAM"),
        (("<program_image", '<map mr="nic.rings" vaddr="0x200000"/><program_image'), "overlaps"),
        (('irq="152"', 'irq="48"'), "name its board in system.board"),
    ],
)
def test_a_description_that_cant_run_is_refused_with_the_cause(
    target, export, tmp_path, edit, message
):
    line = export("", edit)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "cut.elf").write_bytes((tmp_path / "arp.elf").read_bytes()[:1000])
    with pytest.raises(InputError, match=message):
        target.adapt(points_of(line + 'clients.a.pd = "a"'))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "clients.a.pd: the system has no 'client0'"),
        ('clients = {x = {pd = "a"}, y = {pd = "a"}}', "another client's too"),
        ('clients.a = {pd = "a", work = 1}', "clients.a.work: has no effect"),
        ('clients.a.pd = "a"\nsweep."system.tx_policy" = ["fifo"]', "tx_policy: has no effect"),
        ('clients.a.pd = "a"\nsystem.placement = {drivr = 1}', "did you mean driver"),
        ('clients.a.pd = "a"\ncomponents.a.priority = 250', "below components.timer.priority"),
    ],
)
def test_an_experiment_that_does_not_suit_the_system_is_refused(export, text, message):
    with pytest.raises(InputError, match=message):
        points_of(export() + text)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("clients.a.pd", '"a"'),
        *((f"system.{key}", '["x"]') for key in ("data_path", "search_path", "leave_out", "stub")),
    ],
)
def test_its_keys_need_it(key, value):
    with pytest.raises(InputError, match=f"{key}: needs system.external"):
        points_of(f"{key} = {value}")


@pytest.mark.slow
def test_a_search_writes_the_description_with_its_winners_cores(export, tmp_path):
    text = export() + 'clients.a.pd = "a"\ntraffic = {load_mbps = 50, packets = 200}\n'
    (tmp_path / "x.toml").write_text(text)
    out = tmp_path / "out"
    asked = ("--minimise", "cpu_percent", "--budget", 3, "--pin", "a=2", "--apart", "a,driver")
    done = coresweep("search", tmp_path / "x.toml", "--out", out, *asked, "--no-figures")
    assert done.returncode == 0, done.stderr
    (tmp_path / "coresweep.system").write_bytes((out / "best/placement.system").read_bytes())
    (point,) = points_of(text)
    (best,) = (row["point"] for row in table(out, "search") if row["best"] == "true")
    assert point.placement["a"] == 2
    assert point.canonical_placement == table(out, "points")[int(best)]["placement"]
