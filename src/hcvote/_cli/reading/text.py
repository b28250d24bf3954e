"""Delimited text: reading it, and giving it back without some records."""

import codecs
import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import accumulate, islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..._result import counted
from ..._types import Ints
from .cells import as_text
from .grid import from_grid, turned
from .layout import HEAD_ROWS, find_layout, only_records
from .records import Record, find_separator, lines_of, read_records
from .sheet import Sheet, named

_Body = tuple[list[pa.ChunkedArray], Ints, dict[int, int]]  # columns, first lines, longer spans


class _Text:
    """A file's bytes, and the same as UTF-8 without a byte-order mark."""

    def __init__(self, data: bytes, encoding: str) -> None:
        self.data, self.encoding = data, codecs.lookup(encoding).name
        try:
            decoded = data.decode(encoding)
        except UnicodeError as error:
            raise ValueError(_not_text(encoding, error)) from None
        if 10 * decoded.count("\0", 0, 1000) > min(len(decoded), 1000):
            raise ValueError(_not_text(encoding, "it is full of NUL bytes"))
        self.utf8 = data if self.encoding == "utf-8" else decoded.encode()
        self.mark = "\ufeff" if decoded.startswith("\ufeff") else ""
        self.utf8 = self.utf8.removeprefix(codecs.BOM_UTF8)

    def without(self, spans: list[tuple[int, int]]) -> bytes:
        """The file's own bytes, less these ordered spans of `utf8`."""
        edges = [0, *(edge for span in spans for edge in span), len(self.utf8)]
        encode = codecs.getincrementalencoder(self.encoding)().encode
        if self.encoding == "utf-8":
            sizes = [stop - start for start, stop in pairwise(edges)]
        else:
            encode("")  # gets any byte-order mark out of the way
            sizes = [len(encode(self.utf8[start:stop].decode())) for start, stop in pairwise(edges)]
        lead = len(self.data) - sum(sizes)  # the byte-order mark
        cuts = [0, *islice(accumulate(sizes, initial=lead), 1, None)]
        kept = b"".join(self.data[a:b] for a, b in zip(cuts[::2], cuts[1::2], strict=True))
        if self.encoding != "utf-8":
            wanted = b"".join(self.utf8[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
            if kept.decode(self.encoding, "replace") != self.mark + wanted.decode():
                raise ValueError(f"--clean cannot keep the bytes of this {self.encoding} file")
        return kept

    def line_starts(self) -> list[int]:
        """The offset in `utf8` of each line, and of the end."""
        return list(accumulate(map(len, self.utf8.splitlines(keepends=True)), initial=0))


def read_text(
    data: bytes, encoding: str, separator: str | None, header_row: int | None, transpose: bool
) -> Sheet:
    """Read CSV, TSV and their like. A place is the line where a record starts."""
    text = _Text(data, encoding)
    separator = separator or find_separator(text.utf8)
    records = read_records(lines_of(text.utf8), separator)
    if transpose:
        return _read_turned(text, list(records), separator, header_row)

    head = list(islice(records, HEAD_ROWS))
    if head and head[0].fields and re.fullmatch("sep=.?", head[0].fields[0], re.IGNORECASE):
        head[0].fields.clear()
    layout = find_layout([list(map(as_text, r.fields)) for r in head], header_row, "line")
    header = None if layout.header is None else head[layout.header].fields
    names = _names(header, head[layout.first :], separator)
    first = head[layout.first - 1].stop if layout.first else 0
    offset = sum(len(line.encode()) for line in islice(lines_of(text.utf8), first))

    columns, places, spans = _regular_body(text.utf8, offset, first, separator, len(names)) or (
        _any_body(text.utf8[offset:], first, separator, len(names), layout.notes)
    )
    remove = partial(_without_lines, text, spans)
    sheet = Sheet(named(names, columns), places, remove, "text", separator, layout.notes)
    return only_records(sheet)


def _names(header: list[str] | None, body: list[Record], separator: str) -> list[str]:
    widths = Counter(len(record.fields) for record in body if any(record.fields))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    if header is None:
        return [""] * width
    if header[:1] == ["#"] and len(header) == width + 1:
        return header[1:]  # NumPy writes its header as a comment
    if len(header) == width - 1 and any(any(r.fields[width - 1 :]) for r in body):
        # R leaves out the name of its row names. Between commas, a decimal comma looks the same.
        return header if separator == "," else ["", *header]
    names = [name.removeprefix("# ") for name in header[:1]] + header[1:]
    return names + [""] * (len(names) == width - 1)


def _regular_body(text: bytes, offset: int, first: int, separator: str, width: int) -> _Body | None:
    """The body by Arrow's fast reader, if each line is empty or one record of the full width."""
    quoted = text.find(b'"', offset) >= 0
    if (
        separator == " "
        or not separator.isascii()
        or (quoted and _has_padded_quote(text, separator))
    ):
        return None
    names = list(map(str, range(width)))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)[offset:]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 23),
            pyarrow.csv.ParseOptions(
                delimiter=separator, ignore_empty_lines=False, newlines_in_values=quoted
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if quoted:
        lines = text[offset:].splitlines(keepends=True)
        if len(lines) != len(table):
            return None
        list(read_records(lines_of(lines[-1]), separator, first + len(lines) - 1))  # an open quote
    return table.columns, first + np.arange(len(table)), {}


def _has_padded_quote(text: bytes, separator: str) -> bool:
    return (
        b' "' in text
        and re.search(rf'(?m)(^|{re.escape(separator)}) +"'.encode(), text) is not None
    )


def _any_body(text: bytes, first: int, separator: str, width: int, notes: list[str]) -> _Body:
    """The body record by record: with quoted line breaks, comments and rows of other widths."""
    places, spans, short = [], {}, []
    batch: list[list[str | None]] = []
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]

    def flush() -> None:
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=False):
            column.append(pa.array(cells, pa.string()))
        batch.clear()

    for record in read_records(lines_of(text), separator, first):
        fields = record.fields
        if len(fields) != width:
            if not any(map(as_text, fields)) or fields[0].startswith(("#", "```")):
                continue
            if any(map(as_text, fields[width:])):
                raise ValueError(
                    f"line {record.start + 1} has {len(fields)} fields, but the table has {width}: "
                    f"put quotes around cells that hold {separator!r}, "
                    "or pass --delimiter or --header-row"
                )
            if len(fields) < width:
                short.append(record)
            fields = (fields + [""] * width)[:width]
        batch.append([field or None for field in fields])
        places.append(record.start)
        if record.stop > record.start + 1:
            spans[record.start] = record.stop
        if len(batch) == 50_000:
            flush()
    flush()
    _report_short(short, bool(places) and not text.endswith((b"\n", b"\r")), places, width, notes)
    return [pa.chunked_array(c, pa.string()) for c in chunks], np.array(places, np.int64), spans


def _report_short(
    short: list[Record], open_ended: bool, places: list[int], width: int, notes: list[str]
) -> None:
    # A line of words with no separator is a footnote.
    short = [record for record in short if len(record.fields) > 1 or " " not in record.fields[0]]
    if not short:
        return
    found = f"line {short[0].start + 1} has {len(short[0].fields)} of {width} fields"
    if open_ended and short[0].start == places[-1]:
        raise ValueError(f"the file looks cut short: {found} and no line end")
    more = f" (and {counted(len(short) - 1, 'more line')} too few)" if len(short) > 1 else ""
    notes.append(f"{found}{more}: the last cells count as blank")


def _without_lines(text: _Text, spans: dict[int, int], places: Ints) -> bytes:
    starts = text.line_starts()
    lines = sorted(places.tolist())
    return text.without([(starts[line], starts[spans.get(line, line + 1)]) for line in lines])


def _read_turned(
    text: _Text, records: list[Record], separator: str, header_row: int | None
) -> Sheet:
    top, rows = turned([record.fields for record in records])
    remove: Callable[[Ints], bytes] = partial(_without_fields, text, records[top:], separator)
    return from_grid(rows, header_row, remove, "text", separator=separator)


def _without_fields(text: _Text, records: list[Record], separator: str, places: Ints) -> bytes:
    """The file without some fields of each record, each with one separator beside it."""
    mark = re.escape(separator).encode()
    field = re.compile(rb' *(?:"(?:[^"]|"")*")?(?:(?!%b)[^\r\n])*(%b)?' % (mark, mark))
    starts, doomed, spans = text.line_starts(), set(places.tolist()), []
    for record in records:
        matches = field.finditer(text.utf8, starts[record.start], starts[record.stop])
        found = list(islice(matches, len(record.fields)))
        last_kept = max(set(range(len(found))) - doomed, default=-1)
        spans += [match.span() for at, match in enumerate(found) if at in doomed and at < last_kept]
        if last_kept < len(found) - 1:
            start = found[last_kept].start(1) if last_kept >= 0 else found[0].start()
            spans.append((start, found[-1].end()))
    return text.without(spans)


def _not_text(encoding: str, cause: object) -> str:
    if isinstance(cause, UnicodeDecodeError):
        line = cause.object.count(b"\n", 0, cause.start) + 1
        cause = f"byte {cause.object[cause.start]:#04x} on line {line}"
    return (
        f"this is not {encoding} text ({cause}), nor a workbook, Parquet or .npy: "
        "if it is text, pass --encoding, such as cp1252 or utf-16"
    )
