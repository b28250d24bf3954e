"""The result of `detect`, and the frozen model inside it, each of which can make the other."""

import os
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._arguments import check_count, check_real
from .._input import Origin, Table, as_table, offers
from .._kernels import core
from .._result import counted, strongest_first
from .._runtime import Run
from .._types import Floats, Ints, NanPolicy, Progress
from . import storage
from .distributed import DaskTable, filter_lazily, is_dask
from .explain import Contrast, contrast_with_fit
from .fit import Fit
from .groups import Scored, group_key, groups_of, score_rows
from .voted import Voted, calm_leaves
from .voters import AnyVoter

_GROUPS_SHOWN = 5


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """A frozen fit that scores new rows. Get one from a result's `model` or from `hcvote.load`.

    It holds the rows that the trees were grown on, so share it only where they may be seen.

    >>> import hcvote
    >>> model = hcvote.detect([9, 10, 10, 10, 11, 12]).model
    >>> model.detect([10, 50, 11]).outliers.tolist()
    [1]
    """

    columns: tuple[str, ...] | None  # the names that new tables must have; None for an array
    by: tuple[str, ...] | None  # the grouping columns; () if labels were given, None if no groups
    modes: tuple[AnyVoter, ...]
    threshold: float
    fits: Mapping[str, Fit]  # by `group_key`

    @property
    def n_columns(self) -> int:
        """The number of numeric columns that were fitted."""
        return next(iter(self.fits.values())).rows.shape[1]

    def detect(
        self,
        X: Any,
        n_outliers: int | None = None,
        *,
        threshold: float | None = None,
        by: Any = None,
        n_jobs: int | None = None,
        nan_policy: NanPolicy = "raise",
        progress: Progress | None = None,
    ) -> "Detection":
        """Score rows against the fit, each on its own. The fitted rows get the scores they had.

        X needs the fitted columns in the fitted order; a table's other columns are left out.
        A model with groups finds their columns by itself, or takes labels in `by`; rows of a group
        that it has not seen are left unscored.
        The time is linear in the rows. The result has no `trees`.
        """
        run = Run(n_jobs, None, progress)
        by = self._grouping(X, by)
        unscored: list[Hashable] = []
        if is_dask(X):
            remote = DaskTable(X, nan_policy, by, self.columns)
            self._check_columns(remote.template)
            origin, scored = remote.score(self.fits[group_key(None)], run)
            groups = [scored]
        else:
            table = as_table(X, nan_policy=nan_policy, min_rows=0, by=by, fitted=self.columns)
            self._check_columns(table)
            origin, groups = replace(table.origin, names=table.origin.names or self.columns), []
            for label, values, rows in groups_of(table):
                if (fit := self.fits.get(group_key(label))) is None:
                    unscored.append(label)
                else:
                    share = len(rows) / max(1, len(table.rows))
                    standing = fit.place(values, run.part(share))
                    groups.append(score_rows(label, fit, standing, values, rows, share))
        model = self if threshold is None else self.with_threshold(threshold)
        result = judge(model, groups, origin, n_outliers, unscored_groups=tuple(unscored))
        run.finish()
        return result

    def with_threshold(self, threshold: float) -> "Model":
        """The same fit with another threshold."""
        return replace(self, threshold=check_real("threshold", threshold))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a versioned file of plain arrays, which any later `hcvote.load` can read."""
        storage.write(path, storage.Contents(**vars(self)))

    def _grouping(self, X: Any, by: Any) -> Any:
        if self.by is None and by is not None:
            raise ValueError("the model was fitted without groups, so it takes no by")
        if self.by is None or by is not None:
            return by
        listings = (getattr(X, name) for name in ("column_names", "columns") if offers(X, name))
        names = list(next(listings, ()))
        if not self.by or any(name not in names for name in self.by):
            where = f", or give X the columns {list(self.by)}" * bool(self.by)
            raise ValueError(f"the model was fitted by group: pass each row's label in by{where}")
        return self.by[0] if len(self.by) == 1 else list(self.by)

    def _check_columns(self, table: Table) -> None:
        names, count = table.origin.names, table.values.shape[1]
        if self.columns and names and names != self.columns:
            raise ValueError(
                f"the model needs the numeric columns {list(self.columns)} in this order, "
                f"got {list(names)}"
            )
        if count != self.n_columns:
            hint = "; write one row as [[a, b, ...]]" * (count == 1)
            raise ValueError(
                f"the model needs {counted(self.n_columns, 'numeric column')}, got {count}{hint}"
            )

    def __repr__(self) -> str:
        groups = "" if self.by is None else f" in {counted(len(self.fits), 'group')}"
        return (
            f"Model of {counted(self.n_columns, 'column')}{groups}: "
            f"{counted(len(self.modes), 'mode')}, threshold {self.threshold:g}"
        )


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote. Nothing in the file is run as code.

    Raises ValueError if the file is damaged, is no model, or comes from a later format.
    """
    return Model(*storage.read(path))


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Detection(Voted):
    """The result of `detect`. A score above the threshold means that a majority voted."""

    model: Model
    # By mode name, on the scaled rows of `sample` or else all scored rows. With `by`, one such
    # mapping for each group.
    trees: Mapping[Any, Any] = field(default_factory=dict)
    sample: Ints | None = None  # the rows that the trees were grown on, if not all
    unscored_groups: tuple[Hashable, ...] = ()  # too small to judge, or unknown to the model
    _groups: list[Scored]

    @property
    def threshold(self) -> float:
        """The score above which a mode votes."""
        return self.model.threshold

    @property
    def sampled(self) -> bool:
        """Whether the trees were grown on a sample."""
        return self.sample is not None

    def decide(
        self, n_outliers: int | None = None, *, threshold: float | None = None
    ) -> "Detection":
        """The result for another count or threshold, from the same trees.

        >>> import hcvote
        >>> hcvote.detect([1, 2, 3, 4, 5, 7]).decide(1).outliers.tolist()
        [5]
        """
        model = self.model if threshold is None else self.model.with_threshold(threshold)
        kept = {name: getattr(self, name) for name in ("trees", "sample", "unscored_groups")}
        return judge(model, self._groups, self.origin, n_outliers, **kept)

    def kept(self, X: Any) -> Any:
        """The rows of X that are not outliers, in X's own type. Dask input stays lazy."""
        return self._lazy_rows(X, flagged=False) if is_dask(X) else super().kept(X)

    def removed(self, X: Any) -> Any:
        """The rows of X that are outliers, in X's own type and order. Dask input stays lazy."""
        return self._lazy_rows(X, flagged=True) if is_dask(X) else super().removed(X)

    def _lazy_rows(self, X: Any, flagged: bool) -> Any:
        return filter_lazily(X, self.mask, self._groups, self.columns, flagged)

    def _contrasts(self, rows: Ints) -> list[Contrast]:
        contrasts, mask = {}, self.mask
        asked = np.zeros(len(mask), bool)
        asked[rows] = True
        for group in self._groups:
            if not len(wanted := group.rows[asked[group.rows]]):
                continue
            fit, flagged = group.fit, self.scores[group.rows[mask[group.rows]]]
            scores = np.maximum(fit.leaf_scores, fit.leaf_glare)
            calm = calm_leaves(scores, flagged.min(initial=self.threshold))
            found = contrast_with_fit(group.values_of(wanted), fit, calm, self.origin)
            for row, contrast in zip(wanted.tolist(), found, strict=True):
                contrasts[row] = contrast._replace(group=group.label)
        return [contrasts[row] for row in rows.tolist()]

    def _group_of_rows(self) -> Ints:
        codes = np.full(len(self.scores), -1)
        for code, group in enumerate(self._groups):
            codes[group.rows] = code
        return codes

    def _notes(self) -> list[str]:
        notes = super()._notes()
        if labels := self.unscored_groups:
            more = ", ..." * (len(labels) > _GROUPS_SHOWN)
            shown = ", ".join(map(str, labels[:_GROUPS_SHOWN])) + more
            notes.append(f"groups too small or unknown to score: {shown}")
        if self.sample is not None:
            notes.append(f"trees grown on a sample of {counted(len(self.sample), 'row')}")
        return notes


def judge(
    model: Model, groups: list[Scored], origin: Origin, n_outliers: int | None, **more: Any
) -> Detection:
    """Count the votes, and flag the majorities or each group's `n_outliers` highest scores."""
    scores: Floats = np.full(origin.n_rows, np.nan)
    flagged = np.zeros(origin.n_rows, bool)
    ballots = np.zeros((len(model.modes), origin.n_rows), bool)
    if n_outliers is not None:
        check_count("n_outliers", n_outliers, 1, origin.n_rows)
    for group in groups:
        scores[group.rows] = own = group.fit.scores(group.standing)
        winners = own > model.threshold if n_outliers is None else core.highest(own, n_outliers)
        flagged[group.rows[winners]] = True
        voted, cast = group.fit.ballots(group.standing, model.threshold)
        ballots[:, group.rows[voted]] = cast
    return Detection(
        method="detect",
        outliers=strongest_first(scores, flagged),
        scores=scores,
        origin=origin,
        modes=model.modes,
        ballots=ballots,
        model=model,
        _groups=groups,
        **more,
    )
