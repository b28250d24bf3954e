"""Rows of cells become a sheet. Workbooks and turned tables come this way."""

import re
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa

from ..._types import Ints
from .cells import as_text
from .layout import HEAD_ROWS, find_layout
from .sheet import Sheet, named
from .summaries import only_records

Grid = Sequence[Sequence[Any]]


def from_grid(
    rows: Grid, header_row: int | None, remove: Callable[[Ints], bytes], format: str, **rest: Any
) -> Sheet:
    """A sheet whose places are positions in `rows`."""
    layout = find_layout(rows[:HEAD_ROWS], header_row, "row")
    header = [] if layout.header is None else rows[layout.header]
    # The header goes through with the body, which pads them to one width.
    columns = list(zip_longest(header, *rows[layout.first :], fillvalue=""))
    table = named((cells[0] for cells in columns), (_column(cells[1:]) for cells in columns))
    places = np.arange(layout.first, len(rows))
    return only_records(Sheet(*table, places, remove, format, notes=layout.notes, **rest))


def turned(rows: Grid) -> tuple[int, Grid]:
    """How many rows of titles there are, and the rows below them as columns."""
    filled = (sum(bool(as_text(cell)) for cell in row) for row in rows)
    top = next((at for at, count in enumerate(filled) if count > 1), 0)
    return top, list(zip_longest(*rows[top:], fillvalue=""))


def _column(cells: Sequence[Any]) -> pa.Array:
    cells = [None if cell == "" else cell for cell in cells]
    types = set(map(type, cells)) - {type(None)}
    if types <= {float, int}:
        return pa.array([cell if cell is None else float(cell) for cell in cells], pa.float64())
    return pa.array(cells if types == {str} else map(_among_text, cells), pa.string())


def _among_text(cell: Any) -> str | None:
    text = as_text(cell)
    # A stored 1.234 must not be open to reading as a thousand and more.
    if isinstance(cell, float) and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text):
        return text + "0"
    return text or None
