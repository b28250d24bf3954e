"""Drives the algorithms that prune with a k-d tree. No step depends on the threads or memory."""

import math
from collections.abc import Callable
from itertools import combinations_with_replacement, pairwise

import numpy as np

from .._kernels import core
from .._runtime import Run
from .._types import Floats, Ints
from . import dense, front
from .kdtree import kd_tree, kd_tree_as_ordered
from .pacing import LINKAGES, Buffers, pair_seconds

MOST_CLUSTERS = 8192  # whose linkages go into a matrix

_SWEEP_SECONDS = 1e-8
_PASS_SECONDS = 3e-9  # for a point, in a pass that searches nothing
_PIECE_SWEEPS = 3_000_000
_TILE_MEMBERS = 4096


class Pruning:
    """The searches in one k-d tree. All methods start from each point's nearest neighbour."""

    def __init__(
        self, points: core.Points, tree: core.KdTree, sweeps: float, methods: list[str], run: Run
    ) -> None:
        """`sweeps` is the cost of a typical search."""
        self._points, self._tree, self._sweeps = points, tree, sweeps
        self._boruvka = core.Boruvka(tree)
        self._search_components(run)
        if methods != ["single"]:
            self._neighbors = self._boruvka.neighbors()
        if "single" not in methods:
            del self._boruvka

    def _search_components(self, run: Run) -> None:
        self._over_leaves(self._boruvka.search, self._sweeps * _SWEEP_SECONDS, run)

    def _over_leaves(self, task: Callable[[int, int], None], seconds_each: float, run: Run) -> None:
        run.part(0).over_range(task, self._tree.n_leaves, self._tree.n * seconds_each)

    def span(self, merges: core.Merges, run: Run) -> None:
        """Single linkage."""
        boruvka, n = self._boruvka, self._tree.n
        while True:
            before = boruvka.n_components
            self._offer_edges(run)
            boruvka.join(merges)
            run.tick(math.log(before / boruvka.n_components, n))
            if boruvka.n_components == 1:
                return
            self._over_leaves(boruvka.relabel, _PASS_SECONDS, run)
            self._offer_edges(run)
            self._search_components(run)

    def _offer_edges(self, run: Run) -> None:
        self._over_leaves(self._boruvka.offer, _PASS_SECONDS, run)
        self._boruvka.gather()

    def agglomerate(
        self, method: str, widths: Ints, buffers: Buffers, merges: core.Merges, run: Run
    ) -> None:
        """Any other linkage: search while that pays, then look at every pair that is left."""
        clusters = core.Clusters(self._tree, *self._neighbors, widths, LINKAGES[method], merges)
        search_share = 0.9 if clusters.sheds_members or not clusters.needs_members else 0.1
        _merge_near(clusters, self._points, 5 * self._sweeps, run.part(search_share))
        if clusters.count == 1:
            return
        members, count = core.ClusterMembers(clusters), clusters.count
        del clusters
        run.require(
            least_bytes(count),
            f"{method} linkage of {self._points.n:,} distinct rows",
            "raise the limit, or call detect, which samples",
        )
        matrix = np.empty(count * (count - 1) // 2)
        _fill(matrix, members, self._points.values.shape[1], run.part(1 - search_share))
        front_run = run.part(0, 1 - matrix.nbytes / run.memory() if count > 1000 else 1)
        distances = dense.Given(matrix, count, np.arange(count), members.names)
        leaf_widths = np.empty_like(widths)
        leaf_widths[members.names] = members.widths
        dense.merge_all(distances, {method: merges}, leaf_widths, buffers, front_run)


def least_bytes(count: int) -> int:
    """The memory that it takes to finish, with this many clusters before or after the search."""
    count = min(count, MOST_CLUSTERS)
    return 4 * count * count + front.least_bytes(count)


def _merge_near(clusters: core.Clusters, points: core.Points, sweeps: float, run: Run) -> None:
    clusters.use_tree(kd_tree_as_ordered(points, clusters.boxes()))
    entries, cost = clusters.count, 0.0
    while clusters.count > MOST_CLUSTERS or cost < _cost_left_to_matrix(clusters):
        before = clusters.count
        if before < entries / 2:
            clusters.use_tree(kd_tree(points, run, clusters.boxes()))
            entries = before
        seconds = before * sweeps * _SWEEP_SECONDS
        work = sum(run.part(0).over_range(clusters.search, entries, seconds))
        sweeps = max(sweeps, 1.5 * work / before)
        clusters.merge_pairs()
        if clusters.sheds_members:
            seconds = 5 * clusters.n_members * _PASS_SECONDS
            clusters.n_members -= sum(run.part(0).over_range(clusters.shed, entries, seconds))
        if clusters.count > before * 15 / 16:
            work += _follow_chains(clusters, max(1, before * 3 // 4), work, run)
        cost = work * _SWEEP_SECONDS / (before - clusters.count)
        run.tick((before - clusters.count) / points.n)


def _follow_chains(clusters: core.Clusters, down_to: int, round_work: int, run: Run) -> int:
    """Go on alone where a round found few pairs, unless the matrix would be cheaper."""
    before, work = clusters.count, 0
    while clusters.count > down_to:
        work += clusters.follow_chains(down_to, min(_PIECE_SWEEPS, round_work + work + 1000))
        run.tick()
        saved = (before - clusters.count) * _cost_left_to_matrix(clusters)
        if clusters.count <= MOST_CLUSTERS and work * _SWEEP_SECONDS > saved:
            break
    return work


def _cost_left_to_matrix(clusters: core.Clusters) -> float:
    """The seconds that one more merge by search would spare the matrix and its merges."""
    count, members = clusters.count, clusters.n_members
    if count > 1 and not clusters.needs_members:
        return np.inf  # centroids are quick to search to the end
    if count <= 64:
        return 0.0
    shed_pairs = members * members / (2 * count) if clusters.sheds_members else 0
    return (4 * count + members / 2 + shed_pairs / 4 ** max(1, clusters.columns - 1)) * 1e-9


def _fill(matrix: Floats, members: core.ClusterMembers, columns: int, run: Run) -> None:
    starts = members.starts
    side = min(_TILE_MEMBERS, max(_TILE_MEMBERS // 4, starts[-1] // 12))  # enough for many threads
    cuts = np.unique(np.searchsorted(starts, [*range(0, starts[-1], side), starts[-1]]))
    tiles = list(combinations_with_replacement(pairwise(cuts.tolist()), 2))

    def fill_tile(tile: tuple[tuple[int, int], ...]) -> None:
        members.fill(matrix, *tile[0], *tile[1])
        run.tick(1 / len(tiles))

    run.map(fill_tile, tiles, pair_seconds(int(starts[-1]), columns))
