"""The cell algorithm for DB(p, d) outliers, in three passes over pages of rows.

1. Count the rows of each cell. A cell that holds more than M with its first layer has no outlier.
2. Keep the rows of the other cells. Clear those that have more than M in the cells wholly within d.
3. Count the neighbours of the rest among the rows of the cells that d reaches.

Knorr and Ng take a cube of cells, the second layer, in step 3; the ball inside it holds fewer rows.
They also spare that step where the cube holds at most M. Here the counts rank the outliers.
"""

import math
from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np

from .._kernels import core
from .._runtime import Run
from .._search.index import count_near, index_rows
from .._types import Bools, Floats, Ints
from ._rows import checked_space

Pages: TypeAlias = Callable[[], Iterable[tuple[Floats, Ints]]]  # rows, and their cells

LEAST_D = 1e-290  # so that a cell's side keeps all its digits
_MARGIN = 1 + 2**-7  # covers the rounding of two rows into cells
_ROWS_AT_ONCE = 1 << 21


def bytes_to_index(count: int, columns: int) -> int:
    """The memory to keep so many rows or cells, and to search them."""
    return count * (200 + 80 * columns)


class Cells:
    """The occupied cells of a grid in which a cell and its first layer span at most d."""

    def __init__(self, sample: Floats, d: float) -> None:
        if d < LEAST_D:
            raise ValueError(f"d = {d:g} is too small for the cell algorithm")
        self.d, self.columns = d, sample.shape[1]
        self._diagonal = math.sqrt(self.columns) * _MARGIN  # in sides of a cell
        self._side = d / (2 * self._diagonal)
        spread = np.sort(sample[:: -(-len(sample) // 15)], axis=0)
        self._origin = spread[len(spread) // 2]
        self.grid = core.Grid(self._origin, self._side)

    def locate(self, rows: Floats, add: bool, run: Run) -> Ints:
        """The cell of each row. Rows that are not added get -1 where no cell is occupied."""
        cells = np.empty(len(rows), np.int64)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            self.grid.locate(rows[part], cells[part], add)
            run.require(
                bytes_to_index(self.grid.n, self.columns),
                f"a grid of {self.grid.n:,} occupied cells",
                "raise the limit, or use a larger d or fewer columns",
            )
            run.tick()
        return cells

    def doubtful(self, most: int, run: Run) -> Bools:
        """Which cells hold at most `most` rows with their first layer."""
        counts, places = self.grid.cells[:, 0], self.grid.cells[:, 1:].astype(float)
        bounded = _is_bounded(places)
        points = core.Points(places, core.Formula.CHEBYSHEV, packed=False)
        index, near = index_rows(points, run, copies=counts * bounded), np.zeros(points.n)
        count_near(index, index, 1.5, most, near, run)
        return (near[index.of_row] <= most) | ~bounded

    def narrow(self, suspects: Floats, most: int, run: Run) -> tuple[Bools, Bools]:
        """Which rows whole cells do not clear, and which cells may hold their neighbours."""
        counts, places, n = self.grid.cells[:, 0], self.grid.cells[:, 1:], self.grid.n
        with np.errstate(over="ignore"):
            spots = ((suspects - self._origin) / self._side).clip(-core.GRID_EDGE, core.GRID_EDGE)
        points = core.Points(np.vstack((places + 0.5, spots)), core.Formula.EUCLIDEAN, packed=False)
        centres = index_rows(points, run, slice(n), copies=counts * _is_bounded(places))
        rows = index_rows(points, run, slice(n, None), centres)
        # d is two diagonals, and a row lies within half a diagonal of its cell's centre.
        near, reached = np.zeros(rows.tree.n), np.zeros(n)
        count_near(rows, centres, (1.5 * self._diagonal) ** 2, most, near, run.part(0.5))
        left = (near[rows.of_row] <= most) | ~_is_bounded(spots)
        if left.any():
            rows = index_rows(points, run, n + np.flatnonzero(left), centres)
            count_near(centres, rows, (2.5 * self._diagonal) ** 2, 0, reached, run.part(0.5))
        return left, reached[centres.of_row] > 0


def _is_bounded(places: Floats | Ints) -> Bools:
    """What lies at the grid's edge may be anywhere beyond: it clears nothing and is not cleared."""
    return np.abs(places).max(axis=1) < core.GRID_EDGE


def find_outliers(cells: Cells, pages: Pages, most: int, run: Run) -> tuple[Ints, Ints]:
    """After the first pass: the positions of the outliers, and their counts."""
    doubtful, sizes = cells.doubtful(most, run.part(0.05)), cells.grid.cells[:, 0]
    n_doubtful, n_rows = int(sizes[doubtful].sum()), int(sizes.sum())
    if not n_doubtful:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    run.require(
        bytes_to_index(n_doubtful + len(sizes), cells.columns),
        f"keeping the {n_doubtful:,} rows that may be outliers",
        "raise the limit, or use a larger p or d",
    )
    positions, suspects = _gather(pages, doubtful, run.part(0.15 / n_rows))
    left, reached = cells.narrow(suspects, most, run.part(0.1))
    positions, suspects, counts = positions[left], suspects[left], np.zeros(left.sum())
    for rows, homes in pages() if left.any() else ():
        near, part = rows.compress(reached[homes], axis=0), run.part(0.7 * len(rows) / n_rows)
        if len(near) and len(suspects):
            counts = _add_counts(suspects, counts, near, cells.d, most, part)
            left = counts <= most
            positions, suspects, counts = positions[left], suspects[left], counts[left]
    return positions, counts.astype(np.int64)


def _gather(pages: Pages, wanted: Bools, per_row: Run) -> tuple[Ints, Floats]:
    positions, kept, start = [], [], 0
    for rows, homes in pages():
        chosen = np.flatnonzero(wanted[homes])
        positions.append(start + chosen)
        kept.append(rows.take(chosen, axis=0))
        start += len(rows)
        per_row.tick(len(rows))
    return np.concatenate(positions), np.concatenate(kept)


def _add_counts(
    suspects: Floats, counts: Floats, rows: Floats, d: float, most: int, run: Run
) -> Floats:
    points, unit = checked_space(np.vstack((suspects, rows)), "euclidean", None, run)
    targets = index_rows(points, run, slice(len(suspects), None))
    queries = index_rows(points, run, slice(len(suspects)), targets)
    of_point = np.empty(queries.tree.n)
    of_point[queries.of_row] = counts
    count_near(queries, targets, core.power_beyond(points, d, unit), most, of_point, run)
    return of_point[queries.of_row]
