"""What the report of `detect` and `vote` shows."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from ... import plot
from ..._detectors.voted import Voted
from ..._input import as_table
from ..._types import Ints
from ...plot._projection import within_groups
from ..listing import Answer
from ..outputs import Writer
from ..report import MOST_ROWS, Picture, render_report
from ..rows import Rows

_MODE_DRAWN = "average-euclidean"


class _Names:
    """The labels of some rows, made on demand, since a figure needs only a few."""

    def __init__(self, rows: Rows, chosen: Ints) -> None:
        self.data, self.chosen = rows.data, chosen

    def __len__(self) -> int:
        return len(self.chosen)

    def __getitem__(self, position: int) -> str:
        row = self.chosen[[position]]
        return self.data.ids(row)[0] or f"row {row[0] + 1}"


def report_writer(
    source: str, rows: Rows, result: Voted, answer: Answer, settings: Mapping[str, object]
) -> Writer:
    """What writes the report."""

    def write(draft: Path) -> None:
        tables = {
            "Flagged rows": (answer.listing, len(answer.listing)),
            "Rows that were not scored": (rows.unscored(MOST_ROWS), int((~rows.scored).sum())),
        }
        pictures = list(_pictures(rows, result)) if rows.scored.any() else []
        page = render_report(source, answer.headline, tables, pictures, rows.data.notes(), settings)
        draft.write_bytes(page.encode(errors="replace"))

    return write


def _pictures(rows: Rows, result: Voted) -> Iterator[Picture]:
    names, n_modes = _Names(rows, np.arange(len(rows.scored))), len(result.modes)
    table, width = _measurements(rows), len(rows.data.used)
    relative = "" if rows.groups is None else " Each value is relative to its own group."

    yield Picture(
        "Column by column",
        f"An outlier is named in the column where it is most unusual.{relative}",
        partial(plot.columns, table, result, names=names),
        1.2 + 0.34 * min(width, 12),
    )
    turned = " The view is turned to show the outliers; others may look nearer than they are."
    yield Picture(
        "The rows",
        f"Each point is a row.{turned * (width > 2 and len(result.outliers) > 0)}{relative}",
        partial(plot.votes, table, result, names=names),
        4.6,
    )
    majority = f" Above the threshold, most of the {n_modes} clusterings vote for a row."
    yield Picture(
        "Scores",
        "The higher the score, the more a row stands apart." + majority * (result.method != "vote"),
        partial(plot.scores, result, names=names),
        3.2,
    )
    if voted := int((result.ballots.any(axis=0) | result.mask).sum()):
        yield Picture(
            "Who voted for whom",
            "A column is a clustering. Diamonds are votes for outliers, circles for runners-up.",
            partial(plot.ballots, result, names=names),
            1.6 + 0.23 * min(voted, 15),
        )
    # Groups have a tree each, a saved model has none, and a sample may lack the outliers.
    trees = getattr(result, "trees", {})
    if (
        rows.groups is None
        and _MODE_DRAWN in list(trees)
        and getattr(result, "sample", None) is None
    ):
        leaves = np.flatnonzero(rows.scored)
        marked, by_level = np.searchsorted(leaves, result.outliers), result.method == "vote"
        yield Picture(
            f"One of the {n_modes} trees",
            f"The clustering {_MODE_DRAWN}. Outliers join the others late.",
            partial(
                plot.dendrogram,
                trees[_MODE_DRAWN],
                outliers=marked,
                names=_Names(rows, leaves),
                height="level" if by_level else "distance",
            ),
            4.4,
        )


def _measurements(rows: Rows) -> pa.Table:
    """The measurements; with groups, as distances from each group's median."""
    if rows.groups is None:
        return rows.data.table
    table = as_table(rows.data.table, nan_policy="omit", by=rows.groups)
    assert table.grouping is not None
    codes = table.grouping[1]
    columns = np.where(codes < 0, np.nan, within_groups(table.values, codes).T)
    return pa.table(dict(zip(rows.data.used, table.aligned(columns, np.nan), strict=True)))
