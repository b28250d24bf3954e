"""What the text of one cell means: a number, a date, a missing value or a word."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

MARKS = ".,"
BLANKS = " \t\r\n\0\xa0\u2007\u2009\u202f\u200b\ufeff"
GROUP_SPACES = " \xa0\u2009\u202f'’"
BOOLEANS = {"true": 1.0, "false": 0.0}

_MISSING = frozenset(
    """na n/a n.a. n.a <na> nan -nan nat null nil none missing unknown ? - -- --- – — . .. ... \\n
    inf +inf -inf infinity +infinity -infinity ∞ -∞
    #n/a #div/0! #value! #ref! #name? #num! #null! #nv""".split()  # noqa: SIM905
)
_CURRENCY = "[$€£¥₹₽₩₪₺]|[RCA]\\$|US\\$|USD|EUR|GBP|CHF"
# The usual cell, whose mark is clear at a glance.
_POINTED = re.compile(r"-?(?:0\.[0-9]+|[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,}))")
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?([-/.]\d\d?([T ].*)?)?|\d\d?[-/.]\d\d?[-/.]\d{2,4}( .*)?|\d+:\d\d\b.*"
    r"|(\d\d?[-. ]+)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-., ]+\d.*",
    re.IGNORECASE,
)


def digits_pattern(mark: str) -> str:
    """An unsigned number whose decimal mark is `mark`. Python and Arrow both accept it."""
    other = MARKS.replace(mark, "")
    grouped = f"[1-9][0-9]{{0,2}}(?:[{other}{GROUP_SPACES}][0-9]{{3}})+"
    if other == ",":
        grouped += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # lakhs and crores
    fraction = f"(?:[{mark}][0-9]*)?"
    return f"(?:(?:{grouped}|[0-9]+){fraction}|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"


_NUMBER = {
    mark: re.compile(
        rf"(?P<open>\()?(?P<sign>[-+])?(?:(?P<currency>{_CURRENCY}) ?(?P<late_sign>-)?)?"
        rf"(?P<digits>{digits_pattern(mark)})(?P<minus>-)?"
        rf"(?: ?(?P<unit>{_CURRENCY}|[%‰°]|°?[^\W\d_]{{1,8}}[23]?(?:/[^\W\d_]{{1,4}}[23]?)?))?"
        r"(?(open)\))"
    )
    for mark in MARKS
}
_TO_FLOAT = {
    mark: str.maketrans(mark, ".", MARKS.replace(mark, "") + GROUP_SPACES) for mark in MARKS
}


class Number(NamedTuple):
    value: float
    unit: str


def as_text(cell: Any) -> str:
    """A cell of any type as trimmed text. 12.0 is '12', so that formats agree on labels."""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip(BLANKS))
    if isinstance(cell, float):
        return "" if math.isnan(cell) else repr(cell).removesuffix(".0")
    return "" if cell is None else str(cell).removesuffix(" 00:00:00")


def is_missing(text: str) -> bool:
    """Whether trimmed text is blank or a spelling of 'missing'. 'Na' is sodium."""
    return not text or (text.lower() in _MISSING and text != "Na")


def is_date(text: str) -> bool:
    """Whether trimmed text is a date or a time of day."""
    return _DATE.fullmatch(text) is not None


def read_number(text: str, mark: str) -> Number | None:
    """Trimmed text as a number with the decimal mark `mark`, or None if it is not one."""
    if not text.isascii():
        # NFKC turns full-width digits into digits, but it would turn 10² into 102 as well.
        if re.search(r"\d[⁰¹²³⁴⁵⁶⁷⁸⁹]", text):
            return None
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    match = _NUMBER[mark].fullmatch(text)
    if match is None:
        truth = BOOLEANS.get(text.lower())
        return None if truth is None else Number(truth, "")
    opened, sign, currency, late_sign, digits, minus, unit = match.groups()
    signs = [given for given in (opened, sign, late_sign, minus) if given]
    if len(signs) > 1:
        return None
    value = float(digits.translate(_TO_FLOAT[mark]))
    return Number(value if signs in ([], ["+"]) else -value, (currency or "") + (unit or ""))


def any_number(text: str) -> Number | None:
    """Trimmed text as a number with either decimal mark."""
    return read_number(text, ".") or read_number(text, ",")


def shown_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of most cells that can be read in only one way."""
    lead = sum(
        _POINTED.fullmatch(cell) is not None
        or (read_number(cell, ",") is None) - (read_number(cell, ".") is None)
        for cell in cells
        if not cell.isdecimal()
    )
    return None if lead == 0 else "." if lead > 0 else ","
