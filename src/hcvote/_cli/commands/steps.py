"""The steps that every command takes: check the outputs, read, and deliver."""

import re
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from ..._types import Ints
from ..columns import Measurements
from ..listing import Answer, as_csv, as_json, as_table, file_writer
from ..outputs import Writer, check_outputs, write_all
from ..reading import FORMATS, read
from ..reading.bystanders import check_removal
from ..reading.numbers import NumberReader
from ..reading.sheet import Sheet
from ..rows import Groups, Rows
from ..terminal import show, tell

_TERMINAL_ROWS = 40
_OUTPUTS = ("output", "clean", "report", "save_model", "plot")


def begin(options: Namespace) -> NumberReader:
    """Read the input, having first refused any output that could not be written afterwards."""
    outputs = {f"--{name.replace('_', '-')}": getattr(options, name) for name in _OUTPUTS}
    check_outputs(outputs, [options.file, options.model])
    if options.output is not None:
        file_writer(options.output)
    reader = read(options)
    if options.clean is not None:
        _check_clean_name(Path(options.clean).suffix.lower(), options.file, reader.sheet.format)
    return reader


def _check_clean_name(suffix: str, source: str, format: str) -> None:
    accepted = [suffix for suffix, own in FORMATS.items() if own == format]
    if format == "workbook":  # Excel refuses macros under any other name
        accepted = [".xlsm" if source.lower().endswith(".xlsm") else ".xlsx"]
    if suffix in FORMATS and suffix not in accepted:
        raise ValueError(f"--clean keeps the input's format: end its name in {accepted[0]}")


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


def deliver(
    options: Namespace,
    rows: Rows,
    answer: Answer,
    full: Answer | None = None,
    outliers: Ints | None = None,
    writers: Mapping[str, Writer] = {},
) -> None:
    """Write the files, and only then the notes and the result.

    So a failure is a single line, and a closed pipe costs no file. `full` is the answer with all
    rows, which goes to `--output` if there is one. `--clean` removes `outliers`.
    """
    files: dict[str, Writer] = {}
    if options.output is not None:
        files[options.output] = partial(file_writer(options.output), full or answer)
    elif full is not None:
        answer = full
    if options.clean is not None and outliers is not None:
        files[options.clean] = partial(_write_cleaned, rows.data, outliers)
    write_all(files := {**files, **writers})

    for note in [] if options.quiet else rows.notes() + [f"wrote {', '.join(files)}"] * bool(files):
        tell(note)
    if options.format == "table":
        most = _TERMINAL_ROWS if sys.stdout.isatty() and answer is not full else None
        show(as_table(answer, most), for_people=True)
    else:
        show((as_csv if options.format == "csv" else as_json)(answer), for_people=False)


def _write_cleaned(data: Measurements, outliers: Ints, draft: Path) -> None:
    check_removal(data.sheet, outliers, data.used)
    draft.write_bytes(data.sheet.remove(data.sheet.places[outliers]))
