"""A figure's subtitle names each setting that is not the default."""

import pytest
from synthetic_results import LOAD, add_to_manifest, write_folder

from coresweep.experiments.provenance import manifest_of
from coresweep.model.keys import CORES
from coresweep.model.sweep import load_sweep
from coresweep_analysis.folder import read_folder
from coresweep_analysis.non_default import non_default_settings
from coresweep_analysis.wording import setup_text


def results_with(folder, text, *without):
    (folder / "x.toml").write_text(text)
    manifest = manifest_of(load_sweep(folder / "x.toml"), {"target": "sim"}, "")
    manifest["experiment"]["sweep"] = sweep = {LOAD: [100, 200], "system.batch": [1, 8]}
    write_folder(folder, sweep)
    add_to_manifest(folder, **{key: manifest[key] for key in manifest.keys() - set(without)})
    return read_folder(folder)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("components.driver.budget_us = 200", "driver.budget_us = 200"),
        ('components.a.wake = "adaptive"', "a.wake = adaptive"),
        ("system.tx_inflight = 0", "tx_inflight = 0"),
        ("system.rx_filter = false", "rx_filter = false"),
        ("clients.a.rx_queue = 64", "a.rx_queue = 64"),
        ("wire.bad_fcs_percent = 0.5", "bad_fcs_percent = 0.5"),
    ],
)
def test_a_changed_setting_is_named(tmp_path, text, said):
    results = results_with(tmp_path, text)
    assert said in setup_text(results, results.points)


def test_each_system_has_only_its_own_settings(tmp_path):
    results = results_with(tmp_path, "linux.batch = 8\nsystem = {tx_inflight = 0, cores = 2}")
    assert dict(non_default_settings(results, results.points)).keys() == {
        CORES,
        "system.tx_inflight",
    }
    results.points[0].point["placement"] = "linux"
    assert "cores = 2, linux.batch = 8" in setup_text(results, results.points[:1])
    assert "tx_inflight" not in setup_text(results, results.points[:1])


def test_defaults_and_swept_keys_are_not(tmp_path):
    results = results_with(tmp_path, "system.batch = 1")
    assert non_default_settings(results, results.points) == ()


def test_a_key_that_variants_set_is_named_unless_one_has_its_default(tmp_path):
    write_folder(tmp_path, {"variant": ["x", "y", "z"]})
    budgets = {"x": 100, "y": 200, "z": 300}
    variants = {name: {"components.driver.budget_us": us} for name, us in budgets.items()}
    add_to_manifest(tmp_path, experiment={"sweep": {"variant": [*budgets]}, "variants": variants})
    results = read_folder(tmp_path)
    assert "budget" not in setup_text(results, results.points)
    assert "driver.budget_us = 200 or 300" in setup_text(results, results.points[1:])


def test_one_client_that_differs_from_many_is_described(tmp_path):
    clients = {name: {"work": 100 * (name == "a")} for name in "abcdef"}
    write_folder(tmp_path, {LOAD: [100]}, clients=tuple(clients))
    add_to_manifest(tmp_path, experiment={"sweep": {LOAD: [100]}, "clients": clients})
    results = read_folder(tmp_path)
    assert setup_text(results, results.points).endswith("client a: work 100; 5 clients")


def test_an_older_manifest_still_shows_a_changed_budget(tmp_path):
    text = "components = {driver.budget_us = 200, a_copier.priority = 121}"
    results = results_with(tmp_path, text, "component_settings")
    assert dict(non_default_settings(results, results.points)) == {
        "components.driver.budget_us": "200",
        "components.a_copier.priority": "121",
    }
