"""Why a row stands out, in the user's own units and column names."""

from collections.abc import Hashable
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

import numpy as np

from .._extras import need
from .._input import Origin
from .._types import Bools, Floats, Ints
from .fit import Fit
from .nearest import LeafIndex
from .scaling import ordinary_ranges

_MOST_COLUMNS = 3
_SHARE_OF_WIDEST = 0.5  # a column is named if its gap is this much of the widest
_SHARE_IF_UNHEARD_OF = 0.3
_UNHEARD_OF = 3  # times as much counts the gap of a value beyond all ordinary ones
_ROWS_SHOWN = 50


class Difference(NamedTuple):
    """A column that sets a row apart."""

    column: str
    value: float
    typical: float  # the median of the ordinary rows
    low: float  # the range of their ordinary values
    high: float
    nearest: float  # the value in the nearest ordinary row

    def __str__(self) -> str:
        # Enough digits to tell the numbers apart, as timestamps and near misses need.
        numbers = self[1:]
        digits = next(
            digits
            for digits in range(4, 18)
            if len({f"{x:.{digits}g}" for x in numbers[:4]}) == len(set(numbers[:4]))
        )
        value, typical, low, high, nearest = (_number(x, digits) for x in numbers)
        if self.low == self.high:
            return f"{self.column} is {value} (otherwise {typical})"
        beside = f"; {nearest} in the most similar row" * (self.low <= self.value <= self.high)
        return f"{self.column} is {value} (typically {typical}, from {low} to {high}{beside})"


class Contrast(NamedTuple):
    """A row beside the ordinary ones."""

    differences: tuple[Difference, ...] = ()
    nearest: int | None = None
    group: Hashable = None


@dataclass(frozen=True, repr=False)
class Explanation:
    """Why one row stands out."""

    row: int  # its position
    label: str  # its position, with its index label where that says more
    score: float
    modes: tuple[str, ...]  # the names of those that voted for it
    differences: tuple[Difference, ...]  # the columns that set it apart, most telling first
    nearest: int | None  # the position of the nearest ordinary row in the fitted table
    group: Hashable  # its label under `by`

    @property
    def votes(self) -> int:
        """How many modes voted for the row."""
        return len(self.modes)

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns that set the row apart."""
        return tuple(difference.column for difference in self.differences)

    @property
    def reason(self) -> str:
        """The differences as one line of text."""
        return "; ".join(map(str, self.differences)) or "no single column sets it apart"

    def __repr__(self) -> str:
        group = "" if self.group is None else f" in group {self.group}"
        nearest = "" if self.nearest is None else f", nearest ordinary row {self.nearest}"
        votes = f"{self.votes} vote{'s' * (self.votes != 1)}"
        return f"{self.label}{group}: {self.reason} [score {self.score:.3g}, {votes}{nearest}]"


class Explanations(tuple[Explanation, ...]):
    """One `Explanation` for each row asked about. It prints as one line a row."""

    __slots__ = ()

    def to_frame(self) -> Any:
        """A pandas table with one row for each explanation."""
        names = ("row", "score", "votes", "reason", "columns", "nearest", "modes", "group")
        cells = [[getattr(explanation, name) for name in names] for explanation in self]
        return need("pandas").DataFrame(cells, columns=names)

    def _lines(self) -> list[str]:
        hidden = len(self) - _ROWS_SHOWN
        lines = [*map(repr, self[:_ROWS_SHOWN]), *[f"and {hidden:,} more"] * (hidden > 0)]
        return lines or ["no outliers to explain"]

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_html_(self) -> str:
        return "<ul>" + "".join(f"<li>{escape(line)}</li>" for line in self._lines()) + "</ul>"


def contrast_rows(
    values: Floats,
    points: Floats,
    used: Ints,
    culprits: list[list[int]],
    ordinary: "Ordinary",
    origin: Origin,
) -> list[Contrast]:
    """Set rows beside the nearest ordinary ones. `points` holds their `used` columns, scaled.

    A row's `culprits` are named if it has any, else the columns with the widest scaled gaps. Other
    values well beyond all ordinary ones follow.
    """
    nearest = ordinary.nearest(points)
    unheard_of = (points < ordinary.points.min(axis=0)) | (points > ordinary.points.max(axis=0))
    gaps = np.abs(points - ordinary.points[nearest]) * np.where(unheard_of, _UNHEARD_OF, 1)
    gaps = gaps[:, : len(used)]
    widest = np.argsort(-gaps, axis=1, kind="stable")[:, :_MOST_COLUMNS]
    top = np.take_along_axis(gaps, widest, axis=1)
    telling = (top >= _SHARE_OF_WIDEST * top[:, :1]) & (top > 0)
    extreme = np.take_along_axis(unheard_of, widest, axis=1)
    extreme &= top >= _SHARE_IF_UNHEARD_OF * top[:, :1]
    named = []
    for glaring, by_gap, wide, far in zip(culprits, used[widest], telling, extreme, strict=True):
        others = by_gap[far if glaring else wide | far].tolist()
        named.append(list(dict.fromkeys(glaring + others))[:_MOST_COLUMNS])

    columns = sorted({column for row in named for column in row})
    crowd = ordinary.rows.T[columns].repeat(ordinary.widths, axis=1)
    ranges, typical = ordinary_ranges(crowd), np.quantile(crowd, 0.5, axis=1, method="lower")
    usual = dict(zip(columns, np.c_[typical, ranges.low, ranges.high].tolist(), strict=True))

    def difference(column: int, row: Floats, beside: Floats) -> Difference:
        typical, low, high = usual[column]
        return Difference(
            origin.column(column), row.item(column), typical, low, high, beside.item(column)
        )

    return [
        Contrast(
            tuple(difference(column, row, ordinary.rows[leaf]) for column in columns),
            ordinary.positions.item(leaf),
        )
        for row, leaf, columns in zip(values, nearest.tolist(), named, strict=True)
    ]


class Ordinary(NamedTuple):
    """The distinct rows that outliers are compared with."""

    rows: Floats
    points: Floats
    widths: Ints
    positions: Ints

    def only(self, chosen: Bools) -> "Ordinary":
        return Ordinary._make(array[chosen] for array in self)

    def nearest(self, points: Floats) -> Ints:
        """A row that is among these, and has no copy, is not its own neighbour."""
        index = LeafIndex(self.points)
        nearest, distance = index.nearest(points)
        own = (distance == 0) & (self.widths[nearest] == 1)
        if own.any() and len(self.points) > 1:
            nearest[own] = index.nearest(points[own], besides=nearest[own])[0]
        return nearest


def contrast_with_fit(values: Floats, fit: Fit, calm: Bools, origin: Origin) -> list[Contrast]:
    """Set rows beside the `calm` leaves of a fit."""
    scaling = fit.scaling
    return contrast_rows(
        values,
        scaling.points(scaling.fractions(values)),
        scaling.used,
        fit.glare.culprits(values, scaling),
        Ordinary(fit.rows, fit.points, fit.widths, fit.positions).only(calm),
        origin,
    )


def _number(value: float, digits: int) -> str:
    """Short, but with no exponent for the sizes that people write out."""
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:.{digits}g}"
