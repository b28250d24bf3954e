"""The block procedure: k values are outliers together, or none is."""

from typing import Any

import numpy as np

from .._arguments import check_count
from .._types import Floats, NanPolicy
from ._nulls import Simulation, ends_width, normal_ends
from ._samples import (
    NORMAL_MODELS,
    Side,
    centred,
    check_alpha,
    count_tails,
    highest,
    read_variable,
    squares,
    standardized,
    sums,
    titled,
    toward,
    under_model,
)
from ._verdicts import TestResult, Verdicts, judge_groups


def tietjen_moore(
    x: Any,
    k: int,
    *,
    side: Side = "two-sided",
    alpha: float = 0.05,
    model: str = "normal",
    by: Any = None,
    nan_policy: NanPolicy = "raise",
    simulations: int | None = None,
    seed: int = 0,
) -> TestResult:
    """Test whether the k most extreme values are outliers together.

    The statistic is the share of the sum of squares that is left without them, so small values
    reject. Fix k in advance: one gross outlier takes k - 1 innocent values with it. If k is only
    bounded, use `generalized_esd`. Cost: O(n), and O(k) for each simulated sample.

    Args:
        model: "normal" or "lognormal". `side`, `alpha` and `by` are as in `grubbs`.
        simulations, seed: The size and seed of the simulated null: by default 100,000 samples, or
            down to 10,000 where they are costly. The process keeps recent nulls, so a second call
            is immediate.

    See Tietjen and Moore (1972), Some Grubbs-type statistics for the detection of several outliers.

    >>> from hcvote import stats
    >>> stats.tietjen_moore([5.1, 9.0, 4.9, 5.0, 5.2, 4.8, 5.05, 1.5], 2).outliers
    array([1, 7])
    """
    count_tails(side)
    k, alpha, simulation = check_count("k", k), check_alpha(alpha), Simulation(simulations, seed)
    table = read_variable(x, by, nan_policy)
    values = under_model(table, model, NORMAL_MODELS)

    def judge(samples: Floats) -> Verdicts:
        n = samples.shape[1]
        z = standardized(samples)
        scores = toward(side, z.copy())
        # Sorting first settles a tie across the mean the same way in any row order.
        kept = _without_extremes(np.sort(z), np.zeros(len(z)), k, side)
        statistic = np.where(z.any(axis=1), squares(centred(kept)) / (n - 1), 1)
        null = simulation.null(_draw_negated, ends_width(n, k), n, k, side == "two-sided")
        pvalue = null.pvalue(-statistic)
        flagged = highest(scores, k) & (pvalue < alpha)[:, None]
        return Verdicts(statistic, -null.critical(alpha), pvalue, scores, flagged)

    method = titled(f"Tietjen-Moore test of {k}", model, side)
    return TestResult(**judge_groups(method, table, values, judge, alpha, k + 2))


def _without_extremes(ordered: Floats, mean: Floats, k: int, side: str) -> Floats:
    """Each sorted sample less its k extreme values: a run that starts after the low ones."""
    width = ordered.shape[1] - k
    if side != "two-sided":
        return ordered[:, :width] if side == "upper" else ordered[:, k:]
    # The run moves up by one for as long as the value that it drops is the farther one.
    starts = np.count_nonzero(ordered[:, :k] + ordered[:, width:] < 2 * mean[:, None], axis=1)
    runs = np.lib.stride_tricks.sliding_window_view(ordered, width, axis=1)
    return runs[np.arange(len(ordered)), starts]


def _draw_negated(rng: np.random.Generator, count: int, n: int, k: int, both: bool) -> Floats:
    ends = normal_ends(rng, count, n, k)
    mean = (sums(ends.values) + ends.middle_sum) / n
    kept = _without_extremes(ends.values, mean, k, "two-sided" if both else "upper")
    return -ends._replace(values=kept).total_squares(n - k) / ends.total_squares(n)
