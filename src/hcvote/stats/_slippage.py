"""The slippage alternative: all but k values come from the working model."""

from typing import Any

import numpy as np

from .._arguments import check_choice, check_count
from .._types import Floats, NanPolicy
from ._esd import generalized_esd
from ._gamma import shares
from ._grubbs import grubbs
from ._nulls import Simulation
from ._samples import (
    MODELS,
    SCALE_MODELS,
    Side,
    check_alpha,
    highest,
    read_variable,
    sums,
    titled,
    under_model,
)
from ._tietjen_moore import tietjen_moore
from ._verdicts import TestResult, Verdicts, judge_groups

_SIDES: dict[str, Side] = {"up": "upper", "down": "lower", "spread": "two-sided"}
_REST_DRAWN = 60


def slippage(
    x: Any,
    k: int = 1,
    *,
    slip: str = "up",
    at_most: bool = False,
    alpha: float = 0.05,
    model: str = "normal",
    shape: float | None = None,
    by: Any = None,
    nan_policy: NanPolicy = "raise",
    simulations: int | None = None,
    seed: int = 0,
) -> TestResult:
    """Test whether k values come from the working model with one parameter changed.

    Under the normal and log-normal models, `slip` says whether their mean moved "up" or "down", or
    their variance grew ("spread"). The test is `grubbs` for one value, `tietjen_moore` for k, and
    `generalized_esd` for `at_most` k. Under the exponential and gamma models it is their scale that
    moved; for k above 1 it must move "up", a gamma `shape` must be known, and the statistic is the
    k largest values' share of the total. For the variance of a whole group, see `cochran`.

    See Barnett and Lewis (1994), Outliers in Statistical Data.

    >>> from hcvote import stats
    >>> waits = [3, 1, 4, 160, 5, 9, 2, 6, 5, 140, 3, 1]
    >>> stats.slippage(waits, 2, model="exponential").outliers
    array([3, 9])
    """
    k, side = check_count("k", k), _SIDES[check_choice("slip", slip, _SIDES)]
    check_choice("model", model, MODELS)
    options: dict[str, Any] = {"side": side, "alpha": alpha, "model": model, "by": by}
    options |= {"nan_policy": nan_policy, "simulations": simulations, "seed": seed}
    if k == 1:
        return grubbs(x, shape=shape, **options)
    if model not in SCALE_MODELS and shape is None:
        return generalized_esd(x, k, **options) if at_most else tietjen_moore(x, k, **options)

    alpha, simulation = check_alpha(alpha), Simulation(simulations, seed)
    table = read_variable(x, by, nan_policy)
    values = under_model(table, model, SCALE_MODELS if shape is None else MODELS, shape)
    known = 1.0 if model == "exponential" else shape
    if at_most or slip != "up" or known is None:
        raise ValueError(
            f'under the {model} model, k={k} needs slip="up", at_most=False'
            + " and a known shape" * (model == "gamma")
        )

    def judge(samples: Floats) -> Verdicts:
        n = samples.shape[1]
        own = shares(samples)
        null = simulation.null(_draw_share, n if n - k <= _REST_DRAWN else 100 * k, n, k, known)
        statistic = _largest_share(own, k)
        pvalue = null.pvalue(statistic)
        flagged = highest(own, k) & (pvalue < alpha)[:, None]
        return Verdicts(
            statistic, null.critical(alpha), pvalue, (n * own - 1) * known**0.5, flagged
        )

    method = titled(f"Slippage test of {k}", model, side)
    return TestResult(**judge_groups(method, table, values, judge, alpha, k + 2))


def _largest_share(own: Floats, k: int) -> Floats:
    return sums(np.partition(own, -k)[:, -k:])


def _draw_share(rng: np.random.Generator, count: int, n: int, k: int, shape: float) -> Floats:
    """In a large sample the k largest are drawn exactly, and the rest as one sum."""
    from scipy.special import gammainc, gammainccinv

    rest = n - k
    if rest <= _REST_DRAWN:
        return _largest_share(shares(rng.standard_gamma(shape, (count, n))), k)
    tails = rng.standard_exponential((count, k)).cumsum(axis=1)
    tails /= (tails[:, -1] + rng.standard_gamma(rest + 1, count))[:, None]
    top = -np.log(tails) if shape == 1 else gammainccinv(shape, tails)
    cut, mass = top[:, -1], 1 - tails[:, -1]
    mean = shape * gammainc(shape + 1, cut) / mass
    variance = shape * (shape + 1) * gammainc(shape + 2, cut) / mass - mean * mean
    scale = np.maximum(variance / mean, 1e-12 * mean)
    return sums(top) / (sums(top) + rng.gamma(rest * mean / scale, scale))
