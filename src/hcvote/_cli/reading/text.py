"""Delimited text: reading it, and giving it back without some records."""

import codecs
import re
from collections import Counter
from functools import partial
from itertools import accumulate, islice, pairwise

from ..._types import Ints
from .body import Body
from .cells import shown_mark
from .grid import from_grid, turned
from .layout import HEAD_ROWS, find_layout
from .records import Record, find_separator, lines_of, read_records
from .sheet import Sheet, named
from .summaries import only_records

_FLOAT = re.compile(r"[-+.eE0-9]*")


class _Text:
    """A file's bytes, and the same as UTF-8 without a byte-order mark."""

    def __init__(self, data: bytes, encoding: str) -> None:
        self.data, self.encoding = data, codecs.lookup(encoding).name
        try:
            is_ascii = self.encoding == "utf-8" and data.isascii()
            decoded = (data[:1000] if is_ascii else data).decode(encoding)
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
    data: bytes,
    encoding: str,
    separator: str | None,
    decimal: str | None,
    header_row: int | None,
    transpose: bool,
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
    layout = find_layout([record.fields for record in head], header_row, "line")
    header = None if layout.header is None else head[layout.header].fields
    names = _names(header, head[layout.first :], separator)
    first = head[layout.first - 1].stop if layout.first else 0
    offset = sum(len(line.encode()) for line in islice(lines_of(text.utf8), first))

    floats = [] if decimal == "," else _plain_floats(head[layout.first :], len(names))
    body = Body(text.utf8, offset, first, separator, len(names), floats)
    remove = partial(_without_lines, text, body.stops)
    sheet = Sheet(
        *named(names, body.columns()),
        body.places(),
        remove,
        "text",
        separator,
        layout.notes + body.notes(),
    )
    return only_records(sheet, body.stops)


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


def _plain_floats(body: list[Record], width: int) -> list[int]:
    """The columns that begin with varied numbers, clearly with a decimal point."""
    rows = [record.fields for record in body[:20] if len(record.fields) == width]
    return [
        at
        for at, cells in enumerate(zip(*rows, strict=True))
        if 2 * len(set(cells)) > len(cells)
        and shown_mark(cells[:4]) == "."
        and all(map(_FLOAT.fullmatch, cells))
    ]


def _without_lines(text: _Text, stops: dict[int, int], places: Ints) -> bytes:
    starts = text.line_starts()
    lines = sorted(places.tolist())
    return text.without([(starts[line], starts[stops.get(line, line + 1)]) for line in lines])


def _read_turned(
    text: _Text, records: list[Record], separator: str, header_row: int | None
) -> Sheet:
    top, rows = turned([record.fields for record in records])
    remove = partial(_without_fields, text, records[top:], separator)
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
