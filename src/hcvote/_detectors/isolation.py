"""What each mode makes of each leaf: its isolation, measured against that mode's fence."""

from typing import NamedTuple

import numpy as np

from .._kernels import core
from .._trees.forest import Forest
from .._types import Floats, Ints
from .fences import THRESHOLD, fences
from .glare import few_rows
from .scaling import most_say

_REACH = 0.27  # the share of the rows from which a group is a cluster and no longer outliers
_TAIL, _CALM = 0.95, 0.75
_STRETCH, _NARROW_STRETCH = 2.0, 1.0  # with few columns, isolation has a longer tail
_FLOOR = 2.0
_LINE_FLOOR, _LINE_ROWS = 9.0, 40
_VOTER_STRETCH = 3.0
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


def measure_trees(forest: Forest, breadth: float) -> Measured:
    """Isolation in every tree. `breadth` is the number of columns, counting narrow ones less."""
    widths = forest.leaves.widths
    n, n_leaves = int(widths.sum()), len(widths)
    isolation, first_step = np.empty((2, len(forest), n_leaves))
    for tree, climbed, step in zip(forest.leaf_trees, isolation, first_step, strict=True):
        core.isolate(tree._nodes, tree._distance, max(1.0, _REACH * n), climbed)
        tree._distance.take(tree._nodes[0, :n_leaves], out=step)

    ordered = _in_order(isolation, widths)
    median = _middle(ordered)
    # A wide pile of copies has no isolation, but the step to the next value still gives a scale.
    typical = np.maximum(median, _middle(_in_order(first_step, widths)))
    if n_leaves == 2 and widths.min() <= few_rows(n):
        typical /= 100  # the only step is the one to the exception
    # Distances among random points vary less with more columns. On a line, the gaps between a few
    # values vary so much that they need a margin of their own.
    line_margin = _LINE_FLOOR * n_leaves / n / (1 + n / _LINE_ROWS) / breadth**4
    floor = np.maximum(typical * (_FLOOR / np.sqrt(breadth) + line_margin), _TINY)
    stretch = _STRETCH + _NARROW_STRETCH / breadth
    return Measured(
        isolation, median, fences(ordered - median[:, None], floor, stretch, _TAIL, _CALM)
    )


def measure_scores(scores: Floats, widths: Ints) -> Measured:
    """The same for voters that are not trees, whose scores have no unit to set a floor by."""
    ordered = _in_order(scores, widths)
    median = _middle(ordered)
    excess = ordered - median[:, None]
    floor = np.maximum(np.abs(excess).max(axis=1) * 1e-6, _TINY)
    return Measured(scores, median, fences(excess, floor, _VOTER_STRETCH, _TAIL, _CALM))


def _in_order(per_leaf: Floats, widths: Ints) -> Floats:
    say = np.minimum(widths, most_say(int(widths.sum())))
    return np.sort(per_leaf.repeat(say, axis=1), axis=1)


def _middle(ordered: Floats) -> Floats:
    return ordered[:, (ordered.shape[1] - 1) // 2]
