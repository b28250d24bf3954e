"""The leaves nearest to new rows and to one another, by Euclidean distance."""

import numpy as np

from .._kernels import core
from .._runtime import Run
from .._search.index import Index, index_rows
from .._search.nearest import nearest_in
from .._types import Floats, Ints

_EXACT_GRID = 2.0**30  # sums of small multiples of its inverse do not depend on their order


class LeafIndex:
    """Distinct points, each standing for `widths` rows."""

    def __init__(self, points: Floats, widths: Ints | None = None) -> None:
        self._index = _index(points, Run(1), copies=widths)
        self._leaf = np.empty(self._index.tree.n, np.int64)  # of each point, in the index's order
        self._leaf[self._index.of_row] = np.arange(len(points))

    def nearest(self, queries: Floats) -> tuple[Ints, Floats]:
        """For each query, the first of its nearest leaves and the distance to it."""
        run = Run(1)
        asked = _index(queries, run, beside=self._index)
        search = nearest_in(asked, self._index, 1, core.Detail.LISTS, run)
        leaf = np.empty(asked.tree.n, np.int64)

        def choose(found: core.Neighborhoods) -> None:
            points, starts = found.as_sparse_rows()
            leaf[found.queries] = np.minimum.reduceat(self._leaf[points], starts[:-1])

        search.visit(choose, run)
        return leaf[asked.of_row], search.finder.radii[asked.of_row]

    def around(self, per_leaf: Floats, count: int, run: Run) -> tuple[Floats, Floats]:
        """Each leaf's mean over its `count` nearest other rows and their ties, and their radius."""
        index = self._index
        values = np.rint(per_leaf[self._leaf] * _EXACT_GRID) / _EXACT_GRID
        weights, means = index.tree.weights, np.empty(len(values))

        def average(found: core.Neighborhoods) -> None:
            points, starts = found.as_sparse_rows()
            own = found.queries
            total = np.add.reduceat((values * weights)[points], starts[:-1])
            rows = np.add.reduceat(weights[points], starts[:-1])
            means[own] = (total - values[own]) / (rows - 1)

        search = nearest_in(index, index, count + 1, core.Detail.LISTS, run)
        search.visit(average, run)
        return means[index.of_row], search.finder.radii[index.of_row]


def _index(
    points: Floats, run: Run, beside: Index | None = None, copies: Ints | None = None
) -> Index:
    return index_rows(
        core.Points(points, core.Formula.EUCLIDEAN, packed=False), run, beside=beside, copies=copies
    )
