"""Which columns are measurements, which one names the rows, and what keeps a row unscored."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from .._input import Columns
from .._result import counted
from .._types import Bools, Floats, Ints
from .reading.cells import any_number, is_date
from .reading.numbers import NumberReader, Numbers
from .reading.sheet import DATES, ID, Sheet, listed, name_words

# Matched against a name's words, joined by spaces.
_ID_NAME = re.compile(
    r"(.* )?(id|ids|uid|uuid|guid|zip|zipcode|postcode|code|phone|sku|isbn|ean|barcode|fips)"
    r"|id .*|index level \d+|unnamed 0|(user|customer|order|patient|sample|subject|row|item)id"
)
_MAYBE_ID_NAME = re.compile(
    r"(.* )?(no|nr|num|number|key|#|№)|index|idx|row|rownames|obs|serial|record|case|ref|reference"
    r"|sample|subject|patient|participant|customer|client|account|order|invoice|employee|student"
    r"|user|member|ticket|part|product|transaction"
)
_QUANTITY_NAME = re.compile(  # anything may be numbered, but few numbers are measured
    r"(.* )?(cells?|particles?|copy|colony|reads?|total|mean|average|probable|wave|acid|iodine"
    r"|octane|cetane|falling|hardness|reynolds|mach|nusselt|prandtl|rayleigh|p[eé]clet|weber"
    r"|grashof|sherwood|schmidt|sunspot) (no|number)"
)
_DATE_NAME = re.compile(r"(.* )?(date|datum|datetime|timestamp)( .*)?|.* at")
_MAYBE_DATE_NAME = re.compile(r"time|ts|epoch|day|when|start|end|due|[a-z]{3,}ed( on)?")
_YEAR_NAME = re.compile(r"year|yr|jahr")
_CELLS_LISTED = 5

TEXT, COUNTER, CONSTANT = "text", "row numbers", "constant"
UNASKED = "not asked for"


@dataclass(frozen=True, eq=False)
class Measurements:
    """The numeric columns that a command works on, and how to speak of their rows."""

    sheet: Sheet
    used: dict[str, Numbers]
    left_out: dict[str, str]  # column name -> why
    id: str | None

    @cached_property
    def columns(self) -> Columns:
        """The used columns, with NaN for blanks and strays."""
        return Columns({name: numbers.values for name, numbers in self.used.items()})

    @cached_property
    def table(self) -> pa.Table:
        """The same for results that make tables, which take their input's type."""
        return pa.table(self.columns)

    @cached_property
    def complete(self) -> Bools:
        """True for each row with a number in every used column."""
        complete = np.ones(len(self.sheet), bool)
        for numbers in self.used.values():
            complete[numbers.gaps] = False
        return complete

    def ids(self, rows: Ints) -> list[str] | list[None]:
        """The ID of each of these rows."""
        return [None] * len(rows) if self.id is None else self.sheet.texts(self.id, rows)

    def name_rows(self, rows: Ints) -> list[str]:
        """'row 7 (A-12)' for each of these rows."""
        pairs = zip(rows.tolist(), self.ids(rows), strict=True)
        return [f"row {row + 1}" + (f" ({id})" if id else "") for row, id in pairs]

    def gaps(self, rows: Ints) -> list[str]:
        """What each of these rows lacks; '' for a complete one."""
        found: list[list[str]] = [[] for _ in rows]
        for name, numbers in self.used.items():
            if len(lacking := np.flatnonzero(np.isnan(numbers.values[rows]))):
                strays = np.isin(rows[lacking], numbers.strays)
                cells = self.sheet.texts(name, rows[lacking])
                for at, stray, cell in zip(lacking.tolist(), strays, cells, strict=True):
                    found[at].append(f"{name} is {_quoted(cell) if stray else 'missing'}")
        return list(map(listed, found))

    def notes(self) -> list[str]:
        """How the file was read: the columns used and left out, and the stray cells."""
        notes = [*self.sheet.notes, f"columns used: {listed(list(self.used), 40)}"]
        if left_out := [f"{name} ({why})" for name, why in self.left_out.items() if why != UNASKED]:
            notes.append(f"left out: {listed(left_out, 40)}")
        for name, numbers in self.used.items():
            if count := len(numbers.strays):
                rows = numbers.strays[:_CELLS_LISTED]
                cells = zip(self.sheet.texts(name, rows), self.name_rows(rows), strict=True)
                shown = ", ".join(f"{_quoted(cell)} in {row}" for cell, row in cells)
                more = f" and {count - len(rows):,} more" if count > len(rows) else ""
                notes.append(f"not a number in column {name}: {shown}{more}")
        return notes


def choose_columns(
    reader: NumberReader,
    wanted: Sequence[str] | None,
    id: str | None,
    *,
    groups: Collection[str] = (),
    excluded: Sequence[str] = (),
    keep_constants: bool = False,
) -> Measurements:
    """Take the wanted columns as they are, or else those that look like measurements."""
    sheet = reader.sheet
    id = None if id is None else sheet.find(id)
    left_out = dict.fromkeys(sheet.find_all(excluded), "excluded")
    left_out |= dict.fromkeys(groups, "names the groups") | ({id: ID} if id else {})
    if wanted:
        used = {
            name: _required(reader, name) for name in wanted if left_out.get(name) != "excluded"
        }
        left_out = {name: left_out.get(name, UNASKED) for name in sheet.columns}
    else:
        left_out = {name: left_out.get(name) or _objection(reader, name) for name in sheet.columns}
        spared = {"", CONSTANT} if keep_constants else {""}
        if not spared & set(left_out.values()):
            spared = {COUNTER, CONSTANT}  # dull, but the only numbers there are
        used = {name: _required(reader, name) for name, why in left_out.items() if why in spared}
        for name in _too_empty(used, len(sheet)):
            blank = len(used.pop(name).gaps)
            left_out[name] = f"no number in {blank:,} of {counted(len(sheet), 'row')}"
    left_out = {name: why for name, why in left_out.items() if name not in used}
    if not used:
        found = listed([f"{name} ({why})" for name, why in left_out.items()])
        raise ValueError(
            f"found no column of measurements among {found}: "
            "name some with --columns, or check --delimiter and --header-row"
        )
    return Measurements(sheet, used, left_out, id or _naming_column(reader, left_out))


def _required(reader: NumberReader, name: str) -> Numbers:
    numbers = reader.numbers(name)
    if numbers is None:
        words = [cell for cell in reader.sheet.sample(name) if not any_number(cell)]
        cause = f"it holds {_quoted(words[0])}" if words else "its units differ"
        raise ValueError(f"column {name!r} is not numeric: {cause}")
    return numbers


def _objection(reader: NumberReader, name: str) -> str:
    """Why a column is no measurement, or '' if it is one."""
    sheet, words = reader.sheet, " ".join(name_words(name))
    if name in sheet.kinds:
        return sheet.kinds[name]
    numbers = reader.numbers(name)
    if numbers is None or _are_codes(sheet, name, numbers):
        return ID if _ID_NAME.fullmatch(words) else _kind_of_text(sheet, name)
    values = np.delete(numbers.values, numbers.gaps) if len(numbers.gaps) else numbers.values
    if not len(values):
        return "empty"
    if _is_date_column(words, values):
        return DATES
    if _are_whole(values) and (kind := _kind_of_label(sheet, name, words, values)):
        return kind
    is_constant = values[0] == values[-1] and values.min() == values.max()
    return CONSTANT if is_constant and not len(numbers.strays) else ""


def _are_codes(sheet: Sheet, name: str, numbers: Numbers) -> bool:
    """Whether the words among numbers are too many and too varied to be slips or '<0.5'."""
    if len(numbers.strays) < len(sheet) / 5:
        return False
    return (
        len({cell for cell in sheet.texts(name, numbers.strays[:200]) if cell[0] not in "<>"}) > 10
    )


def _kind_of_text(sheet: Sheet, name: str) -> str:
    sample = sheet.sample(name)
    if not sample:
        return "empty"
    if 2 * sum(map(is_date, sample)) >= len(sample):
        return DATES
    numbers = sum(number is not None and not number.unit for number in map(any_number, sample))
    return (
        f"{TEXT}; {numbers / len(sample):.0%} of it is numbers"
        if 10 * numbers > len(sample)
        else TEXT
    )


def _is_date_column(words: str, values: Floats) -> bool:
    """Whether numbers are spreadsheet serial dates, Unix times or years, by name and by size."""
    if _YEAR_NAME.fullmatch(words):
        spans = [(1000.0, 2200.0)]
    elif _DATE_NAME.fullmatch(words) and "to date" not in words:
        spans = [(1e4, 6e4), (19e6, 22e6), (1e8, np.inf)]  # serial, as 20240131, Unix
    elif _MAYBE_DATE_NAME.fullmatch(words):
        spans = [(4e4, 5e4), (1e9, 2.2e9), (1e12, 2.2e12)]
    else:
        return False
    low, high = np.percentile(values, [10, 90], method="nearest")
    return any(least <= low and high <= most for least, most in spans)


def _are_whole(values: Floats) -> bool:
    return values.item(0).is_integer() and bool((values == np.floor(values)).all())


def _kind_of_label(sheet: Sheet, name: str, words: str, values: Floats) -> str:
    """ID or COUNTER if whole numbers only label their rows."""
    if _ID_NAME.fullmatch(words) and not re.search(r"\b(of|per|by) \w+$", words):
        return ID
    if name == next(iter(sheet.columns)) and sheet.columns[name].type == pa.string():
        padded = any(re.fullmatch(r"0\d{2,}", cell) for cell in sheet.sample(name))
        if padded and _are_distinct(values):
            return ID
    is_index = name == "column 1" and len(sheet.columns) > 1 and "column 2" not in sheet.columns
    if (is_index or _may_name_ids(sheet, words)) and _are_distinct(values):
        return ID
    if sheet.format == "npy" or re.fullmatch(r"[xyz]\d*", words):
        return ""  # coordinates, however regular
    # A counter may have gaps, where rows were removed.
    is_dense = len(values) >= 5 and values.max() - values.min() < 1.25 * len(values) - 1
    in_order = bool((np.diff(values) > 0).all()) if is_dense and len(values) < 10 else True
    return COUNTER if is_dense and in_order and _are_distinct(values) else ""


def _may_name_ids(sheet: Sheet, words: str) -> bool:
    if words == "no":  # or nitric oxide
        return not any(re.match(r"NO[2xX₂]|O3", name) for name in sheet.columns)
    return bool(_MAYBE_ID_NAME.fullmatch(words)) and not _QUANTITY_NAME.fullmatch(words)


def _are_distinct(values: Floats) -> bool:
    return all(bool(np.diff(np.sort(part)).all()) for part in (values[:1000], values))


def _too_empty(used: dict[str, Numbers], n_rows: int) -> list[str]:
    """The columns to give up, emptiest first, so that half of the rows or more can be scored."""
    gaps_by_row = np.zeros(n_rows, np.int64)
    for numbers in used.values():
        gaps_by_row[numbers.gaps] += 1
    given_up = []
    for name in sorted(used, key=lambda name: -len(used[name].gaps))[:-1]:
        if len(used[name].gaps) <= n_rows / 10 or np.count_nonzero(gaps_by_row) <= n_rows / 2:
            break
        given_up.append(name)
        gaps_by_row[used[name].gaps] -= 1
    return given_up


def _naming_column(reader: NumberReader, left_out: dict[str, str]) -> str | None:
    """The column that best tells rows apart: an ID, else short text, a counter or dates."""
    sheet = reader.sheet
    kinds = {
        name: _objection_to_unused(reader, name) if why == UNASKED else why
        for name, why in left_out.items()
    }
    for name in kinds:  # what is left of pandas' row numbers after a filter
        if name.startswith("__index_level_") and pa.types.is_integer(sheet.columns[name].type):
            kinds[name] = COUNTER
    for kind in ID, TEXT, COUNTER, DATES:
        names = [name for name, why in kinds.items() if why.partition(";")[0] == kind]
        for name in sorted(names, key=lambda name: name_words(name) not in (["id"], ["name"])):
            if _tells_rows_apart(sheet, name):
                return name
    return None


def _tells_rows_apart(sheet: Sheet, name: str) -> bool:
    cells = sheet.texts(name, np.arange(min(len(sheet), 500)))
    return len(set(cells) - {""}) >= 0.8 * len(cells) and sum(map(len, cells)) <= 60 * len(cells)


def _objection_to_unused(reader: NumberReader, name: str) -> str:
    try:
        return _objection(reader, name)
    except ValueError:  # its decimal mark is unclear, which need not stop the command
        return ""


def _quoted(cell: str) -> str:
    return repr(cell if len(cell) <= 30 else cell[:27] + "...")
