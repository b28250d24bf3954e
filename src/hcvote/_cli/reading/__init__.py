"""A file becomes a sheet of cells, and its columns numbers."""

from argparse import Namespace
from pathlib import Path

import numpy as np

from .npy import read_npy
from .numbers import NumberReader
from .parquet import read_parquet
from .sheet import Sheet
from .summaries import foot_note
from .text import read_text
from .workbook import read_workbook

FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt"), "text"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"), "workbook"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    ".npy": "npy",
}
_SIGNATURES = {
    b"PK\3\4": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PAR1\x15": "parquet",
    b"\x93NUMPY": "npy",
}


def read(options: Namespace) -> NumberReader:
    """Read the file that the options name."""
    try:
        return read_bytes(options.source.read(), options)
    except ValueError as error:
        raise ValueError(f"{options.source.name}: {error}") from None


def read_bytes(data: bytes, options: Namespace) -> NumberReader:
    """Read a file's content, in the format that its first bytes or else its name show."""
    if not data or data.isspace():
        raise ValueError("the file is empty")
    sheet = _read_sheet(data, options)
    if not len(sheet) or not sheet.columns:
        raise ValueError("the table has no data rows")
    reader = NumberReader(sheet, options.decimal)
    if sheet.format in ("text", "workbook") and reader.ends_with_sums():
        sheet.notes.append(foot_note(sheet.row(len(sheet) - 1)))
        return NumberReader(sheet.only(np.arange(len(sheet) - 1)), options.decimal)
    return reader


def _read_sheet(data: bytes, options: Namespace) -> Sheet:
    signed = (format for signature, format in _SIGNATURES.items() if data.startswith(signature))
    format = next(signed, FORMATS.get(Path(options.file).suffix.lower(), "text"))
    if format == "workbook":
        return read_workbook(data, options.sheet, options.header_row, options.transpose)
    if options.sheet is not None:
        raise ValueError("--sheet is for workbooks, and this is not one")
    if format == "text":
        layout = options.delimiter, options.decimal, options.header_row, options.transpose
        return read_text(data, options.encoding, *layout)
    return (read_parquet if format == "parquet" else read_npy)(data, options.transpose)
