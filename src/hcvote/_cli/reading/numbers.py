"""Columns of cells become columns of numbers, with each cell that is no number accounted for."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._types import Floats, Ints
from .cells import (
    BLANKS,
    GROUP_SPACES,
    MARKS,
    any_number,
    as_text,
    digits_pattern,
    is_missing,
    read_number,
    shown_mark,
)
from .sheet import Sheet

_FLOAT = pa.float64()
_NO_ROWS = np.empty(0, np.int64)
_CELLS_ASKED, _COLUMNS_ASKED = 50, 100  # for the decimal mark
_PLAIN = re.compile(r"-?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?")
_OPEN_TO_BOTH = r"^[^0-9.,]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9.,]*$"


@dataclass(frozen=True, eq=False)
class Numbers:
    """A numeric column. NaN stands for a missing cell and for a stray one."""

    values: Floats
    strays: Ints  # the rows whose cell is neither a number nor missing

    @cached_property
    def gaps(self) -> Ints:
        """The rows without a number."""
        return np.flatnonzero(np.isnan(self.values))


class NumberReader:
    """Reads the columns of one sheet, each once, since they settle each other's decimal mark."""

    def __init__(self, sheet: Sheet, decimal: str | None) -> None:
        self.sheet, self._decimal = sheet, decimal
        self._read: dict[str, Numbers | None] = {}

    def numbers(self, name: str) -> Numbers | None:
        """A column as numbers, or None if most of its filled cells are something else."""
        if name not in self._read:
            self._read[name] = self._convert(name)
        return self._read[name]

    def _convert(self, name: str) -> Numbers | None:
        cells = self.sheet.columns[name]
        if not pa.types.is_string(cells.type):
            kinds = (
                pa.types.is_integer,
                pa.types.is_floating,
                pa.types.is_decimal,
                pa.types.is_boolean,
            )
            is_numeric = any(is_kind(cells.type) for is_kind in kinds)
            return Numbers(_floats(cells), _NO_ROWS) if is_numeric else None
        head = [cell for cell in cells[:3].to_pylist() if cell]
        if head and all(map(_PLAIN.fullmatch, head)):  # a cast is slow to fail in every cell
            with suppress(pa.ArrowInvalid):
                plain = Numbers(_floats(cells), _NO_ROWS)
                if self._mark(name, head) == ".":
                    return plain
        sample = self.sheet.sample(name)
        unit = _usual_unit(sample)
        return None if unit is None else _parse(cells, self._mark(name, sample), unit)

    def _mark(self, name: str, sample: list[str]) -> str:
        if mark := self._decimal or shown_mark(sample):
            return mark
        cells = self.sheet.columns[name]
        if not any(pc.any(pc.match_substring(cells, mark)).as_py() for mark in MARKS):
            return "."
        marked = cells.filter(pc.match_substring_regex(cells, "[0-9][.,]|[.,][0-9]"))
        is_open = pc.match_substring_regex(marked, _OPEN_TO_BOTH)
        telling = marked.filter(pc.invert(is_open))[:_CELLS_ASKED].to_pylist()
        open_cells = marked.filter(is_open)
        mark = shown_mark(map(as_text, telling))
        if mark or not len(open_cells):
            return mark or "."
        return self._mark_of_file or self._assumed_mark(name, as_text(open_cells[0].as_py()))

    @cached_property
    def _mark_of_file(self) -> str | None:
        texts = [name for name, cells in self.sheet.columns.items() if cells.type == pa.string()]
        samples = map(self.sheet.sample, texts[:: 1 + len(texts) // _COLUMNS_ASKED])
        marks = {shown_mark(sample) for sample in samples if _usual_unit(sample) is not None}
        if self.sheet.format == "text" and _FLOAT in (c.type for c in self.sheet.columns.values()):
            marks.add(".")
        marks.discard(None)
        return marks.pop() if len(marks) == 1 else None

    def _assumed_mark(self, name: str, cell: str) -> str:
        """The mark when every cell with one looks like 1.234 or 1,234."""
        if self.sheet.separator == "," or all("." in cell for cell in self.sheet.sample(name)):
            if "," in cell or self.sheet.separator == ";":
                number = read_number(cell, ".")
                assert number is not None
                self.sheet.notes.append(
                    f"read {cell} in {name} as {number.value:g} (--decimal , for the other way)"
                )
            return "."
        raise ValueError(
            f"in column {name!r}, {cell} may have a decimal mark or a thousands separator: "
            "pass --decimal . or --decimal ,"
        )

    def ends_with_sums(self) -> bool:
        """Whether the last row is a label or a blank, and the totals of two or more columns."""
        sheet = self.sheet
        last = dict(zip(sheet.columns, sheet.row(len(sheet) - 1), strict=True))
        summed = [name for name, cell in last.items() if any_number(cell)]
        with suppress(ValueError):  # an unclear column is refused only if it is used
            return 2 <= len(summed) < len(last) and all(map(self._ends_with_sum, summed))
        return False

    def _ends_with_sum(self, name: str) -> bool:
        numbers = self.numbers(name)
        if numbers is None:
            return False
        above = np.nan_to_num(numbers.values[:-1])
        with np.errstate(over="ignore", invalid="ignore"):
            is_sum = np.isclose(numbers.values[-1], above.sum(), atol=0)
        return bool(is_sum and np.count_nonzero(above) > 3)


def _usual_unit(sample: list[str]) -> str | None:
    """The unit, often '', that most cells have after or before a number."""
    units = Counter(number.unit for number in map(any_number, sample) if number is not None)
    unit, count = units.most_common(1)[0] if units else ("", 0)
    return unit if count >= (0.8 if unit else 0.5) * len(sample) else None  # 12A, 12B are codes


def _parse(cells: pa.ChunkedArray, mark: str, unit: str) -> Numbers:
    """Arrow converts the plain cells, and Python each distinct one of the rest."""
    values = np.full(len(cells), np.nan)
    rest = np.arange(len(cells))
    if not unit:
        if mark == "." or not pc.any(pc.match_substring(cells, ".")).as_py():
            with suppress(pa.ArrowInvalid):
                pointed = cells if mark == "." else pc.replace_substring(cells, ",", ".")
                return Numbers(_floats(pointed), _NO_ROWS)
        cells = pc.utf8_trim(cells, BLANKS)
        pattern = f"^[-+]?{digits_pattern(mark)}$"
        plain = pc.fill_null(pc.match_substring_regex(cells, pattern), False).to_numpy()
        digits = cells.filter(plain)
        for group in MARKS.replace(mark, "") + GROUP_SPACES:
            if pc.any(pc.match_substring(digits, group)).as_py():
                digits = pc.replace_substring(digits, group, "")
        values[plain] = _floats(pc.replace_substring(digits, ",", ".") if mark == "," else digits)
        rest = rest[~plain]

    coded = cells.take(rest).combine_chunks().dictionary_encode(null_encoding="encode")
    texts = [as_text(cell) for cell in coded.dictionary.to_pylist()]
    numbers = (read_number(text, mark) for text in texts)
    distinct = np.array([n.value if n and n.unit == unit else np.nan for n in numbers])
    stray = np.isnan(distinct) & ~np.array([is_missing(text) for text in texts], bool)
    codes = coded.indices.to_numpy()
    values[rest] = np.where(np.isfinite(distinct), distinct, np.nan)[codes]
    return Numbers(values, rest[stray[codes]])


def _floats(cells: pa.ChunkedArray) -> Floats:
    values = (cells if cells.type == _FLOAT else cells.cast(_FLOAT, safe=False)).to_numpy()
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values
