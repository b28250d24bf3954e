"""The one input rule: any array or table becomes checked float64."""

import sys
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from itertools import repeat
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arguments import check_choice
from ._types import Floats, Ints, NanPolicy

_BAND = 4096  # rows
_PLAIN = (np.ndarray, list, tuple, range)  # these never import Narwhals


@dataclass(frozen=True, eq=False)
class Origin:
    """What a result remembers of its input."""

    n_rows: int
    names: tuple[str, ...] | None = None  # of the columns used; None for an array
    left_out: dict[str, str] = field(default_factory=dict)  # column name -> why
    index: Any = None  # a pandas index
    backend: str | None = None  # the table library, by its Narwhals name

    def column(self, position: int) -> str:
        """A used column's name, for people."""
        return self.names[position] if self.names else f"column {position}"

    def row(self, position: int) -> str:
        """A row's position, with its index label where that says more."""
        label = position if self.index is None else self.index[position]
        return f"row {position}" + ("" if str(label) == str(position) else f" ({label})")


@dataclass(frozen=True, eq=False)
class Table:
    """The rows that can be scored. `values` may be the caller's own memory: never write to it."""

    values: Floats  # finite, C-contiguous, rows x columns
    chosen: Ints | None  # `rows`, or None for all
    origin: Origin
    grouping: tuple[list[Hashable], Ints] | None = None  # `label_codes` of these rows, given `by`

    @cached_property
    def rows(self) -> Ints:
        """The position in the input of each row of `values`."""
        return np.arange(len(self.values)) if self.chosen is None else self.chosen

    @cached_property
    def groups(self) -> dict[Hashable, Ints] | None:
        """Each group's positions in `values`, given `by`."""
        if self.grouping is None:
            return None
        labels, codes = self.grouping
        order = np.argsort(codes, kind="stable")
        starts = np.searchsorted(codes[order], np.arange(len(labels) + 1))
        return {label: order[starts[i] : starts[i + 1]] for i, label in enumerate(labels)}

    def aligned(self, per_row: NDArray[Any], fill: float | bool) -> NDArray[Any]:
        """Spread the last axis over the input's rows, with `fill` for those left unscored."""
        if len(self.values) == self.origin.n_rows:
            return per_row
        spread = np.full((*per_row.shape[:-1], self.origin.n_rows), fill, per_row.dtype)
        spread[..., self.rows] = per_row
        return spread


class Columns(dict[str, Floats]):
    """Numeric columns by name: a table that needs no table library."""

    def take(self, rows: Ints) -> "Columns":
        """The same columns with just these rows."""
        return Columns({name: column[rows] for name, column in self.items()})


def as_table(
    X: Any,
    *,
    nan_policy: NanPolicy = "raise",
    min_rows: int = 1,
    by: Any = None,
    fitted: tuple[str, ...] | None = None,
    if_missing: str = 'fill it in, or pass nan_policy="omit" to leave such rows unscored',
) -> Table:
    """Read an array or table. 1-D input is one variable.

    `by` names a column or gives one label per row. A row with a missing label is in no group.
    A table that has all of a model's `fitted` columns is read without its others.
    """
    check_choice("nan_policy", nan_policy, ("raise", "omit"))
    if isinstance(X, Columns):
        values = side_by_side(list(X.values()))
        origin = Origin(len(values), tuple(X))
    elif by is None and (names := _plain_pandas_names(X)) and fitted in (None, names):
        values = as_floats(X.to_numpy()).reshape(len(X), len(names))
        origin = Origin(len(values), names, index=X.index, backend="pandas")
    elif (frame := _frame_of(X)) is not None:
        from ._frames import read_frame

        values, origin, by = read_frame(frame, by, fitted or ())
    else:
        values = as_floats(X)
        if values.ndim not in (1, 2):
            raise ValueError(f"expected rows by columns, or one variable; got shape {values.shape}")
        values = values[:, None] if values.ndim == 1 else values
        origin = Origin(len(values))
    if values.shape[1] == 0:
        raise ValueError(f"expected at least one column, got shape {values.shape}")

    table = _without_missing(values, origin, nan_policy, if_missing)
    if len(table.values) < min_rows:
        raise ValueError(_too_few_rows(values, table, min_rows))
    if by is None:
        return table
    labels, codes = label_codes(by, origin.n_rows, "by")
    return replace(table, grouping=(labels, codes[table.rows]))


def _too_few_rows(values: Floats, table: Table, least: int) -> str:
    omitted = " without missing values" * (len(table.values) < len(values))
    message = f"need at least {least} rows{omitted}, got {len(table.values)}"
    if omitted and (blank := ~np.isfinite(values).any(axis=0)).any():
        message += f": every value of {_column_named(table.origin, int(blank.argmax()))} is missing"
    return message


def _column_named(origin: Origin, position: int) -> str:
    return f"column {origin.names[position] if origin.names else position!r}"


def is_table(X: Any) -> bool:
    """Whether X is a data frame or series."""
    return _frame_of(X) is not None


def offers(X: Any, attribute: str) -> bool:
    """`hasattr`, but blind to columns and index labels, which data frames serve as attributes."""
    return not isinstance(X, _PLAIN) and hasattr(type(X), attribute)


def _plain_pandas_names(X: Any) -> tuple[str, ...]:
    """The names, if X is pandas with only NumPy numbers. Narwhals would outlast a small test."""
    pandas = sys.modules.get("pandas")
    if pandas and type(X) is pandas.Series:
        dtypes, names = {X.dtype}, [X.name or "value"]
    elif pandas and type(X) is pandas.DataFrame and X.columns.is_unique:
        dtypes, names = set(X.dtypes.tolist()), X.columns.tolist()
    else:
        return ()
    plain = all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes)
    return tuple(map(str, names)) if plain else ()


def _frame_of(X: Any) -> Any:
    if isinstance(X, _PLAIN):
        return None
    from ._frames import as_frame

    return as_frame(X)


def as_floats(X: Any) -> Floats:
    """Any array-like of real numbers as C-contiguous float64, with NaN where masked."""
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError("expected rows of equal length, got ragged input") from error
    if array.dtype.kind == "O":
        if offers(X, "toarray"):
            raise TypeError("sparse input is not supported: pass X.toarray()")
        array = _real_or_nan(array)
    elif array.dtype.kind not in "biuf":
        kind = {"c": "complex numbers", "U": "text", "S": "text"}.get(array.dtype.kind, array.dtype)
        raise TypeError(f"expected real numbers, got {kind}")
    try:
        floats = array.astype(np.float64, order="C", copy=not array.flags.aligned)
    except OverflowError as error:
        raise ValueError("a value is too large for float64") from error
    if array is not X and is_masked(X):
        return np.where(np.ma.asarray(X).mask, np.nan, floats)
    return floats


def is_masked(X: Any) -> bool:
    """Whether X is a masked array, or a list of rows with one among them."""
    if (masked := sys.modules.get("numpy.ma")) is None:  # it takes long to import
        return False
    has_rows = isinstance(X, list | tuple) and X and not isinstance(X[0], float | int)
    kinds = set(map(type, X)) if has_rows else [type(X)]
    return any(issubclass(kind, masked.MaskedArray) for kind in kinds)


def side_by_side(columns: list[Floats]) -> Floats:
    """Columns as rows of a table, turned a band at a time to stay in the cache."""
    values = np.empty((len(columns[0]), len(columns)))
    for top in range(0, len(values), _BAND):
        values[top : top + _BAND] = np.array([column[top : top + _BAND] for column in columns]).T
    return values


def _real_or_nan(objects: NDArray[Any]) -> NDArray[Any]:
    checked = objects.copy()
    for place, cell in enumerate(objects.flat):
        if not (cell is None or isinstance(cell, Real | Decimal | np.bool_)):
            if np.ndim(cell) or not is_blank(cell):
                raise TypeError(f"expected real numbers, got {type(cell).__name__} {cell!r:.40}")
            checked.flat[place] = None
    return checked


def _without_missing(values: Floats, origin: Origin, nan_policy: NanPolicy, advice: str) -> Table:
    finite = np.isfinite(values)
    if np.count_nonzero(finite) == finite.size:
        return Table(values, None, origin)
    if nan_policy == "raise":
        row, column = divmod(int(finite.argmin()), values.shape[1])
        name = _column_named(origin, column)
        raise ValueError(
            f"{origin.row(row)}, {name} is missing or infinite ({values[row, column]}): {advice}"
        )
    rows = np.flatnonzero(finite.all(axis=1))
    return Table(values[rows], rows, origin)


def is_blank(cell: object) -> bool:
    """Whether a cell is None, or does not equal itself: NaN, NaT and pandas's NA."""
    same = cell == cell
    return cell is None or not (isinstance(same, bool | np.bool_) and same)


def label_codes(labels: Any, n_rows: int, name: str) -> tuple[list[Hashable], Ints]:
    """The distinct labels in order of appearance, and each row's place among them or -1."""
    if isinstance(labels, str) or not hasattr(labels, "__len__"):
        raise ValueError(f"{name}={labels!r} needs a table with that column; or give a label a row")
    if is_table(labels):
        from ._frames import label_list

        labels = label_list(labels)
    elif offers(labels, "to_pylist"):  # an Arrow array, which Narwhals does not take for a series
        labels = labels.to_pylist()
    elif isinstance(labels, np.ndarray):
        cells = (_times_as_objects(labels) if labels.dtype.kind in "mM" else labels).tolist()
        labels = list(map(tuple, cells)) if labels.ndim == 2 else cells
    if len(labels) != n_rows:
        raise ValueError(f"{name} must give one label for each of {n_rows} rows, got {len(labels)}")
    distinct = [label for label in dict.fromkeys(labels) if not is_blank(label)]
    places = {label: place for place, label in enumerate(distinct)}
    return distinct, np.fromiter(map(places.get, labels, repeat(-1)), np.int64, n_rows)


def _times_as_objects(times: NDArray[Any]) -> NDArray[Any]:
    """Python's times end at microseconds, and NumPy would turn finer units into integers."""
    microseconds = f"{times.dtype.kind}8[us]"
    if np.can_cast(microseconds, times.dtype):
        rounded = times.astype(microseconds)
        objects, finer = rounded.astype(object), (rounded != times) & ~np.isnat(times)
        objects[finer] = list(times[finer])
        return objects
    return times
