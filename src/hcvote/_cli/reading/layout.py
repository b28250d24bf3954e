"""Where the table is: its header under any titles, and its records above any totals."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._result import counted
from ..._types import Ints
from .cells import BLANKS, any_number, is_missing
from .sheet import Sheet

HEAD_ROWS = 200
_COLUMNS_JUDGED = 60
_FOOT_ROWS = 12
_SUMMARY = re.compile(r"(?i)((grand|sub) ?)?totals?|sum|summe|gesamt|итого|mean|average|avg|median")
_MAYBE_SUMMARY = re.compile(  # or a first name, or South Dakota
    r"(?i)min(imum)?|max(imum)?|s\.?d|st(an)?d(ard)?[. ]*(dev(iation)?)?|%? ?(rsd|cv) ?%?|count|n"
)
_UNIT = re.compile(r"[(\[%°$€£µ]|\w/\w|^([kmcn]?[gmsl]|min|h|pp[mb]|[kM]?(Pa|Hz|Wh?)|m?[VAL]|K)$")

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    """The top of a table. Rows count from 0."""

    header: int | None
    first: int  # the first row that may be a record
    notes: list[str]


def find_layout(head: Sequence[Row], header_row: int | None, unit: str) -> Layout:
    """Find the header among the first rows, given as trimmed text, unless the user named it."""
    if header_row is not None:
        if header_row > len(head):
            raise ValueError(f"--header-row {header_row} is past the end of the table")
        return Layout(header_row - 1 if header_row else None, header_row, [])

    shape = _Shape([row[:_COLUMNS_JUDGED] for row in head])
    header, first = shape.header_and_first()
    notes = []
    top = first if header is None else header
    if titles := [row for row in head[:top] if any(row)]:
        notes.append(f"skipped {counted(len(titles), unit)} above the table: {_start(titles[0])}")
    if header is None:
        notes.append(f"found no header, so {unit} {first + 1} is data (--header-row names one)")
    else:
        units = filter(any, head[header + 1 : first])
        notes += [f"skipped a {unit} of units below the header: {_start(row)}" for row in units]
    return Layout(header, first, notes)


class _Shape:
    """The first rows, judged by what they hold in the columns that are numeric further down."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        self.filled = [at for at, row in enumerate(rows) if any(row)]
        self.lower = [rows[at] for at in self.filled[len(self.filled) // 2 :][-40:]]
        ends = Counter(map(_end, self.lower))
        self.width = max(ends, key=lambda end: (ends[end], end), default=0)
        self.numeric = [at for at in range(max(ends, default=0)) if self._is_numeric(at)]

    def header_and_first(self) -> tuple[int | None, int]:
        """The header's row, if there is one, and the row where the records begin."""
        if not self.filled:
            return None, 0
        if not self.numeric:
            header = next(at for at in self.filled if _end(self.rows[at]) >= self.width)
            return header, header + 1
        filled = self._below_preamble()
        # A full record ends the search, so that a row of stray words cannot pass for the header.
        record = next((at for at in filled if self._is_record(self.rows[at])), len(self.rows))
        labels = [at for at in filled if at < record and self._is_labels(self.rows[at])]
        if not labels:
            if record < len(self.rows) and self._is_numbered_header(record):
                return record, record + 1
            numbers = (at for at in filled if self._is_record(self.rows[at], least=1))
            return None, next(numbers, filled[0])
        header = max(labels, key=lambda at: _merit_as_header(self.rows[at]))
        below = next((at for at in filled if at > header), None)
        has_units = below is not None and self._is_units(self.rows[below])
        return header, (below if below and has_units else header) + 1

    def _below_preamble(self) -> list[int]:
        """The filled rows, less a short block of export details that ends in an empty row."""
        for count, (above, at) in enumerate(pairwise(self.filled[:40]), 1):
            row = self.rows[at]
            full = _end(row) >= self.width and self._is_labels(row)
            if at > above + 1 and full and 2 * count < len(self.filled):
                block = [self.rows[at] for at in self.filled[:count]]
                # Under a header of its own, the block is the table, and this row one of words.
                if not self._is_table(block):
                    return self.filled[count:]
        return self.filled

    def _is_table(self, block: list[Row]) -> bool:
        headers = [row for row in block if self._is_labels(row) and not _is_detail(row)]
        return bool(headers) and any(map(self._is_record, block))

    def _is_numeric(self, at: int) -> bool:
        cells = [row[at] for row in self.lower if at < len(row) and not is_missing(row[at])]
        return bool(cells) and 2 * sum(any_number(cell) is not None for cell in cells) >= len(cells)

    def _numbers_and_words(self, row: Row) -> tuple[int, int]:
        cells = [row[at] for at in self.numeric if at < len(row) and not is_missing(row[at])]
        numbers = [number for number in map(any_number, cells) if number is not None]
        words = len(cells) - len(numbers)
        # Beside words, '5km' and '2019' are likely names too.
        if words:
            names = sum(bool(number.unit) or _is_year(number.value) for number in numbers)
            return len(numbers) - names, words + names
        return len(numbers), words

    def _is_record(self, row: Row, least: int = 0) -> bool:
        numbers, words = self._numbers_and_words(row)
        return (
            numbers >= max(1, words) and _end(row) >= (least or self.width) and not _is_detail(row)
        )

    def _is_labels(self, row: Row) -> bool:
        numbers, words = self._numbers_and_words(row)
        is_title = self.width > 1 and _end(row) == 1
        return words > numbers and 2 * words >= len(self.numeric) and not is_title

    def _is_units(self, row: Row) -> bool:
        numbers, words = self._numbers_and_words(row)
        others = [cell for at, cell in enumerate(row) if at not in self.numeric]
        unnamed = all(is_missing(cell) or re.match(r"[(\[]|units?$", cell, re.I) for cell in others)
        telling = bool(others) or "" in row or any(map(_UNIT.search, row))  # 'ND' alone is a stray
        dashes = bool(others) and not any(others) and set(row) <= {"", "-"}
        return dashes or (words > 0 and not numbers and unnamed and telling)

    def _is_numbered_header(self, at: int) -> bool:
        """Whether a row of numbers is names: years, wavelengths, or 0, 1, 2 as pandas writes."""
        row = self.rows[at]
        places = [place for place in self.numeric if place < len(row) and row[place].isdecimal()]
        names = [float(row[place]) for place in places]
        steps = {after - before for before, after in pairwise(names)}
        if not steps or 0 in steps or len(places) < len(self.numeric) - 1:
            return False
        cells = (
            r[place] for r in self.rows[at + 1 : at + 21] for place in places if place < len(r)
        )
        below = [number.value for number in map(any_number, cells) if number is not None]
        if all(map(_is_year, names)):
            return 4 * sum(map(_is_year, below)) < len(below)
        even = len(steps) == 1 and (len(names) > 2 or names == [0, 1])
        return even and 2 * sum(value.is_integer() for value in below) < len(below)


def only_records(sheet: Sheet, stops: Mapping[int, int] = {}) -> Sheet:
    """Leave out empty rows, and the totals and footnotes that end a table.

    `stops` gives the end of each record that takes up more than one place.
    """
    sheet = sheet.only(np.setdiff1d(np.arange(len(sheet)), _empty_rows(sheet), assume_unique=True))
    end = len(sheet)
    notes = []
    while end > max(1, len(sheet) - _FOOT_ROWS) and _is_foot(sheet, end - 1, stops):
        end -= 1
        notes.append(foot_note(sheet.row(end)))
    sheet.notes.extend(reversed(notes))
    return sheet.only(np.arange(end))


def foot_note(row: Row) -> str:
    """What the user is told of a row below the table."""
    return f"skipped a row below the table: {_start(row)}"


def _empty_rows(sheet: Sheet) -> Ints:
    rows = np.arange(len(sheet))
    for cells in sheet.columns.values():
        cells = cells if len(rows) == len(sheet) else cells.take(rows)
        if pa.types.is_string(cells.type):
            blank = pc.fill_null(pc.equal(pc.utf8_trim(cells, BLANKS), ""), True)
        else:
            blank = cells.is_null()
        rows = rows[blank.to_numpy()]
        if not len(rows):
            break
    return rows


def _is_foot(sheet: Sheet, position: int, stops: Mapping[int, int]) -> bool:
    filled = {
        name: cell for name, cell in zip(sheet.columns, sheet.row(position), strict=True) if cell
    }
    name, label = next(iter(filled.items()), ("", ""))
    if not label or any_number(label):
        return False
    above, place = sheet.places[position - 1 : position + 1].tolist()
    after_gap = place > stops.get(above, above + 1)
    word = label.rstrip(" :.")
    if _SUMMARY.fullmatch(word) or _MAYBE_SUMMARY.fullmatch(word):
        if label in sheet.texts(name, range(max(0, position - HEAD_ROWS), position)):
            return False  # a category
        return (
            bool(_SUMMARY.fullmatch(word))
            or after_gap
            or (position > 1 and _is_foot(sheet, position - 1, stops))
        )
    is_prose = label.count(" ") > 2 or re.match(r"[#*`]|\w+: ", label) is not None
    return len(filled) == 1 and (is_prose or (after_gap and len(sheet.columns) > 1))


def _is_detail(row: Row) -> bool:
    return row[0].startswith(("# ", "```")) or row[0].endswith(":")


def _merit_as_header(row: Row) -> tuple[int, bool]:
    return len(set(row) - {""}), not _is_detail(row)


def _end(row: Row) -> int:
    return max((at + 1 for at, cell in enumerate(row) if cell), default=0)


def _is_year(value: float) -> bool:
    return value.is_integer() and 1800 <= value <= 2200


def _start(row: Row) -> str:
    text = ", ".join(filter(None, row))
    return repr(text if len(text) <= 40 else text[:37] + "...")
