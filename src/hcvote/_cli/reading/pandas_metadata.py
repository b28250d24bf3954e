"""What pandas notes in a Parquet file about its index and its periods, read without pandas."""

import json
import re
from contextlib import suppress

import numpy as np
import pyarrow as pa

from .sheet import DATES, ID, tidy_name

_UNUSABLE = ValueError, TypeError, LookupError, OverflowError  # notes that are absent or stale
_UNNAMED_INDEX = "__index_level_0__"
_NUMPY_UNITS = {"Y-DEC": "Y", "A-DEC": "Y", "M": "M", "D": "D", "h": "h", "min": "m", "s": "s"}


def with_index_column(table: pa.Table) -> pa.Table:
    """Store a range index as a column, since no range can label the rows once some are gone."""
    with suppress(*_UNUSABLE):
        notes = table.schema.pandas_metadata
        (index,) = notes["index_columns"]
        name, labels = index["name"], range(index["start"], index["stop"], index["step"])
        if len(labels) == len(table) and (name is not None or labels != range(len(table))):
            field = _UNNAMED_INDEX if name is None or str(name) in table.column_names else str(name)
            types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
            notes["columns"].append({"name": name, "field_name": field} | types)
            notes["index_columns"] = [field]
            cells = pa.array(np.arange(labels.start, labels.stop, labels.step, dtype=np.int64))
            return table.append_column(field, cells).replace_schema_metadata(
                table.schema.metadata | {b"pandas": json.dumps(notes)}
            )
    return table


def as_pandas_meant(table: pa.Table) -> tuple[pa.Table, dict[str, str]]:
    """The table with its periods as text, and the kind of each column that is no measurement."""
    kinds: dict[str, str] = {}
    with suppress(*_UNUSABLE):
        notes = table.schema.pandas_metadata
        for column in notes["columns"]:
            name = column["field_name"]
            period = re.fullmatch(r"period\[\d*(.+)\]", column["numpy_type"])
            if period and name in table.column_names:
                at, kinds[tidy_name(name)] = table.column_names.index(name), DATES
                table = table.set_column(at, name, _periods(table[name], period[1]))
            if name in notes["index_columns"]:
                kinds[tidy_name(name)] = ID
    return table, kinds


def _periods(cells: pa.ChunkedArray, frequency: str) -> pa.Array:
    """Periods count from 1970. Weeks, fiscal years and the like stay as those counts."""
    coded = cells.cast(pa.int64()).combine_chunks().dictionary_encode()
    counts = coded.dictionary.to_numpy()
    if frequency == "Q-DEC":
        texts = [f"{1970 + count // 4}Q{count % 4 + 1}" for count in counts.tolist()]
    else:
        unit = _NUMPY_UNITS.get(frequency)
        texts = (counts.astype(f"datetime64[{unit}]") if unit else counts).astype(str).tolist()
    return pa.array(texts, pa.string()).take(coded.indices)
