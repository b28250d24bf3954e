"""Applying a test to a sample or to each group, and the result."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._batches import equal_sized
from .._input import Origin, Table
from .._result import Result, counted, strongest_first
from .._scaling import tamed
from .._types import Bools, Floats, Ints
from ._samples import centred, squares

_GROUPS_NAMED = 5


class Verdicts(NamedTuple):
    """A test's findings on a matrix of samples."""

    statistic: Floats  # an entry, or a row of steps, for each sample; NaN if it cannot be tested
    critical: Floats | float
    pvalue: Floats
    scores: Floats  # samples x values
    flagged: Bools
    note: str = ""
    fit: Floats | None = None  # samples x fitted parameters


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class TestResult(Result):
    """The outcome of a test.

    With `by`, each of `n`, `statistic`, `critical`, `pvalue` and `rejected` is a dict from group
    label to figure, with NaN for a group that could not be tested.
    """

    __test__ = False  # tells pytest that this is no test case

    alpha: float | None  # None for Chauvenet's criterion
    groups: list[Hashable] | None  # the labels, given `by`
    not_tested: dict[Hashable, str]  # group label -> why
    _figures: dict[str, NDArray[Any]]  # an entry for each group
    _values: Floats | None  # aligned with the input; None if there are several columns
    _codes: Ints | None  # each row's group
    _remarks: list[str] = field(default_factory=list)

    @cached_property
    def n(self) -> Any:
        """How many values were tested."""
        return self._by_group(self._figures["n"])

    @cached_property
    def statistic(self) -> Any:
        """The test statistic; an array of steps for the generalized ESD test."""
        return self._by_group(self._figures["statistic"])

    @cached_property
    def critical(self) -> Any:
        """The value of the statistic at which the test begins to reject."""
        return self._by_group(self._figures["critical"])

    @cached_property
    def pvalue(self) -> Any:
        """The chance of so extreme a statistic in a sample from the working model."""
        return self._by_group(self._figures["pvalue"])

    @cached_property
    def rejected(self) -> Any:
        """Whether the working model was rejected."""
        return self._by_group(self._rejected())

    def summary(self) -> Any:
        """A table with a row for each group: the test, and the mean and SD before and after.

        Of the generalized ESD test's steps it gives the last significant one, or else the first.
        """
        from .._frames import write_frame

        n_groups = len(self._figures["n"])
        columns: dict[str, Any] = {} if self.groups is None else {"group": self.groups}
        columns |= {"n": self._figures["n"], **self._deciding_step(), "rejected": self._rejected()}
        columns["n_outliers"] = np.bincount(
            self._group_of_rows()[self.outliers], minlength=n_groups
        )
        if self._values is not None:
            columns["mean"], columns["sd"] = self._mean_and_sd(after=False)
            columns["mean_after"], columns["sd_after"] = self._mean_and_sd(after=True)
        return write_frame(columns, Origin(n_groups, backend=self.origin.backend))

    def _group_of_rows(self) -> Ints:
        return super()._group_of_rows() if self._codes is None else self._codes

    def _mean_and_sd(self, after: bool) -> Floats:
        assert self._values is not None
        left_out = np.isnan(self._values) | (self.mask & after)
        mean, sd = both = np.full((2, len(self._figures["n"])), np.nan)
        for groups, members in equal_sized(
            np.where(left_out, -1, self._group_of_rows()), len(mean)
        ):
            samples, factor = tamed(self._values[members], 1)
            deviations = centred(samples)
            mean[groups] = (samples[:, 0] - deviations[:, 0]) / factor[:, 0]
            if members.shape[1] > 1:
                sd[groups] = np.sqrt(squares(deviations) / (members.shape[1] - 1)) / factor[:, 0]
        return both

    def _by_group(self, figures: NDArray[Any]) -> Any:
        each = figures.tolist() if figures.ndim == 1 else list(figures)
        return each[0] if self.groups is None else dict(zip(self.groups, each, strict=True))

    def _rejected(self) -> Bools:
        if self.alpha is None:
            return self._figures["statistic"] > self._figures["critical"]
        return self._deciding_step()["pvalue"] < self.alpha

    def _deciding_step(self) -> dict[str, Floats]:
        figures = {name: self._figures[name] for name in ("statistic", "critical", "pvalue")}
        if figures["pvalue"].ndim == 1:
            return figures
        step = last_true(figures["pvalue"] < self.alpha)
        return {name: steps[np.arange(len(step)), step] for name, steps in figures.items()}

    def _per_row(self) -> dict[str, NDArray[Any]]:
        columns: dict[str, NDArray[Any]] = {}
        if self.groups is not None:
            labels = np.fromiter([*self.groups, None], object, len(self.groups) + 1)
            columns["group"] = labels[self._codes]
        if self._values is not None:
            columns["value"] = self._values
        return {**columns, "score": self.scores}

    def _notes(self) -> list[str]:
        level = "" if self.alpha is None else f" at alpha {self.alpha:g}"
        if self.groups is None:
            statistic, critical, pvalue = (steps[0] for steps in self._deciding_step().values())
            notes = [
                f"statistic {statistic:.4g}, critical value {critical:.4g}{level}, p {pvalue:.3g}"
            ]
        else:
            tested = counted(len(self.groups) - len(self.not_tested), "group")
            notes = [f"{tested} tested{level}{' each' * bool(level)}; see summary()"]
        if self.not_tested:
            named = [f"{label} ({why})" for label, why in self.not_tested.items()]
            more = f" and {len(named) - _GROUPS_NAMED:,} more" * (len(named) > _GROUPS_NAMED)
            notes.append(f"not tested: {', '.join(named[:_GROUPS_NAMED])}{more}")
        if len(self.outliers) and self._values is not None:
            equal = self._mean_and_sd(after=True)[1] == 0
            if equal[self._group_of_rows()[self.outliers]].any():
                where = " in some groups" * (self.groups is not None)
                notes.append(f"the values kept{where} are all equal: rounding alone may explain it")
        return [*notes, *self._remarks, *super()._notes()]


def judge_groups(
    method: str,
    table: Table,
    values: Floats,
    judge: Callable[[Floats], Verdicts],
    alpha: float | None,
    least: int,
    most: float = np.inf,
    steps: tuple[int, ...] = (),
    failure: str = "",
) -> dict[str, Any]:
    """The fields of a `TestResult`, from calling `judge` on the sample or on batches of groups.

    Groups outside `least` to `most` rows are not tested, nor, for the reason `failure`, are those
    that get a NaN statistic. Without `by`, either is an error.
    """
    accepted = f"at least {least}" if most == np.inf else f"{least} to {most}"
    figures: dict[str, NDArray[Any]]
    if table.grouping is None:
        if not least <= len(values) <= most:
            omitted = " without missing values" * (len(values) < table.origin.n_rows)
            raise ValueError(f"{method} needs {accepted} rows{omitted}, got {len(values)}")
        found = judge(values[None])
        if failure and np.isnan(found.statistic[0]):
            raise ValueError(f"{method} cannot be made: {failure}")
        labels, codes, not_tested, notes = None, None, {}, [found.note]
        scores, flagged = found.scores[0], found.flagged[0]
        figures = {"n": np.array([len(values)]), **_figures_of(found)}
    else:
        labels, codes = table.grouping
        sizes = np.bincount(codes + 1, minlength=len(labels) + 1)[1:]
        scores, flagged, notes = np.full(len(values), np.nan), np.zeros(len(values), bool), []
        figures = {"n": sizes}
        for name in ("statistic", "critical", "pvalue"):
            figures[name] = np.full((len(labels), *steps), np.nan)
        for groups, members in equal_sized(codes, len(labels)):
            if least <= members.shape[1] <= most:
                found = judge(values.take(members, axis=0))
                scores[members], flagged[members] = found.scores, found.flagged
                notes.append(found.note)
                for name, own in _figures_of(found).items():
                    if name not in figures:
                        figures[name] = np.full((len(labels), *own.shape[1:]), np.nan)
                    figures[name][groups] = own
        not_tested = {
            labels[group]: failure
            if least <= sizes[group] <= most
            else f"{counted(int(sizes[group]), 'row')}, needs {accepted}"
            for group in np.nonzero(np.isnan(figures["statistic"]))[0].tolist()
        }
        codes = table.aligned(codes, -1)

    scores = table.aligned(scores, np.nan)
    single = table.values.shape[1] == 1
    return {
        "method": method,
        "outliers": strongest_first(scores, table.aligned(flagged, False)),
        "scores": scores,
        "origin": table.origin,
        "alpha": alpha,
        "groups": labels,
        "not_tested": not_tested,
        "_figures": figures,
        "_values": table.aligned(table.values[:, 0].copy(), np.nan) if single else None,
        "_codes": codes,
        "_remarks": [note for note in dict.fromkeys(notes) if note],
    }


def last_true(steps: Bools) -> Ints:
    """The place of each row's last True, or 0."""
    return (steps * np.arange(steps.shape[1])).max(axis=1)


def _figures_of(found: Verdicts) -> dict[str, Floats]:
    critical = np.full(found.statistic.shape, found.critical)
    figures = {"statistic": found.statistic, "critical": critical, "pvalue": found.pvalue}
    return figures if found.fit is None else {**figures, "fit": found.fit}
