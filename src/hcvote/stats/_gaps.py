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
    """Judge the (lower, upper) statistics by a one-sided `tail`, doubled for two sides."""
    lower = gaps[0] if side != "upper" else np.zeros(len(samples))
    upper = gaps[1] if side != "lower" else np.zeros(len(samples))
    statistic = np.maximum(lower, upper)
    pvalue = np.where(statistic > 0, np.clip(count_tails(side) * tail(statistic), 0, 1), 1)
    flagged = np.zeros(samples.shape, bool)
    for gap, extreme in ((lower, np.min), (upper, np.max)):
        found = (pvalue < alpha) & (gap >= statistic * TIED)
        if found.any():
            flagged |= samples == np.where(found, extreme(samples, axis=1), np.nan)[:, None]
    return Verdicts(statistic, critical, pvalue, toward(side, standardized(samples)), flagged)
