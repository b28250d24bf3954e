"""Where the table begins: its header under any titles, and its first record."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Any

from ..._result import counted
from .cells import any_number, as_text, is_missing

HEAD_ROWS = 200
_COLUMNS_JUDGED = 60
_MORE_HEADERS = 2  # rows of units or further names
_UNIT = re.compile(
    r"[(\[%°$€£µμ]|\w/\w|\w ?[-^⁻][123¹²³]$|^([kmcunpd]?([gmsl]|mol|M)[23²³]?|min|sec|hrs?|h"
    r"|pp[mbt]|[khM]?(Pa|Hz|Wh?|J|N)|[mu]?[VAL]|[KCF]|deg ?[CF]?|m?bar|psi|rpm|lbs?|oz|ft|in|NTU"
    r"|AU|cps|USD|EUR|GBP|CHF|(?i:(kilo|centi|milli|micro)?(gram|met(re|er)|lit(re|er)|second)s?"
    r"|(minute|hour|day|year|degree|count|unit|piece|dollar|euro|tonne|mile)s|percent|celsius))$"
)
_NO_RESULT = re.compile(  # what people write where a measurement failed
    r"(?i)[<>#~≈].*|-?\d[^/^]*|n[./]?[dmrt]\.?|b[./]?d[./]?l?\.?|lo[dq]|tbd|tntc|trace"
    r"|(err|fail|not? ).*|lost|broken|pending|invalid|void|absent"
)
_FIRST_NAME = re.compile(
    r"(?i)(sample|well|subject|specimen|gene)?[ _]?(id|name)?(?<=\w)|date|time"
)

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    """The top of a table. Rows count from 0."""

    header: int | None
    first: int  # the first row that may be a record
    notes: list[str]


def find_layout(head: Sequence[Sequence[Any]], header_row: int | None, unit: str) -> Layout:
    """Find the header among the first rows, unless the user named it."""
    if header_row is not None:
        if header_row > len(head):
            raise ValueError(f"--header-row {header_row} is past the end of the table")
        return Layout(header_row - 1 if header_row else None, header_row, [])

    shape = _Shape([list(map(as_text, row[:_COLUMNS_JUDGED])) for row in head])
    header, first = shape.header_and_first()
    head, notes = [list(map(as_text, row)) for row in head[:first]], []
    top = first if header is None else header
    if titles := [row for row in head[:top] if any(row)]:
        notes.append(
            f"skipped {counted(len(titles), unit)} above the table: {quoted_start(titles[0])}"
        )
    if header is None:
        notes.append(f"found no header, so {unit} {first + 1} is data (--header-row names one)")
    else:
        units = filter(any, head[header + 1 : first])
        notes += [
            f"skipped a {unit} of units or names below the header: {quoted_start(row)}"
            for row in units
        ]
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
        if len(labels) > 1 + _MORE_HEADERS and record < len(self.rows):
            # Too many for one header: a line with another count of fields is a logger's title.
            fitting = [at for at in labels if len(self.rows[at]) == len(self.rows[record])]
            labels = fitting if labels[-1] in fitting else labels
        header = max(labels, key=lambda at: _merit_as_header(self.rows[at]))
        below = [at for at in filled if at > header][:_MORE_HEADERS]
        more = list(takewhile(lambda at: self._is_more_header(self.rows[at]), below))
        return header, max([header, *more]) + 1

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

    def _is_more_header(self, row: Row) -> bool:
        """Whether a row under the header holds units or further names, and not stray words."""
        numbers, words = self._numbers_and_words(row)
        texts = {at: cell for at, cell in enumerate(row) if at not in self.numeric}
        if texts and not any(texts.values()) and set(row) <= {"", "-"}:
            return True
        own = [row[at] for at in self.numeric if at < len(row) and not is_missing(row[at])]
        if numbers or not words or any(map(_NO_RESULT.fullmatch, own)):
            return False
        if all(map(_UNIT.search, own)) and not re.search(r"\d", "".join(texts.values())):
            return True
        if texts:
            return all(self._names_no_record(at, cell) for at, cell in texts.items())
        return "" in row or any(map(_UNIT.search, own)) or len(set(own)) == len(own) > 1

    def _names_no_record(self, at: int, cell: str) -> bool:
        """Whether a cell is blank or a unit, or has no digit where those below all have."""
        if is_missing(cell) or re.match(r"(?i)[(\[]|(units?|id|name)$", cell):
            return True
        below = [row[at] for row in self.lower if at < len(row) and row[at]]
        return bool(below) and all(
            re.search(r"\d", other) and not re.search(r"\d", cell) for other in below
        )

    def _is_numbered_header(self, at: int) -> bool:
        """Whether a row of numbers is names: years, wavelengths, or 0, 1, 2 as pandas writes."""
        row = self.rows[at]
        if _FIRST_NAME.fullmatch(row[0]) and 0 not in self.numeric:
            return not any(other[:1] == row[:1] for other in self.lower if other is not row)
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


def _is_detail(row: Row) -> bool:
    return row[0].startswith(("# ", "```")) or row[0].endswith(":")


def _merit_as_header(row: Row) -> tuple[int, bool]:
    return len(set(row) - {""}), not _is_detail(row)


def _end(row: Row) -> int:
    return max((at + 1 for at, cell in enumerate(row) if cell), default=0)


def _is_year(value: float) -> bool:
    return value.is_integer() and 1800 <= value <= 2200


def quoted_start(row: Row) -> str:
    """The first cells of a row, for a note."""
    text = ", ".join(filter(None, row))
    return repr(text if len(text) <= 40 else text[:37] + "...")
