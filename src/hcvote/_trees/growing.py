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
from .dense import (
    LINKAGES,
    Buffers,
    least_chain_bytes,
    matrix_bytes,
    merge_all,
    pair_seconds,
    shared_matrix,
)
from .metrics import Space
from .tree import Tree, tree_of_merges

_PRUNED_COLUMNS = 24
_PRUNED_ROWS = 1000
_SHARED_COLUMNS = 14  # with fewer, a matrix never pays, so no roots need be taken for its sake
_PROBES = 32


def seconds_for(n: int, columns: int, n_trees: int) -> float:
    """A rough cost of one metric's trees, to order jobs and to see whether threads pay."""
    return pair_seconds(n, columns) + n_trees * n * (n + 500) * 5e-10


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
    if _is_small(n, columns) and "ward" not in methods and run.fits(matrix_bytes(n)):
        linkages = [LINKAGES[method] for method in methods]
        trees = list(map(Tree, *core.grow_small(points, linkages, widths, space.unit)))
        run.tick(1)
        return trees
    run.require(
        _linear_bytes(n, columns),
        f"a tree of {n:,} distinct rows",
        "use fewer rows, or call detect, which samples",
    )
    tree, sweeps = None, np.inf
    if _may_prune(n, columns) and any(_pruning_pays(method, n, 3) for method in methods):
        tree = pruned.kd_tree(points, run)
        sweeps = tree.reach(_PROBES, 1.5)
    dense = [method for method in methods if not _pruning_pays(method, n, sweeps)]

    def grow(method: str, part: Run) -> Tree:
        merges = core.Merges(n)
        if method in dense:
            powers = columns < _SHARED_COLUMNS and method in ("single", "complete")
            source = matrix or core.Computed(points, powers)
            merge_all(source, method, widths, merges, buffers, part, greatest=space.greatest)
        elif method == "single":
            assert tree is not None
            pruned.span(tree, sweeps, merges, part)
        else:
            assert tree is not None
            pruned.agglomerate(points, tree, sweeps, method, widths, merges, buffers, part)
        return tree_of_merges(merges, widths, space.unit)

    with ExitStack() as stack:
        matrix = None
        if _matrix_pays(n, columns, dense) and run.fits(2.5 * matrix_bytes(n)):
            share = pair_seconds(n, columns) / seconds_for(n, columns, len(methods))
            matrix = stack.enter_context(shared_matrix(points, buffers, run.part(share)))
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


def _pruning_pays(method: str, n: int, sweeps: float) -> bool:
    """`sweeps` is the cost of a typical search in the k-d tree. The limits were measured."""
    if method == "single":
        return n > 1500 + 140 * sweeps
    return method in ("complete", "average") and n > 3500 + 170 * sweeps


def _linear_bytes(n: int, columns: int) -> int:
    return n * (300 + 80 * columns if _may_prune(n, columns) else 150 + 24 * columns)


def _tree_seconds(n: int, method: str) -> float:
    return n * (n + 100) * (1e-10 if method == "single" else 4e-10)


def _is_small(n: int, columns: int) -> bool:
    return n < _PRUNED_ROWS and columns < _SHARED_COLUMNS


def _matrix_pays(n: int, columns: int, methods: Sequence[str]) -> bool:
    return columns >= _SHARED_COLUMNS and (len(methods) > 1 or (columns >= 40 and bool(methods)))
