"""Cells that share a row with a record but are not its own, which cleaning must not take."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from ..._types import Bools, Ints
from .cells import any_number
from .sheet import Sheet

_SLACK = 0.1  # the share of rows that may break a pattern
_REMARK_NAME = re.compile(r"(?i)remark|remarque|note|comment|kommentar|bemerk|flag|warning|\bqc\b")


class _Shared(NamedTuple):
    name: str
    rows: Ints
    cause: str


def check_removal(sheet: Sheet, rows: Ints, measured: Collection[str]) -> None:
    """Refuse to remove rows of a text file or a workbook that hold more than their records."""
    has_blanks = any(cells.null_count for cells in sheet.columns.values())
    if sheet.format not in ("text", "workbook") or not has_blanks:
        return
    filled = {name: cells.is_valid().to_numpy() for name, cells in sheet.columns.items()}
    for shared in (*_beside_the_table(sheet, filled, rows), *_block_labels(sheet, filled, rows)):
        if shared.name in measured or _REMARK_NAME.search(shared.name):
            continue
        for row, cell in zip(shared.rows, sheet.texts(shared.name, shared.rows), strict=True):
            if cell:
                raise ValueError(
                    f"--clean would lose {cell!r:.40} of {shared.name!r} in row {row + 1}, "
                    f"which {shared.cause}"
                )


def _beside_the_table(sheet: Sheet, filled: dict[str, Bools], rows: Ints) -> Iterator[_Shared]:
    """The fullest run of columns is the table. Another is part of it if it fills the same rows."""
    runs = sorted(sheet.runs, key=lambda run: -sum(np.count_nonzero(filled[name]) for name in run))
    spans = [np.logical_or.reduce([filled[name] for name in run]) for run in runs]
    cause = "stands beside the table: move it away, or make it an adjoining column with a name"
    for run, span in zip(runs, spans, strict=True):
        are_remarks = len(run) == 1 and not (span[1:] & span[:-1]).any()
        if np.mean(span != spans[0]) > _SLACK and not are_remarks:
            yield from (_Shared(name, rows, cause) for name in run)


def _block_labels(sheet: Sheet, filled: dict[str, Bools], rows: Ints) -> Iterator[_Shared]:
    """Labels on the first row of each block. They might be remarks, so they cannot be passed on."""
    for name, is_filled in filled.items():
        if not is_filled[0] or 3 * np.count_nonzero(is_filled) > 2 * len(sheet):
            continue
        heads = np.flatnonzero(is_filled)
        sizes = np.diff(heads, append=len(sheet))
        first = any_number(sheet.texts(name, [0])[0])
        is_measured = first is not None and not first.value.is_integer()
        if 2 * np.count_nonzero(sizes == 1) <= len(heads) and not is_measured:
            kept_blocks = np.searchsorted(heads, np.delete(np.arange(len(sheet)), rows), "right")
            orphaned = np.intersect1d(heads[kept_blocks - 1], rows)
            yield _Shared(
                name, orphaned, "seems to label the rows below too: fill it down, or delete it"
            )
