"""What becomes of a spreadsheet's cell references when rows are removed or a formula is filled."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable

from ..._extras import need

_ROWS, _COLUMNS = 1 << 20, 1 << 14  # of a sheet
_COLUMN = r"\$?(?:[A-W]?[A-Z]{1,2}|X[A-E][A-Z]|XF[A-D])"  # past XFD, YTD2024 is a name
_AREA = rf"{_COLUMN}\$?\d+(?::{_COLUMN}\$?\d+)?|\$?\d+:\$?\d+|{_COLUMN}:{_COLUMN}"
_QUOTED = r"'(?:[^']|'')*'"
# Text and the names of a table's columns are matched too, so that nothing inside them is.
_PART = re.compile(
    rf"(?<![\w.$])(?:(?P<sheet>{_QUOTED}|(?:\[[^\[\]]*\])?[\w.]+)!)?(?P<area>{_AREA})(?![\w.(!\[])"
    rf"""|"(?:[^"]|"")*"|\[(?:[^\[\]]|\[[^\]]*\])*\]|{_QUOTED}"""
)


def filled(formula: str, source: str, target: str) -> str:
    """The formula of the cell `source` as it reads when copied to the cell `target`."""
    cells = need("openpyxl.utils.cell", "cli")
    (top, left), (row, column) = map(cells.coordinate_to_tuple, (source, target))

    def shifted(coordinate: re.Match[str]) -> str:
        old = coordinate[0]
        if old.startswith("$"):
            return old
        if old.isdecimal():
            return str((int(old) + row - top - 1) % _ROWS + 1)
        number = cells.column_index_from_string(old)
        return cells.get_column_letter((number + column - left - 1) % _COLUMNS + 1)

    def moved(part: re.Match[str]) -> str:
        area = part["area"] or ""
        return part[0].removesuffix(area) + re.sub(r"\$?(?:[A-Z]+|\d+)", shifted, area)

    return _PART.sub(moved, formula)


class Removal:
    """Rows, counted from 1, that leave the sheet `name`."""

    def __init__(self, name: str, rows: Iterable[int]) -> None:
        self.name, self._rows = name, sorted(rows)

    def takes(self, row: int) -> bool:
        """Whether the row is removed."""
        return bisect_left(self._rows, row) < bisect_right(self._rows, row)

    def row(self, row: int) -> int:
        """A row's new number; for a removed one, that of the next row kept."""
        return row - bisect_left(self._rows, row)

    def area(self, area: str) -> str | None:
        """A cell or range in its new place, or None if all of it is removed."""
        rows = list(map(int, re.findall(r"\d+", area)))
        if not rows:
            return area
        top, bottom = self.row(min(rows)), self.row(max(rows) + 1) - 1
        ends = iter((top, bottom))
        return re.sub(r"\d+", lambda _: str(next(ends)), area) if top <= bottom else None

    def formula(self, formula: str, is_local: bool, lost: str | None) -> str:
        """A formula that refers to the same cells as before.

        It `is_local` if it is on the sheet. A reference to nothing but removed cells becomes
        `lost`, or else passes to the next row kept.
        """

        def moved(part: re.Match[str]) -> str:
            area, sheet = part["area"], part["sheet"]
            if area is None or not (is_local if sheet is None else self._is_named(sheet)):
                return part[0]
            following = re.sub(r"\d+", lambda row: str(self.row(int(row[0]))), area)
            return part[0].removesuffix(area) + (self.area(area) or lost or following)

        return _PART.sub(moved, formula)

    def _is_named(self, sheet: str) -> bool:
        name = sheet[1:-1].replace("''", "'") if sheet.startswith("'") else sheet
        return name.casefold() == self.name.casefold()
