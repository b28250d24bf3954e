"""Distinct rows in lexicographic order: what makes every result independent of the row order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._kernels import core
from .._runtime import Run
from .._types import Bools, Floats, Ints
from .pacing import SORT_SECONDS


@dataclass(frozen=True, eq=False)
class Leaves:
    """Each leaf stands for a group of identical rows."""

    points: Floats  # one row a leaf; no columns if only distances are known
    widths: Ints  # the copies of each leaf
    order: Ints  # all rows, leaf by leaf
    of_row: Ints  # the leaf of each row

    @cached_property
    def starts(self) -> Ints:
        """Where each leaf's rows begin in `order`."""
        return self.widths.cumsum() - self.widths


def canonical_leaves(values: Floats, run: Run) -> Leaves:
    """Sort the rows and gather the copies. -0.0 counts as 0.0."""
    seconds = len(values) * SORT_SECONDS
    rows = core.SortedRows(values, parts := run.parts_for(seconds))
    rows.make_room(sum(run.map(rows.sort, range(parts), seconds)))
    run.map(rows.gather, range(parts), seconds)
    return Leaves(rows.points, rows.widths, rows.order, rows.of_row)


def sort_rows(values: Floats, run: Run) -> tuple[Ints, Bools]:
    """The lexicographic order of the rows, and for each place whether a new value starts there."""
    seconds = len(values) * SORT_SECONDS
    rows = core.SortedRows(values, parts := run.parts_for(seconds))
    run.map(rows.sort, range(parts), seconds)
    return rows.order, rows.is_first


def given_leaves(n: int) -> Leaves:
    """Leaves for precomputed distances: the rows as they come."""
    rows = np.arange(n)
    return Leaves(np.empty((n, 0)), np.ones(n, np.int64), rows, rows)
