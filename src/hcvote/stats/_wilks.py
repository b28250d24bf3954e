"""Wilks's test for one outlier in a multivariate normal sample."""

from typing import Any

import numpy as np

from .._input import as_table
from .._types import Floats, NanPolicy
from ._samples import TIED, check_alpha, standardized
from ._verdicts import TestResult, Verdicts, judge_groups

_BLOCK_ROWS = 2048
_SINGULAR = "the covariance is singular, as a column is constant or follows from the others"


def wilks(
    X: Any, *, alpha: float = 0.05, by: Any = None, nan_policy: NanPolicy = "raise"
) -> TestResult:
    """Test the row of largest Mahalanobis distance from the mean.

    The statistic and the scores are squared distances. They are judged by their exact beta
    distribution, with a Bonferroni bound; chi-square would be wrong for small samples. With k
    columns it needs k + 2 rows and costs O(n k²). Several outliers can hide each other.

    See Wilks (1963), Multivariate statistical outliers, and Penny (1996).

    >>> from hcvote import stats
    >>> X = [[1, 1.1], [2, 1.9], [3, 3.1], [4, 3.9], [5, 5.1], [6, 5.9], [2, 5.0]]
    >>> stats.wilks(X).outliers
    array([6])
    """
    from scipy.special import betainc, betaincinv

    alpha = check_alpha(alpha)
    table = as_table(X, nan_policy=nan_policy, min_rows=0, by=by)
    k = table.values.shape[1]

    def judge(samples: Floats) -> Verdicts:
        n = samples.shape[1]
        scores = _squared_distances(samples)
        statistic, most = scores.max(axis=1), (n - 1) ** 2 / n
        beta = ((n - k - 1) / 2, k / 2)
        pvalue = np.minimum(n * betainc(*beta, np.maximum(1 - statistic / most, 0)), 1)
        flagged = scores >= np.where(pvalue < alpha, statistic * TIED, np.inf)[:, None]
        return Verdicts(
            statistic, most * (1 - betaincinv(*beta, alpha / n)), pvalue, scores, flagged
        )

    return TestResult(
        **judge_groups("Wilks's test", table, table.values, judge, alpha, k + 2, failure=_SINGULAR)
    )


def _squared_distances(samples: Floats) -> Floats:
    """For samples x rows x columns. NaN in a singular sample, but 0 if all its rows are equal."""
    count, n, k = samples.shape
    # Blocks of rows stay in cache while they are turned or multiplied.
    blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, n, _BLOCK_ROWS)]
    z = np.empty((count, k, n))
    for block in blocks:
        z[:, :, block] = samples[:, block].transpose(0, 2, 1)
    standardized(z.reshape(-1, n), out=z.reshape(-1, n))

    # Whitening twice repairs what forming the covariance loses when columns are nearly dependent.
    scores, smallest = np.empty((count, n)), np.ones(count)
    for _ in range(2):
        covariance = sum(z[:, :, block] @ z[:, :, block].transpose(0, 2, 1) for block in blocks)
        variances, axes = np.linalg.eigh(covariance / (n - 1))
        sds = np.sqrt(np.maximum(variances, 1e-15))
        whiten = (axes / sds[:, None]).transpose(0, 2, 1)
        for block in blocks:
            white = z[:, :, block] = whiten @ z[:, :, block]
            scores[:, block] = np.einsum("ijk,ijk->ik", white, white)
        smallest *= sds[:, 0]
        if smallest.min() > 1e-2:
            break
    scores[(smallest < 1e-10) & scores.any(axis=1)] = np.nan
    return scores
