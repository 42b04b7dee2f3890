"""The numerical fit, on made-up models whose answers are known."""

import numpy as np
import pytest

from coresweep.experiments.calibrate.fit import Prior, estimates, fit, making_up_for, refit

LOADS = np.linspace(0.1, 1, 24)


def prior(count):
    return Prior(np.full(count, 100.0), np.full(count, 25.0), np.full(count, 400.0))


def model_of(columns, truth, roughness=0.2, seed=0):
    """Linear, with noise that any change of a constant draws afresh, as the simulator's does."""
    columns = np.column_stack(columns)
    measured = columns @ truth + np.random.default_rng(seed).normal(0, 0.3, len(columns))

    def model(values, arrivals):
        random = np.random.default_rng([seed, arrivals, *(int(v * 1000) for v in values)])
        return columns @ values - measured + random.normal(0, roughness, len(columns))

    return model


def test_constants_that_differ_in_shape_are_recovered():
    truth = [60, 250]
    found = fit(model_of([LOADS / 5, (1 - LOADS) / 5], truth), prior(2), 3)
    assert found.values == pytest.approx(truth, rel=0.03)
    assert all(each.informed for each in estimates(prior(2), found))


def test_constants_of_one_shape_are_named_as_not_told_apart():
    found = fit(model_of([LOADS / 10, LOADS / 10, (1 - LOADS) / 5], [70, 170, 150]), prior(3), 3)
    first, second, third = estimates(prior(3), found)
    assert (first.has_effect, first.informed, first.rivals) == (True, False, [1])
    assert (second.informed, second.rivals) == (False, [0])
    assert (third.informed, third.rivals) == (True, [])
    assert found.values[:2].sum() == pytest.approx(240, rel=0.03)
    assert making_up_for(prior(3), found, 0, 50) == pytest.approx([50, 190, 150], rel=0.04)


def test_roughness_is_not_taken_for_an_effect():
    for seed in range(10):
        found = fit(model_of([LOADS / 5, 0 * LOADS], [60, 300], seed=seed), prior(2), 3)
        idle = estimates(prior(2), found)[1]
        assert not idle.informed or idle.high / idle.low > 3


def test_the_intervals_hold_the_truth():
    truth, held = np.array([60, 250, 130]), 0
    for seed in range(30):
        model = model_of([LOADS / 20, (1 - LOADS) / 20, LOADS**2 / 20], truth, seed=seed)
        found = estimates(prior(3), fit(model, prior(3), 3))
        held += sum(
            each.low <= value <= each.high for each, value in zip(found, truth, strict=True)
        )
    assert held >= 0.85 * 90


def test_it_stays_within_the_ranges():
    assert fit(model_of([LOADS / 5], [900]), prior(1), 2).values == pytest.approx([400], rel=0.02)


def test_what_is_left_out_has_no_say():
    honest = model_of([LOADS / 5], [60])
    wrong = LOADS > 0.55

    def model(values, arrivals):
        return honest(values, arrivals) - 20 * wrong

    found = fit(model, prior(1), 3)
    assert found.values[0] > 100
    assert refit(model, prior(1), found, ~wrong).values == pytest.approx([60], rel=0.05)
