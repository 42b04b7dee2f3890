"""A Gaussian process: what the points tried say of the others, and how surely."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

Array = NDArray[np.float64]

# Values are logarithms, so these are relative.
NOISE = 0.012  # between two runs that ought to agree
SCALES = 0.03 * 2.0 ** np.arange(7)  # how far the prior may be off; the data chooses
LENGTH = 2.0  # in traits
LINEAR = 0.15
LEVEL = 5.0  # the prior says how values differ, and little of where they lie


def _kernel(a: Array, b: Array) -> Array:
    distance = np.sqrt(3) * cdist(a, b) / LENGTH
    return np.asarray((1 + distance) * np.exp(-distance) + LINEAR * a @ b.T)


def predict(
    known: Array, errors: Array, noises: Array, asked: Array, pending: Array
) -> tuple[Array, Array]:
    """The mean and deviation of the prior's error at `asked`, given it at `known`. Rows are
    points. Those `pending` have no value yet, but will leave no doubt of their like."""
    centre = asked.mean(axis=0)
    seen, asked = np.vstack([known, pending]) - centre, asked - centre
    count = len(known)
    noise = np.diag(np.append(noises, np.full(len(pending), NOISE)) ** 2)
    alike = _kernel(seen, seen)

    def covariance(scale: float) -> Array:
        return np.asarray(scale**2 * alike + LEVEL**2 + noise)

    def surprise(scale: float) -> float:
        among_known = covariance(scale)[:count, :count]
        fit = errors @ np.linalg.solve(among_known, errors) + np.linalg.slogdet(among_known)[1]
        return float(fit + np.log(scale / SCALES[1]) ** 2)

    scale = min(SCALES, key=surprise)
    whole, cross = covariance(scale), scale**2 * _kernel(seen, asked) + LEVEL**2
    mean = np.linalg.solve(whole[:count, :count], errors) @ cross[:count]
    own = scale**2 * (1 + LINEAR * (asked**2).sum(axis=1)) + LEVEL**2
    variance = own - (cross * np.linalg.solve(whole, cross)).sum(axis=0)
    return mean, np.sqrt(np.maximum(variance, 0) + NOISE**2)
