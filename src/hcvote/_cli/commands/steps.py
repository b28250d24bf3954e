"""The steps that every command takes: check the outputs, speak of rows, and deliver."""

import re
import sys
from argparse import Namespace
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..._result import counted
from ..._types import Bools, Ints
from ..columns import Measurements
from ..listing import Answer, Listing, as_csv, as_json, as_table, file_writer
from ..outputs import Writer, check_outputs, write_all
from ..reading import FORMATS, read
from ..reading.numbers import NumberReader
from ..reading.sheet import Sheet
from ..terminal import show, tell

_TERMINAL_ROWS = 40
_UNSCORED_LISTED = 5
_OUTPUTS = ("output", "clean", "report", "save_model", "plot")
_TYPES: dict[str, type] = {
    **dict.fromkeys(("id", "group", "reason"), str),
    **dict.fromkeys(("row", "votes", "cluster"), int),
    "score": float,
}

Groups = Sequence[Hashable] | None


def begin(options: Namespace) -> NumberReader:
    """Read the input, having first refused any output that could not be written afterwards."""
    outputs = {f"--{name.replace('_', '-')}": getattr(options, name, None) for name in _OUTPUTS}
    check_outputs(outputs, [options.file, options.model])
    if options.output is not None:
        file_writer(options.output)
    reader = read(options)
    if options.clean is not None:
        format, suffix = reader.sheet.format, Path(options.clean).suffix.lower()
        if FORMATS.get(suffix, format) != format or (
            suffix in FORMATS and format == "workbook" and suffix != ".xlsx"
        ):
            wanted = next(suffix for suffix, own in FORMATS.items() if own == format)
            raise ValueError(f"--clean keeps the input's format: end its name in {wanted}")
    return reader


def group_labels(sheet: Sheet, names: Sequence[str]) -> Groups:
    """Each row's group by these columns, or None for a row with a blank in one of them."""
    if len(names) < 2:
        return sheet.labels(names[0]) if names else None
    rows = zip(*map(sheet.labels, names), strict=True)
    return [" / ".join(filter(None, row)) if all(row) else None for row in rows]


@contextmanager
def in_the_commands_terms(
    data: Measurements, hints: Mapping[str, str] = {}, rows: Ints | None = None
) -> Iterator[None]:
    """Reword the library's errors, which count rows from 0 and name Python's arguments.

    `rows` are the positions of the rows that the library was given, if not all.
    """
    given = np.arange(len(data.sheet)) if rows is None else rows
    try:
        yield
    except (ValueError, MemoryError) as error:
        message = str(error)
        for argument, option in hints.items():
            message = message.replace(argument, option)
        message = re.sub(
            r"\brow (\d+)", lambda row: data.name_rows(given[[int(row[1])]])[0], message
        )
        raise ValueError(message) from None


def about_rows(data: Measurements, rows: Ints, groups: Groups, **cells: list[Any]) -> Listing:
    """A listing of some rows: their numbers, IDs and groups, then the given columns."""
    columns: dict[str, list[Any]] = {"row": (rows + 1).tolist(), "id": data.ids(rows)}
    if groups is not None:
        columns["group"] = [groups[row] for row in rows.tolist()]
    headings = {"id": data.id} if data.id and data.id not in (*cells, "row") else {}
    return Listing(columns | cells, _TYPES, headings)


def why_unscored(
    data: Measurements, rows: Ints, groups: Groups, otherwise: Mapping[Hashable, str]
) -> list[str]:
    """For each of these rows: its gaps, its lack of a group, or what is wrong with its group."""
    labels = [""] * len(rows) if groups is None else [groups[row] for row in rows.tolist()]
    return [
        gap or ("it has no group" if label is None else otherwise.get(label, ""))
        for gap, label in zip(data.gaps(rows), labels, strict=True)
    ]


def unscored_notes(
    data: Measurements, scored: Bools, groups: Groups, otherwise: Mapping[Hashable, str]
) -> list[str]:
    """A line on the rows that were not scored, if there are any."""
    rows = np.flatnonzero(~scored)
    first = rows[:_UNSCORED_LISTED]
    reasons = zip(data.name_rows(first), why_unscored(data, first, groups, otherwise), strict=True)
    listed = [f"{row}: {why}" for row, why in reasons]
    listed += [f"and {len(rows) - len(first):,} more (--format json lists them)"] * (
        len(rows) > len(first)
    )
    return [f"not scored, {counted(len(rows), 'row')}: {'; '.join(listed)}"] if len(rows) else []


def about_input(
    data: Measurements, scored: Bools, groups: Groups, otherwise: Mapping[Hashable, str]
) -> dict[str, Any]:
    """The part of the JSON that says how the file was read."""
    rows = np.flatnonzero(~scored)
    unscored = about_rows(data, rows, groups, reason=why_unscored(data, rows, groups, otherwise))
    return {
        "not_scored": unscored.records(),
        "n_rows": len(data.sheet),
        "id_column": data.id,
        "columns": list(data.used),
        "left_out": data.left_out,
        "notes": data.notes(),
    }


def tell_notes(options: Namespace, notes: Sequence[str]) -> None:
    """Print notes, unless the user wants none."""
    for note in [] if options.quiet else notes:
        tell(note)


def cleaner(options: Namespace, sheet: Sheet, outliers: Ints) -> dict[str, Writer]:
    """What writes the file of `--clean`, if it was asked for."""

    def write(draft: Path) -> None:
        told = len(sheet.notes)
        draft.write_bytes(sheet.remove(sheet.places[outliers]))
        tell_notes(options, sheet.notes[told:])

    return {} if options.clean is None else {options.clean: write}


def deliver(
    options: Namespace,
    answer: Answer,
    full: Answer | None = None,
    writers: Mapping[str, Writer] = {},
) -> None:
    """Write the files, and only then the result, so that a closed pipe costs no file.

    `full` is the answer with all rows. It goes to `--output` if there is one.
    """
    if options.output is not None:
        writers = {options.output: partial(file_writer(options.output), full or answer), **writers}
    elif full is not None:
        answer = full
    write_all(writers)
    tell_notes(options, [f"wrote {', '.join(writers)}"] if writers else [])
    if options.format == "table":
        most = _TERMINAL_ROWS if sys.stdout.isatty() and answer is not full else None
        show(as_table(answer, most), for_people=True)
    else:
        show((as_csv if options.format == "csv" else as_json)(answer), for_people=False)
