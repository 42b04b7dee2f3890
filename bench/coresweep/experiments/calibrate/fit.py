"""The numerical fit. It knows residuals as a function of constants, and nothing of simulators.

Residuals are nearly linear in costs, but rough: any change reshuffles the batches. So slopes are
taken over long steps, and SciPy solves the linear model that they give.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

Vector = NDArray[np.float64]
Mask = NDArray[np.bool_]
# Weighted residuals for these constants. The second argument picks other random arrivals.
Model = Callable[[Vector, int], Vector]

STEP = 1.6
LEAST_NOISE = 0.25  # in tolerances: about what another seed changes
MOST_NOISE = 3  # when solving: beyond it, a bad start would be its own excuse
MOST_CORRELATION = 0.9
INFORMED = 0.6  # the share of the prior's width below which the data has said something
TRADES_OFF, CONFOUNDED = 0.5, 0.9  # correlations


@dataclass(frozen=True)
class Prior:
    start: Vector
    low: Vector
    high: Vector

    @property
    def width(self) -> Vector:
        """One deviation of the logarithm: a range is two each way."""
        return np.log(self.high / self.low) / 4


@dataclass(frozen=True)
class Fit:
    values: Vector
    residuals: Vector
    slopes: tuple[Vector, Vector]  # the last two, whose noise is independent


@dataclass(frozen=True)
class Estimate:
    low: float
    high: float
    has_effect: bool  # with the others held still
    informed: bool  # with the others free
    rivals: list[int]  # those that can make up for it


def fit(model: Model, prior: Prior, rounds: int) -> Fit:
    """Needs two rounds or more."""
    values, residuals = prior.start, model(prior.start, 0)
    everything = np.ones(len(residuals), dtype=bool)
    slopes: list[Vector] = []
    for number in range(rounds):
        slopes.append(_slopes(model, prior, values, number))
        values = _solve(prior, values, residuals, _agreed(slopes[-2:]), everything)
        residuals = model(values, 0)
    return refit(model, prior, Fit(values, residuals, (slopes[-2], slopes[-1])), everything)


def refit(model: Model, prior: Prior, start: Fit, kept: Mask) -> Fit:
    """To the kept residuals alone, on slopes that are known already."""
    values, residuals = start.values, start.residuals
    for _ in range(2):
        values = _solve(prior, values, residuals, _agreed(start.slopes), kept)
        residuals = model(values, 0)
    return Fit(values, residuals, start.slopes)


def making_up_for(prior: Prior, found: Fit, index: int, value: float) -> Vector:
    """The values that keep the fit's predictions most nearly, with one of them held elsewhere."""
    slopes, noise = _agreed(found.slopes), min(_noise(found.residuals), MOST_NOISE)
    free = np.arange(len(found.values)) != index
    values = np.where(free, found.values, value)

    def misfit(logs: Vector) -> Vector:
        values[free] = np.exp(logs)
        strayed = np.log(values / found.values) / prior.width
        return np.concatenate([slopes @ (values - found.values) / noise, strayed])

    if free.any():
        bounds = np.log(prior.low[free]), np.log(prior.high[free])
        misfit(least_squares(misfit, np.clip(np.log(values[free]), *bounds), bounds=bounds).x)
    return _rounded(prior, values)


def _rounded(prior: Prior, values: Vector) -> Vector:
    rounded: Vector = np.clip([float(f"{value:.3g}") for value in values], prior.low, prior.high)
    return rounded


def _slopes(model: Model, prior: Prior, values: Vector, number: int) -> Vector:
    base = model(values, number)
    columns = []
    for index, value in enumerate(values):
        ends = np.clip([value * STEP, value / STEP], prior.low[index], prior.high[index])
        lengths = np.abs(np.log(ends / value))
        # Up and down by turns, unless a bound leaves too short a step.
        side = number % 2 if lengths[number % 2] > lengths.max() / 2 else 1 - number % 2
        moved = values.copy()
        moved[index] = ends[side]
        columns.append((model(moved, number) - base) / (ends[side] - value))
    return np.column_stack(columns)


def _information(first: Vector, second: Vector) -> Vector:
    """A product of one set of slopes with itself would take their roughness for information."""
    by_chance = np.sum((first - second) ** 2, axis=0) / 2 / np.sqrt(len(first))
    information: Vector = (first.T @ second + second.T @ first) / 2 - 3 * np.diag(by_chance)
    return information


def _agreed(slopes: Sequence[Vector]) -> Vector:
    """Their mean, but none for a constant whose slopes are only roughness."""
    real = np.diag(_information(slopes[0], slopes[-1])) > 0
    agreed: Vector = np.mean(slopes, axis=0) * real
    return agreed


def _noise(residuals: Vector) -> float:
    """A model's errors run along a curve, so many points on it are worth only a few."""
    power = float(residuals @ residuals)
    correlation = np.clip(residuals[1:] @ residuals[:-1] / (power or 1), 0, MOST_CORRELATION)
    variance = power / len(residuals) * (1 + correlation) / (1 - correlation)
    return max(float(np.sqrt(variance)), LEAST_NOISE)


def _solve(prior: Prior, values: Vector, residuals: Vector, slopes: Vector, kept: Mask) -> Vector:
    def predicted(logs: Vector) -> Vector:
        return (residuals + slopes @ (np.exp(logs) - values))[kept]

    def misfit(logs: Vector, noise: float) -> Vector:
        return np.concatenate([predicted(logs) / noise, (logs - np.log(prior.start)) / prior.width])

    bounds = np.log(prior.low), np.log(prior.high)
    logs, noise = np.clip(np.log(values), *bounds), LEAST_NOISE
    for _ in range(3):  # the noise is what the fit leaves, and the fit depends on the noise
        logs = least_squares(misfit, logs, bounds=bounds, args=(noise,)).x
        noise = min(_noise(predicted(logs)), MOST_NOISE)
    return _rounded(prior, np.exp(logs))


def estimates(prior: Prior, found: Fit) -> list[Estimate]:
    """About 95% intervals, from the data and the prior together."""
    first, second = (s * found.values * prior.width / _noise(found.residuals) for s in found.slopes)
    strengths, directions = np.linalg.eigh(_information(first, second))
    information = (directions * np.maximum(strengths, 0)) @ directions.T + np.eye(len(strengths))
    covariance = np.linalg.inv(information)
    shares = np.sqrt(np.diag(covariance))
    correlations = np.abs(covariance / np.outer(shares, shares)) - np.eye(len(shares))
    reach = np.exp(2 * shares * prior.width)
    lows, highs = _rounded(prior, found.values / reach), _rounded(prior, found.values * reach)
    return [
        Estimate(
            low=float(lows[index]),
            high=float(highs[index]),
            has_effect=bool(information[index, index] ** -0.5 < INFORMED),
            informed=bool(shares[index] < INFORMED and correlations[index].max() < CONFOUNDED),
            rivals=[int(other) for other in np.flatnonzero(correlations[index] > TRADES_OFF)],
        )
        for index in range(len(shares))
    ]
