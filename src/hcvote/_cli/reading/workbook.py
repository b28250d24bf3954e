"""Spreadsheets: reading a sheet, and giving an xlsx file back without some rows."""

import io
import warnings
from bisect import bisect_left, bisect_right
from functools import partial
from itertools import pairwise
from typing import Any

from ..._extras import need
from ..._types import Ints
from .cells import any_number, as_text
from .grid import from_grid, turned
from .sheet import Sheet, listed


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
        rows = page.to_python(skip_empty_area=False)
        _fill_merged(rows, page.merged_cell_ranges if has_merges else [])
    except calamine.CalamineError as error:
        raise ValueError(
            f"this is not a readable workbook: damaged or cut short? ({error})"
        ) from None

    notes: list[str] = []
    remove = partial(_without_rows, data, name, transpose, notes)
    sheet = from_grid(turned(rows)[1] if transpose else rows, header_row, remove, "workbook")
    if wanted is None and len(book.sheet_names) > 1:
        notes.append(f"read sheet {name!r} (--sheet picks one of {listed(book.sheet_names)})")
    notes += sheet.notes
    return Sheet(sheet.columns, sheet.places, remove, sheet.format, notes=notes)


def _fill_merged(rows: list[list[Any]], merged: list[Any]) -> None:
    """A cell merged down a column, such as a batch beside its replicates, is in each row."""
    for (top, left), (bottom, right) in merged:
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]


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


def _without_rows(data: bytes, name: str, transpose: bool, notes: list[str], places: Ints) -> bytes:
    if transpose:
        raise ValueError("--clean cannot remove the columns of a workbook: save it as CSV first")
    if not len(places):
        return data
    book = _load_values(data, notes)
    get_column_letter = need("openpyxl.utils", "cli").get_column_letter
    page, gone = book[name], sorted(place + 1 for place in places.tolist())

    last, width = page.max_row, get_column_letter(page.max_column)
    merged = list(page.merged_cells.ranges)
    for area in merged:
        page.unmerge_cells(area.coord)
        # Merging keeps the top cell, which may then be any of these.
        source = page.cell(area.min_row, area.min_col)
        for row in range(area.min_row + 1, area.max_row + 1):
            page.cell(row, area.min_col, source.value).data_type = source.data_type
    for moved, (row, following) in enumerate(pairwise([*gone, last + 1]), 1):
        if following > row + 1:
            page.move_range(f"A{row + 1}:{width}{following - 1}", rows=-moved)
    page.delete_rows(last - len(gone) + 1, len(gone))
    _move_layout(page, merged, gone)

    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def _load_values(data: bytes, notes: list[str]) -> Any:
    """The workbook with each formula as its stored value, which removing rows cannot change."""
    load = need("openpyxl", "cli").load_workbook
    with warnings.catch_warnings(record=True) as unsupported:
        warnings.simplefilter("always", UserWarning)
        try:
            book = load(io.BytesIO(data), data_only=True, rich_text=True)
        except Exception as error:  # openpyxl has no exception class of its own for bad files
            raise ValueError(f"--clean needs an .xlsx workbook that is intact ({error})") from None
    with warnings.catch_warnings(action="ignore"):
        pages = load(io.BytesIO(data), read_only=True).worksheets
        formulas = [
            book[page.title][cell.coordinate]
            for page in pages
            for row in page.iter_rows()
            for cell in row
            if cell.data_type == "f"
        ]
    for cell in formulas:
        if cell.value is None and cell.data_type == "n":
            raise ValueError(
                f"the formula in {cell.parent.title}!{cell.coordinate} has no stored value: "
                "open the workbook in a spreadsheet and save it before using --clean"
            )
    notes += ["the cleaned workbook holds each formula's value in its place"] * bool(formulas)
    notes += [f"in the cleaned workbook: {warning.message}" for warning in unsupported]
    return book


def _move_layout(page: Any, merged: list[Any], gone: list[int]) -> None:
    """Move what openpyxl leaves behind when cells move."""
    cell_range = need("openpyxl.worksheet.cell_range", "cli").CellRange

    def moved(areas: object) -> str:
        kept = []
        for area in map(cell_range, str(areas).replace("$", "").split()):
            top = area.min_row - bisect_left(gone, area.min_row)
            bottom = area.max_row - bisect_right(gone, area.max_row)
            if top <= bottom:
                kept.append(cell_range(None, area.min_col, top, area.max_col, bottom).coord)
        return " ".join(kept)

    for area in filter(None, map(moved, merged)):
        page.merge_cells(area)
    tables = list(page.tables.values())
    for part in [page.auto_filter, *tables, *(table.autoFilter for table in tables)]:
        if part is not None and part.ref:
            part.ref = moved(part.ref) or part.ref
    for check in page.data_validations.dataValidation:
        check.sqref = moved(check.sqref)
    formats, page.conditional_formatting = (
        page.conditional_formatting,
        type(page.conditional_formatting)(),
    )
    for entry in formats:
        for rule in entry.rules if moved(entry.sqref) else ():
            page.conditional_formatting.add(moved(entry.sqref), rule)
    heights = dict(page.row_dimensions)
    page.row_dimensions.clear()
    for row in sorted(heights.keys() - set(gone)):
        heights[row].index = row - bisect_left(gone, row)
        page.row_dimensions[heights[row].index] = heights[row]
    for cells in page.iter_rows():
        for cell in cells:
            if cell.hyperlink:
                cell.hyperlink.ref = cell.coordinate
