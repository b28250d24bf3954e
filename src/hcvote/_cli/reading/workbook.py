"""Reading one sheet of a workbook."""

import io
from functools import partial
from typing import Any

from ..._extras import need
from ..._types import Ints
from .cells import any_number, as_text
from .grid import from_grid, turned
from .references import Removal
from .sheet import Sheet, listed
from .summaries import foot_note


def read_workbook(
    data: bytes, wanted: str | None, header_row: int | None, transpose: bool
) -> Sheet:
    """Read the named sheet, or the first that holds a table. A place is a row, from 0."""
    calamine = need("python_calamine", "cli")
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _choose_sheet(book, wanted, calamine.SheetVisibleEnum.Visible)
        has_merges = b"opendocument" not in data[:100]  # calamine cannot list those of .ods
        page = book.get_sheet_by_name(name, load_merged_cells=has_merges)
        # An error would otherwise be read as a blank, and a row of them as no record.
        rows = page.to_python(skip_empty_area=False, preserve_errors=True)
        while rows and all(cell == "" or type(cell) is calamine.CellError for cell in rows[-1]):
            rows.pop()  # formulas filled down past the data
        _fill_merged(rows, page.merged_cell_ranges if has_merges else [])
    except calamine.CalamineError as error:
        raise ValueError(
            f"this is not a readable workbook: damaged or cut short? ({error})"
        ) from None
    except OverflowError:
        raise ValueError(
            "a cell that is formatted as a time holds too large a number: format it as a number"
        ) from None

    from .xlsx import tables_with_totals  # not at the start of every command

    totals = _take_totals(rows, tables_with_totals(data, name))
    remove = partial(_without_rows, data, name, transpose)
    sheet = from_grid(turned(rows)[1] if transpose else rows, header_row, remove, "workbook")
    sheet.notes.extend(map(foot_note, totals))
    if wanted is None and len(book.sheet_names) > 1:
        sheet.notes.insert(
            0, f"read sheet {name!r} (--sheet picks one of {listed(book.sheet_names)})"
        )
    return sheet


def _fill_merged(rows: list[list[Any]], merged: list[Any]) -> None:
    """A cell merged down a column, such as a batch beside its replicates, is in each row."""
    for (top, left), (bottom, right) in merged:
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]


def _take_totals(rows: list[list[Any]], tables: list[str]) -> list[list[str]]:
    """Blank the last row of each of these ranges, and return what it held."""
    totals = []
    for table in tables:
        left, _, right, bottom = need("openpyxl.utils.cell", "cli").range_boundaries(table)
        for row in rows[bottom - 1 : bottom]:
            totals.append(list(map(as_text, row[left - 1 : right])))
            row[left - 1 : right] = [""] * len(totals[-1])
    return list(filter(any, totals))


def _choose_sheet(book: Any, wanted: str | None, visible: Any) -> str:
    names = book.sheet_names
    if wanted is None:
        shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible] or names
        if not shown:
            raise ValueError("the workbook has no sheets")
        if len(shown) == 1:
            return shown[0]
        pages = (book.get_sheet_by_name(name, load_merged_cells=False) for name in shown)
        return next((page.name for page in pages if _holds_table(page)), shown[0])
    for name in names:
        if name.casefold() == wanted.casefold():
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise ValueError(f"there is no sheet {wanted!r}; the sheets are {listed(names)}")


def _holds_table(page: Any) -> bool:
    rows = page.to_python(nrows=50)
    return sum(any_number(as_text(cell)) is not None for row in rows for cell in row) >= 3


def _without_rows(data: bytes, name: str, transpose: bool, places: Ints) -> bytes:
    if transpose:
        raise ValueError("--clean cannot remove the columns of a workbook: save it as CSV first")
    if not len(places):
        return data
    from .xlsx import without_rows

    return without_rows(data, Removal(name, (places + 1).tolist()))
