"""SPIN finds no fault in the models beside the components, and finds one in each mutant."""

import os
import re
import shutil

import pytest

from coresweep.support.compiler import package_folder, run_tool
from coresweep.support.paths import COMPONENTS

PROTOCOL, LAZY_TX, LAZY_RX = "lib/signalling.pml", "mux/lazy_tx.pml", "mux/lazy_rx.pml"
SEARCHES = [(PROTOCOL, ""), (LAZY_TX, ""), (LAZY_RX, ""), (LAZY_RX, "TX_CLOCK")]

# What is taken out, and the property that must then fail.
MUTANTS = [
    (PROTOCOL, "NO_FENCE", "no_lost_wake_up"),
    (PROTOCOL, "NO_SECOND_LOOK", "no_lost_wake_up"),
    (PROTOCOL, "NO_RELEASE", "entry_is_next"),
    (PROTOCOL, "FORGET_DEFERRED", "no_lost_wake_up"),
    (LAZY_TX, "NO_MARK_WHEN_DRY", "all_can_send"),
    (LAZY_TX, "NO_WAIT_WHEN_DRY", "all_can_send"),
    (LAZY_TX, "NO_MARK_AT_LIMIT", "all_sent"),
    (LAZY_TX, "NO_MARK_ON_FULL_RING", "all_sent"),
    (LAZY_TX, "LATE_UNMASK", "all_sent"),
    (LAZY_RX, "NO_WAIT_WHEN_FULL", "all_routed"),
    (LAZY_RX, "NO_LOOK_AFTER_REST", "all_routed"),
    (LAZY_RX, "POOL_WITHOUT_RING", "all_routed"),
    (LAZY_RX, "TX_CLOCK NO_TX_INTERRUPT", "all_routed"),
]


@pytest.fixture
def search(tmp_path):
    """Gives what the verifier prints."""
    if not shutil.which("spin"):
        if os.environ.get("CORESWEEP_REQUIRE_SPIN"):
            pytest.fail("CORESWEEP_REQUIRE_SPIN is set, but spin is not on PATH")
        pytest.skip("THE SIGNALLING PROTOCOLS ARE NOT MODEL-CHECKED: spin is not on PATH")
    # The host's compiler is several times quicker on SPIN's output.
    zig = [package_folder("ziglang") / "zig", "cc", "-g0", "-fno-sanitize=undefined"]
    cc = ["cc"] if shutil.which("cc") else zig

    def run(model, defines, *options):
        # Left to itself, SPIN would preprocess with gcc.
        flags = [f"-D{name}" for name in defines.split()]
        (tmp_path / "model").write_text(run_tool(*cc, "-E", "-xc", *flags, COMPONENTS / model))
        run_tool("spin", "-Pcat", "-a", "model", cwd=tmp_path)
        run_tool(*cc, "-w", "-DSAFETY", "-DNOREDUCE", *options, "-o", "pan", "pan.c", cwd=tmp_path)
        return run_tool(tmp_path / "pan", "-n", "-m400000", cwd=tmp_path)

    return run


@pytest.mark.slow
@pytest.mark.parametrize(("model", "defines"), SEARCHES)
def test_a_full_search_finds_no_fault(search, model, defines):
    report = search(model, defines, "-O1", "-DNOCOMP", "-DNOFAIR")
    assert "errors: 0" in report, report
    # A search that is cut short also reports no errors.
    assert not re.search("not completed|too small|out of memory", report), report


@pytest.mark.sampled
@pytest.mark.parametrize(("model", "defines", "broken"), MUTANTS)
def test_the_fault_in_a_mutant_is_found(search, model, defines, broken):
    report = search(model, defines, "-O0")
    assert re.search(rf"assertion violated {broken}\b", report), report


@pytest.mark.sampled
@pytest.mark.parametrize("model", sorted(COMPONENTS.rglob("*.pml")), ids=lambda path: path.name)
def test_a_model_names_functions_that_exist(model):
    named = re.findall(r"^ \*   (\S+\.[ch]): (.+)$", model.read_text(), flags=re.MULTILINE)
    assert named, "the model's first comment must list the functions that it stands for"
    for source, functions in named:
        text = (COMPONENTS / source).read_text()
        defined = re.findall(r"^\w[\w *]*?(\w+)\([^;{]*\) \{", text, flags=re.MULTILINE)
        assert set(functions.split()) <= set(defined), f"not all are defined in {source}"
