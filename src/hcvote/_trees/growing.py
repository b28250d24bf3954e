"""Chooses the algorithm for the trees of one metric.

Pruning changes last bits, so the data alone decide on it. Whether the linkages share a matrix
changes nothing, so memory may decide that. All limits here were measured.
"""

from collections.abc import Sequence

from .._kernels import core
from .._runtime import Run
from .._types import Floats, Ints
from . import pruned
from .dense import (
    LINKAGES,
    Buffers,
    fill_matrix,
    least_chain_bytes,
    matrix_bytes,
    merge_all,
    pair_seconds,
)
from .metrics import Space
from .tree import Tree, tree_of_merges

_SMALL = 1000  # rows whose trees grow in one call
_PRUNED_COLUMNS = 24
_SHARED_COLUMNS = 18  # with fewer, a matrix never pays, so no roots need be taken for its sake
_PROBES = 32
_LEAST_SWEEPS = 3


def seconds_for(n: int, columns: int, n_trees: int) -> float:
    """A rough cost of one metric's trees, to order jobs and to see whether threads pay."""
    return pair_seconds(n, columns) + n_trees * n * (n + 500) * 5e-10


def bytes_for(n: int, columns: int) -> int:
    """Enough memory for one tree by any algorithm, to see how many can grow at once."""
    if _may_prune("average", n, columns):
        return _linear_bytes(n, columns) + matrix_bytes(min(n, pruned.MOST_CLUSTERS)) * 9 // 8
    return _linear_bytes(n, columns) + least_chain_bytes(n)


def grow_from_points(
    space: Space, widths: Ints, methods: Sequence[str], buffers: Buffers, run: Run
) -> list[Tree]:
    """A tree of the weighted points for each method."""
    points, (n, columns) = space.points, space.points.values.shape
    if n < _SMALL and columns < _SHARED_COLUMNS and run.fits(matrix_bytes(n)):
        computed = [_computed(points, method) for method in methods]
        return _grow_small(computed, methods, widths, space.unit, run)
    run.require(
        _linear_bytes(n, columns),
        f"a tree of {n:,} distinct rows",
        "use fewer rows, or call detect, which samples",
    )
    searched = [method for method in methods if _may_prune(method, n, columns)]
    if searched:
        kd_tree = pruned.kd_tree(points, run)
        sweeps = kd_tree.reach(_PROBES, 1.5)
        # Against a shared matrix, a search has to be about twice as good.
        cost = sweeps * (2 if columns >= _SHARED_COLUMNS else 1)
        searched = [name for name in searched if _pruning_pays(name, n, cost, points.convex)]

    def grow(method: str, part: Run) -> Tree:
        merges = core.Merges(n)
        if method not in searched:
            merge_all(matrix or _computed(points, method), method, widths, merges, buffers, part)
        elif method == "single":
            pruned.span(kd_tree, sweeps, merges, part)
        else:
            pruned.agglomerate(points, kd_tree, sweeps, method, widths, merges, buffers, part)
        return tree_of_merges(merges, widths, space.unit)

    matrix, dense = None, [method for method in methods if method not in searched]
    if _matrix_pays(columns, dense, run.threads) and run.fits(2.5 * matrix_bytes(n)):
        share = pair_seconds(n, columns) / seconds_for(n, columns, len(methods))
        buffer = buffers.take(core.Matrix.buffer_size(n))
        matrix, run = fill_matrix(points, buffer, run.part(share)), run.part(1 - share, 0.6)
    if matrix and n < _SMALL:
        trees = _grow_small([matrix] * len(methods), methods, widths, space.unit, run)
    else:
        trees = run.map_in_memory(grow, methods, _seconds(n, methods), bytes_for(n, columns))
    if matrix:
        buffers.give_back(buffer)
    return trees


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
    n, source = len(rows), core.Condensed(distances, n_rows, rows)
    if n < _SMALL and run.fits(matrix_bytes(n)):
        return _grow_small([source] * len(methods), methods, widths, 1.0, run)

    def grow(method: str, part: Run) -> Tree:
        merges = core.Merges(n)
        merge_all(source, method, widths, merges, buffers, part)
        return tree_of_merges(merges, widths, 1.0)

    return run.map_in_memory(grow, methods, _seconds(n, methods), least_chain_bytes(n))


def _grow_small(
    sources: Sequence[core.Source], methods: Sequence[str], widths: Ints, unit: float, run: Run
) -> list[Tree]:
    nodes, distance = core.grow_small(sources, [LINKAGES[name] for name in methods], widths, unit)
    run.tick(1)
    return [Tree(nodes[i], distance[i]) for i in range(len(methods))]


def _computed(points: core.Points, method: str) -> core.Computed:
    """Roots are spared where only the order of the distances matters, or only their squares."""
    spared = method in ("single", "complete") or (method == "ward" and points.holds_squares)
    return core.Computed(points, spared and points.values.shape[1] < _SHARED_COLUMNS)


def _may_prune(method: str, n: int, columns: int) -> bool:
    return columns <= _PRUNED_COLUMNS and _pruning_pays(method, n, _LEAST_SWEEPS, True)


def _pruning_pays(method: str, n: int, sweeps: float, convex: bool) -> bool:
    """`sweeps` is the cost of a typical search in the k-d tree."""
    if method == "single":
        return n > 1500 + 140 * sweeps
    sweeps /= min(2, max(1, n / 12_000))  # the chain slows down as its rows outgrow the cache
    return method in ("complete", "average") and n > 3500 + (170 if convex else 300) * sweeps


def _matrix_pays(columns: int, methods: Sequence[str], threads: int) -> bool:
    """It pays when it is shared, or when tiles and threads fill it much faster than rows come."""
    if columns < _SHARED_COLUMNS or not methods:
        return False
    return len(methods) > 1 or columns * threads >= 48


def _linear_bytes(n: int, columns: int) -> int:
    return n * (300 + 80 * columns if _may_prune("single", n, columns) else 150 + 24 * columns)


def _seconds(n: int, methods: Sequence[str]) -> list[float]:
    return [n * (n + 100) * (1e-10 if method == "single" else 4e-10) for method in methods]
