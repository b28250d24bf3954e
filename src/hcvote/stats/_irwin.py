"""Irwin's test of the gap between the two most extreme values."""

import math
from functools import lru_cache, partial
from typing import Any

import numpy as np

from .._arguments import check_real
from .._types import Floats, NanPolicy
from ._gaps import judge_gaps
from ._nulls import Simulation, ends_width, gauss_legendre, invert, normal_ends
from ._samples import (
    NORMAL_MODELS,
    Side,
    check_alpha,
    count_tails,
    read_variable,
    standardized,
    titled,
    under_model,
)
from ._verdicts import TestResult, Verdicts, judge_groups

_WIDEST_GAP = 60.0  # in SDs: its chance is below the smallest float64


def irwin(
    x: Any,
    *,
    sigma: float | None = None,
    side: Side = "two-sided",
    alpha: float = 0.05,
    model: str = "normal",
    by: Any = None,
    nan_policy: NanPolicy = "raise",
    simulations: int | None = None,
    seed: int = 0,
) -> TestResult:
    """Test the most extreme value by its gap to the next, in SDs, in O(n).

    With a known `sigma` (of the logarithms, under the "lognormal" model) the p-value is exact, and
    two values suffice. Otherwise the sample's own SD is used and the null is simulated, since the
    customary table is then wrong for small n. Other arguments are as in `tietjen_moore`.

    See Irwin (1925).

    >>> from hcvote import stats
    >>> stats.irwin([10.1, 9.9, 10.0, 10.2, 11.0], sigma=0.2).outliers
    array([4])
    """
    tails, alpha, simulation = count_tails(side), check_alpha(alpha), Simulation(simulations, seed)
    if sigma is not None:
        sigma = check_real("sigma", sigma, above=0)
    table = read_variable(x, by, nan_policy)
    values = under_model(table, model, NORMAL_MODELS)

    def judge(samples: Floats) -> Verdicts:
        n = samples.shape[1]
        if sigma is None:
            null = simulation.null(_draw_gap, ends_width(n, 2), n)
            gaps = _end_gaps(standardized(samples), 1.0)
            return judge_gaps(samples, gaps, side, alpha, null.pvalue, null.critical(alpha / tails))
        gaps = _end_gaps(samples.copy(), sigma)
        return judge_gaps(
            samples, gaps, side, alpha, partial(_tail, n=n), _critical(alpha / tails, n)
        )

    method = titled("Irwin's test", model, side)
    return TestResult(**judge_groups(method, table, values, judge, alpha, 2 if sigma else 3))


def _end_gaps(samples: Floats, unit: float) -> tuple[Floats, Floats]:
    """The lower and upper gaps. Reorders `samples`."""
    with np.errstate(over="ignore"):
        samples.partition(1)
        lower = (samples[:, 1] - samples[:, 0]) / unit
        samples.partition(-2)
        return lower, (samples[:, -1] - samples[:, -2]) / unit


def _draw_gap(rng: np.random.Generator, count: int, n: int) -> Floats:
    ends = normal_ends(rng, count, n, 2)
    return (ends.values[:, -1] - ends.values[:, -2]) / np.sqrt(ends.total_squares(n) / (n - 1))


def _tail(gap: Floats, n: int) -> Floats:
    """n times the integral of density(x + gap) * cdf(x) ** (n - 1)."""
    x, weights = _quadrature(n)
    return np.exp(-0.5 * (x + np.minimum(gap, _WIDEST_GAP)[:, None]) ** 2) @ weights


@lru_cache(maxsize=1024)
def _quadrature(n: int) -> tuple[Floats, Floats]:
    from scipy.special import log_ndtr, ndtri_exp

    nodes, weights = gauss_legendre(96)
    low = ndtri_exp(-100 / (n - 1))
    x = low + (9 - low) * nodes
    return x, n * (9 - low) / math.sqrt(2 * math.pi) * weights * np.exp((n - 1) * log_ndtr(x))


@lru_cache(maxsize=1024)
def _critical(level: float, n: int) -> float:
    return invert(partial(_tail, n=n), level, 0, _WIDEST_GAP)
