"""Cochran's C: whether one group of replicates scatters more than the others."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._batches import equal_sized
from .._input import Table, as_table
from .._result import counted
from .._scaling import tamed
from .._types import Floats, NanPolicy
from ._samples import TIED, centred, check_alpha, ratio, squares, sums
from ._verdicts import TestResult, Verdicts, judge_groups

_METHOD = "Cochran's C test"


def cochran(
    x: Any, *, alpha: float = 0.05, by: Any = None, nan_policy: NanPolicy = "raise"
) -> TestResult:
    """Test whether one of two or more normal groups has a larger variance than the rest, in O(n).

    The statistic is that group's share of the summed squares about the group means. `x` is either:

    - a row of replicates for each group. The outlier is a row, and `by` makes separate tests.
    - one variable, with `by` naming the groups to compare. That is one test, and all rows of the
      outlying group are flagged. Groups may differ in size; those of one value are not scored.

    See Cochran (1941), The distribution of the largest of a set of estimated variances as a
    fraction of their total. 't Lam (2010), Scrutiny of variance results for outliers: Cochran's
    test optimized.

    >>> from hcvote import stats
    >>> stats.cochran([[5.0, 5.1, 4.9], [5.2, 5.1, 5.2], [4.0, 5.0, 6.1], [5.0, 5.0, 5.1]]).outliers
    array([2])
    """
    alpha = check_alpha(alpha)
    table = as_table(x, nan_policy=nan_policy, min_rows=2, by=by)
    replicates = table.values.shape[1]
    if replicates == 1:
        return _of_labelled_values(table, alpha)

    def judge(samples: Floats) -> Verdicts:
        rows = tamed(samples.reshape(len(samples), -1), 1)[0].reshape(-1, replicates)
        scatter = squares(centred(rows)).reshape(samples.shape[:2])
        return _judge_scatter(scatter, np.full(samples.shape[1], replicates - 1.0), alpha)

    return TestResult(**judge_groups(_METHOD, table, table.values, judge, alpha, 2))


def _of_labelled_values(table: Table, alpha: float) -> TestResult:
    if table.grouping is None:
        raise ValueError(f"{_METHOD} compares groups: pass by=, or a row of replicates for each")
    labels, codes = table.grouping
    values = tamed(table.values[:, 0])[0]
    scatter, freedom = np.zeros((2, len(labels)))
    for groups, members in equal_sized(codes, len(labels)):
        scatter[groups], freedom[groups] = squares(centred(values[members])), members.shape[1] - 1
    used = np.flatnonzero(freedom)
    if len(used) < 2:
        raise ValueError(f"{_METHOD} needs at least 2 groups of 2 or more values, got {len(used)}")

    found = _judge_scatter(scatter[None, used], freedom[used], alpha)
    scores, flagged = np.full(len(labels) + 1, np.nan), np.zeros(len(labels) + 1, bool)
    scores[used], flagged[used] = found.scores[0], found.flagged[0]
    note = f"{counted(len(used), 'group')} compared"
    if flagged.any():
        note += f"; too variable: {', '.join(str(labels[i]) for i in np.flatnonzero(flagged))}"
    by_row = found._replace(scores=scores[None, codes], flagged=flagged[None, codes], note=note)
    whole = replace(table, grouping=None)
    return TestResult(**judge_groups(_METHOD, whole, values, lambda _: by_row, alpha, 2))


def _judge_scatter(scatter: Floats, freedom: Floats, alpha: float) -> Verdicts:
    """For tests x groups of sums of squares. A score is a variance over the pooled variance."""
    from scipy.special import betainc, betaincinv

    count, total = len(freedom), freedom.sum()
    own = ratio(scatter, sums(scatter)[:, None])
    # Each share is a beta variable. Among groups of one size only the largest can be the rarest.
    sizes = np.unique(freedom)
    largest = np.stack([own[:, freedom == size].max(axis=1) for size in sizes], axis=1)
    tails = betainc((total - sizes) / 2, sizes / 2, 1 - largest)
    rarest = (np.arange(len(own)), tails.argmin(axis=1))
    statistic, pvalue = largest[rarest], np.minimum(count * tails[rarest], 1)
    critical = 1 - betaincinv((total - sizes) / 2, sizes / 2, alpha / count)[rarest[1]]
    flagged = own >= np.where(pvalue < alpha, statistic * TIED, np.inf)[:, None]
    flagged &= freedom == sizes[rarest[1], None]
    return Verdicts(statistic, critical, pvalue, own * total / freedom, flagged)
