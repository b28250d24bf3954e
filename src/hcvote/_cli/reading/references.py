"""What becomes of a spreadsheet's cell references when rows are removed."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable

_COLUMN = r"\$?[A-Z]{1,3}"
_AREA = rf"{_COLUMN}\$?\d+(?::{_COLUMN}\$?\d+)?|\$?\d+:\$?\d+"
# Text and the names of a table's columns are matched too, so that nothing inside them is.
_PART = re.compile(
    r"""(?P<other>"(?:[^"]|"")*"|\[(?:[^\[\]]|\[[^\]]*\])*\](?:[\w.]+![\w$:]+)?)"""
    rf"""|(?<![\w.$])(?:(?P<sheet>'(?:[^']|'')*'|[\w.]+)!)?(?P<area>{_AREA})(?![\w.(!])"""
    r"""|'(?:[^']|'')*'"""
)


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
