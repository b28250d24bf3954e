"""The cell algorithm for DB(p, d) outliers, in three passes over pages of rows.

1. Count the rows of each cell. A cell that holds more than M with its first layer has no outlier.
2. Keep the rows of the other cells, the doubtful ones.
3. Count their neighbours among the rows of their two layers.

Knorr and Ng also spare the third step where both layers hold at most M. Here those rows take it,
since their counts rank them.
"""

import math
from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np

from .._kernels import core
from .._runtime import Run
from .._types import Bools, Floats, Ints
from ._index import count_near, index_rows
from ._rows import checked_space

Pages: TypeAlias = Callable[[], Iterable[tuple[Floats, Ints]]]  # rows, and their cells

_MARGIN = 1 + 2**-9  # covers the rounding of two rows into cells
_LEAST_SIDE = 1e-300
_ROWS_AT_ONCE = 1 << 21
_BYTES_A_CELL, _BYTES_A_COORDINATE = 200, 80


class Cells:
    """The occupied cells of a grid in which a cell and its first layer span at most d."""

    def __init__(self, sample: Floats, d: float) -> None:
        self.d, self.columns = d, sample.shape[1]
        span = 2 * math.sqrt(self.columns) * _MARGIN
        self._layers = math.ceil(span * _MARGIN)
        if d / span < _LEAST_SIDE:
            raise ValueError(f"d = {d:g} is too small for the cell algorithm")
        middle = np.sort(sample[:: -(-len(sample) // 15)], axis=0)
        self.grid = core.Grid(middle[len(middle) // 2], d / span)

    def locate(self, rows: Floats, add: bool, run: Run) -> Ints:
        """The cell of each row. Rows that are not added get -1 where no cell is occupied."""
        cells = np.empty(len(rows), np.int64)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            self.grid.locate(rows[part], cells[part], add)
            run.require(
                self.grid.n * (_BYTES_A_CELL + _BYTES_A_COORDINATE * self.columns),
                f"a grid of {self.grid.n:,} occupied cells",
                "raise the limit, or use a larger d or fewer columns",
            )
            run.tick()
        return cells

    def colour(self, most: int, run: Run) -> tuple[Bools, Bools]:
        """Which cells are doubtful, and which lie in the two layers of one."""
        counts, places = self.grid.cells[:, 0], self.grid.cells[:, 1:].astype(float)
        points = core.Points(places, core.Formula.CHEBYSHEV, packed=False)
        # A cell at the edge has no bounds: it is never cleared, and clears no other.
        bounded = np.abs(places).max(axis=1) < core.GRID_EDGE
        index = index_rows(points, run, copies=counts * bounded)
        near = np.zeros(points.n)
        count_near(index, index, 1.5, most, near, run)
        doubtful = (near[index.of_row] <= most) | ~bounded
        near[:] = 0
        if doubtful.any():
            others = index_rows(points, run, np.flatnonzero(doubtful), index)
            count_near(index, others, self._layers + 0.5, 0, near, run)
        return doubtful, near[index.of_row] > 0


def count_doubtful(cells: Cells, pages: Pages, most: int, run: Run) -> tuple[Ints, Ints]:
    """After the first pass: the positions of the rows that no cell clears, and their counts."""
    doubtful, needed = cells.colour(most, run.part(0.05))
    n_doubtful, n_rows = int(cells.grid.cells[doubtful, 0].sum()), int(cells.grid.cells[:, 0].sum())
    if not n_doubtful:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    run.require(
        n_doubtful * (_BYTES_A_CELL + _BYTES_A_COORDINATE * cells.columns),
        f"keeping the {n_doubtful:,} rows that may be outliers",
        "raise the limit, or use a larger p or d",
    )

    positions, kept, start = [], [], 0
    for rows, homes in pages():
        chosen = np.flatnonzero(doubtful[homes])
        positions.append(start + chosen)
        kept.append(rows.take(chosen, axis=0))
        start += len(rows)
        run.tick(0.15 * len(rows) / n_rows)
    suspects, positions_left = np.concatenate(kept), np.concatenate(positions)

    counts = np.zeros(len(suspects))
    for rows, homes in pages():
        near = rows.compress(needed[homes], axis=0)
        if len(near) and len(suspects):
            counts = _add_counts(
                suspects, counts, near, cells.d, most, run.part(0.8 * len(rows) / n_rows)
            )
            left = counts <= most
            suspects, positions_left, counts = suspects[left], positions_left[left], counts[left]
    return positions_left, counts.astype(np.int64)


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
