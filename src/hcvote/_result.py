"""The result that every detector and test returns."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._input import Origin, is_table, offers
from ._types import Bools, Floats, Ints

_ROWS_SHOWN = 10


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result:
    """Which rows are outliers. All arrays are aligned with the input's rows."""

    method: str
    outliers: Ints  # row positions, strongest first
    scores: Floats  # higher is more outlying; NaN where a row was not scored
    origin: Origin

    @property
    def mask(self) -> Bools:
        """True for each outlier."""
        mask = np.zeros(len(self.scores), bool)
        mask[self.outliers] = True
        return mask

    @property
    def scored(self) -> Bools:
        """False for each row that was left unscored."""
        return ~np.isnan(self.scores)

    @property
    def columns(self) -> tuple[str, ...] | None:
        """The names of the columns used, if the input was a table."""
        return self.origin.names

    @property
    def left_out(self) -> dict[str, str]:
        """The columns that were not used, each with the reason."""
        return self.origin.left_out

    def to_frame(self) -> Any:
        """One row for each input row, in the input's table type (pandas for an array)."""
        from ._frames import write_frame

        return write_frame({"outlier": self.mask, **self._per_row()}, self.origin)

    def kept(self, X: Any) -> Any:
        """The rows of X that are not outliers, in X's own type. Unscored rows are kept."""
        return _filter(X, ~self.mask)

    def removed(self, X: Any) -> Any:
        """The rows of X that are outliers, in X's own type and order."""
        return _filter(X, self.mask)

    def _per_row(self) -> dict[str, NDArray[Any]]:
        """The columns of `to_frame` and of the summary. Subclasses add theirs."""
        return {"score": self.scores}

    def _group_of_rows(self) -> Ints:
        """A number for each row's group under `by`, or -1 for a row in none."""
        return np.zeros(len(self.scores), np.int64)

    def _notes(self) -> list[str]:
        """Lines under the summary. Subclasses add theirs."""
        notes = []
        if unscored := int(np.isnan(self.scores).sum()):
            notes.append(f"not scored: {counted(unscored, 'row')}")
        if self.left_out:
            reasons = ", ".join(f"{name} ({why})" for name, why in self.left_out.items())
            notes.append(f"columns left out: {reasons}")
        return notes

    def _summary(self) -> tuple[str, list[list[str]], list[str]]:
        found = counted(len(self.outliers), "outlier") if len(self.outliers) else "no outliers"
        headline = f"{self.method}: {found} in {counted(len(self.scores), 'row')}"
        columns = self._per_row()
        cells = [
            [self.origin.row(row), *(_cell(column[row]) for column in columns.values())]
            for row in self.outliers[:_ROWS_SHOWN].tolist()
        ]
        hidden = len(self.outliers) - len(cells)
        notes = [f"and {hidden:,} more"] * (hidden > 0) + self._notes()
        return headline, [["", *columns], *cells] if cells else [], notes

    def __repr__(self) -> str:
        headline, cells, notes = self._summary()
        return "\n  ".join([headline, *aligned_lines(cells), *notes])

    def _repr_html_(self) -> str:
        headline, cells, notes = self._summary()
        tags = ["th"] + ["td"] * len(cells)
        rows = "".join(
            "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"
            for tag, row in zip(tags, cells, strict=False)
        )
        below = "".join(f"<p>{escape(note)}</p>" for note in notes)
        return f"<p><strong>{escape(headline)}</strong></p><table>{rows}</table>{below}"


def aligned_lines(cells: list[list[str]]) -> list[str]:
    """Rows of cells as lines of text in even columns."""
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def counted(count: int, noun: str) -> str:
    """'1 row', '1,200 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def strongest_first(scores: Floats, flagged: Bools) -> Ints:
    """The positions of the flagged rows, by falling score."""
    rows = flagged.nonzero()[0]
    return rows[(-scores[rows]).argsort(kind="stable")]


def _cell(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _filter(X: Any, keep: Bools) -> Any:
    if offers(X, "__dask_graph__"):
        raise TypeError("only the results of detect filter Dask input: compute X first")
    if len(X) != len(keep):
        raise ValueError(f"the result has {len(keep)} rows, but X has {len(X)}")
    if offers(X, "to_pylist") or is_table(X):
        from ._frames import filter_rows

        return filter_rows(X, keep)
    if isinstance(X, np.ndarray):
        return X[keep]
    rows = [row for row, wanted in zip(X, keep, strict=True) if wanted]
    return tuple(rows) if isinstance(X, tuple) else rows
