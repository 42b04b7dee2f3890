"""Which files an external system is read from: a build for each board, and a search path."""

import json
import shlex
import shutil

import pytest

from coresweep.model.adaptation import for_image
from coresweep.model.board import load_board
from coresweep.model.overrides import parse_settings
from coresweep.model.sweep import load_sweep
from coresweep.support.errors import InputError
from coresweep_analysis.folder import read_folder
from coresweep_analysis.rerun_commands import rerun_commands
from harness_rig import QEMU_VIRT, coresweep, points_of, table

CLIENT = 'clients.a.pd = "a"\ntraffic.packets = 100\n'
USUAL = '{imx8mm_evk = "coresweep.system", qemu_virt_aarch64 = "$NOT_SET/absent.system"}'
OTHER = '{imx8mm_evk = "other.system"}'


@pytest.fixture
def config(export, tmp_path):
    """Writes an experiment beside two builds, in which the driver's priority is 160 and 161."""
    export()
    usual = (tmp_path / "coresweep.system").read_text()
    (tmp_path / "other.system").write_text(usual.replace('priority="160"', 'priority="161"', 1))
    (tmp_path / "base.toml").write_text(f"system.external = {USUAL}\n{CLIENT}")

    def write(text=""):
        (tmp_path / "x.toml").write_text(f'extends = "base.toml"\n{text}')
        return tmp_path / "x.toml"

    return write


def priorities(path, *settings, board=None):
    points = load_sweep(path, settings=parse_settings(settings), board=board).points
    return [point.components["driver"].priority for point in points]


def test_only_the_build_for_the_board_that_runs_is_read(config, monkeypatch, tmp_path):
    assert priorities(config()) == [160]
    with pytest.raises(InputError, match=r"system\.external: \$NOT_SET is not set"):
        priorities(config(), board=QEMU_VIRT)
    monkeypatch.setenv("NOT_SET", str(tmp_path))
    with pytest.raises(InputError, match=f"{tmp_path}/absent.system: No such file"):
        priorities(config(), board=QEMU_VIRT)
    with pytest.raises(InputError, match=r"no build for maaxboard.*it has imx8mm_evk, qemu_virt"):
        priorities(config('system.machine = "maaxboard"'))


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (f"system.external = {OTHER}", ()),
        (f"sweep.system.external = {OTHER}", ()),
        (f'sweep."system.external" = [{OTHER}]', ()),
        (f"variants.v.system.external = {OTHER}", ()),
        ("", (f"system.external={OTHER}",)),
        (f"variants.v.system.external = {USUAL}", (f"system.external={OTHER}",)),
    ],
)
def test_a_table_is_replaced_whole_lest_another_board_run_the_old_build(config, text, settings):
    assert priorities(config(text), *settings) == [161]
    with pytest.raises(InputError, match="names no build for qemu_virt_aarch64"):
        priorities(config(text), *settings, board=QEMU_VIRT)


def test_one_boards_build_can_be_set_unless_a_variant_would_undo_that(config):
    setting = "system.external.imx8mm_evk=other.system"
    assert priorities(config(), setting) == [161]
    with pytest.raises(InputError, match=r"replaces all of system\.external"):
        priorities(config(f"variants.v.system.external = {USUAL}"), setting)


@pytest.mark.slow
def test_a_swept_table_is_saved_reported_and_run_again(config, tmp_path):
    path, out = config(f'sweep."system.external" = [{USUAL}, {OTHER}, {OTHER}]'), tmp_path / "out"
    done = coresweep("run", path, "--out", out)
    assert done.returncode == 0, done.stderr
    assert "other.system" in (out / "report.html").read_text()
    digests = json.loads((out / "manifest.json").read_text())["external_systems"]
    assert list(digests) == ["coresweep.system", "other.system"]
    assert len(set(digests.values())) == len(table(out, "points")) == 2
    *_, flag, setting = shlex.split(rerun_commands(read_folder(out))[1])
    assert (flag, priorities(path, setting)) == ("--set", [161])
    assert coresweep("compare", out, out).returncode == 0


@pytest.mark.parametrize("form", ["{}", "{{imx8mm_evk = {}, maaxboard = ['absent']}}"])
def test_files_are_looked_for_on_the_search_path_in_order_and_then_beside(config, tmp_path, form):
    for folder in ("first", "second"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "arp.elf").write_text(folder)
    shutil.move(tmp_path / "arp.config", tmp_path / "second")
    with pytest.raises(InputError, match=r"arp\.config: No such file .* system\.search_path"):
        load_sweep(config())
    (point,) = load_sweep(config(f"system.search_path = {form.format(['first', 'second'])}")).points
    assert point.external.files["arp.elf"] == b"first"
    assert point.external.files["arp.config"] == (tmp_path / "second/arp.config").read_bytes()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('system.search_path = ["absent"]', "system.search_path: .*absent is no folder"),
        ('system.search_path = "."', "system.search_path: should be a list of folders"),
        ("system.external = {imx8mm_evk = 1}", "system.external: should be a path, or a table"),
        ("system.external = {}", "names no build for imx8mm_evk.*it has none"),
    ],
)
def test_a_wrong_value_is_refused(config, text, message):
    with pytest.raises(InputError, match=message):
        load_sweep(config(text))


def test_no_image_is_made_of_a_build_for_another_board(config):
    path, board = config('system.external = "coresweep.system"'), load_board("maaxboard")
    with pytest.raises(InputError, match="not built for qemu_virt_aarch64"):
        load_sweep(path, board=QEMU_VIRT)
    with pytest.raises(InputError, match="devices of another board than maaxboard"):
        for_image(*load_sweep(path, board=board).points, board)


def test_no_image_has_our_supervisor(export):
    (point,) = points_of(f"{export()}{CLIENT}system.restart = true")
    with pytest.raises(InputError, match="has no supervisor"):
        for_image(point, point.board)
