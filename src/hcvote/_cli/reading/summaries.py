"""Rows among the records that are none: blanks, repeated headers, totals, statistics, footnotes."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._result import counted
from ..._types import Ints
from .cells import BLANKS, any_number
from .layout import HEAD_ROWS, Row, quoted_start
from .numbers import NumberReader
from .sheet import Sheet

_FOOT_ROWS = 12
_ROWS_PROBED = 2000  # at each end, before a whole column is searched

# Both Python and Arrow read these patterns.
_TOTAL = "(?:grand|sub)?[ -]?totals?|sum|summe|gesamt|итого"
_MEAN = "mean|average|avg|mittelwert|moyenne|среднее"
_SPREAD = (
    r"s\.?d|st(?:an)?d?(?:ard)?[. ]*(?:dev(?:iation)?|err(?:or)?|abweichung)(?:\.[sp])?|std"
    r"|%? ?(?:rsd|cv) ?%?|s\.?e\.?m?|variance|[eé]cart[ -]type"
)
_OTHER = r"median|min(?:imum)?|max(?:imum)?|range|count|n|(?:95 ?% ?)?ci"
_QUARTILES = ("25%", "50%", "75%")
_ASIDE = r"(?: ?[,(\[].*| (?:of|for) .*)?[ :.]*"
_SUBTOTAL = rf"(?i)^ *(?:.* )?(?:(?P<total>{_TOTAL})|{_MEAN})(?: [A-Z0-9]{{1,2}})?{_ASIDE}$"

_SUMMARY = re.compile(rf"(?i)(?:{_TOTAL}|{_MEAN}|median)(?: ?\(n ?=.*)?[ :.]*")
_MAYBE_SUMMARY = re.compile(rf"(?i)(?:(?P<spread>{_SPREAD})|{_OTHER}){_ASIDE}")  # or South Dakota


def only_records(sheet: Sheet, stops: Mapping[int, int] = {}) -> Sheet:
    """Leave out the rows that are no records, and say so of those that are not empty.

    `stops` gives the end of each record that takes up more than one place.
    """
    sheet = _without(sheet, _rows_reading(sheet, repeat("")))
    if len(headers := _rows_reading(sheet, sheet.columns)):  # as where files were joined
        sheet.notes.append(f"skipped {counted(len(headers), 'repeat')} of the header")
        sheet = _without(sheet, headers)
    for name in sheet.columns:
        if summaries := _block_summaries(sheet, name):
            first = quoted_start(sheet.row(summaries[0]))
            sheet.notes.append(
                f"skipped {counted(len(summaries), 'row')} of totals or statistics, from {first}"
            )
            sheet = _without(sheet, np.array(summaries))
    end = len(sheet)
    notes = []
    while end > max(1, len(sheet) - _FOOT_ROWS) and _is_foot(sheet, end - 1, stops):
        end -= 1
        notes.append(foot_note(sheet.row(end)))
    sheet.notes.extend(reversed(notes))
    return sheet.only(np.arange(end))


def foot_note(row: Row) -> str:
    """What the user is told of a row below the table."""
    return f"skipped a row below the table: {quoted_start(row)}"


def _without(sheet: Sheet, rows: Ints) -> Sheet:
    return sheet.only(np.delete(np.arange(len(sheet)), rows)) if len(rows) else sheet


def _rows_reading(sheet: Sheet, texts: Iterable[str]) -> Ints:
    """The rows that hold just these texts, one for each column; '' stands for a blank."""
    rows = np.arange(len(sheet))
    for cells, text in zip(sheet.columns.values(), texts, strict=False):
        cells = cells if len(rows) == len(sheet) else cells.take(rows)
        if pa.types.is_string(cells.type):
            same = pc.fill_null(pc.equal(pc.utf8_trim(cells, BLANKS), text), not text).to_numpy()
        elif text or not cells.null_count:
            return rows[:0]
        else:
            same = cells.is_null().to_numpy()
        rows = rows[same]
        if not len(rows):
            break
    return rows


def _block_summaries(sheet: Sheet, name: str) -> list[int]:
    """The rows that a column labels as the total or the statistics of the rows above them.

    'Average' may be a grade and 'Total' a firm, so most of them must be borne out: by their
    arithmetic, or by a mean and a spread standing together.
    """
    cells = sheet.columns[name]
    if cells.type != pa.string():
        return []
    ends = pa.chunked_array([*cells[:_ROWS_PROBED].chunks, *cells[-_ROWS_PROBED:].chunks], "string")
    # Compiling a pattern costs more than a plain search, and a table may have many columns.
    words = " ".join(ends.drop_null().to_pylist()).strip("0123456789.,- ")
    if not re.search(f"{_TOTAL}|{_MEAN}", words.lower()):
        return []
    anchors = np.flatnonzero(pc.fill_null(pc.match_substring_regex(cells, _SUBTOTAL), False))
    if 3 * len(anchors) > len(sheet) or _labels_a_side_box(sheet, name):
        return []

    reader, doubt, start = NumberReader(replace(sheet, notes=[]), None), 0, 0
    rows: list[int] = []
    for count, (run, anchor, has_spread) in enumerate(_runs(sheet, name, anchors.tolist()), 1):
        block = range(start, run.start)
        is_borne_out = len(block) >= 2 if has_spread else _adds_up(reader, name, block, anchor)
        doubt += -1 if is_borne_out else 1
        if doubt > _FOOT_ROWS and 2 * doubt > count:
            return []
        rows += run
        start = run.stop
    return rows if doubt < 0 else []


def _labels_a_side_box(sheet: Sheet, name: str) -> bool:
    """Whether the columns after the labels hold only their values, beside the records' own."""
    names = list(sheet.columns)
    following, blank = names[names.index(name) + 1 :], sheet.columns[name].is_null()
    unlabelled = (sheet.columns[other].filter(blank) for other in following)
    return bool(following) and all(0 < len(cells) == cells.null_count for cells in unlabelled)


def _runs(sheet: Sheet, name: str, anchors: list[int]) -> Iterator[tuple[range, int, bool]]:
    """The statistics around each total or mean, its row, and whether a spread is beside a mean."""

    def label_at(row: int) -> str:
        return sheet.texts(name, [row])[0] if 0 <= row < len(sheet) else ""

    def statistic(row: int) -> re.Match[str] | None:
        if (label := label_at(row)) in _QUARTILES:  # or doses, unless they follow the minimum
            label = "median" if label_at(row - 1 - _QUARTILES.index(label)) == "min" else ""
        return _MAYBE_SUMMARY.fullmatch(label) or re.match(_SUBTOTAL, label)

    stop = 0
    for anchor in anchors:
        if anchor < stop:
            continue
        start, stop = anchor, anchor + 1
        while anchor - start < _FOOT_ROWS and statistic(start - 1):
            start -= 1
        while stop - anchor < _FOOT_ROWS and statistic(stop):
            stop += 1
        kinds = {found.lastgroup for found in map(statistic, range(start, stop)) if found}
        has_spread = "spread" in kinds and not _is_total(sheet, name, anchor)
        # One word above a total may well be a record: Max, or N for north.
        is_clear = (
            has_spread or anchor - start > 1 or label_at(start).lower() in ("count", "median")
        )
        yield range(start if is_clear else anchor, stop), anchor, has_spread


def _is_total(sheet: Sheet, name: str, row: int) -> bool:
    found = re.match(_SUBTOTAL, sheet.texts(name, [row])[0])
    return bool(found and found["total"])


def _adds_up(reader: NumberReader, label: str, block: range, row: int) -> bool:
    """Whether most numbers of a row are, to the digits shown, the block's total or mean."""
    sheet, agree = reader.sheet, []
    combine = np.sum if _is_total(sheet, label, row) else np.mean
    for name, cell in zip(sheet.columns, sheet.row(row), strict=True):
        with suppress(ValueError), np.errstate(all="ignore"):  # an unclear column proves nothing
            if any_number(cell) and (numbers := reader.numbers(name)) is not None:
                above = numbers.values[block.start : block.stop]
                above = above[~np.isnan(above)]
                shown = numbers.values[row]
                step = 10.0 ** -len(f"{shown:.12g}".partition(".")[2])
                # A coarse value, such as a grade of 3, is too often the mean by chance.
                if len(above) >= 3 and (combine is np.sum or np.ptp(above) >= 10 * step):
                    agree.append(np.isclose(shown, combine(above), 1e-9, 0.51 * step))
    return 2 * sum(agree) > len(agree)


def _is_foot(sheet: Sheet, position: int, stops: Mapping[int, int]) -> bool:
    filled = {
        name: cell for name, cell in zip(sheet.columns, sheet.row(position), strict=True) if cell
    }
    name, label = next(iter(filled.items()), ("", ""))
    if not label or any_number(label):
        return False
    above, place = sheet.places[position - 1 : position + 1].tolist()
    after_gap = place > stops.get(above, above + 1)
    if _SUMMARY.fullmatch(label) or _MAYBE_SUMMARY.fullmatch(label):
        if label in sheet.texts(name, range(max(0, position - HEAD_ROWS), position)):
            return False  # a category
        return (
            bool(_SUMMARY.fullmatch(label))
            or after_gap
            or _is_min_and_max(sheet, name, position)
            or (position > 1 and _is_foot(sheet, position - 1, stops))
        )
    is_prose = label.count(" ") > 2 or re.match(r"[#*`]|\w+: ", label) is not None
    return len(filled) == 1 and (is_prose or (after_gap and len(sheet.columns) > 1))


def _is_min_and_max(sheet: Sheet, name: str, position: int) -> bool:
    """Max alone may be a person."""
    labels = sheet.texts(name, range(position - 1, min(len(sheet), position + 2)))
    return {"min", "max"} <= {label.lower().removesuffix("imum") for label in labels}
