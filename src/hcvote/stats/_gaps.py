"""What the tests of a gap at one end of the sorted sample share."""

from collections.abc import Callable

import numpy as np

from .._types import Floats
from ._samples import TIED, count_tails, standardized, toward
from ._verdicts import Verdicts


def judge_gaps(
    samples: Floats,
    gaps: tuple[Floats, Floats],
    side: str,
    alpha: float,
    tail: Callable[[Floats], Floats],
    critical: float,
) -> Verdicts:
    """Judge the (lower, upper) statistics by a one-sided `tail`, doubled for two sides.

    If both are significant, the end farther from the mean is the outlier: ties can give a harmless
    end the greatest ratio there is.
    """
    z = standardized(samples)
    lower = gaps[0] if side != "upper" else np.zeros(len(samples))
    upper = gaps[1] if side != "lower" else np.zeros(len(samples))
    if (both := np.minimum(lower, upper) > critical).any():
        below, above = -z.min(axis=1), z.max(axis=1)
        lower = np.where(both & (below < above * TIED), 0, lower)
        upper = np.where(both & (above < below * TIED), 0, upper)
    statistic = np.maximum(lower, upper)
    pvalue = np.where(statistic > 0, np.clip(count_tails(side) * tail(statistic), 0, 1), 1)
    flagged = np.zeros(samples.shape, bool)
    for gap, extreme in ((lower, np.min), (upper, np.max)):
        found = (pvalue < alpha) & (gap >= statistic * TIED)
        if found.any():
            flagged |= samples == np.where(found, extreme(samples, axis=1), np.nan)[:, None]
    return Verdicts(statistic, critical, pvalue, toward(side, z), flagged)
