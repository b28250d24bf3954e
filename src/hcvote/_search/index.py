"""A k-d tree of the distinct rows, and the two searches of it: nearest points, and counts."""

from typing import NamedTuple

import numpy as np

from .._kernels import core
from .._runtime import Run
from .._trees.canonical import sort_rows
from .._trees.kdtree import kd_tree
from .._types import Floats, Ints

_SKETCH_FROM_COLUMNS = 8
_SKETCH_FROM_ROWS = 64


class Index(NamedTuple):
    """Copies of a row share one point. No part of it depends on the order of the rows."""

    tree: core.SearchTree
    of_row: Ints  # each row's point
    columns: int


def index_rows(
    points: core.Points,
    run: Run,
    rows: Ints | slice = slice(None),
    beside: Index | None = None,
    copies: Ints | None = None,
) -> Index:
    """Index some rows, in rising order. To search another index, it must be made `beside` it.

    A row weighs its `copies`, or else 1.
    """
    order, is_first = sort_rows(points.values[rows], run)
    if len(order) < points.n:
        order = np.arange(points.n)[rows][order]
    tree, columns = kd_tree(points, run, chosen=order[is_first]), points.values.shape[1]
    if beside is not None:
        sketch = beside.tree.sketch and core.Sketch(tree, beside.tree.sketch)
    elif core.is_sketchable(points) and _sketch_pays(tree.n, columns):
        sketch = core.Sketch(tree)
    else:
        sketch = None
    weighted = core.SearchTree(tree, order, is_first.view(np.uint8), copies, sketch)
    return Index(weighted, weighted.of_row[rows], columns)


def _sketch_pays(n: int, columns: int) -> bool:
    """With more rows, boxes prune well in more columns."""
    return n >= _SKETCH_FROM_ROWS and columns >= max(_SKETCH_FROM_COLUMNS, n.bit_length() - 5)


def search_seconds(queries: Index, targets: Index, count: float) -> float:
    """A rough cost on one thread, to share out the work. The kernels return early if it is low."""
    n, columns = targets.tree.n, targets.columns
    pair = (columns + 8) * (2e-11 if targets.tree.sketch else 8e-11)
    met = min(n, (count + 16) * 2.0 ** min(columns / 2 + 1, 10))
    return queries.tree.n * (min(count, n) * 2e-8 + met * pair)


def count_near(
    queries: Index, targets: Index, radius: float, most: int, counts: Floats, run: Run
) -> None:
    """Add to each query's count the rows at a power below `radius`, until it passes `most`."""

    def count(start: int, stop: int) -> None:
        while start < stop:
            counter = core.TreeCounter(queries.tree, targets.tree, radius, most, counts)
            start = counter.count(start, stop)
            run.tick()

    blocks = core.count_blocks(queries.tree.n)
    run.over_range(count, blocks, search_seconds(queries, targets, most / 16))
