"""A command's result as a table for people, or as CSV, JSON, Parquet or xlsx."""

import csv
import io
import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._extras import need
from .terminal import printable

_XLSX_ROWS = 1_048_575
_STYLES = {
    **dict.fromkeys(("score", "z", "self_exp", "in_exp"), ".2f"),
    **dict.fromkeys(("statistic", "critical"), ".4f"),
    **dict.fromkeys(("sd", "sd_after"), ".4g"),
    "pvalue": ".2g",
}
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?", re.ASCII)
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class Listing:
    """Records, by column. A cell is text, a number, a bool or None."""

    columns: dict[str, list[Any]]
    types: Mapping[str, type] = field(default_factory=dict)  # for columns that may have no cells
    headings: Mapping[str, str] = field(default_factory=dict)  # for people, where they differ
    blanks: Mapping[str, str] = field(default_factory=dict)  # for people, what None means

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """The records as tuples."""
        return zip(*self.columns.values(), strict=True)

    def records(self) -> list[dict[str, Any]]:
        """The records for JSON."""
        return [dict(zip(self.columns, map(_finite, row), strict=True)) for row in self.rows()]

    def for_people(self, most: int | None = None) -> list[tuple[str, bool, list[str]]]:
        """Each column that says anything: its heading, whether it is numeric, and its text."""
        return [
            (
                self.headings.get(name, name),
                any(type(cell) in (int, float) for cell in cells[:most]),
                [_for_people(cell, name) or self.blanks.get(name, "") for cell in cells[:most]],
            )
            for name, cells in self.columns.items()
            if any(cell not in (None, "") or name in self.blanks for cell in cells[:most])
        ]


@dataclass(frozen=True)
class Answer:
    """All that a command has to say."""

    headline: str
    listing: Listing
    document: Callable[[], dict[str, Any]]  # the JSON


def as_table(answer: Answer, most: int | None = None) -> str:
    """The headline, and up to `most` records in aligned columns."""
    padded = []
    for heading, is_numeric, cells in answer.listing.for_people(most):
        cells = list(map(printable, [heading, *cells]))
        widths = list(map(_width, cells))
        gaps = [" " * (widest - width) for widest in [max(widths)] for width in widths]
        pairs = zip(gaps, cells, strict=True)
        padded.append([gap + cell if is_numeric else cell + gap for gap, cell in pairs])
    lines = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    if most is not None and len(answer.listing) > most:
        lines.append(f"and {len(answer.listing) - most:,} more: --output lists them all")
    return "\n".join([printable(answer.headline), *[""] * bool(lines), *lines]) + "\n"


def as_csv(answer: Answer, separator: str = ",") -> str:
    """The records, with text that a spreadsheet would run as a formula kept as text."""
    text = io.StringIO()
    # The writer quotes a line break only if it is part of its own line ending.
    writer = csv.writer(_LineFeeds(text), delimiter=separator, lineterminator="\r\n")
    writer.writerow(map(_for_csv, answer.listing.columns))
    writer.writerows(zip(*(map(_for_csv, c) for c in answer.listing.columns.values()), strict=True))
    return text.getvalue()


@dataclass
class _LineFeeds:
    text: io.StringIO

    def write(self, record: str) -> None:
        self.text.write(record[:-2] + "\n")


def as_json(answer: Answer) -> str:
    """The document, with one record to a line."""
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    entries = []
    for key, value in answer.document().items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            entries.append(f'  "{key}": [\n    ' + ",\n    ".join(map(encode, value)) + "\n  ]")
        else:
            entries.append(f'  "{key}": {encode(value)}')
    return "{\n" + ",\n".join(entries) + "\n}\n"


def as_parquet(answer: Answer) -> bytes:
    """The records, with their types."""
    import pyarrow as pa
    import pyarrow.parquet

    types = {int: pa.int64(), float: pa.float64(), str: pa.string(), bool: pa.bool_()}
    listing, saved = answer.listing, pa.BufferOutputStream()
    columns = {
        name: pa.array(cells, types.get(listing.types.get(name, object)), from_pandas=True)
        for name, cells in listing.columns.items()
    }
    pyarrow.parquet.write_table(pa.table(columns), saved)
    return saved.getvalue().to_pybytes()


def as_xlsx(answer: Answer) -> bytes:
    """The records on one sheet, with all text stored as text."""
    if len(answer.listing) > _XLSX_ROWS:
        raise ValueError(f"xlsx holds {_XLSX_ROWS:,} rows at most: write CSV or Parquet")
    openpyxl = need("openpyxl", "cli")
    book, saved = openpyxl.Workbook(write_only=True), io.BytesIO()
    page = book.create_sheet("hcvote")
    page.freeze_panes = "A2"

    def stored(value: Any) -> Any:
        if not isinstance(value, str):
            return _finite(value)
        cell = openpyxl.cell.WriteOnlyCell(page, _NOT_IN_XML.sub("\ufffd", value))
        cell.data_type = "s"
        return cell

    for row in [answer.listing.columns, *answer.listing.rows()]:
        page.append(list(map(stored, row)))
    book.save(saved)
    return saved.getvalue()


_FILE_FORMATS: dict[str, Callable[[Answer], str | bytes]] = {
    ".csv": as_csv,
    ".tsv": lambda answer: as_csv(answer, "\t"),
    ".json": as_json,
    ".parquet": as_parquet,
    ".xlsx": as_xlsx,
    ".txt": as_table,
}


def file_writer(path: str) -> Callable[[Answer, Path], object]:
    """What writes an answer in the format of this file's extension."""
    render = _FILE_FORMATS.get(Path(path).suffix.lower())
    if render is None:
        raise ValueError(f"--output {path} must end in one of {', '.join(_FILE_FORMATS)}")

    def write(answer: Answer, draft: Path) -> None:
        content = render(answer)
        draft.write_bytes(
            content if isinstance(content, bytes) else content.encode(errors="replace")
        )

    return write


def _finite(cell: Any) -> Any:
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


def _for_people(cell: Any, name: str) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, float):
        return (
            ""
            if math.isnan(cell)
            else format(cell, _STYLES.get(name, ".6g") if abs(cell) < 1e6 else ".6g")
        )
    return "" if cell is None else str(cell)


def _for_csv(cell: Any) -> Any:
    if isinstance(cell, str):
        return "'" + cell if _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell) else cell
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return cell if cell == cell else None


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    shown = (letter for letter in text if unicodedata.category(letter) not in ("Mn", "Me", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in shown)
