"""The detector for real tables: rows that a majority of the trees find isolated."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._arguments import check_count, check_real
from .._input import Origin, Table, as_table
from .._runtime import Run
from .._trees.forest import Forest
from .._trees.modes import MODES
from .._types import Floats, Ints, NanPolicy, Progress
from .distributed import DaskTable, is_dask
from .fences import THRESHOLD
from .fit import Fit, Standing, fit_rows
from .groups import Scored, group_key, groups_of, score_rows
from .model import Detection, Model, judge
from .sampling import LocalParts, Sample, draw_sample, extent_of
from .voters import AnyVoter, as_voters, by_name_only, tree_modes

SAMPLE_SIZE = 2048

_LEAST_ROWS = 3
_LEAST_SAMPLE = 64


def detect(
    X: Any,
    n_outliers: int | None = None,
    *,
    threshold: float = THRESHOLD,
    scale: bool = True,
    by: Any = None,
    modes: Any = MODES,
    n_jobs: int | None = None,
    sample_size: int = SAMPLE_SIZE,
    seed: int = 0,
    nan_policy: NanPolicy = "raise",
    memory_limit: float | None = None,
    progress: Progress | None = None,
) -> Detection:
    """Find the rows of a table that do not belong, if there are any.

    Each column is scaled to the range of its ordinary values, so units do not matter. Each mode
    clusters the rows and measures how far a row travels before it joins a crowd, against how far
    ordinary rows do. The score is what a majority of the modes reach: 0 for a typical row, and
    above the threshold for an outlier. A single cell that is glaringly wrong gets every vote.

    The trees are those of Rybakov and Shumilin (2019). Beyond `sample_size` distinct rows they are
    grown on a sample, and time and memory are linear in the rows.

    Args:
        X: An array or table, rows by columns, in memory or in Dask. 1-D input is one variable.
        n_outliers: Flag this many rows (of each group) and their ties, whatever the votes.
        threshold: The score above which a mode votes. Lower flags more.
        scale: False measures the columns as they are, for those that share a unit.
        by: A column name, several, or one label a row. Each group is judged alone, and one of
            fewer than 3 rows is left unscored.
        modes: `Mode`s, their names, or functions that score the scaled rows (see `Voter`).
        sample_size: The most distinct rows that trees are grown on, give or take a few percent.
            Raising it also spares a wide table being dealt into hands, each with its own trees.
        seed: Picks the sample, together with the rows' values but not their order.
        nan_policy: "raise", or "omit" to leave rows with missing values unscored.
        n_jobs, memory_limit, progress: As in `build_tree`.

    >>> detect([9, 10, 10, 10, 11, 50]).outliers.tolist()
    [5]
    >>> detect(range(60))
    detect: no outliers in 60 rows
    """
    run, threshold = Run(n_jobs, memory_limit, progress), check_real("threshold", threshold)
    if not isinstance(scale, bool | np.bool_):
        raise TypeError(f"scale must be True or False, got {scale!r}")
    recipe = _Recipe(
        as_voters(modes),
        bool(scale),
        check_count("sample_size", sample_size, _LEAST_SAMPLE),
        check_count("seed", seed, 0, 2**63),
    )
    if any(mode.metric == "precomputed" for mode in tree_modes(recipe.voters)):
        raise ValueError("detect needs the rows themselves; for precomputed distances, use vote")

    unscored: list[Hashable] = []
    if is_dask(X):
        origin, whole = _fit_dask(DaskTable(X, nan_policy, by), n_outliers, recipe, run)
        groups = [whole]
    else:
        table = as_table(X, nan_policy=nan_policy, min_rows=_LEAST_ROWS, by=by)
        _check_n_outliers(n_outliers, len(table.rows))
        origin, (groups, unscored) = table.origin, _fit_groups(table, recipe, run)

    model = Model(
        origin.names,
        None if by is None else _grouping_columns(by, origin),
        by_name_only(recipe.voters),
        threshold,
        {group_key(group.scored.label): group.scored.fit for group in groups},
    )
    sampled = any(len(group.fitted_rows) < len(group.scored.rows) for group in groups)
    result = judge(
        model,
        [group.scored for group in groups],
        origin,
        n_outliers,
        trees=groups[0].trees if by is None else {g.scored.label: g.trees for g in groups},
        sample=np.concatenate([group.fitted_rows for group in groups]) if sampled else None,
        unscored_groups=tuple(unscored),
    )
    run.finish()
    return result


class _Fitted(NamedTuple):
    scored: Scored
    trees: Forest
    fitted_rows: Ints


@dataclass(frozen=True)
class _Recipe:
    voters: tuple[AnyVoter, ...]
    scale: bool
    sample_size: int
    seed: int

    def fit(self, sample: Sample, n_rows: int, run: Run) -> tuple[Fit, Forest, Standing]:
        # A small sample is cheap enough as it is, and need not be dealt into smaller hands.
        size, sampled = max(self.sample_size, SAMPLE_SIZE), len(sample.values) < n_rows
        return fit_rows(*sample, self.voters, self.scale, size, sampled, run)


def _fit_groups(table: Table, recipe: _Recipe, run: Run) -> tuple[list[_Fitted], list[Hashable]]:
    """The groups that can be judged, and the labels of the rest."""
    n, columns = table.values.shape
    run.require(
        n * (100 + len(recipe.voters) + 8 * columns * (table.grouping is not None)),
        f"scoring {n:,} rows",
        "fit on a part of them, and score the rest in batches with result.model.detect",
    )
    groups, unscored = [], []
    for label, values, rows in groups_of(table):
        if len(rows) < _LEAST_ROWS:
            unscored.append(label)
        else:
            groups.append(_fit_group(label, values, rows, len(rows) / n, recipe, run))
    if not groups:
        raise ValueError(f"by leaves no group with the {_LEAST_ROWS} rows that detect needs")
    if len({group_key(group.scored.label) for group in groups}) < len(groups):
        raise ValueError(
            "by holds different labels that read the same: give them one type and spelling"
        )
    return groups, unscored


def _fit_group(
    label: Hashable, values: Floats, rows: Ints, share: float, recipe: _Recipe, run: Run
) -> _Fitted:
    n, sample, run = len(rows), Sample(values, rows), run.part(share)
    if n > recipe.sample_size:
        parts = LocalParts.of(values, run)
        drawn = draw_sample(parts, parts.map(extent_of), recipe.sample_size, recipe.seed)
        if len(drawn.values) < n:
            sample = Sample(drawn.values, rows[drawn.positions])
    if len(sample.values) == n:
        fit, trees, standing = recipe.fit(sample, n, run)
    else:
        growing = 1 / (1 + n / 50 / recipe.sample_size)  # its rough share of the time
        fit, trees, _ = recipe.fit(sample, n, run.part(growing))
        standing = fit.place(values, run.part(1 - growing))
    return _Fitted(score_rows(label, fit, standing, values, rows, share), trees, sample.positions)


def _fit_dask(
    table: DaskTable, n_outliers: int | None, recipe: _Recipe, run: Run
) -> tuple[Origin, _Fitted]:
    extents, rows = table.survey()
    n = len(rows)
    if n < _LEAST_ROWS:
        raise ValueError(f"need at least {_LEAST_ROWS} rows without missing values, got {n}")
    _check_n_outliers(n_outliers, n)
    drawn = draw_sample(table.values, extents, recipe.sample_size, recipe.seed)
    if len(drawn.values) >= n:
        drawn = Sample(np.concatenate(table.values.map(np.asarray)), np.arange(n))
    sample = Sample(drawn.values, rows[drawn.positions])
    fit, trees, _ = recipe.fit(sample, n, run.part(0.2))
    origin, scored = table.score(fit, run.part(0.8))
    return origin, _Fitted(scored, trees, sample.positions)


def _check_n_outliers(n_outliers: int | None, n_rows: int) -> None:
    if n_outliers is not None:
        check_count(f"n_outliers (of {n_rows} rows)", n_outliers, 1, n_rows - 1)


def _grouping_columns(by: Any, origin: Origin) -> tuple[Any, ...]:
    """The columns that `by` names; none if it gives labels."""
    if "names the groups" not in origin.left_out.values():
        return ()
    return (by,) if isinstance(by, str | int) else tuple(by)
