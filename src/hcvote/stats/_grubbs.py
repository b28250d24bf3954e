"""Tests of the value farthest from the mean: Grubbs's and Chauvenet's."""

from typing import Any

import numpy as np

from .._types import Floats, Ints, NanPolicy
from ._gamma import judge_share
from ._nulls import Simulation
from ._samples import (
    MODELS,
    NORMAL_MODELS,
    SCALE_MODELS,
    TIED,
    Side,
    check_alpha,
    count_tails,
    read_variable,
    standardized,
    titled,
    toward,
    under_model,
)
from ._verdicts import TestResult, Verdicts, judge_groups


def grubbs(
    x: Any,
    *,
    side: Side = "two-sided",
    alpha: float = 0.05,
    model: str = "normal",
    shape: float | None = None,
    by: Any = None,
    nan_policy: NanPolicy = "raise",
    simulations: int | None = None,
    seed: int = 0,
) -> TestResult:
    """Test whether the most extreme of three or more values is an outlier, in O(n).

    The statistic is its distance from the mean in SDs. Two outliers can hide each other: if there
    may be several, use `generalized_esd`.

    Args:
        x: One variable: a sequence, a series, or a table with one numeric column.
        side: "two-sided", "upper" or "lower". Choose before looking at the data.
        alpha: The accepted chance of a false alarm in a sample, or in each group.
        model: "normal", "lognormal", "exponential" or "gamma". Under the last two the statistic is
            the extreme value's share of the total, and on the lower side small shares reject.
        shape: The gamma shape, if known. Otherwise it is estimated, from five or more values, and
            the p-value comes from a parametric bootstrap set by `simulations` and `seed`.
        by: A column name or a label for each row. Each group is tested alone.

    See Grubbs (1969), Procedures for detecting outlying observations in samples.

    >>> from hcvote import stats
    >>> stats.grubbs([199.31, 199.53, 200.19, 200.82, 201.92, 201.95, 202.18, 245.57])
    Grubbs's test: 1 outlier in 8 rows
             value   score
      row 7  245.57  2.46876
      statistic 2.469, critical value 2.127 at alpha 0.05, p 3e-07
    """
    tails, alpha, simulation = count_tails(side), check_alpha(alpha), Simulation(simulations, seed)
    table = read_variable(x, by, nan_policy)
    values = under_model(table, model, MODELS, shape)

    def judge(samples: Floats) -> Verdicts:
        if model in SCALE_MODELS:
            known = 1.0 if model == "exponential" else shape
            return judge_share(samples, side, alpha, known, simulation)
        n = samples.shape[1]
        scores = toward(side, standardized(samples))
        statistic = scores.max(axis=1)
        pvalue = grubbs_pvalue(statistic, n, tails)
        flagged = scores >= np.where(pvalue < alpha, statistic * TIED, np.inf)[:, None]
        return Verdicts(statistic, grubbs_critical(alpha, n, tails), pvalue, scores, flagged)

    least = 5 if model == "gamma" and shape is None else 3
    method = titled("Grubbs's test", model, side)
    return TestResult(**judge_groups(method, table, values, judge, alpha, least))


def chauvenet(
    x: Any,
    *,
    repeat: bool = False,
    model: str = "normal",
    by: Any = None,
    nan_policy: NanPolicy = "raise",
) -> TestResult:
    """Flag each value so far out that under half a value is expected there, in O(n).

    This is no significance test. It flags something in 14% of clean normal samples of 5, 27% of
    samples of 10 and 36% of samples of 100, and can flag nothing among 4 values or fewer. The
    statistic is the largest |z|, and the p-value is that of Grubbs's test for it.

    `repeat` applies the criterion again to what is kept, until it flags no more; the figures
    reported remain those of the first pass. `model` is "normal" or "lognormal".

    See Chauvenet (1863), A Manual of Spherical and Practical Astronomy, volume 2.

    >>> from hcvote import stats
    >>> stats.chauvenet([9, 10, 10, 10, 11, 50]).outliers
    array([5])
    """
    table = read_variable(x, by, nan_policy)
    values = under_model(table, model, NORMAL_MODELS)

    def judge(samples: Floats) -> Verdicts:
        n = samples.shape[1]
        scores = toward("two-sided", standardized(samples))
        statistic, critical = scores.max(axis=1), _chauvenet_critical(n)
        flagged = scores > critical
        for sample in np.flatnonzero(statistic > critical) if repeat else ():
            kept = np.flatnonzero(~flagged[sample])
            while True:
                z = standardized(samples[sample, kept][None])[0]
                if not (far := np.abs(z) > _chauvenet_critical(len(kept))).any():
                    break
                flagged[sample, kept[far]], kept = True, kept[~far]
        return Verdicts(statistic, critical, grubbs_pvalue(statistic, n, 2), scores, flagged)

    method = titled("Chauvenet's criterion", model)
    return TestResult(**judge_groups(method, table, values, judge, None, 3))


def grubbs_pvalue(statistic: Floats, n: int | Ints, tails: int) -> Floats:
    """The Bonferroni bound, which is exact for a statistic that only one value can reach."""
    from scipy.special import betainc

    # The share of the sum of squares that is left without the extreme value is a beta variable.
    left = np.maximum(1 - statistic * statistic * (n / (n - 1) ** 2), 0)
    return np.minimum(n * tails / 2 * betainc(n / 2 - 1, 0.5, left), 1)


def grubbs_critical(alpha: float, n: int | Ints, tails: int) -> Floats:
    """The statistic whose p-value is alpha."""
    from scipy.special import stdtrit

    t = stdtrit(n - 2, alpha / (n * tails))
    return (n - 1) / np.sqrt(n * (1 + (n - 2) / t / t))


def _chauvenet_critical(n: int) -> float:
    from scipy.special import ndtri

    return -ndtri(1 / (4 * n))
