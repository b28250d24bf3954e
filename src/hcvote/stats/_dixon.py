"""Dixon's ratio tests."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from .._arguments import check_choice
from .._scaling import tamed
from .._types import Floats, NanPolicy
from ._gaps import judge_gaps
from ._nulls import gauss_legendre, invert
from ._samples import (
    NORMAL_MODELS,
    Side,
    check_alpha,
    count_tails,
    read_variable,
    titled,
    under_model,
)
from ._samples import ratio as divided
from ._verdicts import TestResult, Verdicts, judge_groups

# name -> (j, i): the gap spans j values, and the range ignores i at the far end.
_RATIOS = {f"r{j}{i}": (j, i) for j in (1, 2) for i in (0, 1, 2)}
_MOST_VALUES = 100
_DEGREE = 32


def dixon(
    x: Any,
    *,
    ratio: str | None = None,
    side: Side = "two-sided",
    alpha: float = 0.05,
    model: str = "normal",
    by: Any = None,
    nan_policy: NanPolicy = "raise",
) -> TestResult:
    """Test the most extreme of 3 to 100 values by its gap as a share of the range.

    `ratio` is by default "r10" (the Q test) up to 7 values, "r11" up to 10, "r21" up to 13 and
    "r22" beyond; "r12" and "r20" are accepted too. The chemist's "Q at 95%" is ``ratio="r10"``
    with the default side and alpha. P-values are integrated, not read from a table, which costs
    some milliseconds once for each n. `model` is "normal" or "lognormal"; other arguments are as
    in `grubbs`.

    See Dixon (1951), Ratios involving extreme values. McBane (2006), Programs to compute
    distribution functions and critical values for extreme value ratios for outlier detection.

    >>> from hcvote import stats
    >>> result = stats.dixon([40.02, 40.12, 40.16, 40.18, 40.18, 40.20])
    >>> round(result.statistic, 3), round(result.critical, 3), result.rejected
    (0.556, 0.628, False)
    """
    tails, alpha = count_tails(side), check_alpha(alpha)
    least = 3 if ratio is None else 2 + sum(_RATIOS[check_choice("ratio", ratio, _RATIOS)])
    table = read_variable(x, by, nan_policy)
    values = under_model(table, model, NORMAL_MODELS)

    def judge(samples: Floats) -> Verdicts:
        n = samples.shape[1]
        name = ratio or ("r10" if n <= 7 else "r11" if n <= 10 else "r21" if n <= 13 else "r22")
        j, i = _RATIOS[name]
        ordered = np.sort(tamed(samples, 1)[0]).T
        lower = divided(ordered[j] - ordered[0], ordered[-1 - i] - ordered[0])
        upper = divided(ordered[-1] - ordered[-1 - j], ordered[-1] - ordered[i])
        critical = _critical(alpha / tails, n, j, i)
        found = judge_gaps(
            samples, (lower, upper), side, alpha, lambda r: _tail(r, n, j, i), critical
        )
        return found._replace(note=f"ratio {name}")

    method = titled("Dixon's test", model, side)
    return TestResult(**judge_groups(method, table, values, judge, alpha, least, _MOST_VALUES))


def _tail(r: Floats, n: int, j: int, i: int) -> Floats:
    """P(ratio > r) in a normal sample."""
    smooth = np.cos(np.arccos(2 * r - 1)[:, None] * np.arange(_DEGREE + 1)) @ _series(n, j, i)
    return np.exp(smooth) * (1 - r) ** (n - i - j - 1)


@lru_cache(maxsize=1024)
def _critical(level: float, n: int, j: int, i: int) -> float:
    return invert(lambda r: _tail(r, n, j, i), level, 0, 1)


@lru_cache(maxsize=1024)
def _series(n: int, j: int, i: int) -> Floats:
    """Chebyshev coefficients of the log of the tail, less the power of 1 - r at which it ends."""
    from scipy.special import ndtr

    nodes, weights = gauss_legendre(64 if n <= 12 else 96 if n <= 30 else 128)
    # a and b are the ends of the range in the denominator, with m values between them.
    m, reach = n - i - 2, 9 + math.sqrt(n)
    a, width = 13 * nodes[:, None] - 7.5, reach * nodes
    below = ndtr(a)
    between = ndtr(a + width) - below
    density = below**i * np.exp(-(a * a + (a + width) ** 2) / 2) * np.outer(weights, weights)
    density *= 13 * reach / (2 * math.pi) * math.perm(n, i + 2) / math.factorial(i)

    def smooth_part(r: float) -> float:
        # All m values, or all but one for j = 2, lie short of the gap.
        short = ndtr(a + (1 - r) * width) - below
        rest = short if j == 1 else short + m * (between - short)
        return math.log(np.sum(density * (short / (1 - r)) ** (m - 1) * rest) / (1 - r) ** (2 - j))

    at_points = np.vectorize(lambda point: smooth_part((point + 1) / 2), [float])
    return np.polynomial.chebyshev.chebinterpolate(at_points, _DEGREE)
