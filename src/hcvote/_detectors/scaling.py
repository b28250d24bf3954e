"""Puts every column on the scale of its ordinary values, whatever its unit, sign and origin."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._kernels import core
from .._types import Bools, Floats, Ints

_LEAP = 1.25  # spans that may part a value from the ordinary ones, when those are many
_EXTRA_LEAP = 24.0  # divided by their number: a few values say little about the range
_STRAIGHTEN = 0.6  # the part of the skew that is removed; a long tail still tells something
_STEPS = 4  # a column with fewer steps than this gets a narrower range
_GRID = 2.0**24  # scaled values are rounded, or rounding noise would reorder tied merges
_COARSE_GRID = 2.0**10  # sums of products of these are exact, in any order
_BAND = 16  # rows that stay in the cache while the others pass by


class Ranges(NamedTuple):
    """For each column, where its distinct ordinary values lie, and how many there are."""

    low: Floats
    inner_low: Floats  # the next value, so that one error cannot pass for a long tail
    median: Floats
    inner_high: Floats
    high: Floats
    distinct: Floats


def most_say(n_rows: int) -> int:
    """The most rows that one value counts for, so that a pile of zeros is not all that counts."""
    return 1 + n_rows // 40


def few_rows(n_rows: int) -> int:
    """How many rows may differ from all the rest and still be exceptions."""
    return (n_rows + 150) // 100


def ordinary_ranges(columns: Floats) -> Ranges:
    """Find the values that each column's middle reaches without a leap. One column a row."""
    ordered, out = np.array(columns, order="C"), np.empty((len(Ranges._fields), len(columns)))
    ordered.sort(axis=1)
    n, varying = ordered.shape[1], np.count_nonzero(ordered[:, 0] < ordered[:, -1])
    extra_leap = _EXTRA_LEAP * _chance(n, int(varying))
    core.ordinary_values(ordered, most_say(n), few_rows(n), _LEAP, extra_leap, out)
    return Ranges(*out)


def _chance(n_rows: int, n_columns: int) -> float:
    """How much farther a leap must be, since in some column a few rows lie close by chance.

    A gap of t times the span of k values has odds of about t ** (1 - k). Of three rows, the span
    is that of the closer two. The constants are set on clean Gaussian tables.
    """
    return 12.0 * n_columns if n_rows <= 3 else float(n_columns ** min(0.5, 12 / n_rows**2))


def coarse(fractions: Floats) -> Floats:
    """Whole numbers around 0 for the ordinary range. Values outside it count as its ends."""
    cells = fractions.clip(0, 1)
    cells -= 0.5
    cells *= _COARSE_GRID
    return np.rint(cells, out=cells)


def products(cells: Floats) -> Floats:
    """`cells @ cells.T` for whole numbers within ±_COARSE_GRID, on this thread alone."""
    rows, out = cells.astype(np.int16, order="C"), np.empty((len(cells), len(cells)))
    for top in range(0, len(cells), _BAND):
        core.multiply_rows(rows, out, top, top + _BAND)
    return out


@dataclass(frozen=True, eq=False)
class Scaling:
    """A frozen map from the user's rows to the points that the trees are grown on."""

    used: Ints  # the input's columns, in an order that their content decides
    origin: Floats
    half_range: Floats  # negative where the column is turned over; a whole range may overflow
    power: Floats
    span: Floats
    grid: float  # 0 for no rounding

    def fractions(self, values: Floats) -> Floats:
        """One row for each used column, in which the ordinary values lie from 0 to 1."""
        cells = np.empty((len(self.used), len(values)))
        core.scale_cells(
            values, self.used, self.origin, self.half_range, self.power, self.grid, cells
        )
        return cells

    def points(self, fractions: Floats) -> Floats:
        """The rows as the trees see them."""
        if not len(self.used):
            return np.zeros((fractions.shape[1], 1))
        return np.multiply(fractions.T, self.span, order="C")


def fit_scaling(values: Floats, ranges: Ranges) -> Scaling:
    """Map each varying column's ordinary range to [0, 1], with its dense end at 0.

    The other values land outside, so that one -999 cannot flatten a column. A root makes a skewed
    column less so, and a flag or short rating gets a part of the range.
    """
    used = np.flatnonzero(ranges.high / 2 > ranges.low / 2)
    low, high, ones = ranges.low[used], ranges.high[used], np.ones(len(used))
    linear = Scaling(used, low, high / 2 - low / 2, ones, ones, _GRID)
    turned, order = _orient(coarse(linear.fractions(values)))

    landmarks = linear.fractions(np.array([ranges.median, ranges.inner_low, ranges.inner_high])).T
    median, top = np.where(turned, 1 - landmarks[:2], landmarks[::2])
    # The power that would put the median midway, less for a few values, whose skew is chance.
    straight = np.log(0.5) / np.log((median / top.clip(1 / _GRID)).clip(1 / _GRID, 0.5))
    distinct = ranges.distinct[used]
    power = straight ** (_STRAIGHTEN * (1 - (8 / distinct) ** 2).clip(0))
    return Scaling(
        used[order],
        np.where(turned, high, low)[order],
        np.where(turned, -linear.half_range, linear.half_range)[order],
        power[order],
        (np.rint((distinct - 1).clip(max=_STEPS) / _STEPS * _GRID) / _GRID)[order],
        _GRID,
    )


def no_scaling(values: Floats) -> Scaling:
    """The values as they are; only absurdly large or small ones change by a power of four."""
    sizes = np.abs(values[values != 0])
    exponent = int(np.frexp(np.quantile(sizes, 0.5, method="lower"))[1]) if len(sizes) else 0
    half_unit = 2.0 ** (max(-1000, exponent) // 2 * 2 * (abs(exponent) > 100) - 1)
    ones = np.ones(values.shape[1])
    return Scaling(np.arange(len(ones)), 0 * ones, half_unit * ones, ones, ones, 0.0)


def _orient(cells: Floats) -> tuple[Bools, Ints]:
    """Which columns to turn over, and their order. Both follow from the content alone."""
    lean = cells.sum(axis=1)
    # A balanced column is turned to agree with a mark that each row has however they are turned.
    sizes = np.abs(cells)
    mark = np.einsum("i,ij->j", np.sign(lean), cells) + sizes.sum(axis=0)  # with no BLAS threads
    agreement = np.einsum("ij,j->i", cells, mark)
    sign = np.sign(np.where(lean == 0, agreement, lean))
    order = np.lexsort((agreement * sign, sizes.sum(axis=1), np.abs(lean)))
    return sign > 0, order
