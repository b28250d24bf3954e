"""The leaves nearest to new rows and to one another, by Euclidean distance."""

import numpy as np

from .._kernels import core
from .._runtime import Run
from .._search.index import index_rows
from .._search.nearest import nearest_in
from .._search.within import nearest_within
from .._trees.canonical import Leaves
from .._types import Floats, Ints

_EXACT_GRID = 2.0**30  # sums of small multiples of its inverse do not depend on their order


class LeafIndex:
    """Distinct points, for new rows to search."""

    def __init__(self, points: Floats) -> None:
        self._index = index_rows(_euclidean(points), Run(1))
        self._leaf = np.empty(self._index.tree.n, np.int64)  # of each point, in the index's order
        self._leaf[self._index.of_row] = np.arange(len(points))

    def nearest(self, queries: Floats, besides: Ints | None = None) -> tuple[Ints, Floats]:
        """For each query, the first of its nearest leaves and the distance to it.

        `besides` gives each query the leaf that it equals, which then does not count.
        """
        run = Run(1)
        asked = index_rows(_euclidean(queries), run, beside=self._index)
        count = 1 if besides is None else 2
        search = nearest_in(asked, self._index, count, core.Detail.LISTS, run)
        leaf = np.empty(asked.tree.n, np.int64)
        if besides is not None:
            leaf[asked.of_row] = besides

        def choose(found: core.Neighborhoods) -> None:
            points, starts = found.as_sparse_rows()
            near = self._leaf[points]
            if besides is not None:
                near[near == leaf[found.queries].repeat(np.diff(starts))] = len(self._leaf)
            leaf[found.queries] = np.minimum.reduceat(near, starts[:-1])

        search.visit(choose, run)
        return leaf[asked.of_row], search.finder.radii[asked.of_row]


def around(leaves: Leaves, per_leaf: Floats, count: int, run: Run) -> tuple[Floats, Floats]:
    """Each leaf's mean over its `count` nearest other rows and their ties, and their radius."""
    search, of_leaf, weights = nearest_within(
        _euclidean(leaves.points), count + 1, core.Detail.LISTS, run, leaves.widths
    )
    values, means = np.empty((2, len(weights)))
    values[of_leaf] = np.rint(per_leaf * _EXACT_GRID) / _EXACT_GRID

    def average(found: core.Neighborhoods) -> None:
        points, starts = found.as_sparse_rows()
        total = np.add.reduceat((values * weights)[points], starts[:-1])
        rows = np.add.reduceat(weights[points], starts[:-1])
        means[found.queries] = (total - values[found.queries]) / (rows - 1)

    search.visit(average, run)
    return means[of_leaf], search.finder.radii[of_leaf]


def _euclidean(points: Floats) -> core.Points:
    return core.Points(points, core.Formula.EUCLIDEAN, packed=False)
