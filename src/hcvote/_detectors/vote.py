"""The paper's vote: rows that join their trees late are outliers."""

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arguments import check_count
from .._input import Origin, Table, as_table
from .._kernels import core
from .._result import Result, strongest_first, top_with_ties
from .._runtime import Run
from .._trees.condensed import as_condensed
from .._trees.forest import Forest, forest_of_distances, forest_of_table
from .._trees.modes import MODES, Mode, as_modes
from .._types import Bools, Floats, Ints, NanPolicy, Progress


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class VoteResult(Result):
    """A result that modes voted on."""

    modes: tuple[Mode, ...]
    ballots: Bools  # modes x rows
    trees: Forest  # by mode name; their leaves are the scored rows

    @property
    def votes(self) -> Ints:
        """How many modes named each row."""
        return self.ballots.sum(axis=0, dtype=np.int64)

    @property
    def agreement(self) -> Ints:
        """How many of the outliers each mode named."""
        return self.ballots[:, self.outliers].sum(axis=1, dtype=np.int64)

    def _per_row(self) -> dict[str, NDArray[Any]]:
        return {"score": self.scores, "votes": self.votes}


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
        n_jobs, memory_limit, progress: As in `build_tree`.
        nan_policy: "raise", or "omit" to leave rows with missing values unscored.
        executor: Any `concurrent.futures` executor, to grow each metric's trees there.

    >>> vote([5] * 50 + [1000]).outliers.tolist()
    [50]
    """
    modes, run = as_modes(modes), Run(n_jobs, memory_limit, progress)
    precomputed = all(mode.metric == "precomputed" for mode in modes)
    if precomputed:
        distances, n = as_condensed(X)
        table = Table(np.empty((n, 0)), np.arange(n), Origin(n))
    else:
        table = as_table(X, nan_policy=nan_policy, min_rows=3)
    n = len(table.rows)
    n_outliers = check_count(f"n_outliers (of {n} rows)", n_outliers, 1, n - 1)
    picks = n_outliers if per_mode is None else min(n, check_count("per_mode", per_mode))

    if precomputed:
        forest = forest_of_distances(distances, n, modes, run)
    else:
        forest = forest_of_table(table, modes, run, executor)
    ballots, scores = _count_votes(forest, picks)
    scores = table.aligned(scores.take(forest.leaves.of_row), np.nan)
    run.finish()
    return VoteResult(
        method="vote",
        outliers=strongest_first(scores, top_with_ties(scores, n_outliers) & (scores >= 1)),
        scores=scores,
        origin=table.origin,
        modes=modes,
        ballots=table.aligned(ballots.take(forest.leaves.of_row, axis=1), False),
        trees=forest,
    )


def _count_votes(forest: Forest, picks: int) -> tuple[Bools, Floats]:
    """The ballots and scores of the leaves."""
    shape = len(forest), len(forest.leaves.widths)
    ballots, lateness = np.empty(shape, np.uint8), np.empty(shape)
    for tree, ballot, late in zip(forest.leaf_trees, ballots, lateness, strict=True):
        core.cast_ballot(tree._nodes, tree._distance, picks, ballot, late)
    mean = lateness.sum(axis=0) / len(forest)
    return ballots.view(bool), ballots.sum(axis=0) + mean / (1 + mean)
