"""The exponential and gamma working models, where a value is judged by its share of the total."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from .._scaling import tamed
from .._types import Bools, Floats
from ._nulls import Null, Simulation, invert
from ._samples import count_tails, ratio, sums
from ._verdicts import Verdicts

_BOOTSTRAPPED_SIZE = 200  # in larger samples the estimated shape can be taken as known
_MOST_SHAPE = 1e12


def judge_share(
    samples: Floats, side: str, alpha: float, shape: float | None, simulation: Simulation
) -> Verdicts:
    """Test the largest or smallest share, under a known or an estimated gamma shape."""
    n, tails = samples.shape[1], count_tails(side)
    own = shares(samples)
    shapes = fitted_shape(own) if shape is None else shape
    statistic, upper, pvalue = _most_extreme(own, side, shapes, zero_stands_for(own))
    level: float | Floats = alpha
    if shape is None and n <= _BOOTSTRAPPED_SIZE:
        # The bootstrap is of the p-value, whose distribution hardly depends on the shape.
        null_at = partial(simulation.null, _draw_negated_pvalue, 4 * n + 60, n, side)
        negated_level, pvalue = bootstrapped(-pvalue, np.asarray(shapes), alpha, null_at)
        level = -negated_level
    pvalue = np.where(own.max(axis=1) > own.min(axis=1), np.minimum(pvalue, 1), 1)

    critical = _critical(level / tails, n, shapes, upper)
    extreme = np.where(upper, statistic, own.min(axis=1))
    flagged = own == np.where(pvalue < alpha, extreme, np.nan)[:, None]
    scores = (n * own - 1) * (np.where(upper, 1, -1) * np.sqrt(shapes))[:, None]
    return Verdicts(statistic, critical, pvalue, scores, flagged)


def shares(samples: Floats) -> Floats:
    """Each value over its sample's total; equal shares if all values are 0."""
    samples = tamed(samples, 1)[0]
    return ratio(samples, sums(samples)[:, None], 1 / samples.shape[1])


def zero_stands_for(samples: Floats) -> Floats | float:
    """A 0 was rounded from below half of the sample's least step, and counts as a quarter of it."""
    if samples.all():
        return 0.0
    steps = np.diff(np.sort(samples))
    least = steps.min(axis=1, where=steps > 0, initial=np.inf)
    return np.where(samples.all(axis=1) | np.isinf(least), 0, least / 4)


def fitted_shape(own: Floats) -> Floats:
    """The maximum-likelihood gamma shape, from positive shares."""
    from scipy.special import digamma, zeta

    n = own.shape[1]
    # log(mean) - mean(log), in terms that are all positive, so that close values do not cancel.
    relative = np.maximum(n * own, 1e-300)
    gap = np.maximum(sums(relative - 1 - np.log(relative)) / n, 0.5 / _MOST_SHAPE)
    shape = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
    rough = shape < 1e4  # beyond, the formula is exact and Newton's steps would be noise
    a, gap = shape[rough], gap[rough]
    for _ in range(3):
        a = 1 / (1 / a + (np.log(a) - digamma(a) - gap) / (a - a * a * zeta(2, a)))
    shape[rough] = a
    return shape


def bootstrapped(
    statistic: Floats, shapes: Floats, alpha: float, null_at: Callable[[float], Null]
) -> tuple[Floats, Floats]:
    """Critical values and p-values from the nulls at the samples' estimated shapes.

    Shapes are rounded to powers of two, so that samples share their nulls. Estimates run high, so
    a quarter of the shape is tried too, and the more cautious answer is kept.
    """
    critical, pvalue = np.full(len(shapes), -np.inf), np.zeros(len(shapes))
    for tried in (shapes, shapes / 4):
        nearest = np.exp2(np.clip(np.round(np.log2(tried)), -4, 6))
        for shape in np.unique(nearest).tolist():
            null, here = null_at(shape), nearest == shape
            critical[here] = np.maximum(critical[here], null.critical(alpha))
            pvalue[here] = np.maximum(pvalue[here], null.pvalue(statistic[here]))
    return critical, pvalue


def _most_extreme(
    own: Floats, side: str, shape: float | Floats, floor: float | Floats = 0.0
) -> tuple[Floats, Bools, Floats]:
    """The tested share, whether it is the largest, and its p-value, which may exceed 1."""
    n = own.shape[1]
    largest, smallest = own.max(axis=1), np.maximum(own.min(axis=1), floor)
    never = np.full(len(own), np.inf)
    above = never if side == "lower" else _upper_tail(largest, n, shape)
    below = never if side == "upper" else _lower_tail(smallest, n, shape)
    upper = above <= below
    return np.where(upper, largest, smallest), upper, count_tails(side) * np.minimum(above, below)


def _upper_tail(share: Floats, n: int, shape: float | Floats) -> Floats:
    from scipy.special import betainc

    if _is_exponential(shape):
        return _fisher_tail(share, n)
    return n * betainc((n - 1) * shape, shape, 1 - share)


def _lower_tail(share: Floats, n: int, shape: float | Floats) -> Floats:
    from scipy.special import betainc, xlog1py

    if _is_exponential(shape):
        return -np.expm1(xlog1py(n - 1, -np.minimum(n * share, 1)))
    return n * betainc(shape, (n - 1) * shape, share)


def _is_exponential(shape: float | Floats) -> bool:
    return not isinstance(shape, np.ndarray) and shape == 1


def _fisher_tail(share: Floats, n: int) -> Floats:
    """Fisher's alternating sum for the largest of n exponential shares.

    With m the first term, the j-th is below m**j / j!, and the sum is within exp(-m) of 1. So up
    to m = 16, 80 terms and float64 give six decimals; beyond, so does the answer 1.
    """
    from scipy.special import xlog1py

    j = np.arange(1, min(n, 80) + 1)
    log_binomials = np.cumsum(np.log((n - j + 1) / j))
    logs = log_binomials + xlog1py(n - 1, -np.minimum(j * share[:, None], 1))
    tail = np.exp(np.minimum(logs, 50)) @ np.where(j % 2, 1.0, -1.0)
    return np.where(logs[:, 0] > np.log(16), 1, np.clip(tail, 0, 1))


@lru_cache(maxsize=256)
def _fisher_critical(level: float, n: int) -> float:
    bonferroni = -np.expm1(np.log(level / n) / (n - 1))
    return invert(lambda share: _fisher_tail(share, n), level, 1 / n, bonferroni)


def _critical(level: float | Floats, n: int, shape: float | Floats, upper: Bools) -> Floats:
    from scipy.special import betaincinv

    if _is_exponential(shape):
        lower = -np.expm1(np.log1p(-level) / (n - 1)) / n
        return np.where(upper, _fisher_critical(float(level), n), lower)
    rest, each = (n - 1) * shape, np.minimum(level / n, 1)
    return np.where(upper, 1 - betaincinv(rest, shape, each), betaincinv(shape, rest, each))


def _draw_negated_pvalue(
    rng: np.random.Generator, count: int, n: int, side: str, shape: float
) -> Floats:
    own = shares(rng.standard_gamma(shape, (count, n)))
    return -_most_extreme(own, side, fitted_shape(own))[2]
