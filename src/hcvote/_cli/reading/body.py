"""The records of delimited text as columns.

Arrow reads the blocks in which each line is one full record. Python's `csv`, which follows the
same quoting rules, reads the others and can say what is wrong with them.
"""

import re
from collections.abc import Collection
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..._result import counted
from ..._types import Ints
from .cells import as_text
from .records import Record, lines_of, read_records

_BLOCK_BYTES = 1 << 19
_COMMENT = re.compile(r"#(?![0-9])|```")  # but #12 is an ID


class Body:
    """The records of UTF-8 `text` from the byte `offset`, which begins line `line`, from 0.

    The columns `floats` of a large file are parsed as they are read, if all their cells allow it.
    """

    def __init__(
        self,
        text: bytes,
        offset: int,
        line: int,
        separator: str,
        width: int,
        floats: Collection[int],
    ) -> None:
        self._text, self._offset, self._line = text, offset, line
        self._separator, self._width = separator, width
        self._chunks: list[list[pa.Array]] = [[] for _ in range(width)]
        self._places: list[Ints] = [np.empty(0, np.int64)]
        self._short: list[Record] = []
        self.stops: dict[int, int] = {}  # first line -> line after the last, of longer records

        if len(text) > _BLOCK_BYTES:
            for attempt in dict.fromkeys([tuple(floats), ()]):
                if self._read_regular(len(text), attempt):
                    return
        while self._offset < len(text):
            stop = text.find(b"\n", self._offset + _BLOCK_BYTES) + 1 or len(text)
            if not self._read_regular(stop):
                self._read_any(stop)

    def columns(self) -> list[pa.ChunkedArray]:
        """The cells, null where empty."""
        return [
            pa.chunked_array(chunks, None if chunks else pa.string()) for chunks in self._chunks
        ]

    def places(self) -> Ints:
        """The line on which each record starts."""
        return np.concatenate(self._places)

    def notes(self) -> list[str]:
        """What to say of records with too few fields. If only the last is so, it was cut off."""
        # A line of words with no separator is a footnote.
        short = [r for r in self._short if len(r.fields) > 1 or " " not in r.fields[0]]
        if not short:
            return []
        found = f"line {short[0].start + 1} has {len(short[0].fields)} of {self._width} fields"
        if short[0].stop == self._line and not self._text.endswith((b"\n", b"\r")):
            raise ValueError(f"the file looks cut short: {found} and no line end")
        more = f" (and {counted(len(short) - 1, 'more line')} too few)" * (len(short) > 1)
        return [f"{found}{more}: the last cells count as blank"]

    def _read_regular(self, stop: int, floats: Collection[int] = ()) -> bool:
        """Read up to `stop`, if each line is empty or one record of the full width."""
        start, separator = self._offset, self._separator
        if separator == " " or not separator.isascii():
            return False
        quoted = self._text.find(b'"', start, stop) >= 0
        names = list(map(str, range(self._width)))
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(pa.py_buffer(self._text)[start:stop]),
                pyarrow.csv.ReadOptions(
                    column_names=names, block_size=max(1 << 22, 1000 * self._width)
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator, ignore_empty_lines=False, newlines_in_values=quoted
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string())
                    | {names[at]: pa.float64() for at in floats},
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return False
        if quoted and not self._quotes_are_plain(stop, table):
            return False
        for chunks, column in zip(self._chunks, table.columns, strict=True):
            chunks += column.chunks
        self._places.append(self._line + np.arange(len(table)))
        self._offset, self._line = stop, self._line + len(table)
        return True

    def _quotes_are_plain(self, stop: int, table: pa.Table) -> bool:
        """Whether no quote holds a line end, stays open, or has spaces before it."""
        text, start = self._text, self._offset
        lines = text.count(b"\n", start, stop) + (text[stop - 1] not in b"\r\n")
        if text.find(b"\r", start, stop) >= 0:
            lines += text.count(b"\r", start, stop) - text.count(b"\r\n", start, stop)
        if lines != len(table):
            return False
        if text.find(b' "', start, stop) >= 0:
            padded = re.compile(rb'(?:^|[\r\n%b]) +"' % re.escape(self._separator).encode())
            if padded.search(text, max(start - 1, 0), stop):
                return False
        last = max(start, *(text.rfind(end, start, stop - 2) + 1 for end in (b"\n", b"\r")))
        try:
            list(read_records(lines_of(text[last:stop]), self._separator))
        except ValueError:
            return False
        return True

    def _read_any(self, stop: int) -> None:
        """Read records up to `stop`, or just past it if one spans it."""
        first, width = self._line, self._width
        end = first + len(self._text[self._offset : stop].splitlines())
        rows, places = [], []
        for record in read_records(lines_of(self._text, self._offset), self._separator, first):
            if fields := record.fields if len(record.fields) == width else self._fitted(record):
                rows.append(fields)
                places.append(record.start)
                if record.stop > record.start + 1:
                    self.stops[record.start] = record.stop
            self._line = record.stop
            if record.stop >= end:
                break
        beyond = islice(lines_of(self._text, stop), self._line - end)
        self._offset = stop + sum(len(line.encode()) for line in beyond)
        self._places.append(np.array(places, np.int64))
        for chunks, cells in zip(self._chunks, zip(*rows, strict=True), strict=False):
            chunks.append(pa.array([cell or None for cell in cells], pa.string()))

    def _fitted(self, record: Record) -> list[str]:
        """A record of another width as one of the table's; empty for a comment or a blank."""
        fields, width = record.fields, self._width
        if not any(map(as_text, fields)) or _COMMENT.match(fields[0]):
            return []
        if any(map(as_text, fields[width:])):
            raise ValueError(
                f"line {record.start + 1} has {len(fields)} fields, but the table has {width}: "
                f"put quotes around cells that hold {self._separator!r}, "
                "or pass --delimiter or --header-row"
            )
        if len(fields) < width:
            self._short.append(record)
        return (fields + [""] * width)[:width]
