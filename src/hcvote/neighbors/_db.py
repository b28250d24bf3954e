"""Distance-based outliers DB(p, d), and the choice of d."""

import math
import warnings
from dataclasses import dataclass
from fractions import Fraction
from numbers import Rational
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._arguments import check_choice, check_count, check_real
from .._input import Table
from .._kernels import core
from .._result import Result, counted, strongest_first
from .._runtime import Run
from .._search.index import count_near, index_rows
from .._search.nearest import nearest_in
from .._search.within import Known, radii_within
from .._trees.metrics import Metric
from .._types import Floats, Ints, NanPolicy, Progress
from ._cells import LEAST_D, Cells, bytes_to_index, find_outliers
from ._rows import checked_space, in_metric_units, read_rows, searchable

_CELL_COLUMNS = 4
_CELL_ROWS = 20_000
_ROWS_A_CELL = 8  # with fewer, the grid clears too little to pay
_SAMPLE = 512


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DBResult(Result):
    """A score is the share of the rows that lie farther than d, taken from `counts`."""

    counts: Ints  # rows within d, itself included, up to `max_neighbors` + 1; 0 if not scored
    max_neighbors: int  # M: the most that an outlier has
    algorithm: str

    def _per_row(self) -> dict[str, NDArray[Any]]:
        return {"score": self.scores, "count": self.counts}

    def _notes(self) -> list[str]:
        rule = (
            f"an outlier has at most {counted(self.max_neighbors, 'row')} within d, itself included"
        )
        return [rule, *super()._notes()]


def db_outliers(
    X: Any,
    p: float,
    d: float,
    *,
    algorithm: Literal["auto", "index", "nested", "cell"] = "auto",
    metric: Metric = "euclidean",
    minkowski_p: float | None = None,
    nan_policy: NanPolicy = "raise",
    n_jobs: int | None = None,
    memory_limit: float | None = None,
    progress: Progress | None = None,
) -> DBResult:
    """Find the rows from which at least a fraction p of all rows lie farther than d.

    Those are the rows with at most M = floor(n(1 - p)) rows within d, themselves included, where p
    is read as the decimal that it prints as. Counting stops at M + 1, so all other rows share one
    score. Every algorithm gives the same result. `suggest_d` helps to choose d.

    Args:
        algorithm: "index" searches a k-d tree, and needs a built-in metric. "nested" compares
            blocks of rows in O(n² · columns) time at worst, under any metric. "cell" clears most
            rows by a grid in O(n) time; it is Euclidean, and pays up to four columns.
        metric, minkowski_p, n_jobs, memory_limit, progress: As for `hcvote.build_tree`.

    Reference: Knorr and Ng (1998), Algorithms for mining distance-based outliers in large datasets.

    >>> db_outliers([0, 1, 2, 3, 4, 5, 6, 7, 8, 20], p=0.8, d=1).outliers.tolist()
    [9, 0, 8]
    """
    run, d = Run(n_jobs, memory_limit, progress), check_real("d", d, above=0)
    share = share_near(p)
    check_choice("algorithm", algorithm, ("auto", "index", "nested", "cell"))
    if algorithm == "cell" and metric != "euclidean":
        raise ValueError(f"the cell algorithm needs the metric 'euclidean', got {metric!r}")
    table, known = read_rows(X, metric, minkowski_p, nan_policy, run)
    if algorithm == "index" and known is not None:
        raise ValueError(
            f"the index needs a built-in metric; for {metric!r} use algorithm='nested'"
        )
    values, most = table.values, most_near(share, len(table.rows))

    grid_may_pay = values.shape[1] <= _CELL_COLUMNS and len(values) >= _CELL_ROWS and d >= LEAST_D
    counts = None
    if algorithm == "cell" or (algorithm == "auto" and metric == "euclidean" and grid_may_pay):
        used, counts = "cell", _count_by_cells(values, d, most, algorithm == "auto", run)
    if known is not None:
        used, counts = "nested", _count_known(known, d, run)
    elif counts is None:
        nested = algorithm == "nested"
        points, unit = checked_space(values, metric, minkowski_p, run, packed=nested)
        used, count = ("nested", _count_nested) if nested else ("index", _count_by_index)
        counts = count(points, core.power_beyond(points, d, unit), most, run)
    run.finish()
    return db_result(table, np.minimum(counts, most + 1).astype(np.int64), most, p, d, used)


def db_result(
    table: Table, counts: Ints, most: int, p: float, d: float, algorithm: str
) -> DBResult:
    """Present the counts of a table's rows."""
    scores = table.aligned((len(counts) - counts) / len(counts), np.nan)
    return DBResult(
        method=f"DB({p}, {d:g})",
        outliers=strongest_first(scores, table.aligned(counts <= most, False)),
        scores=scores,
        origin=table.origin,
        counts=table.aligned(counts, 0),
        max_neighbors=most,
        algorithm=algorithm,
    )


def share_near(p: float) -> Fraction:
    """1 - p, without the rounding that would make 10 · (1 - 0.9) less than 1."""
    check_real("p", p, above=0, below=1)
    return 1 - Fraction(p if isinstance(p, Rational) else str(p))


def most_near(share: Fraction, n: int) -> int:
    """M, with a warning if no row can be an outlier."""
    if n * share < 1:
        warnings.warn(f"no row can be an outlier: {_too_few(share, n)}", stacklevel=3)
    return math.floor(n * share)


def _too_few(share: Fraction, n: int) -> str:
    return f"p = {float(1 - share)} needs at least {math.ceil(1 / share):,} rows, got {n:,}"


def _count_by_cells(
    values: Floats, d: float, most: int, if_it_pays: bool, run: Run
) -> Floats | None:
    cells = Cells(values, d)
    if if_it_pays and not run.fits(bytes_to_index(2 * len(values), values.shape[1])):
        return None
    homes = cells.locate(values, True, run)
    if if_it_pays and cells.grid.n * _ROWS_A_CELL > len(values):
        return None
    positions, few = find_outliers(cells, lambda: [(values, homes)], most, run)
    counts = np.full(len(values), most + 1.0)
    counts[positions] = few
    return counts


def _count_by_index(points: core.Points, radius: float, most: int, run: Run) -> Floats:
    index = index_rows(points, run)
    counts = np.zeros(index.tree.n)
    count_near(index, index, radius, most, counts, run)
    return counts[index.of_row]


def _count_nested(points: core.Points, radius: float, most: int, run: Run) -> Floats:
    counts = np.zeros(points.n)
    run.over_range(
        lambda start, stop: core.count_nested(points, radius, most, counts, start, stop),
        points.n,
        points.n**2 * core.sweep_work(points) * 2e-11,
    )
    return counts


def _count_known(known: Known, d: float, run: Run) -> Floats:
    n = len(known.order)
    counts = np.zeros(n)
    run.over_range(
        lambda start, stop: core.count_condensed(known.distances, d, counts, start, stop),
        core.count_blocks(n),
        n * n * 2e-9,
    )
    return counts[np.argsort(known.order)]


def suggest_d(
    X: Any,
    p: float,
    n_outliers: int,
    *,
    metric: Metric = "euclidean",
    minkowski_p: float | None = None,
    nan_policy: NanPolicy = "raise",
    n_jobs: int | None = None,
    memory_limit: float | None = None,
    progress: Progress | None = None,
) -> float:
    """A distance d for which `db_outliers(X, p, d)` finds `n_outliers` rows.

    A row is an outlier when its M-th nearest other row is farther than d, so d lies halfway between
    two of those distances. Rows that tie with the last wanted one are found too; if no d would
    part them from the rest, none of them is. The cost is about that of `db_outliers` by the index.

    >>> suggest_d([0, 1, 2, 3, 4, 5, 6, 7, 8, 20], p=0.8, n_outliers=1)
    7.5
    """
    run, share = Run(n_jobs, memory_limit, progress), share_near(p)
    table, known = read_rows(X, metric, minkowski_p, nan_policy, run)
    n = len(table.rows)
    n_outliers, most = check_count("n_outliers", n_outliers, 1, n - 1), math.floor(n * share)
    if most == 0:
        raise ValueError(_too_few(share, n))
    rows, unit = searchable(table, known, metric, minkowski_p, run)
    if isinstance(rows, Known) or n <= 4 * _SAMPLE or most <= 16:
        radii = radii_within(rows, most + 1, run)
    else:
        radii = _greatest_radii(rows, most, n_outliers, run)
    radii = in_metric_units(radii, unit)
    last = np.partition(radii, -n_outliers)[-n_outliers]
    if last > radii.min():
        low, high = radii[radii < last].max(), last
    elif last < radii.max():
        low, high = last, radii[radii > last].min()
    else:
        raise ValueError(f"no d parts the rows: each is {last:g} from neighbour number {most:,}")
    run.finish()
    middle = low + (high - low) / 2
    return float(middle if middle < high else low)


def _greatest_radii(points: core.Points, k: int, wanted: int, run: Run) -> Floats:
    """Rows' distances to their k-th neighbours: the greatest, down to one below those wanted.

    Counting is far cheaper than finding many neighbours, so a sample sets a distance that most
    rows can be shown not to pass.
    """
    n, index = points.n, index_rows(points, run)

    def radii_of(rows: Ints, part: Run) -> Floats:
        queries = index_rows(points, run, rows, index)
        return nearest_in(queries, index, k + 1, core.Detail.RADII, part).finder.radii[
            queries.of_row
        ]

    sample = np.sort(radii_of(np.arange(_SAMPLE) * n // _SAMPLE, run.part(0.1)))
    rank = 3 + 2 * _SAMPLE * wanted // n
    while rank < _SAMPLE // 2:
        counts, bar = np.zeros(index.tree.n), sample[-rank]
        count_near(index, index, core.power_beyond(points, bar, 1), k, counts, run.part(0.4))
        beyond = np.flatnonzero(counts[index.of_row] <= k)
        if len(beyond) >= wanted:
            radii = radii_of(beyond, run.part(0.4))
            if np.partition(radii, -wanted)[-wanted] > radii.min():
                return radii
        rank *= 4
    return nearest_in(index, index, k + 1, core.Detail.RADII, run).finder.radii[index.of_row]
