"""What the results of `vote` and `detect` share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._result import Result
from .._types import Bools, Ints
from .explain import Contrast, Explanation, Explanations
from .voters import AnyVoter


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Voted(Result):
    """A result that modes voted on."""

    modes: tuple[AnyVoter, ...]
    ballots: Bools  # modes x rows

    @property
    def votes(self) -> Ints:
        """How many modes named each row."""
        return self.ballots.sum(axis=0, dtype=np.int64)

    @property
    def agreement(self) -> Ints:
        """How many of the outliers each mode named."""
        return self.ballots[:, self.outliers].sum(axis=1, dtype=np.int64)

    def explain(self, rows: Any = None) -> Explanations:
        """Say what sets each outlier apart, strongest first; or each of the given row positions.

        An explanation has the columns that differ most, the row's values beside typical ones, the
        nearest ordinary row and the modes that voted.

        >>> import hcvote
        >>> hcvote.detect([9, 10, 10, 10, 11, 50]).explain()[0].reason
        'column 0 is 50 (typically 10, from 9 to 11)'
        """
        rows = self.outliers if rows is None else self._scored_rows(rows)
        names = np.array([mode.name for mode in self.modes], object)
        contrasts = self._contrasts(rows) if len(rows) else []
        return Explanations(
            Explanation(
                row, self.origin.row(row), self.scores.item(row), tuple(names[cast]), *contrast
            )
            for row, cast, contrast in zip(
                rows.tolist(), self.ballots[:, rows].T, contrasts, strict=True
            )
        )

    def _contrasts(self, rows: Ints) -> list[Contrast]:
        raise NotImplementedError

    def _scored_rows(self, given: Any) -> Ints:
        rows, n = np.ravel(given), len(self.scores)
        if len(rows) and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n):
            raise ValueError(f"rows must be positions from 0 to {n - 1}, got {given!r:.60}")
        rows = rows.astype(np.int64)
        if (unscored := np.isnan(self.scores[rows])).any():
            raise ValueError(f"{self.origin.row(int(rows[unscored][0]))} was not scored")
        return rows

    def _per_row(self) -> dict[str, NDArray[Any]]:
        return {"score": self.scores, "votes": self.votes}


def calm_leaves(scores: Any, cut: float) -> Bools:
    """The leaves that score below `cut`; the lowest, if none does."""
    return (scores < cut) | (scores == scores.min())
