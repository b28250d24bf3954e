"""Chooses the algorithm for the trees of one metric.

Pruning changes last bits, so the data alone decide on it. Whether the linkages share a matrix
changes nothing, so memory may decide that.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

import numpy as np

from .._kernels import core
from .._runtime import Run
from .._types import Floats, Ints
from . import pruned
from .dense import Buffers, least_chain_bytes, matrix_bytes, merge_all, pair_seconds, shared_matrix
from .metrics import Space
from .tree import Tree, tree_of_merges

_PRUNED_COLUMNS = 24
_PRUNED_ROWS = 600
# Pruning pays where n exceeds this multiple of the sweeps in a typical search.
_ROWS_PER_SWEEP = {"single": 100, "complete": 300, "average": 300}
_CACHED_MATRIX_BYTES = 12 << 20
_PROBES = 32


def seconds_for(n: int, columns: int, n_trees: int) -> float:
    """A rough cost of one metric's trees, to order jobs and to see whether threads pay."""
    return pair_seconds(n, columns) + n_trees * n * (n + 100) * 3e-10


def bytes_for(n: int, columns: int) -> int:
    """Enough memory for one tree by any algorithm, to see how many can grow at once."""
    matrix = matrix_bytes(min(n, pruned.MOST_CLUSTERS)) * 9 // 8 if _may_prune(n, columns) else 0
    return _linear_bytes(n, columns) + max(
        matrix, least_chain_bytes(n) * (columns > 5 or not matrix)
    )


def grow_from_points(
    space: Space, widths: Ints, methods: Sequence[str], buffers: Buffers, run: Run
) -> list[Tree]:
    """A tree of the weighted points for each method."""
    points, (n, columns) = space.points, space.points.values.shape
    run.require(
        _linear_bytes(n, columns),
        f"a tree of {n:,} distinct rows",
        "use fewer rows, or call detect, which samples",
    )
    tree, sweeps = None, np.inf
    if _may_prune(n, columns) and not _ROWS_PER_SWEEP.keys().isdisjoint(methods):
        tree = pruned.kd_tree(points, run)
        sweeps = tree.reach(_PROBES, 1.5)
    dense = [method for method in methods if n < sweeps * _ROWS_PER_SWEEP.get(method, np.inf)]

    def grow(method: str, part: Run) -> Tree:
        merges = core.Merges(n)
        if method in dense:
            merge_all(source, method, widths, merges, buffers, part, greatest=space.greatest)
        elif method == "single":
            assert tree is not None
            pruned.span(tree, sweeps, merges, part)
        else:
            assert tree is not None
            pruned.agglomerate(points, tree, sweeps, method, widths, merges, buffers, part)
        return tree_of_merges(merges, widths, space.unit)

    with ExitStack() as stack:
        source: core.Source = core.Computed(points)
        if _matrix_pays(n, columns, dense) and run.fits(2.5 * matrix_bytes(n)):
            share = pair_seconds(n, columns) / seconds_for(n, columns, len(methods))
            source = stack.enter_context(shared_matrix(points, buffers, run.part(share)))
            run = run.part(1 - share, 0.6)
        seconds = [_tree_seconds(n, method) for method in methods]
        return run.map_in_memory(grow, methods, seconds, bytes_for(n, columns))


def grow_from_distances(
    distances: Floats,
    n_rows: int,
    rows: Ints,
    widths: Ints,
    methods: Sequence[str],
    buffers: Buffers,
    run: Run,
) -> list[Tree]:
    """A tree for each method, whose leaves are the given rows of the condensed distances."""
    source = core.Condensed(distances, n_rows, rows)
    greatest = float(distances.max()) if "ward" in methods else 1.0

    def grow(method: str, part: Run) -> Tree:
        merges = core.Merges(len(rows))
        merge_all(source, method, widths, merges, buffers, part, greatest=greatest)
        return tree_of_merges(merges, widths, 1.0)

    seconds = list(map(partial(_tree_seconds, len(rows)), methods))
    return run.map_in_memory(grow, methods, seconds, least_chain_bytes(len(rows)))


def _may_prune(n: int, columns: int) -> bool:
    return n >= _PRUNED_ROWS and columns <= _PRUNED_COLUMNS


def _linear_bytes(n: int, columns: int) -> int:
    return n * (300 + 80 * columns if _may_prune(n, columns) else 150 + 24 * columns)


def _tree_seconds(n: int, method: str) -> float:
    return n * (n + 100) * (1e-10 if method == "single" else 4e-10)


def _matrix_pays(n: int, columns: int, methods: Sequence[str]) -> bool:
    """Without a matrix, Prim's algorithm computes every pair once, and a chain twice."""
    spared = sum(1 if method == "single" else 2 for method in methods) - 1
    return spared * (columns + 8) > (12 if matrix_bytes(n) < _CACHED_MATRIX_BYTES else 50)
