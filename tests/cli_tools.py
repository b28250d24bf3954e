"""Ways to call the command and its reader from tests."""

import io

import numpy as np
import openpyxl

from hcvote._cli.columns import choose_columns
from hcvote._cli.parser import make_parser
from hcvote._cli.reading import read_bytes
from hcvote._cli.reading.bystanders import check_removal

_PARSER = make_parser()


def measure(data, *arguments, name="table.csv"):
    """What the command would take from a file with this content."""
    options = _PARSER.parse_args(["detect", name, *arguments])
    reader = read_bytes(data.encode() if isinstance(data, str) else data, options)
    return choose_columns(reader, reader.sheet.find_all(options.columns), options.id)


def values(measurements):
    return np.column_stack([numbers.values for numbers in measurements.used.values()])


def without(measurements, *rows):
    sheet = measurements.sheet
    check_removal(sheet, np.array(rows, np.int64), measurements.used)
    return sheet.remove(sheet.places[list(rows)])


def workbook(*sheets):
    """An xlsx file with a sheet for each list of rows."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets, 1):
        page = book.create_sheet(f"Sheet{number}")
        for row in rows:
            page.append(row)
    return saved(book)


def saved(book):
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
