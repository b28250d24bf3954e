"""Single cells so far out that no number of ordinary columns should hide them.

A distance sums over all columns, so one wrong cell among a hundred barely moves it. Three kinds of
cell are therefore judged alone: one far outside its column's ordinary range, one far off the line
that its column forms with another, and one that differs in a column where almost nothing does.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._kernels import core
from .._types import Bools, Floats, Ints
from .fences import THRESHOLD, FenceRule
from .scaling import Ranges, Scaling, coarse, few_rows, ordinary_ranges, products

_LEAST_FENCE = 0.5  # in ordinary ranges, beyond the end of one
_RULE = FenceRule(tail=0.97, stretch=2.5, calm=0.93, admit=1.25)
_FEW_VALUES = 10  # a range of so few values is half as wide as the next sample's may be
_STRONG_CORRELATION = 0.7
_LEAST_ROWS_FOR_LINES = 20
_THINNEST_LINE = 0.03  # of the columns' range, so that rounding off an exact line is no error
_LONE_DIFFERENCE = 3.0  # what a differing cell counts for in a column that has no range
_SAME_VALUE = 2.0**-46
_SAME_FLOAT32 = 2.0**-24


@dataclass(frozen=True, eq=False)
class Glare:
    """The limits for single cells. Lines number the scaling's columns, `fixed` the input's."""

    slack: Floats  # for each scaled column
    line_first: Ints
    line_second: Ints
    line_slope: Floats
    line_low: Floats  # the ordinary range of first - slope * second
    line_high: Floats
    line_slack: Floats
    fixed: Ints
    fixed_value: Floats
    fence: float

    def scores(self, values: Floats, fractions: Floats, scaling: Scaling) -> Floats:
        """The least score that each row gets from every mode; -inf unless a cell glares."""
        ratio = self.excess(values, fractions, scaling).max(axis=0, initial=0) / self.fence
        return np.where(ratio > 1, THRESHOLD * np.sqrt(ratio), -np.inf)

    def culprits(self, values: Floats, scaling: Scaling) -> list[list[int]]:
        """For each row, the input's columns that glare: a line's two, or each on its own."""
        lines = zip(scaling.used[self.line_first], scaling.used[self.line_second], strict=True)
        sources = [*zip(scaling.used), *zip(self.fixed), *lines]
        n_single = len(scaling.used) + len(self.fixed)
        culprits = []
        for excess in self.excess(values, scaling.fractions(values), scaling).T:
            # A cell far outside its range is off every line too, which says nothing new.
            singles = np.flatnonzero(excess[:n_single] > self.fence)
            found = singles if len(singles) else np.flatnonzero(excess > self.fence)
            found = found[np.argsort(-excess[found], kind="stable")]
            columns = (int(column) for source in found for column in sources[source])
            culprits.append(list(dict.fromkeys(columns)))
        return culprits

    def excess(self, values: Floats, fractions: Floats, scaling: Scaling) -> Floats:
        """How far each row is outside each limit, in ranges: columns, fixed columns, lines."""
        used, singles = len(fractions), len(fractions) + len(self.fixed)
        excess = np.empty((singles + len(self.line_first), len(values)))
        # Here the rest of the skew goes too: far out in a long tail is no error.
        core.measure_outside(fractions, scaling.power, self.slack, excess[:used])
        excess[used:singles] = self._off_fixed(values, scaling) * _LONE_DIFFERENCE
        offset = _offsets(fractions, self.line_first, self.line_second, self.line_slope)
        off_line = np.maximum(offset - self.line_high[:, None], self.line_low[:, None] - offset)
        np.divide(off_line, self.line_slack[:, None], out=excess[singles:])
        return excess

    def _off_fixed(self, values: Floats, scaling: Scaling) -> Bools:
        """A float32 read back from text is the same value, unless the column showed such steps."""
        steps = np.full(values.shape[1], np.inf)
        steps[scaling.used] = np.abs(scaling.half_range) / 1024
        rounding = np.minimum(_SAME_FLOAT32 * np.abs(self.fixed_value), steps[self.fixed])
        return _differs(values.T[self.fixed], self.fixed_value, rounding)


def fit_glare(
    values: Floats, fractions: Floats, ranges: Ranges, scaling: Scaling, sampled: bool
) -> Glare:
    """Find the limits. The fence widens where many cells pass them, as in heavy-tailed columns."""
    distinct = ranges.distinct[scaling.used]
    first, second, slope = _lines(fractions, distinct)
    offsets = ordinary_ranges(_offsets(fractions, first, second, slope))
    line_range = np.maximum(offsets.high - offsets.low, _THINNEST_LINE)
    glare = Glare(
        1 + _FEW_VALUES / distinct,
        first,
        second,
        slope,
        offsets.low,
        offsets.high,
        line_range * (1 + _FEW_VALUES / len(values)),
        *_fixed_columns(values, ranges, sampled),
        fence=_LEAST_FENCE,
    )
    excess = np.sort(glare.excess(values, fractions, scaling).max(axis=0, initial=0))
    return replace(glare, fence=_RULE.fences(excess[None], _LEAST_FENCE).item())


def no_glare(n_columns: int) -> Glare:
    """For unscaled columns, whose sizes the user wants to count."""
    nowhere, nothing = np.empty(0, np.int64), np.empty(0)
    slack = np.full(n_columns, np.finfo(float).max)
    return Glare(slack, nowhere, nowhere, nothing, nothing, nothing, nothing, nowhere, nothing, 1.0)


def _offsets(fractions: Floats, first: Ints, second: Ints, slope: Floats) -> Floats:
    return fractions[first] - slope[:, None] * fractions[second]


def _differs(columns: Floats, value: Floats, rounding: Floats | float = 0) -> Bools:
    margin = np.maximum(_SAME_VALUE * np.abs(value), rounding)
    return np.abs(columns / 2 - value[:, None] / 2) > margin[:, None]


def _lines(fractions: Floats, distinct: Floats) -> tuple[Ints, Ints, Floats]:
    """Pair each column of many values with the one that it follows most closely, if any does."""
    rich, n = np.flatnonzero(distinct >= _FEW_VALUES), fractions.shape[1]
    # Among as many columns as rows, some are correlated by chance.
    if n < _LEAST_ROWS_FOR_LINES or not 2 <= len(rich) <= n / 2:
        return rich[:0], rich[:0], np.empty(0)
    cells = coarse(fractions[rich])
    covariance = n * products(cells) - np.outer(cells.sum(axis=1), cells.sum(axis=1))
    spread = np.sqrt(covariance.diagonal())
    strength = np.abs(covariance) / np.outer(spread, spread) - np.eye(len(rich))
    strong = np.flatnonzero(strength.max(axis=1) > _STRONG_CORRELATION)
    pairs = np.sort([strong, strength[strong].argmax(axis=1)], axis=0)
    first, second = np.divmod(np.unique(pairs[0] * len(rich) + pairs[1]), len(rich))
    # Unlike a regression's slope, the ratio of spreads is not pulled flat by rows off the line.
    slope = np.sign(covariance[first, second]) * spread[first] / spread[second]
    return rich[first], rich[second], slope


def _fixed_columns(values: Floats, ranges: Ranges, sampled: bool) -> tuple[Ints, Floats]:
    """The columns that hold one value in all rows, or in all but a few, and that value."""
    # Where some values are set aside, the rest already give a range to judge them by.
    whole = (values.min(axis=0) == ranges.low) & (values.max(axis=0) == ranges.high)
    few = few_rows(len(values))
    candidates = np.flatnonzero((ranges.distinct == 1) | (whole & (ranges.distinct <= few + 1)))
    columns = values.T[candidates]
    usual = np.partition(columns, len(values) // 2, axis=1)[:, len(values) // 2]
    differs = _differs(columns, usual)
    counts = differs.sum(axis=1)
    fixed = counts <= few
    if differs[fixed].any(axis=0).sum() > few:
        # Rare values are commonplace in this table, and a sample has not seen them all.
        fixed = (counts == 0) & (not sampled)
    return candidates[fixed], usual[fixed]
