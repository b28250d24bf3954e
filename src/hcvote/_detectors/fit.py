"""The frozen fit of one table or group, and where any row stands in it."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._input import Origin, Table
from .._runtime import Run
from .._trees.canonical import canonical_leaves
from .._trees.forest import Forest
from .._trees.metrics import check_defined
from .._trees.modes import Mode
from .._types import Bools, Floats, Ints
from .climbing import UngrownForest, climb
from .fences import THRESHOLD
from .glare import Glare, fit_glare, no_glare
from .isolation import majority, measure_scores, measure_trees, pooled
from .nearest import LeafIndex
from .scaling import Scaling, fit_scaling, no_scaling, ordinary_ranges
from .voters import AnyVoter, Voter, leaf_scores, tree_modes

# New rows are measured against these two, whichever modes vote.
_YARDSTICKS = (Mode("single", "euclidean"), Mode("average", "euclidean"))
_TIE_BREAK = 0.02  # of the distance to the nearest leaf always counts, so that rows rarely tie
_CHUNK_CELLS = 1 << 17  # scaled at a time, to stay in the cache


class Standing(NamedTuple):
    """Each mode gives a row its leaf's strength plus `surplus`, and at least `glare`."""

    leaf: Ints
    surplus: Floats
    glare: Floats


@dataclass(frozen=True, eq=False)
class Fit:
    """All that scoring needs of the trees. There is a leaf for each distinct scaled row."""

    scaling: Scaling
    glare: Glare
    rows: Floats  # a row of each leaf, in the user's units
    widths: Ints
    positions: Ints  # of those rows in the fitted input
    strengths: Floats  # modes x leaves
    elbow_room: Floats  # how far from a leaf a new row may lie and be no more isolated
    fence: float  # the distance beyond that which adds THRESHOLD to a score

    @cached_property
    def leaf_scores(self) -> Floats:
        """Each leaf's score, before any glare."""
        return majority(self.strengths)

    @cached_property
    def leaf_glare(self) -> Floats:
        """The least score of each leaf's row."""
        return self.glare.scores(self.rows, self.scaling.fractions(self.rows), self.scaling)

    @cached_property
    def points(self) -> Floats:
        """The leaves as the trees saw them."""
        return self.scaling.points(self.scaling.fractions(self.rows))

    @cached_property
    def _index(self) -> LeafIndex:
        return LeafIndex(self.points)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def place(self, values: Floats, run: Run) -> Standing:
        """Where rows stand, each on its own. A fitted row stands exactly at its leaf."""
        n, index = len(values), self._index
        leaf, (surplus, glare) = np.empty(n, np.int64), np.empty((2, n))
        step = max(64, _CHUNK_CELLS // values.shape[1])

        def place_range(start: int, stop: int) -> None:
            for first in range(start, stop, step):
                chunk = slice(first, min(stop, first + step))
                fractions = self.scaling.fractions(values[chunk])
                glare[chunk] = self.glare.scores(values[chunk], fractions, self.scaling)
                points = self.scaling.points(fractions)
                leaf[chunk], distance = index.nearest(points)
                beyond = np.maximum(distance - self.elbow_room[leaf[chunk]], _TIE_BREAK * distance)
                surplus[chunk] = beyond * (THRESHOLD / self.fence)

        run.over_range(place_range, n, values.size * (2e-8 + len(self.rows) * 2e-11))
        return Standing(leaf, surplus, glare)

    def scores(self, standing: Standing) -> Floats:
        """Each row's score."""
        return np.maximum(self.leaf_scores[standing.leaf] + standing.surplus, standing.glare)

    def ballots(self, standing: Standing, threshold: float) -> tuple[Ints, Bools]:
        """The rows that have any vote, and the ballots for those."""
        leaf, surplus, glare = standing
        glares = glare > threshold
        rows = np.flatnonzero((self.strengths.max(axis=0)[leaf] + surplus > threshold) | glares)
        return rows, (self.strengths[:, leaf[rows]] + surplus[rows] > threshold) | glares[rows]


def fit_rows(
    values: Floats,
    positions: Ints,
    voters: tuple[AnyVoter, ...],
    scale: bool,
    sample_size: int,
    sampled: bool,
    run: Run,
) -> tuple[Fit, Forest, Standing]:
    """Grow the trees on these rows. Returns the fit, the trees and the rows' own standing."""
    ranges = ordinary_ranges(values.T)
    scaling = fit_scaling(values, ranges) if scale else no_scaling(values)
    fractions = scaling.fractions(values)
    points = scaling.points(fractions)
    if scale:
        glare, spans = fit_glare(values, fractions, ranges, scaling, sampled), scaling.span
    else:
        glare, spans = no_glare(values.shape[1]), ranges.high / 2 - ranges.low / 2
    breadth = float(((spans / spans.max()) ** 2).sum()) if spans.any() else 1.0

    modes, leaves = tree_modes(voters), canonical_leaves(points, run)
    try:
        for mode in modes:
            check_defined(Table(points, positions, Origin(0)), mode.metric)
    except ValueError as error:
        raise ValueError(f"{error}{' once scaled: pass scale=False' * scale}") from None
    all_modes = (*modes, *(mode for mode in _YARDSTICKS if mode not in modes))
    climbs, grown = climb(leaves, all_modes, sample_size, run)
    trees = measure_trees(climbs, leaves, breadth)
    strengths = {mode.name: own for mode, own in zip(all_modes, trees.strengths, strict=True)}
    for voter in voters:
        if isinstance(voter, Voter):
            scores = leaf_scores(voter, leaves)[None]
            strengths[voter.name] = measure_scores(scores, leaves.widths).strengths[0]

    single, average = map(all_modes.index, _YARDSTICKS)
    firsts = leaves.order[leaves.starts]
    fit = Fit(
        scaling,
        glare,
        values[firsts],
        leaves.widths,
        positions[firsts],
        pooled(np.array([strengths[voter.name] for voter in voters]), leaves, run.part(0)),
        trees.raw[single].copy(),
        float(trees.fence[average]),
    )
    glare_scores = glare.scores(values, fractions, scaling)
    forest = (Forest if grown else UngrownForest)(modes, leaves, grown[: len(modes)])
    return fit, forest, Standing(leaves.of_row, np.zeros(len(values)), glare_scores)
