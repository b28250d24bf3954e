"""Scores from the k nearest neighbours: their distance, and the local outlier factor."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arguments import check_count, check_real
from .._kernels import core
from .._result import Result, strongest_first
from .._runtime import Run
from .._search.within import nearest_within, radii_within
from .._trees.metrics import Metric
from .._types import Floats, Ints, NanPolicy, Progress
from ._rows import in_metric_units, read_rows, searchable


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LOFResult(Result):
    """The scores are local outlier factors: about 1 inside a cluster, and more outside."""

    k_distance: Floats  # to the k-th nearest other row
    threshold: float | None  # None if a count was asked for

    def _per_row(self) -> dict[str, NDArray[Any]]:
        return {"score": self.scores, "k_distance": self.k_distance}


def knn(
    X: Any,
    k: int | None = None,
    n_outliers: int = 3,
    *,
    metric: Metric = "euclidean",
    p: float | None = None,
    nan_policy: NanPolicy = "raise",
    n_jobs: int | None = None,
    memory_limit: float | None = None,
    progress: Progress | None = None,
) -> Result:
    """Score each row by the distance to its k-th nearest other row, and flag the highest.

    X is used as given, so its columns should share a unit. Copies of a row are neighbours at
    distance 0. The search is exact. It takes about O(n log n) time for few columns and
    O(n² · columns) at worst, in O(n · columns) memory.

    Args:
        k: 5 by default, or half of the rows if that is fewer.
        n_outliers: How many rows to flag. Rows that tie with the last are flagged too, unless
            theirs is the lowest score of all.
        metric, p, n_jobs, memory_limit, progress: As for `hcvote.build_tree`.

    Reference: Ramaswamy, Rastogi and Shim (2000), Efficient algorithms for mining outliers from
    large data sets.

    >>> knn([0, 1, 2, 4, 20], k=2, n_outliers=1)
    kNN distance (k = 2): 1 outlier in 5 rows
             score
      row 4  18
    """
    run, n_outliers = Run(n_jobs, memory_limit, progress), check_count("n_outliers", n_outliers, 0)
    table, known = read_rows(X, metric, p, nan_policy, run)
    k = checked_k(k, 5, len(table.values) - 1)
    rows, unit = searchable(table, known, metric, p, run)
    scores = table.aligned(in_metric_units(radii_within(rows, k + 1, run), unit), np.nan)
    run.finish()
    return Result(
        method=f"kNN distance (k = {k})",
        outliers=_highest(scores, n_outliers),
        scores=scores,
        origin=table.origin,
    )


def lof(
    X: Any,
    k: int | None = None,
    n_outliers: int | None = None,
    *,
    threshold: float = 1.5,
    metric: Metric = "euclidean",
    p: float | None = None,
    nan_policy: NanPolicy = "raise",
    n_jobs: int | None = None,
    memory_limit: float | None = None,
    progress: Progress | None = None,
) -> LOFResult:
    """Score each row by how much denser its neighbours' surroundings are than its own.

    Every row that ties with the k-th nearest is a neighbour, so the order of the rows changes
    nothing. A row with k or more copies would be infinitely dense, and make its harmless neighbours
    the worst outliers. Here it scores 1, and its density is measured out to the k-th row that is
    not a copy. This is no significance test: the tails of clean data pass the threshold too.
    The cost is that of `knn`, plus O(n · k) memory where that is free.

    Args:
        k: 20 by default, or half of the rows if that is fewer.
        n_outliers: Flag this many rows, as `knn` does, instead of those above `threshold`.
        metric, p, n_jobs, memory_limit, progress: As for `hcvote.build_tree`.

    Reference: Breunig, Kriegel, Ng and Sander (2000), LOF: identifying density-based local
    outliers.

    >>> lof([-1.1, 0.2, 101.1, 0.3], k=2).scores.round(2).tolist()
    [0.98, 1.04, 73.37, 0.98]
    """
    run, threshold = Run(n_jobs, memory_limit, progress), check_real("threshold", threshold)
    if n_outliers is not None:
        check_count("n_outliers", n_outliers, 0)
    table, known = read_rows(X, metric, p, nan_policy, run)
    k = checked_k(k, 20, len(table.values) - 1)
    rows, unit = searchable(table, known, metric, p, run)
    nearest, of_row, copies = nearest_within(
        rows, k + 1, core.Detail.LISTS_PAST_COPIES, run.part(0.9)
    )
    radii, extents = nearest.finder.radii, nearest.finder.extents
    reach, factors = np.empty((2, len(radii)))  # the mean reach is the inverse of the density
    nearest.visit(lambda found: found.average(copies, extents, False, reach), run.part(0.05))
    nearest.visit(lambda found: found.average(copies, reach, True, factors), run.part(0.05))
    factors[radii == 0] = 1
    scores = table.aligned(factors[of_row], np.nan)
    if n_outliers is None:
        outliers = strongest_first(scores, scores > threshold)
    else:
        outliers = _highest(scores, n_outliers)
    run.finish()
    return LOFResult(
        method=f"Local outlier factor (k = {k})",
        outliers=outliers,
        scores=scores,
        origin=table.origin,
        k_distance=table.aligned(in_metric_units(radii, unit)[of_row], np.nan),
        threshold=threshold if n_outliers is None else None,
    )


def checked_k(k: int | None, default: int, others: int) -> int:
    """The number of neighbours, for a row that has `others` to choose from."""
    return min(default, (others + 1) // 2) if k is None else check_count("k", k, 1, others)


def _highest(scores: Floats, count: int) -> Ints:
    return core.highest(scores, count, np.fmin.reduce(scores))
