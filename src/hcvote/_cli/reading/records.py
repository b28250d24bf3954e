"""Lines of text become records of fields."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from .cells import any_number, as_text
from .layout import HEAD_ROWS

ONE_COLUMN = "\x1f"  # a separator that text does not hold
_SEPARATORS = "\t;|, "
_SAMPLE_CHARACTERS = 30_000
_SAMPLE_CELLS = 200  # of a row


@dataclass(slots=True)
class Record:
    """The fields of one record, and the lines that it spans, counted from 0."""

    fields: list[str]
    start: int
    stop: int


def lines_of(text: bytes, offset: int = 0) -> Iterator[str]:
    """The lines of UTF-8 text from a byte offset, with their ends."""
    stream = io.BytesIO(text)
    stream.seek(offset)
    return io.TextIOWrapper(stream, "utf-8", newline="")


def read_records(lines: Iterable[str], separator: str, start: int = 0) -> Iterator[Record]:
    """Split lines into records. A stray quote is harmless unless it swallows a line end."""
    taken: list[str] = []

    def taking() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line
        taken.append("")  # only an open quote makes the reader ask for more

    for fields in _reader(taking(), separator):
        if len(taken) > 1:
            try:
                next(_reader(taken, separator, strict=True))
            except csv.Error:
                raise ValueError(
                    f"line {start + 1} opens a quote that is not closed: "
                    "the file is cut short, or the quote is a stray one"
                ) from None
        yield Record(fields, start, start + len(taken))
        start += len(taken)
        taken.clear()


def find_separator(text: bytes) -> str:
    """The separator that leaves the most digits in cells that are numbers."""
    lines = list(islice(lines_of(text), HEAD_ROWS))
    if lines and lines[0].lower().startswith("sep=") and len(hint := lines[0].rstrip("\r\n")) == 5:
        return hint[4]
    lines = [_start_of(line) for line in lines if not line.startswith("# ")] or lines
    lines = lines[: max(8, _SAMPLE_CHARACTERS // max(map(len, lines), default=1))]
    lines = [line for line in lines if as_text(line)]
    merits = {separator: _merit(lines, separator) for separator in _SEPARATORS}
    if any(all(separator in line for line in lines) for separator in _SEPARATORS[:-1]):
        del merits[" "]
    best = max(merits, key=merits.__getitem__)
    return best if any(merits[best]) and not _is_one_column(lines, best) else ONE_COLUMN


def _start_of(line: str) -> str:
    start = line[:_SAMPLE_CHARACTERS]
    return start if start == line else start + '"' * (start.count('"') % 2)


def _is_one_column(lines: list[str], separator: str) -> bool:
    """Lines like '12,5' are two columns, unless the header or whole numbers show them to be one."""
    cells = list(map(as_text, lines))
    numbers = [at for at, cell in enumerate(cells) if any_number(cell)]
    if not numbers or len(numbers) < 0.7 * (len(cells) - numbers[0]):
        return False
    whole = [cells[at] for at in numbers if separator not in cells[at] and at < len(cells) - 1]
    if numbers[0] == 0:
        return bool(whole)
    if separator not in cells[numbers[0] - 1]:
        return True
    if len(whole) > 1:
        raise ValueError(
            f"lines such as {whole[0]!r} have no {separator!r}, so this may be one column or two: "
            f"pass --delimiter tab for one, or --delimiter {separator!r} for two"
        )
    return False


def _merit(lines: list[str], separator: str) -> tuple[float, int]:
    if not any(separator in line for line in lines):
        return 0, 0
    rows = [row for row in _reader(lines, separator) if any(map(as_text, row))]
    widths = Counter(map(len, rows[len(rows) // 2 :]))
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    if width == 1:
        return 0, 0
    cells = (as_text(cell) for row in rows if len(row) > 1 for cell in row[:_SAMPLE_CELLS])
    digits = sum(len(cell) for cell in cells if any_number(cell))
    if separator == " ":  # text is full of spaces that separate nothing
        numbers = sum(any_number(cell) is not None for cell in rows[-1])
        even = numbers > 100 or 10 * widths[width] >= 8 * widths.total()  # long lines were cut
        return (digits / 2, 0) if even and (numbers > 1 or len(rows[0]) > 1) else (0, 0)
    return digits, widths[width]


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(2**31 - 1)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
