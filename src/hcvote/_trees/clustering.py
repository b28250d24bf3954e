"""The public functions for distances and single trees."""

import math
import warnings
from typing import Any

import numpy as np

from .._input import Table, as_floats, as_table
from .._kernels import core
from .._runtime import Run
from .._types import Floats, Progress
from .condensed import as_condensed, compute_condensed, require_condensed
from .forest import grow_forest, leaves_of_table, trees_of_distances
from .metrics import Metric, check_defined, check_metric, check_no_overflow, is_compiled, make_space
from .modes import Mode
from .pacing import pair_seconds
from .tree import Tree, tree_of_rows


def pdist(
    X: Any,
    metric: Metric = "euclidean",
    *,
    p: float | None = None,
    n_jobs: int | None = None,
    memory_limit: float | None = None,
    progress: Progress | None = None,
) -> Floats:
    """The distances between all pairs of rows, condensed in SciPy's order.

    Takes O(n² · columns) time and 4n² bytes. The arguments are those of `build_tree`.

    >>> pdist([[0, 0], [3, 4], [6, 8]]).tolist()
    [5.0, 10.0, 5.0]
    """
    check_metric(metric, p)
    run = Run(n_jobs, memory_limit, progress)
    if metric == "precomputed":
        return as_condensed(X).values.copy()
    table = _read(X)
    check_defined(table, metric)
    if not is_compiled(metric):
        return compute_condensed(table.values, metric, table.rows, run)

    n, columns = table.values.shape
    require_condensed(n, run)
    points, unit = make_space(table.values, metric, p)
    distances = np.empty(n * (n - 1) // 2)

    def row_at(pairs: int) -> int:  # so that all pieces hold about as many pairs
        return n - math.isqrt(n * n * (len(distances) - pairs) // len(distances))

    run.over_range(
        lambda start, stop: core.fill_condensed(
            points, distances, unit, row_at(start), row_at(stop)
        ),
        len(distances),
        pair_seconds(n, columns + 8),
    )
    if unit < 1:
        check_no_overflow(distances.max())
    run.finish()
    return distances


def build_tree(
    X: Any,
    method: str = "single",
    metric: Metric = "euclidean",
    *,
    p: float | None = None,
    n_jobs: int | None = None,
    memory_limit: float | None = None,
    progress: Progress | None = None,
) -> Tree:
    """Cluster the rows of X by merging the two nearest clusters until one is left.

    The tree is exact, and neither the order of the rows nor the threads change it. It takes
    O(n² · columns) time at worst, and far less for few columns.

    Args:
        X: An array or table, rows by columns. 1-D input is one variable.
        method: "single", "complete", "average", "weighted" or "ward".
        metric: "cityblock", "euclidean", "l4", "chebyshev", "matusita", "divergence",
            "minkowski", "sqeuclidean", "cosine", "correlation", another name that SciPy knows,
            a function from X to condensed distances, or "precomputed" if X holds distances.
        p: The exponent of "minkowski"; 2 by default.
        n_jobs: The most threads to use; by default, the cores that the process may use.
        memory_limit: The most bytes to use; by default, what is free.
        progress: Called on this thread with the fraction done.

    >>> build_tree([0, 1, 3, 7], "average")
    Tree of 4 rows: height 4, last merge at 5.66667
    """
    modes, run = (Mode(method, metric, p),), Run(n_jobs, memory_limit, progress)
    if metric == "precomputed":
        (tree,) = trees_of_distances(as_condensed(X), modes, run)
    else:
        leaves = leaves_of_table(_read(X), modes, run)
        tree = tree_of_rows(grow_forest(leaves, modes, run).leaf_trees[0], leaves)
    check_no_overflow(tree._distance[-1])
    run.finish()
    return tree


def linkage(
    y: Any,
    method: str = "single",
    metric: Metric = "euclidean",
    *,
    p: float | None = None,
    n_jobs: int | None = None,
    memory_limit: float | None = None,
    progress: Progress | None = None,
) -> Floats:
    """`build_tree` as SciPy's linkage matrix. As in SciPy, a 1-D `y` is condensed distances.

    >>> linkage([[0], [1], [3]], "complete").tolist()
    [[0.0, 1.0, 1.0, 2.0], [2.0, 3.0, 3.0, 3.0]]
    """
    y = y if hasattr(y, "shape") else as_floats(y)
    if len(y.shape) == 1:
        check_metric(metric, p)  # it is ignored, as in SciPy, but a wrong one is an error
        metric, p = "precomputed", None
    tree = build_tree(
        y, method, metric, p=p, n_jobs=n_jobs, memory_limit=memory_limit, progress=progress
    )
    return tree.to_linkage()


def _read(X: Any) -> Table:
    table = as_table(X, min_rows=2, if_missing="fill it in, or drop the row")
    if left_out := table.origin.left_out:
        warnings.warn(f"columns left out: {left_out}", stacklevel=3)
    return table
