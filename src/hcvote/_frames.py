"""pandas, Polars and Arrow tables, in and out, through Narwhals."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

import narwhals as nw
import numpy as np

from ._extras import need
from ._input import Origin, as_floats, offers, side_by_side
from ._types import Bools, Floats

_SHORT = 20_000  # rows


def as_frame(X: Any) -> nw.DataFrame[Any] | None:
    """X as a Narwhals frame, a series being its one column; None if it is no table."""
    if (arrow := nw.dependencies.get_pyarrow()) and isinstance(X, arrow.RecordBatch):
        X = arrow.table(X)
    try:
        wrapped = nw.from_native(X, pass_through=True, allow_series=True)
    except nw.exceptions.DuplicateError as error:
        raise ValueError(f"column names must differ: {error}") from None
    if isinstance(wrapped, nw.LazyFrame):
        raise TypeError("got a lazy table: collect or compute it first")
    if isinstance(wrapped, nw.Series):
        return wrapped.alias(wrapped.name or "value").to_frame()
    return wrapped if isinstance(wrapped, nw.DataFrame) else None


def read_frame(
    frame: nw.DataFrame[Any], by: Any, fitted: Collection[str]
) -> tuple[Floats, Origin, Any]:
    """The numeric and boolean columns, their origin, and `by` with names replaced by labels."""
    schema = frame.schema
    keys = _group_columns(by, list(schema))
    if keys:
        by = frame[:, [frame.columns.index(key) for key in keys]]

    # In a short table, a call for each column would cost more than its values.
    plain = [at for at, dtype in enumerate(schema.values()) if _has_numpy_type(dtype)]
    ready = _arrays(frame, plain) if plain and len(frame) <= _SHORT else {}
    read = {
        name: ready[name]
        if name in ready
        else _numbers(frame.get_column(name), str(name) in fitted)
        for name in schema
        if name not in keys
    }
    used = {name: column for name, column in read.items() if not isinstance(column, str)}
    if fitted and (wanted := set(fitted)) < set(map(str, used)):
        read |= {name: "not in the model" for name in used if str(name) not in wanted}
        used = {name: column for name, column in used.items() if str(name) in wanted}
    left_out = {
        str(name): str(read.get(name, "names the groups")) for name in schema if name not in used
    }
    if not used:
        found = ", ".join(f"{name} ({why})" for name, why in left_out.items()) or "no columns"
        raise ValueError(f"expected at least one numeric column, got {found}")
    return side_by_side(list(used.values())), frame_origin(frame, used, left_out), by


def _arrays(frame: nw.DataFrame[Any], places: list[int]) -> dict[Any, Floats]:
    chosen = frame if len(places) == frame.shape[1] else frame[:, places]
    return dict(zip(chosen.columns, as_floats(chosen.to_numpy().T), strict=True))


def frame_origin(frame: nw.DataFrame[Any], used: Iterable[Any], left_out: dict[str, str]) -> Origin:
    """What a result remembers of a frame, given the names of the columns used."""
    index, backend = nw.maybe_get_index(frame), str(frame.implementation.value)
    return Origin(len(frame), tuple(map(str, used)), left_out, index, backend)


def _group_columns(by: Any, names: list[Any]) -> list[Any]:
    if isinstance(by, str | int):
        if by not in names:
            raise ValueError(f"by={by!r} is not a column; the columns are {names}")
        return [by]
    if isinstance(by, list | tuple) and all(isinstance(key, str) and key in names for key in by):
        return list(by) if len(set(by)) == len(by) else []
    return []


def _has_numpy_type(dtype: nw.dtypes.DType) -> bool:
    return dtype.is_float() or (dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128))


def _numbers(column: nw.Series[Any], fitted: bool) -> Floats | str:
    """The column's values, or why it has none. Blanks of no type are numbers only to a model."""
    dtype = column.dtype
    if _has_numpy_type(dtype):  # Arrow's own cast refuses to round large integers
        return as_floats(column.to_numpy())
    if dtype.is_numeric() or dtype == nw.Boolean or _is_arrow_decimal(column):
        return column.cast(nw.Float64).to_numpy()
    if dtype not in (nw.String, nw.Object, nw.Unknown):
        return _kind(dtype)
    starts_blank = len(column) and column.head(1).null_count()
    if starts_blank and column.null_count() == len(column):
        return np.full(len(column), np.nan) if fitted else "empty"
    if dtype == nw.Unknown:  # to Narwhals, as are sparse, long and big-endian numbers
        cells = column.to_numpy()
        return as_floats(cells) if cells.dtype.kind in "biuf" else _kind(dtype)
    # pandas keeps numbers or booleans with blanks among them as objects, and Narwhals takes those
    # for text if the first hundred are blank.
    if dtype == nw.Object or (starts_blank and column.implementation.is_pandas()):
        with suppress(TypeError):
            return as_floats(np.where(column.is_null().to_numpy(), np.nan, column.to_numpy()))
    return _kind(dtype)


def _is_arrow_decimal(column: nw.Series[Any]) -> bool:
    """Narwhals knows only those of 128 bits."""
    native = column.to_native()
    return str(native.dtype if offers(native, "dtype") else native.type).startswith("decimal")


def _kind(dtype: nw.dtypes.DType) -> str:
    if dtype.is_temporal():
        return "dates or times"
    return "text" if dtype in (nw.String, nw.Categorical, nw.Enum) else "not numeric"


def label_list(labels: Any) -> list[Any]:
    """One label a row: the cell of a single column, else a tuple. None where a cell is missing."""
    frame = as_frame(labels)
    assert frame is not None
    columns = list(frame.iter_columns())
    cells = [column.to_list() for column in columns]
    rows: list[Any] = cells[0] if len(cells) == 1 else list(zip(*cells, strict=True))
    for column in columns:
        for row in np.flatnonzero(column.is_null().to_numpy()):
            rows[row] = None
    return rows


def write_frame(columns: Mapping[str, Any], origin: Origin) -> Any:
    """A table of the input's library with the input's index; pandas for an array."""
    if origin.backend in (None, "pandas"):
        return need("pandas").DataFrame(columns, index=origin.index)
    backend = nw.Implementation.from_string(str(origin.backend))
    typed = {name: _of_one_type(column) for name, column in columns.items()}
    return nw.from_dict(typed, backend=backend).to_native()  # type: ignore[arg-type]


def _of_one_type(column: Any) -> Any:
    """Only pandas holds any object, so elsewhere tuples and labels of mixed types become text."""
    if isinstance(column, np.ndarray) and column.dtype != object:
        return column
    cells = list(column)
    kinds = set(map(type, cells)) - {type(None)}
    if len(kinds) <= 1 and tuple not in kinds:
        return cells
    parts = (cell if isinstance(cell, tuple) else (cell,) for cell in cells)
    return [None if part == (None,) else " / ".join(map(str, part)) for part in parts]


def filter_rows(X: Any, keep: Bools) -> Any:
    """The chosen rows of a table, a series or an Arrow array, in its own type."""
    if not offers(X, "to_pylist"):
        return nw.from_native(X, allow_series=True)[np.flatnonzero(keep)].to_native()
    try:
        return X.filter(keep)
    except NotImplementedError:  # for views and run ends, which Arrow can only slice
        return _joined_slices(X, keep)


def _joined_slices(X: Any, keep: Bools) -> Any:
    arrow = need("pyarrow")
    if isinstance(X, arrow.Table | arrow.RecordBatch):
        return X.from_arrays([filter_rows(column, keep) for column in X.columns], schema=X.schema)
    if isinstance(X, arrow.ChunkedArray):
        return arrow.chunked_array([_joined_slices(X.combine_chunks(), keep)])
    runs = np.flatnonzero(np.diff(keep, prepend=False, append=False)).reshape(-1, 2)
    return arrow.concat_arrays([X[:0], *(X[start:stop] for start, stop in runs.tolist())])
