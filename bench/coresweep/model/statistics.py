"""What chance can do to a figure."""

from functools import cache

# The length of the measuring window alone may move CPU and throughput by this much.
TIE = 0.02
CONFIDENCE = 0.95

Interval = tuple[float, float]  # of a mean over repeats


@cache
def student(freedom: float, quantile: float = (1 + CONFIDENCE) / 2) -> float:
    from scipy.special import stdtrit  # here, since SciPy is slow to import

    return float(stdtrit(freedom, quantile))
