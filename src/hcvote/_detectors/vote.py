"""The paper's vote: rows that join their trees late are outliers."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._arguments import check_count
from .._input import as_table
from .._kernels import core
from .._runtime import Run
from .._trees.canonical import Leaves, given_leaves
from .._trees.condensed import as_condensed, table_without_columns
from .._trees.forest import Forest, grow_forest, leaves_of_table, trees_of_distances
from .._trees.modes import MODES
from .._types import Bools, Ints, NanPolicy, Progress
from .explain import Contrast, Ordinary, contrast_rows
from .scaling import no_scaling
from .voted import Voted, calm_leaves
from .voters import AnyVoter, Voter, as_voters, by_name_only, leaf_scores, tree_modes

_NO_VOTE = math.nextafter(1, 0)  # the greatest such score


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class VoteResult(Voted):
    """The result of `vote`."""

    trees: Forest  # by mode name; their leaves are the scored rows

    def _contrasts(self, rows: Ints) -> list[Contrast]:
        leaves, scored = self.trees.leaves, np.flatnonzero(self.scored)
        if leaves.points.shape[1] == 0:
            return [Contrast()] * len(rows)  # only distances are known
        positions, asked = scored[leaves.order[leaves.starts]], np.searchsorted(scored, rows)
        scaling = no_scaling(leaves.points)
        points = scaling.points(scaling.fractions(leaves.points))
        calm = calm_leaves(self.scores[positions], self.scores[self.outliers].min(initial=np.inf))
        return contrast_rows(
            leaves.points[leaves.of_row[asked]],
            points[leaves.of_row[asked]],
            scaling.used,
            [[]] * len(rows),
            Ordinary(leaves.points, points, leaves.widths, positions).only(calm),
            self.origin,
        )


def vote(
    X: Any,
    n_outliers: int = 3,
    *,
    per_mode: int | None = None,
    modes: Any = MODES,
    n_jobs: int | None = None,
    nan_policy: NanPolicy = "raise",
    memory_limit: float | None = None,
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> VoteResult:
    """Find outliers as Rybakov and Shumilin (2019) do, on X as it is given.

    Each mode clusters the rows and names those under its `per_mode` latest nodes. The rows with
    the most votes win. A score is the votes plus a fraction that grows with the mean lateness.
    A row with no vote never wins and equal scores share a verdict, so there can be fewer or more
    than `n_outliers`. For real tables with mixed units, prefer `detect`.

    Args:
        X: An array or table, rows by columns. 1-D input is one variable.
        n_outliers: How many rows to name.
        per_mode: The nodes that each mode picks; `n_outliers` by default.
        modes: `Mode`s or their names. If all have the metric "precomputed", X holds distances.
            A function that scores rows (see `Voter`) names its `per_mode` highest.
        n_jobs, memory_limit, progress: As in `build_tree`.
        nan_policy: "raise", or "omit" to leave rows with missing values unscored.
        executor: Any `concurrent.futures` executor, to grow each metric's trees there.

    >>> vote([5] * 50 + [1000]).outliers.tolist()
    [50]
    """
    voters, run = as_voters(modes), Run(n_jobs, memory_limit, progress)
    modes = tree_modes(voters)
    only_trees = len(modes) == len(voters)
    precomputed = only_trees and all(mode.metric == "precomputed" for mode in modes)
    if precomputed:
        distances = as_condensed(X)
        table = table_without_columns(distances.n)
    else:
        table = as_table(X, nan_policy=nan_policy, min_rows=3)
    n = len(table.values)
    n_outliers = check_count(f"n_outliers (of {n} rows)", n_outliers, 1, n - 1)
    picks = n_outliers if per_mode is None else min(n, check_count("per_mode", per_mode))

    leaves = given_leaves(n) if precomputed else leaves_of_table(table, modes, run)
    box = core.BallotBox(len(voters), len(leaves.widths), picks)
    if precomputed:
        forest = Forest(modes, leaves, trees_of_distances(distances, modes, run))
        box.cast(range(len(modes)), forest.leaf_trees)
    else:
        forest = grow_forest(leaves, modes, run, executor, box)
    ballots = box.ballots if only_trees else _with_functions(box, voters, leaves, picks)
    scores = table.aligned(box.scores().take(leaves.of_row), np.nan)
    run.finish()
    return VoteResult(
        method="vote",
        outliers=core.highest(scores, n_outliers, _NO_VOTE),
        scores=scores,
        origin=table.origin,
        modes=voters if only_trees else by_name_only(voters),
        ballots=table.aligned(ballots.take(leaves.of_row, axis=1), False),
        trees=forest,
    )


def _with_functions(
    box: core.BallotBox, voters: tuple[AnyVoter, ...], leaves: Leaves, picks: int
) -> Bools:
    """Let the functions vote after the trees. Returns the ballots in the order of the voters."""
    order = sorted(voters, key=lambda voter: isinstance(voter, Voter))
    for place, voter in enumerate(order):
        if isinstance(voter, Voter):
            # The share of the leaves that score lower stands in for lateness.
            scores = leaf_scores(voter, leaves)
            box.lateness[place] = np.searchsorted(np.sort(scores), scores) / len(scores)
            box.ballots[place] = False
            box.ballots[place, core.highest(box.lateness[place], picks, 0)] = True
    return box.ballots[[order.index(voter) for voter in voters]]
