"""A table as it was read, whatever the file's format."""

import difflib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from ..._types import Ints
from .cells import as_text, is_missing

ID, DATES = "ID", "dates"


@dataclass(frozen=True, eq=False)
class Sheet:
    """Named columns of cells, one row for each data record."""

    columns: dict[str, pa.ChunkedArray]  # text, unless the file stores types
    runs: list[list[str]]  # the columns that adjoin, and that all have a name or all lack one
    places: Ints  # where each row is in the file, in the terms of `remove`
    remove: Callable[[Ints], bytes]  # the file without the records at these places
    format: str
    separator: str | None = None
    notes: list[str] = field(default_factory=list)
    kinds: dict[str, str] = field(default_factory=dict)  # ID or DATES, where the file says so

    def __len__(self) -> int:
        return len(self.places)

    def only(self, rows: Ints) -> "Sheet":
        """The same sheet with just these rows as data."""
        if len(rows) == len(self):
            return self
        columns = {name: cells.take(rows) for name, cells in self.columns.items()}
        return replace(self, columns=columns, places=self.places[rows])

    def texts(self, name: str, rows: Ints | Sequence[int] | None = None) -> list[str]:
        """Cells of a column as trimmed text."""
        cells = self.columns[name]
        chosen = cells if rows is None else _taken(cells, np.asarray(rows, np.int64))
        return [as_text(cell) for cell in _python_values(chosen)]

    def row(self, position: int) -> list[str]:
        """A row of a text file or a workbook, as trimmed text."""
        return [as_text(cells[position].as_py()) for cells in self.columns.values()]

    def sample(self, name: str, size: int = 200) -> list[str]:
        """Filled cells of a column as text, taken evenly from all of it."""
        cells = self.columns[name]
        rows = np.flatnonzero(cells.is_valid().to_numpy()) if cells.null_count else None
        if (count := len(cells) - cells.null_count) > size:
            # An irregular stride cannot fall in step with a pattern in the rows.
            picks = (np.arange(size) * 0.618034 % 1 * count).astype(np.int64)
            rows = picks if rows is None else rows[picks]
        return [text for text in self.texts(name, rows) if not is_missing(text)]

    def labels(self, name: str) -> list[str | None]:
        """A column as group labels: text, or None where blank. 'NA' may well be a country."""
        cells = self.columns[name]
        if pa.types.is_nested(cells.type):
            raise ValueError(f"column {name!r} holds {cells.type}, which cannot name groups")
        try:
            coded = cells.combine_chunks().dictionary_encode(null_encoding="encode")
        except pa.ArrowNotImplementedError:  # UUIDs, among others
            coded = pa.array(self.texts(name), pa.string()).dictionary_encode()
        texts = map(as_text, _python_values(coded.dictionary))
        # pandas writes batch 7 as 7.0 whenever the column has a blank.
        distinct = [re.sub(r"^(\d+)\.0$", r"\1", text) or None for text in texts]
        return np.array(distinct, object)[coded.indices.to_numpy()].tolist()

    def find(self, wanted: str, by_number: bool = True) -> str:
        """The column that a user means by a name, in any letter case, or by a number from 1."""
        if wanted in self.columns:
            return wanted
        names = list(self.columns)
        alike = [name for name in names if name_words(name) == name_words(wanted) != []]
        if len(alike) == 1:
            return alike[0]
        if by_number and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
        if close := difflib.get_close_matches(wanted, names, 1):
            raise ValueError(f"there is no column {wanted!r}: did you mean {close[0]!r}?")
        raise ValueError(f"there is no column {wanted!r}; the columns are {listed(names)}")

    def find_all(self, wanted: Iterable[str]) -> list[str]:
        """`find` for each name, where one argument may hold several, joined by commas."""
        names = (
            self.find(part.strip())
            for given in wanted
            for part in ([given] if given in self.columns else given.split(","))
            if part.strip()
        )
        return list(dict.fromkeys(names))


def named(
    names: Iterable[str], columns: Iterable[Any]
) -> tuple[dict[str, pa.ChunkedArray], list[list[str]]]:
    """Columns under names that are filled and differ, and their runs.

    One with no name and no cells is dropped.
    """
    table: dict[str, pa.ChunkedArray] = {}
    runs: list[list[str]] = []
    continuation = None
    for number, (given, cells) in enumerate(zip(names, columns, strict=True), 1):
        name = tidy_name(given)
        if not name and cells.null_count == len(cells):
            continue
        if (number, bool(name)) != continuation:
            runs.append([])
        continuation = number + 1, bool(name)
        name = name or f"column {number}"
        while name in table:
            name = f"{name} (column {number})"
        table[name] = cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
        runs[-1].append(name)
    return table, runs


def tidy_name(name: Any) -> str:
    """A column's name on one line."""
    return " ".join(as_text(name).split())


def name_words(name: str) -> list[str]:
    """The words of a column's name, in lower case: 'orderID' and 'Order id' have the same."""
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", as_text(name)).lower())


def listed(names: Sequence[str], most: int = 12) -> str:
    """Names joined by commas, the first few if there are many."""
    more = len(names) - most
    shown = (name if len(name) <= 120 else name[:117] + "..." for name in names[:most])
    return ", ".join(shown) + (f" and {more:,} more" if more > 0 else "")


def _taken(cells: pa.ChunkedArray, rows: Ints) -> pa.ChunkedArray:
    try:
        return cells.take(rows)
    except pa.ArrowNotImplementedError:  # views of text and bytes can only be sliced
        chunks = [chunk for row in rows.tolist() for chunk in cells.slice(row, 1).chunks]
        return pa.chunked_array(chunks, cells.type)


def _python_values(cells: Any) -> list[Any]:
    if cells.type == pa.float32():  # widened, 0.1 would read 0.10000000149
        return cells.cast(pa.string()).cast(pa.float64()).to_pylist()
    # Python's own times stop at microseconds and at the year 9999.
    if pa.types.is_temporal(cells.type):
        return cells.cast(pa.string()).to_pylist()
    try:
        return cells.to_pylist()
    except (ValueError, OverflowError):  # such times in a list or a struct
        return [" ".join(str(cells[at : at + 1]).split()) for at in range(len(cells))]
