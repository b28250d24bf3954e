"""The trees of one metric: pruned where that pays, and otherwise from every pair.

Pruning changes last bits, so the data alone decide on it. All limits here were measured.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from .._kernels import core
from .._runtime import Run
from .._types import Ints
from . import contraction, dense, front, pruned
from .kdtree import kd_tree
from .metrics import Space
from .pacing import SORT_SECONDS, Buffers, pair_seconds
from .tree import Tree

_PRUNED_COLUMNS = 24
_PROBES = 32
_LEAST_SWEEPS = 3

_Merge = Callable[[core.Merges, Run], None]


def seconds_for(n: int, columns: int, n_trees: int) -> float:
    """A rough cost of one metric's trees, to order jobs and to see whether threads pay."""
    return pair_seconds(n, columns) + n_trees * n * (n + 500) * 5e-10


def bytes_for(n: int, columns: int) -> int:
    """Enough memory for one tree by any algorithm, to see how many can grow at once."""
    if _may_prune("average", n, columns):
        return _linear_bytes(n, columns) + pruned.least_bytes(n)
    return _linear_bytes(n, columns) + front.least_bytes(n)


def grow_from_points(
    space: Space, widths: Ints, methods: Sequence[str], buffers: Buffers, run: Run
) -> list[Tree]:
    """A tree of the weighted points for each method."""
    points, (n, columns) = space.points, space.points.values.shape
    if dense.is_small(n, columns, run):
        return dense.grow_small(core.Computed(points), methods, widths, space.unit, run)
    advice = "use fewer rows, or call detect, which samples"
    run.require(_linear_bytes(n, columns), f"a tree of {n:,} distinct rows", advice)
    distances = dense.Measured(points)
    searches = _searches(distances, widths, methods, buffers, run)
    need = bytes_for(n, columns)
    return _grow(distances, methods, searches, widths, space.unit, need, buffers, run)


def _searches(
    distances: dense.Measured, widths: Ints, methods: Sequence[str], buffers: Buffers, run: Run
) -> dict[str, _Merge]:
    """For those of the methods for which pruning pays."""
    points, (n, columns) = distances.points, distances.points.values.shape
    # Where Prim's algorithm leads a front, single linkage is free unless the front is spared too.
    judged_as = {
        name: "average" if name == "single" and distances.prim_leads else name
        for name in methods
        if name != "ward" or points.formula == core.Formula.EUCLIDEAN  # whose squares are safe
    }
    possible = [name for name, judged in judged_as.items() if _may_prune(judged, n, columns)]
    if not possible:
        return {}
    tree = kd_tree(points, run)
    sweeps = tree.reach(_PROBES, 1.5)
    # With many columns, the three linkages would share one front.
    costs = dict.fromkeys(methods, sweeps * (2 if columns > dense.PRIM_COLUMNS else 1))
    costs["ward"] = sweeps * widths.mean()  # among wide clusters, a narrow one may be far and win
    chosen = [
        name for name in possible if _pruning_pays(judged_as[name], n, costs[name], points.convex)
    ]
    if not chosen:
        return {}
    pruning = pruned.Pruning(points, tree, sweeps, chosen, run)
    return {
        name: pruning.span
        if name == "single"
        else partial(pruning.agglomerate, name, widths, buffers)
        for name in chosen
    }


def grow_from_distances(
    distances: dense.Given, widths: Ints, methods: Sequence[str], buffers: Buffers, run: Run
) -> list[Tree]:
    """A tree for each method, whose leaves are the given rows of the condensed distances."""
    n = len(widths)
    if dense.is_small(n, 0, run):
        return dense.grow_small(distances.source(), methods, widths, 1.0, run)
    searches: dict[str, _Merge] = {}
    # Few rows come here only for lack of memory, which must not change the algorithm.
    if "single" in methods and n >= dense.SMALL_ROWS and distances.in_order:
        searches["single"] = partial(contraction.span, distances.distances, n)
    return _grow(distances, methods, searches, widths, 1.0, front.least_bytes(n), buffers, run)


def _grow(
    distances: dense.Distances,
    methods: Sequence[str],
    searches: Mapping[str, _Merge],
    widths: Ints,
    unit: float,
    bytes_each: int,
    buffers: Buffers,
    run: Run,
) -> list[Tree]:
    n, groups, trees = len(widths), dict[str, list[str]](), dict[str, Tree]()
    for name in methods:
        # Ward's linkage needs a front of its own, over squares.
        alone = name in searches or name == "ward" or distances.alone(name)
        groups.setdefault(name if alone else "shared", []).append(name)

    def job(group: list[str], part: Run) -> None:
        merges = {name: core.Merges(n) for name in group}
        if group[0] in searches:
            searches[group[0]](merges[group[0]], part)
        else:
            dense.merge_all(distances, merges, widths, buffers, part)
        for name in group:
            trees[name] = _written(merges[name], widths, unit, part)

    seconds = [seconds_for(n, 0, len(group) - (name == "single")) for name, group in groups.items()]
    run.map_in_memory(job, list(groups.values()), seconds, bytes_each)
    return [trees[name] for name in methods]


def _written(merges: core.Merges, widths: Ints, unit: float, run: Run) -> Tree:
    parts = run.parts_for(seconds := len(widths) * SORT_SECONDS)
    run.map(lambda part: merges.sort(part, parts), range(parts), seconds)
    return Tree(*core.write_tree(merges, widths, unit))


def _may_prune(method: str, n: int, columns: int) -> bool:
    return columns <= _PRUNED_COLUMNS and _pruning_pays(method, n, _LEAST_SWEEPS, True)


def _pruning_pays(method: str, n: int, sweeps: float, convex: bool) -> bool:
    """`sweeps` is the cost of a typical search in the k-d tree."""
    if method == "single":
        return n > 1500 + 140 * sweeps
    sweeps /= min(2, max(1, n / 12_000))  # the front slows down as its rows outgrow the cache
    if method == "ward":
        return n > 900 + 110 * sweeps
    return method in ("complete", "average") and n > 3200 + (170 if convex else 500) * sweeps


def _linear_bytes(n: int, columns: int) -> int:
    return n * (300 + 80 * columns if _may_prune("single", n, columns) else 150 + 24 * columns)
