"""Distances that come from outside: given by the user, by a function, or by SciPy."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np

from .._input import Origin, Table, as_floats
from .._kernels import core
from .._runtime import Run
from .._types import Floats, Ints
from .canonical import Leaves
from .metrics import Metric, metric_name

_BAND = 64  # rows of a square matrix that are compared with their mirror image at once


class Precomputed(NamedTuple):
    """Checked, condensed distances between n rows."""

    values: Floats
    n: int
    greatest: float


def as_condensed(distances: Any) -> Precomputed:
    """From square or condensed distances."""
    values = as_floats(distances)
    if values.ndim == 2 and values.shape[0] == values.shape[1] > 1:
        n, values = len(values), _upper_triangle(values)
    else:
        n = (1 + math.isqrt(1 + 8 * values.size)) // 2
        if values.ndim != 1 or n < 2 or n * (n - 1) // 2 != values.size:
            raise ValueError(
                "precomputed distances must be square, or condensed with n(n-1)/2 values for "
                f"n >= 2 rows; got shape {values.shape}. For one variable, pass a column"
            )
    return Precomputed(values, n, _check_values(values, range(n), "the precomputed distance"))


def table_without_columns(n: int) -> Table:
    """Stands for n rows of which only the distances are known."""
    return Table(np.empty((n, 0)), np.arange(n), Origin(n))


def compute_condensed(values: Floats, metric: Metric, rows: Ints, run: Run) -> Floats:
    """Condensed distances from a function or a SciPy metric. `rows` names the rows in errors."""
    size = len(values) * (len(values) - 1) // 2
    require_condensed(len(values), run)
    if callable(metric):
        frozen = values.view()
        frozen.flags.writeable = False
        try:
            distances = as_floats(metric(frozen))
        except TypeError as error:
            error.add_note(
                "A metric maps X to condensed distances. For a function f of two rows, "
                "pass lambda X: scipy.spatial.distance.pdist(X, f)"
            )
            raise
    else:
        from scipy.spatial.distance import pdist

        with np.errstate(all="ignore"):
            distances = pdist(values, metric)
    name = metric_name(metric, None)
    if distances.shape != (size,):
        raise ValueError(
            f"the metric {name} must map X to {size} condensed distances, "
            f"got shape {distances.shape}"
        )
    _check_values(distances, rows, f"the {name} distance")
    return distances


def measure_rows(leaves: Leaves, metric: Metric, rows: Ints, run: Run) -> tuple[Floats, Ints]:
    """`compute_condensed` of all the leaves' rows, and the order in which it took them.

    Such a metric may weigh the whole table, so it sees the copies too. A function gets the rows
    as the user gave them; SciPy gets them in canonical order, which fixes its rounding.
    """
    order = np.arange(len(rows)) if callable(metric) else leaves.order
    return compute_condensed(leaves.points[leaves.of_row[order]], metric, rows[order], run), order


def require_condensed(n: int, run: Run) -> None:
    run.require(
        4 * n * (n - 1),
        f"the condensed matrix of {n:,} rows",
        "use fewer rows, or build the tree from the rows with a built-in metric, which needs none",
    )


def warn_if_distances(values: Floats, stacklevel: int) -> None:
    """Warn if rows that were given as points look like a matrix of distances."""
    if (
        values.shape[0] == values.shape[1] > 2
        and not values.diagonal().any()
        and values.min() >= 0 < values.max()
        and np.allclose(values, values.T, atol=0)
    ):
        warnings.warn(
            "X is square and symmetric with a zero diagonal, and is being read as points; "
            'if it holds distances, use the metric "precomputed"',
            stacklevel=stacklevel,
        )


def _upper_triangle(square: Floats) -> Floats:
    from scipy.spatial.distance import squareform

    upper = squareform(square, checks=False)
    # Distances computed through dot products are symmetric only up to rounding, maybe float32's.
    tolerance = 1e-5 * upper.max()
    if not 0 <= tolerance < math.inf:
        return upper  # `_check_values` names the fault
    for top in range(0, len(square), _BAND):
        gaps = square[top:, top : top + _BAND].T.copy()
        with np.errstate(invalid="ignore", over="ignore"):
            gaps -= square[top : top + _BAND, top:]
        np.fill_diagonal(gaps, square.diagonal()[top : top + _BAND])
        if not np.abs(gaps, out=gaps).max() <= tolerance:
            row, column = (top + np.argwhere(~(gaps <= tolerance))[0]).tolist()
            raise ValueError(
                "a precomputed matrix must be symmetric with a zero diagonal, but "
                f"[{row}, {column}] is {square[row, column]}"
                + f" and [{column}, {row}] is {square[column, row]}"
                * (row != column)
            )
    return upper


def _check_values(distances: Floats, rows: Ints | range, what: str) -> float:
    """Returns the greatest."""
    if (greatest := core.greatest_distance(distances)) < math.inf:
        return greatest
    bad = int((~((distances >= 0) & (distances < math.inf))).argmax())
    ends = np.cumsum(np.arange(len(rows) - 1, 0, -1))
    first = int(np.searchsorted(ends, bad, side="right"))
    a, b = sorted([rows[first], rows[len(rows) - (ends[first] - bad)]])
    raise ValueError(
        f"{what} between row {a} and row {b} is {distances[bad]}: "
        "it must be finite and not negative"
    )
