"""`coresweep init`, and a user's own policy and application beside an experiment."""

import hashlib
import json
import pickle
import shlex
import shutil
from pathlib import Path

import pytest

from coresweep.build.image import build_image
from coresweep.cli.installed_configs import every_file, one_file
from coresweep.experiments.provenance import point_key
from coresweep.model.adaptation import for_image
from coresweep.model.sweep import load_sweep
from coresweep.support.errors import InputError
from coresweep.support.paths import CONFIGS, STARTER
from coresweep.system.layout import our_layout
from coresweep.targets.cluster import worker
from harness_rig import BOARD, achieved, coresweep, table

OVERLOAD = {"traffic.load_mbps": 300}
OWN_POLICY = OVERLOAD | {"system.tx_policy": "shortest", "clients.b.app": "echo"}
SHORTEST = (STARTER / "policies/shortest.c").read_text()


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(STARTER, tmp_path / "my 'own' project")


def points(project, settings=OVERLOAD):
    return load_sweep(project / "first.toml", settings=settings).points


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_init_makes_the_folder_and_gives_the_next_command(tmp_path):
    done = coresweep("init", "new/my project", cwd=tmp_path)
    *_, experiment, _, out = shlex.split(done.stdout.splitlines()[-1])
    assert len(load_sweep(tmp_path / experiment).points) == 6
    assert out == "new/my project/results/first"


@pytest.mark.slow
def test_init_overwrites_nothing(project):
    (project / "first.toml").write_text("mine")
    (project / "apps/inspect.c").unlink()
    (project / "policies/shortest.c").unlink()
    (project / "policies/shortest.c").symlink_to("elsewhere.c")
    done = coresweep("init", cwd=project)
    assert (done.stdout.count("kept"), done.stdout.count("wrote")) == (5, 1)
    assert (project / "first.toml").read_text() == "mine"
    assert not (project / "policies/elsewhere.c").exists()


@pytest.mark.slow
def test_init_writes_nothing_if_a_file_is_in_a_folders_place(tmp_path):
    (tmp_path / "policies").write_text("notes")
    done = coresweep("init", tmp_path)
    assert done.returncode == 2 and "policies: is a file" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["policies"]


@pytest.mark.slow
def test_the_users_code_is_what_runs_and_an_edit_reruns_only_its_points(project):
    def run():
        options = ("--set", "traffic.load_mbps=300", "--no-figures", "--jobs", 1)
        done = coresweep("run", "first.toml", "--out", "out", *options, cwd=project)
        assert done.returncode == 0, done.stderr
        return done.stderr, [float(row["achieved_mbps"]) for row in table(project / "out", "flows")]

    _, (*ours, a, b) = run()
    assert b > 590 and a < 400 and ours[0] > 590
    policy = project / "policies/shortest.c"
    edit(policy, "best_length = UINT32_MAX", "best_length = 0")
    edit(policy, "length < best_length", "length > best_length")
    said, (*ours_again, a, b) = run()
    assert "1 of 2 points are in out already" in said and ours_again == ours
    assert a > 590 and b < 400
    assert json.loads((project / "out/manifest.json").read_text())["own_sources"] == {
        name: hashlib.sha256((project / name).read_bytes()).hexdigest()
        for name in ("apps/inspect.c", "policies/shortest.c")
    }


@pytest.mark.slow
def test_the_users_application_is_what_costs_time(project, target):
    own, echo = (
        target.run(points(project, {"traffic.load_mbps": 50, "clients.b.app": app})[0])
        for app in ("inspect", "echo")
    )
    own, echo = (
        {row["component"]: row["instructions"] for row in r.components} for r in (own, echo)
    )
    assert own["b"] > 1.5 * echo["b"]


def test_a_header_counts_as_source_and_an_unnamed_file_does_not(project):
    def keys():
        return [point_key(point, {}, "") for point in points(project)]

    before = keys()
    (project / "policies/unfinished.c").write_text("not C yet")
    (project / "policies/.#locked.h").symlink_to("nobody@nowhere")
    assert keys() == before
    (project / "policies/weights.h").write_text("#define WEIGHT 2")
    assert [new == old for new, old in zip(keys(), before, strict=True)] == [True, False]


@pytest.mark.slow
def test_what_was_read_is_built_and_a_worker_needs_no_file(project, target, tmp_path):
    """The policy is saved as Windows does, and has a header."""
    text = '#include "more/none.h"\n' + SHORTEST.replace("UINT32_MAX", "NONE")
    (project / "policies/shortest.c").write_text(text, encoding="utf-8-sig", newline="\r\n")
    (project / "policies/more").mkdir()
    (project / "policies/more/none.h").write_text("#define NONE 9999")
    (point,) = points(project, OWN_POLICY)
    project.rename(tmp_path / "gone")
    local = target.run(point)
    assert achieved(local)[1] > 590
    program = target._simulator.read_bytes()
    kit = worker.Kit(program, hashlib.sha256(program).hexdigest(), target._builds, our_layout())
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr("coresweep.targets.sim.target.build_components")
        sent = worker.run(worker.identity(), "key", *map(pickle.dumps, (kit, point, None, None)))
    assert sent.result == local


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("return best;", "return worst;", r"project/policies/shortest\.c:\d+:\d+: error: .*worst"),
        ("TX_POLICY(shortest", "TX_POLICY(fifo", r"names itself 'fifo'.*TX_POLICY\(shortest, "),
        ("TX_POLICY(", "// TX_POLICY(", "registers nothing"),
        ("return best;", "int lacking(int); return lacking(best);", "undefined symbol: lacking"),
        ("mux/policy.h", "../untracked.h", "untracked.h' file not found"),
    ],
)
def test_a_file_that_does_not_build_is_explained(project, target, old, new, message):
    (project / "untracked.h").write_text('#include "mux/policy.h"')
    edit(project / "policies/shortest.c", old, new)
    with pytest.raises(InputError, match=rf"(?s)can't build .*shortest\.c:\n.*{message}"):
        target.build(points(project, OWN_POLICY))


@pytest.mark.slow
def test_a_compile_error_is_bad_input_and_writes_no_folder(project):
    edit(project / "apps/inspect.c", "APP(inspect", "APP(inspector")
    done = coresweep("run", "first.toml", "--out", "out", cwd=project)
    assert done.returncode == 2 and "apps/inspect.c names itself 'inspector'" in done.stderr
    assert "Traceback" not in done.stderr and not (project / "out").exists()


@pytest.mark.parametrize(
    ("file", "settings", "message"),
    [
        ("apps/kv_requests.h", {"clients.a.app": "kv"}, r"counts only beside kv\.c"),
        ("policies/my own.c", {"system.tx_policy": "my own"}, "should be a C identifier"),
        (f"apps/{'x' * 48}.c", {"clients.a.app": "x" * 48}, "up to 47 characters"),
        ("outside.c", {"system.tx_policy": "../outside"}, "no Tx policy is called"),
        ("x", {"system.tx_policy": "shortets"}, "did you mean shortest"),
        ("x", {"changes.x.at_ms": 1, "changes.x.tx_policy": "y"}, r"changes\.x\.tx_policy: no "),
        ("x", {"system.os": "linux"}, r"clients\.b\.app: the Linux baseline only echoes"),
    ],
)
def test_a_name_is_refused(project, file, settings, message):
    (project / file).write_text(SHORTEST)
    with pytest.raises(InputError, match=message):
        points(project, settings)


def test_a_policy_that_is_only_changed_to_is_built_too(project):
    change = {"changes.x.at_ms": 1, "changes.x.tx_policy": "shortest", "system.tx_policy": "fifo"}
    (point,) = points(project, OWN_POLICY | change)
    assert [part.source for part in point.parts] == ["policies/shortest.c"]


def test_an_image_has_the_users_policy_and_a_number_of_its_own(sdk, project, tmp_path):
    def number():
        (point,) = points(project, OWN_POLICY)
        return build_image(for_image(point, BOARD), tmp_path / "image")

    before = number()
    assert b"shortest\0" in (tmp_path / "image/tx_mux.elf").read_bytes()
    edit(project / "policies/shortest.c", "UINT32_MAX", "9999")
    assert number() != before


def test_a_missing_file_of_configs_is_the_shipped_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    here = Path("configs")
    assert one_file(here / "placements.toml") == CONFIGS / "placements.toml"
    assert len(every_file([here / "thesis/*.toml"])) == 21
    for unshipped in (here / "p*.toml", here / "mine.toml", here.with_name("pyproject.toml")):
        assert one_file(unshipped) == unshipped
    here.mkdir()
    (here / "placements.toml").touch()
    assert one_file(here / "placements.toml") == here / "placements.toml"
