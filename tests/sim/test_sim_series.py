"""The statistics behind a window tell batches and ripples from chance and from trends."""

import ctypes
import math

import numpy as np
import pytest
from sim_builds import series_library

MOST_BLOCKS = 128
NO_CHANGE, MOVE = 0, 2
BATCH = 32


@pytest.fixture(scope="module")
def library():
    library = ctypes.CDLL(series_library())
    library.series_sawtooth.restype = library.series_margin.restype = ctypes.c_double
    return library


def series(counts):
    """With this count in each block, and blocks that take one unit of time."""
    totals = np.zeros((2, MOST_BLOCKS + 1))
    totals[0, 1 : len(counts) + 1] = np.cumsum(counts)
    totals[1] = np.arange(MOST_BLOCKS + 1)
    return totals.ctypes, len(counts)


def in_batches(rate, phase, blocks=100):
    return np.diff((rate * np.arange(blocks + 1) + phase) // BATCH * BATCH)


@pytest.mark.parametrize("rate", [21.7, 45.3, 110.1])
def test_a_sawtooth_covers_what_the_edges_add_and_is_tighter_than_the_margin(library, rate):
    for phase in range(BATCH):
        counts = in_batches(rate, phase)
        height = library.series_sawtooth(*series(counts)) * counts.mean()
        assert abs(counts.mean() - rate) <= height <= 2 * BATCH / len(counts)
    widest = max(library.series_margin(*series(in_batches(rate, at))) for at in range(BATCH))
    assert height < widest


@pytest.mark.parametrize("blocks", [64, 96, 127])
def test_chance_hardly_ever_passes_for_a_sawtooth(library, blocks):
    windows = np.random.default_rng(1).poisson(40, (10_000, blocks))
    assert sum(math.isfinite(library.series_sawtooth(*series(each))) for each in windows) < 10


def test_batches_whose_rate_moves_are_no_sawtooth(library):
    counts = np.concatenate([in_batches(45.3, 0, 50), in_batches(45.3 * 1.1, 0, 50)])
    assert library.series_sawtooth(*series(counts)) == math.inf


def test_only_a_step_below_the_ripple_is_overlooked(library):
    def change(step, ripple):
        waits = series([100] * 32 + [100 * (1 + step)] * 32)
        return library.series_change(*waits, ctypes.c_double(10_000), ctypes.c_double(ripple))

    assert [change(0.02, 0), change(0.02, 0.04), change(0.06, 0.04)] == [MOVE, NO_CHANGE, MOVE]
