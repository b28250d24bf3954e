"""What each mode makes of each leaf: its isolation, measured against that mode's fence."""

from typing import NamedTuple

import numpy as np

from .._runtime import Run
from .._trees.canonical import Leaves
from .._types import Floats, Ints
from .climbing import Climbs
from .fences import THRESHOLD, FenceRule
from .nearest import around
from .scaling import coarse, few_rows, most_say, products

_VOTER_RULE = FenceRule(tail=0.96, stretch=2.5, calm=0.8, admit=2.0)
_NEIGHBOURS, _PULL = 10, 0.6
_PROBES = 256
_TIE_BREAK = 1e-6
_TAIL_CROWDS = 7.5
_TINY = 2.0**-200


class Measured(NamedTuple):
    """Each voter's raw scores of the leaves, with their median and the fence above it."""

    raw: Floats  # voters x leaves
    median: Floats
    fence: Floats

    @property
    def strengths(self) -> Floats:
        """Scores that are 0 at the median and THRESHOLD at the fence."""
        return THRESHOLD * ((self.raw - self.median[:, None]) / self.fence[:, None])


def measure_trees(climbs: Climbs, leaves: Leaves, breadth: float) -> Measured:
    """Isolation in every tree. `breadth` is the number of columns, counting narrow ones less."""
    (isolation, first_step, crowd), widths = climbs, leaves.widths
    n, n_leaves = int(widths.sum()), len(widths)
    ordered = _in_order(isolation, widths)
    median = _middle(ordered)
    # A wide pile of copies has no isolation, but the step to the next value still gives a scale.
    step = _middle(_in_order(first_step, widths))
    typical = np.cbrt(np.maximum(median, step)) ** 2 * np.cbrt(step)
    if n_leaves == 2 and widths.min() <= few_rows(n):
        typical /= 100  # the only step is the one to the exception
    floor = np.maximum(typical * _least_margin(n, n_leaves, breadth), _TINY)
    # On a line of many rows, a whole thin tail may join the rest last, from a few crowds away.
    floor = np.maximum(floor, crowd * _TAIL_CROWDS / (1 + 400 / n) / breadth**4)
    fence = _tree_rule(breadth, _directions(leaves.points)).fences(ordered - median[:, None], floor)
    return Measured(isolation, median, fence)


def _tree_rule(breadth: float, directions: float) -> FenceRule:
    """The fewer the dimensions, the longer and more broken is the tail of ordinary isolation."""
    admit = 1.25 + 3 / min(breadth, directions) ** 2
    return FenceRule(tail=0.96, stretch=1.7 + 0.7 / breadth, calm=0.8, admit=admit)


def _directions(points: Floats) -> float:
    """In how many directions the bulk extends: the participation ratio of its covariance."""
    bulk = points[:: 1 + len(points) // _PROBES].T
    low, high = np.sort(bulk, axis=1).T[[bulk.shape[1] // 10, -1 - bulk.shape[1] // 10], :, None]
    cells = coarse((bulk.clip(low, high) - low) / ((high - low).max() + _TINY))
    cells -= np.rint(cells.mean(axis=1, keepdims=True))
    sums = products(cells if len(cells) < cells.shape[1] else cells.T)
    return float(sums.trace() ** 2 / (sums**2).sum()) if sums.any() else np.inf


def _least_margin(n: int, n_leaves: int, breadth: float) -> float:
    """How many typical isolations a row may exceed the median by through chance alone.

    Distances among random points vary less with more columns. On a line, the gaps between a few
    distinct values vary so much that they need a term of their own. The constants, like those of
    the rule, are set on simulated clean tables: see benchmarks/decisions.py.
    """
    on_a_line = 13 * n_leaves / n / (1 + n / 25) / breadth**4
    least_gap = {3: 2, 4: 4}.get(n_leaves, 1) if n < 5 else 1  # is then the typical one
    return least_gap * ((2 + 3 / n) / breadth ** (2 / 3) + on_a_line)


def measure_scores(scores: Floats, widths: Ints) -> Measured:
    """The same for voters that are not trees, whose scores have no unit to set a floor by."""
    ordered = _in_order(scores, widths)
    median = _middle(ordered)
    excess = ordered - median[:, None]
    floor = np.maximum(np.abs(excess).max(axis=1) * 1e-6, _TINY)
    return Measured(scores, median, _VOTER_RULE.fences(excess, floor))


def majority(strengths: Floats) -> Floats:
    """For each leaf, the strength that a strict majority of the voters reach."""
    return np.sort(strengths, axis=0)[(len(strengths) - 1) // 2]


def pooled(strengths: Floats, leaves: Leaves, run: Run) -> Floats:
    """Let neighbours refine the ranking on each side of the fence.

    Which side of a merge a row falls on is partly chance, so a weak score moves towards the mean
    of its neighbours'. A strong one stands alone, and gains if its neighbours are suspect too.
    """
    company = min(_NEIGHBOURS, int(leaves.widths.sum()) // 5)
    if company == 0:
        return strengths
    scores = majority(strengths)
    theirs, radius = around(leaves, scores.clip(-THRESHOLD, THRESHOLD), company, run)
    weak, strong = (THRESHOLD - scores).clip(0, 1), (scores - THRESHOLD).clip(0, 1)
    # Two rows that merge first in every tree would tie. The one with closer neighbours yields.
    tie_break = _TIE_BREAK * radius / (radius + np.sort(radius)[len(radius) // 2] + _TINY)
    return strengths + (weak * _PULL * (theirs - scores) + strong * theirs.clip(0) + tie_break)


def _in_order(per_leaf: Floats, widths: Ints) -> Floats:
    say = np.minimum(widths, most_say(int(widths.sum())))
    return np.sort(per_leaf.repeat(say, axis=1), axis=1)


def _middle(ordered: Floats) -> Floats:
    return ordered[:, (ordered.shape[1] - 1) // 2]
