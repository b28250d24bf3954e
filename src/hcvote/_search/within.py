"""Each row's nearest rows in its own table, itself included, by the search that suits the size."""

from typing import NamedTuple

import numpy as np

from .._kernels import core
from .._runtime import Run
from .._trees.canonical import sort_rows
from .._types import Floats, Ints
from .index import index_rows
from .nearest import Nearest, nearest_in

_MOST_SCANNED = 80  # rows
_NARROW = 40  # columns
_MOST_CELLS_AT_ONCE = 2000


class Known(NamedTuple):
    """Condensed distances between all rows, taken in `order`."""

    distances: Floats
    order: Ints


def nearest_within(
    rows: core.Points | Known, count: int, detail: core.Detail, run: Run, copies: Ints | None = None
) -> tuple[Nearest, Ints, Floats]:
    """Find the `count` nearest. Rows given as points weigh their `copies`, or else 1.

    Also returns each row's point in the search, and the points' weights.
    """
    finder: core.Finder
    if isinstance(rows, Known):
        order, weights, work = rows.order, np.ones(len(rows.order)), 20
        finder = core.CondensedFinder(rows.distances, len(order), count, detail)
    elif _scan_pays(rows, count, detail):
        order, work = sort_rows(rows.values, run)[0], core.sweep_work(rows)  # fixes later rounding
        weights = np.ones(rows.n) if copies is None else copies[order].astype(float)
        finder = core.ScanFinder(rows, order, weights, count, detail)
    else:
        index = index_rows(rows, run, copies=copies)
        return nearest_in(index, index, count, detail, run), index.of_row, index.tree.weights
    return Nearest(finder, count, len(order) ** 2 * work * 1e-10, run), order.argsort(), weights


def _scan_pays(rows: core.Points, count: int, detail: core.Detail) -> bool:
    """A tree measures the neighbours that it lists one by one, and a scan all rows in tiles."""
    rows_a_neighbor = 12 if rows.values.shape[1] <= _NARROW else 4
    return rows.n <= max(_MOST_SCANNED, rows_a_neighbor * count * (detail != core.Detail.RADII))


def radii_within(rows: core.Points | Known, count: int, run: Run) -> Floats:
    """Each row's distance to the last of its `count` nearest."""
    if isinstance(rows, Known) or rows.values.size > _MOST_CELLS_AT_ONCE:
        nearest, of_row, _ = nearest_within(rows, count, core.Detail.RADII, run)
        return nearest.finder.radii[of_row]
    # Gathering the copies and planning the pieces would cost more than such a search.
    order, alone = core.KdOrder(rows.values, rows), np.ones(rows.n, np.uint8)
    order.arrange(0, rows.n)
    tree = core.SearchTree(core.KdTree(order, rows), np.arange(rows.n), alone, None, None)
    finder, start = core.TreeFinder(tree, tree, count, core.Detail.RADII), 0
    while start < (stop := core.count_blocks(rows.n)):
        start = finder.search(start, stop).stop
    return finder.radii[tree.of_row]
