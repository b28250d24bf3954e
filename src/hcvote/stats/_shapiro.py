"""The Shapiro-Wilk test by Royston's approximations, for many samples at once.

SciPy's takes one sample at a time and gives no critical value.
Royston (1995), Remark AS R94: a remark on algorithm AS 181, the W-test for normality.
"""

import math
from functools import lru_cache

import numpy as np

from .._types import Floats

MOST_VALUES = 5000


def shapiro_wilk(z: Floats, alpha: float) -> tuple[Floats, float, Floats]:
    """W, the W below which the test rejects, and p, for standardized samples."""
    from scipy.special import ndtr, ndtri

    n = z.shape[1]
    fit = np.sort(z) @ _weights(n)
    w = np.where(fit > 0, np.minimum(fit * fit / (n - 1), 1), 1)
    if n == 3:
        pvalue = np.clip(6 / math.pi * np.arcsin(np.sqrt(w)) - 2, 0, 1)
        return w, math.sin((alpha + 2) * math.pi / 6) ** 2, pvalue

    # A transform of W is nearly normal.
    log_gap = np.log(np.maximum(1 - w, 1e-300))
    if n <= 11:
        limit = 0.459 * n - 2.273
        mean = _polynomial(n, 0.544, -0.39978, 0.025054, -6.714e-4)
        sd = math.exp(_polynomial(n, 1.3822, -0.77857, 0.062767, -0.0020322))
        normal = -np.log(np.maximum(limit - log_gap, 1e-300))
        critical = limit - math.exp(sd * ndtri(alpha) - mean)
    else:
        mean = _polynomial(math.log(n), -1.5861, -0.31082, -0.083751, 0.0038915)
        sd = math.exp(_polynomial(math.log(n), -0.4803, -0.082676, 0.0030302))
        normal, critical = log_gap, mean - sd * ndtri(alpha)
    return w, -math.expm1(critical), ndtr((mean - normal) / sd)


@lru_cache(maxsize=256)
def _weights(n: int) -> Floats:
    from scipy.special import ndtri

    expected = ndtri((np.arange(1, n + 1) - 0.375) / (n + 0.25))
    weights = expected / math.sqrt(expected @ expected)
    if n == 3:
        return weights
    u = 1 / math.sqrt(n)
    ends = [weights[-1] + _polynomial(u, 0, 0.221157, -0.147981, -2.07119, 4.434685, -2.706056)]
    if n > 5:
        ends.append(
            weights[-2] + _polynomial(u, 0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633)
        )
    middle = weights[len(ends) : -len(ends)]
    middle *= math.sqrt((1 - 2 * sum(end * end for end in ends)) / (middle @ middle))
    return np.concatenate([np.negative(ends), middle, ends[::-1]])


def _polynomial(x: float, *coefficients: float) -> float:
    return sum(coefficient * x**power for power, coefficient in enumerate(coefficients))
