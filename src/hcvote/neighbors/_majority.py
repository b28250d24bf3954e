"""The k-nearest-neighbour rule: a row whose neighbours agree on no cluster is an outlier."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._input import Table, as_table, is_table
from .._kernels import core
from .._result import Result, strongest_first
from .._runtime import Run
from .._search.index import Index, index_rows
from .._search.nearest import Nearest, nearest_in
from .._trees.metrics import check_defined, check_metric, is_compiled
from .._types import Floats, Ints, NanPolicy, Progress
from ._rows import checked_space
from ._scores import checked_k


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class MajorityResult(Result):
    """A score is the share of the neighbours that lack their commonest label."""

    labels: NDArray[Any]  # of each row's majority; None for an outlier or an unscored row

    def _per_row(self) -> dict[str, NDArray[Any]]:
        return {"score": self.scores, "label": self.labels}


def no_majority(
    X: Any,
    labels: Any,
    X_new: Any = None,
    k: int | None = None,
    *,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: NanPolicy = "raise",
    n_jobs: int | None = None,
    memory_limit: float | None = None,
    progress: Progress | None = None,
) -> MajorityResult:
    """Give each new row the label of more than half of its k nearest rows, or call it an outlier.

    All rows that tie with the k-th nearest vote. The rule finds rows between clusters; one that is
    far beyond a single cluster has a majority, and takes `knn` to find. The cost is that of `knn`.

    Args:
        X: The labelled rows.
        labels: A label for each row of X, or the name of a column. Rows with a missing label or
            with -1, which clusterers give to noise, are neighbours that vote for no label.
        X_new: The rows to judge. By default each row of X is judged by the others.
        k: 5 by default, or half of the rows if that is fewer.
        metric, p: As for `hcvote.build_tree`, but only the metrics that it lists by name.

    >>> x = [0, 1, 2, 10, 11, 12]
    >>> no_majority(x, list("aaabbb"), [3, 6, 30], k=2).labels.tolist()
    ['a', None, 'b']
    """
    run = Run(n_jobs, memory_limit, progress)
    check_metric(metric, p)
    if not is_compiled(metric):
        raise ValueError(f"no_majority takes only the built-in metrics, got {metric!r}")
    if labels is None:
        raise TypeError("labels must give each row's cluster, got None")
    known = as_table(X, nan_policy=nan_policy, min_rows=1 + (X_new is None), by=labels)
    assert known.grouping is not None
    check_defined(known, metric)
    n, (names, codes) = len(known.rows), known.grouping
    codes = np.where(np.array([name != -1 for name in names] + [False])[codes], codes, -1)
    k = checked_k(k, 5, n - (X_new is None))

    if X_new is None:
        judged = known
        queries = targets = index_rows(checked_space(known.values, metric, p, run).points, run)
    else:
        judged = _read_beside(X_new, known, labels, nan_policy)
        check_defined(judged, metric)
        points = checked_space(np.vstack((known.values, judged.values)), metric, p, run).points
        targets = index_rows(points, run, slice(n))
        queries = index_rows(points, run, slice(n, None), targets)
    nearest = nearest_in(queries, targets, k + (X_new is None), core.Detail.LISTS, run.part(0.8))
    winners, shares = _tally(nearest, queries, targets, codes, len(names), run.part(0.2))

    scores = judged.aligned(1 - shares, np.nan)
    lookup = np.fromiter([*names, None], object, len(names) + 1)
    run.finish()
    return MajorityResult(
        method=f"No majority among the neighbours (k = {k})",
        outliers=strongest_first(scores, scores >= 0.5),
        scores=scores,
        origin=judged.origin,
        labels=lookup[judged.aligned(np.where(shares > 0.5, winners, -1), -1)],
    )


def _read_beside(X_new: Any, known: Table, labels: Any, nan_policy: NanPolicy) -> Table:
    by = None
    if isinstance(labels, str) and is_table(X_new):
        from .._frames import as_frame

        frame = as_frame(X_new)
        by = labels if frame is not None and labels in frame.columns else None
    new = as_table(X_new, nan_policy=nan_policy, by=by)
    expected, given = known.origin.names, new.origin.names
    if expected and given and expected != given:
        raise ValueError(f"X_new must have the columns {list(expected)}, got {list(given)}")
    if new.values.shape[1] != known.values.shape[1]:
        raise ValueError(
            f"X_new must have {known.values.shape[1]} columns, as X has; got {new.values.shape[1]}"
        )
    return new


def _tally(
    nearest: Nearest, queries: Index, targets: Index, codes: Ints, n_labels: int, run: Run
) -> tuple[Ints, Floats]:
    """For each row of the queries, the commonest label among its neighbours and its share."""
    from scipy.sparse import csr_array

    voters = np.flatnonzero(codes >= 0)
    ballots = csr_array(
        (np.ones(len(voters)), (targets.of_row[voters], codes[voters])),
        shape=(targets.tree.n, max(1, n_labels)),
    )
    leader, runner_up = np.full((2, queries.tree.n), -1)
    first, second, total = np.zeros((3, queries.tree.n))

    def tally(found: core.Neighborhoods) -> None:
        points, starts = found.as_sparse_rows()
        offset, size = found.queries.start, len(starts) - 1
        total[found.queries] = np.add.reduceat(targets.tree.weights[points], starts[:-1])
        lists = csr_array((np.ones(len(points)), points, starts), shape=(size, targets.tree.n))
        votes = lists @ ballots
        sizes = np.diff(votes.indptr)
        owners = np.arange(size).repeat(sizes)
        ranked = np.argsort(owners * (len(codes) + 1.0) - votes.data)
        for place, (label, count) in enumerate([(leader, first), (runner_up, second)]):
            who = np.flatnonzero(sizes > place)
            at = ranked[votes.indptr[who] + place]
            label[offset + who], count[offset + who] = votes.indices[at], votes.data[at]

    nearest.visit(tally, run)
    point = queries.of_row
    if queries is not targets:
        return leader[point], first[point] / total[point]
    # A row's own vote comes off, so the two commonest labels may change places.
    lead = first[point] - (leader[point] == codes)
    chase = second[point] - (runner_up[point] == codes)
    winners = np.where(lead >= chase, leader[point], runner_up[point])
    return winners, np.maximum(lead, chase).clip(0) / (total[point] - 1)
