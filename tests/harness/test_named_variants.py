"""[variants.NAME] and `extends`: which points they make, and what a result folder says of them."""

import json
import re

import pytest

from coresweep.support.errors import InputError
from coresweep_analysis import wording
from coresweep_analysis.folder import read_folder
from harness_rig import coresweep, points_of, table

TWO = """
clients.a.work = 1
sweep."traffic.load_mbps" = [100, 200]
[variants.plain]
[variants."two cores, heavy"]
system.placement = {a = 1}
"clients.a.work" = 3
"""


def test_each_variant_is_crossed_with_the_sweep_and_keeps_its_keys_to_itself():
    seen = [
        (*point.swept.values(), point.experiment.clients["a"].work, point.placement["a"])
        for point in points_of(TWO + "[variants.last]\ntraffic.load_mbps = [150]")
    ]
    assert seen == [
        ("plain", 100, 1, 0),
        ("plain", 200, 1, 0),
        ("two cores, heavy", 100, 3, 1),
        ("two cores, heavy", 200, 3, 1),
        ("last", 150, 1, 0),
    ]


def test_one_variant_may_try_all_placements():
    points = points_of('variants.one = {}\nvariants.every.system.placement = "all"')
    assert [point.swept["variant"] for point in points] == ["one"] + 51 * ["every"]
    assert points[0].swept["system.placement"] == "single_core"


def test_a_load_axis_is_idle_only_if_it_is_so_in_every_variant():
    text = 'sweep."traffic.load_mbps" = [1, 2]\nvariants.own.clients.a.load_mbps = 5\n'
    assert len(points_of(text + "variants.common = {}")) == 4
    with pytest.raises(InputError, match="would change nothing"):
        points_of(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("variants = 3", "variants: should be tables"),
        ("variants.x = 3", 'variants."x": should be a table'),
        ('variants."=1+1" = {}', "starts with a letter"),
        ('variants."x " = {}', "ends with no space"),
        ("variants.x.work = 3", "whole path"),
        ("variants.x.clients.b.work = 3", "no such client"),
        ("variants.x.system.kernal = 1", 'variants."x": system.kernal: unknown key; did you'),
        ("variants.x.system.cores = [1, 2]", "lists of values go in [sweep]"),
        ('sweep."system.cores" = [1]\nvariants.x.system.cores = []', "is empty"),
        ('variants.x = {"system.cores" = 1, system.cores = 2}', "is given twice"),
        ('extends = "thesys"', "did you mean thesis?"),
        ('extends = "x.toml"', "extends itself"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        points_of(text)


def test_extending_merges_tables_but_replaces_a_placement():
    base = 'extends = "thesis"\nsystem = {cores = 3, placement = {a = 1}}'
    (point,) = points_of(
        'extends = "base.toml"\nsystem = {batch = 7, placement = {rx_mux = 2}}', base=base
    )
    system = point.experiment.system
    assert (system.signalling, system.cores, system.batch) == ("on_demand", 3, 7)
    assert (point.placement["a"], point.placement["rx_mux"]) == (0, 2)


@pytest.mark.slow
def test_a_folder_never_gives_one_variants_setting_as_everybodys(tmp_path):
    config, out = tmp_path / "x.toml", tmp_path / "out"
    config.write_text(
        "traffic.packets = 100\n"
        'variants.other = {system.machine = "maaxboard", clients.a.work = 2}\nvariants.usual = {}'
    )
    assert coresweep("run", config, "--out", out, "--no-figures").returncode == 0
    assert [row["variant"] for row in table(out, "points")] == ["other", "usual"]
    assert json.loads((out / "manifest.json").read_text())["experiment"]["variants"] == {
        "other": {"system.machine": "maaxboard", "clients.a.work": 2},
        "usual": {"system.machine": "imx8mm", "clients.a.work": 0},
    }
    results = read_folder(out)
    assert "work" not in wording.setup_text(results, results.points)
    (line, *_) = wording.target_lines(results, results.points[1:])
    assert "Profile imx8mm" in line and "maaxboard" not in line
