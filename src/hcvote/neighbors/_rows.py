"""Rows under their metric, as points that the kernels measure or as known distances."""

from typing import Any

import numpy as np

from .._input import Table, as_table
from .._kernels import core
from .._runtime import Run
from .._scaling import tamed
from .._search.within import Known
from .._trees.canonical import canonical_leaves
from .._trees.condensed import (
    as_condensed,
    measure_rows,
    table_without_columns,
    warn_if_distances,
)
from .._trees.metrics import (
    Metric,
    Space,
    check_defined,
    check_metric,
    check_no_overflow,
    is_compiled,
    make_space,
)
from .._types import Floats, NanPolicy

_COPIES_HELD = 2.5  # of the values: transformed, in the tree, and its boxes and sketch
_BYTES_A_ROW = 160


def read_rows(
    X: Any, metric: Metric, p: float | None, nan_policy: NanPolicy, run: Run
) -> tuple[Table, Known | None]:
    """The rows that can be scored, and their distances unless the kernels compute the metric."""
    check_metric(metric, p)
    if metric == "precomputed":
        distances, n, _ = as_condensed(X)
        return table_without_columns(n), Known(distances, np.arange(n))
    table = as_table(X, nan_policy=nan_policy, min_rows=2)
    check_defined(table, metric)
    warn_if_distances(table.values, stacklevel=4)
    if is_compiled(metric):
        return table, None
    leaves = canonical_leaves(table.values, run)
    return table, Known(*measure_rows(leaves, metric, table.rows, run))


def checked_space(
    values: Floats, metric: Metric, p: float | None, run: Run, packed: bool = False
) -> Space:
    """The rows under a compiled metric, if a search of them fits in memory and in float64."""
    assert isinstance(metric, str)
    run.require(
        _COPIES_HELD * values.nbytes + _BYTES_A_ROW * len(values),
        f"a search of {len(values):,} rows",
        "use fewer rows or columns, or db_outliers_on_disk",
    )
    return make_space(values, metric, p, packed)


def searchable(
    table: Table, known: Known | None, metric: Metric, p: float | None, run: Run
) -> tuple[core.Points | Known, float]:
    """What `read_rows` gave, ready for a search, with the unit of that search's distances."""
    if known is None:
        return checked_space(table.values, metric, p, run)
    distances, factor = tamed(known.distances)
    return Known(distances, known.order), factor.item()


def in_metric_units(distances: Floats, unit: float) -> Floats:
    """A kernel's distances as the metric's."""
    if unit < 1:
        check_no_overflow(float(distances.max()) / unit)
    return distances if unit == 1 else distances / unit
