"""The rows that one fit judges: a whole table, or a group of it."""

import json
import math
import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .._input import Table
from .._types import Floats, Ints
from .fences import THRESHOLD
from .fit import Fit, Standing

_KEPT_CELLS = 1 << 20  # of a large table are copied into the result, for explanations
_TIME = re.compile(
    r"(?P<seconds>\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d)?|\d\d:\d\d:\d\d)"
    r"(?P<fraction>\.\d+)?(?P<zone>Z|[-+]\d\d:?\d\d)?"
)


class Scored(NamedTuple):
    """Where a group's rows stand, and the values of those that may need explaining."""

    label: Hashable
    fit: Fit
    rows: Ints  # positions in the input, rising
    standing: Standing
    kept_rows: Ints
    kept_values: Floats

    def values_of(self, rows: Ints) -> Floats:
        places = np.searchsorted(self.kept_rows, rows).clip(max=len(self.kept_rows) - 1)
        if (lost := self.kept_rows[places] != rows).any():
            raise ValueError(
                f"a large result keeps only its highest-scoring rows, and not row {rows[lost][0]}: "
                "to explain it, pass it to result.model.detect"
            )
        return self.kept_values[places]


def score_rows(
    label: Hashable, fit: Fit, standing: Standing, values: Floats, rows: Ints, share: float
) -> Scored:
    """Keep the rows that are flagged by default, and as many more as their `share` allows."""
    kept, count = np.arange(len(rows)), max(1, int(share * _KEPT_CELLS / values.shape[1]))
    if count < len(rows):
        scores = fit.scores(standing)
        kept = np.flatnonzero(scores >= min(THRESHOLD, np.partition(scores, -count)[-count]))
    return Scored(label, fit, rows, standing, rows[kept], values[kept])


def groups_of(table: Table) -> Iterator[tuple[Hashable, Floats, Ints]]:
    """Each group's label, values and positions in the input. Without `by` the one label is None."""
    if table.groups is None:
        yield None, table.values, table.rows
    else:
        for label, members in table.groups.items():
            yield label, table.values[members], table.rows[members]


def group_key(label: Hashable) -> str:
    """Text that names a group in a saved model. Equal numbers or times have one key in any type."""
    return json.dumps(_plain(label))


def _plain(label: Any) -> Any:
    if isinstance(label, tuple | list):
        return [_plain(part) for part in label]
    if isinstance(label, Real | np.bool_):
        number: Any = label
        return int(number) if float(number).is_integer() else _as_written(float(number))
    return label if label is None else _one_spelling(str(label))


def _as_written(number: float) -> float:
    """0.1 for the 0.10000000149011612 that a float32 widens to."""
    if abs(number) > 1 << 24 or float(f"{number:.10g}") == number:
        return number
    narrow = np.float32(number)
    # A spreadsheet keeps only 15 of the widened digits.
    return float(str(narrow)) if math.isclose(float(narrow), number, rel_tol=1e-14) else number


def _one_spelling(text: str) -> str:
    """An ISO time in UTC if it has a zone, and as a date if it is a plain midnight."""
    if (time := _TIME.fullmatch(text)) is None:
        return text
    seconds, fraction, zone = time.groups("")
    with suppress(ValueError, OverflowError):  # a time of day, or none of the calendar
        moment = datetime.fromisoformat(seconds + zone)
        seconds, zone = str(moment.astimezone(UTC) if zone else moment)[:19], zone and "Z"
    return (seconds + fraction.rstrip("0").rstrip(".") + zone).removesuffix(" 00:00:00")
