"""How far each leaf climbs in the trees: of all rows, or of the hands that they are dealt into.

A tree measures every column of every pair, so k hands cost a k-th of one tree of all rows. Every
row is still measured in every column by every mode. Each metric gets a deal of its own, so that
the luck of one deal does not sway the vote.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .._kernels import core
from .._runtime import Run
from .._trees.canonical import Leaves
from .._trees.forest import Forest, grow_forest
from .._trees.growing import bytes_for, seconds_for
from .._trees.metrics import is_compiled
from .._trees.modes import Job, Mode, jobs_for
from .._trees.tree import Tree
from .._types import Floats, Ints

_REACH = 0.25  # the share of the rows from which a group is a cluster and no longer outliers
_NARROW = 12  # columns, up to which trees of all rows are cheap enough
_MERGING = 80  # columns cost as much to measure as a pair costs the linkages
_AFFORDED = 60  # such columns, for each pair of a whole sample
_LEAST_HAND = 128


class Climbs(NamedTuple):
    """What the trees say, mode by mode."""

    isolation: Floats  # modes x leaves
    first_step: Floats
    crowd: Floats  # the distance at which the first cluster outgrows the reach


@dataclass(frozen=True, eq=False, repr=False)
class UngrownForest(Forest):
    """Where hands voted, a mode's tree of all rows is grown when it is first asked for."""

    _grown: dict[int, Tree] = field(default_factory=dict)

    def _leaf_tree(self, place: int) -> Tree:
        if place not in self._grown:
            (self._grown[place],) = grow_forest(
                self.leaves, (self.modes[place],), Run(1)
            ).leaf_trees
        return self._grown[place]


def climb(
    leaves: Leaves, modes: tuple[Mode, ...], sample_size: int, run: Run
) -> tuple[Climbs, list[Tree]]:
    """The climbs, and the trees of all leaves if those were grown."""
    count = _count_hands(leaves, modes, sample_size)
    if count == 1:
        forest = grow_forest(leaves, modes, run)
        return _climbs_in(forest), forest.leaf_trees

    def play(hand: _Hand, part: Run) -> Climbs:
        rows = np.arange(len(hand.widths)).repeat(hand.widths)
        own = Leaves(leaves.points[hand.leaves], hand.widths, np.arange(len(rows)), rows)
        return _climbs_in(grow_forest(own, tuple(modes[i] for i in hand.job.places), part))

    hands, (n, columns) = list(_deal(leaves, jobs_for(modes), count)), leaves.points.shape
    seconds = [seconds_for(len(h.leaves), columns, 3) * h.job.relative_cost for h in hands]
    need = bytes_for(max(len(hand.leaves) for hand in hands), columns)
    (isolation, first_step), crowd = np.zeros((2, len(modes), n)), np.zeros(len(modes))
    for hand, found in zip(hands, run.map_in_memory(play, hands, seconds, need), strict=True):
        cells, share = (
            np.ix_(np.array(hand.job.places), hand.leaves),
            hand.widths / leaves.widths[hand.leaves],
        )
        isolation[cells] += found.isolation * share
        first_step[cells] += found.first_step * share
        crowd[hand.job.places] += found.crowd / count
    return Climbs(isolation, first_step, crowd), []


class _Hand(NamedTuple):
    job: Job
    leaves: Ints
    widths: Ints


def _count_hands(leaves: Leaves, modes: tuple[Mode, ...], sample_size: int) -> int:
    """The data alone decide, so that threads and memory change no score."""
    n, columns = leaves.points.shape
    # Other metrics may depend on the rows that they are given, as Mahalanobis's does.
    if columns <= _NARROW or not all(is_compiled(mode.metric) for mode in modes):
        return 1
    count = min(
        math.ceil((n / sample_size) ** 2 * (columns + _MERGING) / _AFFORDED), n // _LEAST_HAND
    )
    dealt = int(np.minimum(leaves.widths, count).sum())  # copies go to several hands
    return count if dealt**2 < 0.75 * count * n**2 else 1


def _deal(leaves: Leaves, jobs: list[Job], count: int) -> Iterator[_Hand]:
    """Rounds of like rows go one to each hand, so that each gets its share of every cluster."""
    order = np.argsort(leaves.points.sum(axis=1), kind="stable")
    deck, rng = order.repeat(leaves.widths[order]), np.random.default_rng(0)
    rounds, seats = np.divmod(np.arange(len(deck)), count)
    for job in jobs:
        holder = (seats + rng.integers(count, size=rounds[-1] + 1)[rounds]) % count
        for hand in range(count):
            yield _Hand(job, *np.unique(deck[holder == hand], return_counts=True))


def _climbs_in(forest: Forest) -> Climbs:
    n, n_leaves = int(forest.leaves.widths.sum()), len(forest.leaves.widths)
    (isolation, first_step), crowd = np.empty((2, len(forest), n_leaves)), np.empty(len(forest))
    for place, (mode, tree) in enumerate(zip(forest.modes, forest.leaf_trees, strict=True)):
        # Single linkage strings ordinary rows into wide chains early, so width tells less there.
        fade = 3 if mode.method == "single" else 1
        core.isolate(tree._nodes, tree._distance, max(1.0, _REACH * n), fade, isolation[place])
        tree._distance.take(tree._nodes[0, :n_leaves], out=first_step[place])
        crowd[place] = tree._distance[(tree._nodes[2] >= _REACH * n).argmax()]
    return Climbs(isolation, first_step, crowd)
