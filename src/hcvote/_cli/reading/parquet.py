"""Parquet files, which store their types and have no titles or totals."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from ..._types import Ints
from .pandas_metadata import as_pandas_meant, with_index_column
from .sheet import Sheet, named


def read_parquet(data: bytes, transpose: bool) -> Sheet:
    """Read a Parquet file. A place is a row."""
    if transpose:
        raise ValueError("--transpose is for text, workbooks and .npy; Parquet names its columns")
    try:
        table, rounded = _read_table(data)
        table.validate(full=True)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise ValueError(f"this is not readable Parquet: damaged or cut short? ({error})") from None
    table = with_index_column(table)
    shown, kinds = as_pandas_meant(table)
    columns = named(shown.column_names, map(_plain, shown.columns))
    remove = partial(_without_rows, table, rounded)
    return Sheet(*columns, np.arange(len(table)), remove, "parquet", kinds=kinds)


def _read_table(data: bytes) -> tuple[pa.Table, list[str]]:
    """The table, and the names of the columns that lost their nanoseconds.

    Spark's INT96 times span more than 64 bits: nanoseconds overflow outside the years 1677 to 2262.
    """
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(data))
    table, rounded = file.read(), []
    leaves = zip(file.schema, file.reader.column_paths, strict=True)
    names = list({path[0] for leaf, path in leaves if leaf.physical_type == "INT96"})
    if not names:
        return table, []
    coarse = ParquetFile(pa.BufferReader(data), coerce_int96_timestamp_unit="us").read(names)
    for field, cells in zip(coarse.schema, coarse.columns, strict=True):
        fine = _ticks(table[field.name].combine_chunks())
        pairs = zip(fine, _ticks(cells.combine_chunks()), strict=True)
        times = [(ns, us) for (unit, ns), (other, us) in pairs if unit != other]
        if any((ns // 1000 != us).any() for ns, us in times):
            table = table.set_column(table.column_names.index(field.name), field, cells)
            if any((ns != us * 1000).any() for ns, us in times):  # both overflow alike
                rounded.append(field.name)
    return table, rounded


def _ticks(cells: Any) -> Iterator[tuple[str, Ints]]:
    """The unit and the counts of each field of timestamps, however deeply it is nested."""
    if pa.types.is_timestamp(cells.type):
        yield cells.type.unit, cells.drop_null().cast(pa.int64()).to_numpy()
    elif pa.types.is_nested(cells.type):
        for part in cells.flatten() if pa.types.is_struct(cells.type) else [cells.values]:
            yield from _ticks(part)


def _plain(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if getattr(cells.type, "extension_name", "") == "arrow.bool8":
        return cells.cast(pa.int8()).cast(pa.bool_())
    return cells.cast(pa.string()) if cells.type in (pa.large_string(), pa.string_view()) else cells


def _without_rows(table: pa.Table, rounded: list[str], places: Ints) -> bytes:
    from pyarrow.parquet import write_table

    if rounded:
        raise ValueError(
            f"--clean cannot keep both the nanoseconds in column {rounded[0]!r} and its times "
            "outside the years 1677 to 2262: round it to microseconds first"
        )
    edges = [-1, *sorted(places.tolist()), len(table)]
    kept = pa.concat_tables(
        table.slice(gone + 1, stop - gone - 1) for gone, stop in pairwise(edges)
    )
    saved = pa.BufferOutputStream()
    try:
        write_table(kept, saved)
    except pa.ArrowNotImplementedError as error:
        raise ValueError(f"--clean cannot write this file's types with pyarrow ({error})") from None
    return saved.getvalue().to_pybytes()
