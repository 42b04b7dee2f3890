"""Guards on the figures that the README leads with. They need no SDK."""

from pathlib import Path

import pytest

from harness_rig import coresweep, results_of

HERE = Path(__file__).parent
GOLDEN = ("points", "flows", "cores", "components", "drops")


@pytest.mark.parametrize(
    ("placement", "load_mbps", "instructions", "kernel_entries"),
    [
        ("single_core", 10, 3302, 8.05),
        ("two_core", 10, 3302, 10.05),
        # At wire speed any change of timing moves the size of batches, so these have some room.
        ("single_core", 956, 1950, 0.7),
        ("two_core", 956, 1960, 0.85),
    ],
)
def test_a_packet_stays_within_its_budget(
    target, placement, load_mbps, instructions, kernel_entries
):
    """Lower a budget when the path gets cheaper. A rise needs a reason in its commit."""
    (result,) = results_of(
        target,
        f"""
        system.placement = "{placement}"
        traffic = {{load_mbps = {load_mbps}, generators = 1, packets = 2000}}
        """,
    )
    assert result.carried
    assert result.point["instructions_per_packet"] <= instructions
    assert result.point["kernel_entries_per_packet"] <= kernel_entries


def test_the_golden_simulation_gives_its_kept_tables(tmp_path):
    done = coresweep("run", HERE / "golden.toml", "--out", tmp_path, "--no-figures")
    assert done.returncode == 0, done.stderr
    for name in GOLDEN:
        made, kept = ((folder / f"{name}.csv").read_text() for folder in (tmp_path, HERE))
        assert made == kept, (
            "if the components or the model were meant to change, run `make golden`"
        )
