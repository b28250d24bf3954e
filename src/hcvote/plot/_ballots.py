"""Who voted for whom: ballots by mode, and the paper's matrix of agreement."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arguments import check_count
from ._style import FAINT, INK, LABEL_POINTS, ORDINARY, OUTLIER, axes, check_voted, plain, row_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NUMBERED_SETS = 25


def ballots(
    result: Any, *, max_rows: int = 15, names: Any = None, ax: "Axes | None" = None
) -> "Axes":
    """Draw which modes voted for the outliers, and for the rows with the next most votes.

    `result` comes from `vote` or `detect`. Outliers have diamonds, and runners-up circles.

    >>> from hcvote import plot, vote
    >>> ax = plot.ballots(vote([1, 2, 3, 4, 5, 6, 7, 8, 9, 100], 1))
    """
    max_rows = check_count("max_rows", max_rows)
    modes, mask = _mode_names(result), result.mask
    rows = np.flatnonzero((result.votes > 0) | mask)
    support = np.where(mask[rows], len(result.ballots) + 1, result.ballots[:, rows].sum(axis=0))
    rows = rows[np.lexsort((-result.scores[rows], -support))[:max_rows]]
    cast = result.ballots[:, rows]
    ax = axes(ax, (7, 1.8 + 0.24 * max(len(rows), 2)))

    ax.plot(*np.nonzero(~cast), ".", color=FAINT, markersize=2)
    ax.plot(*np.nonzero(cast & ~mask[rows]), "o", color=ORDINARY, markersize=6)
    ax.plot(*np.nonzero(cast & mask[rows]), "D", color=OUTLIER, markersize=6)
    if not len(rows):
        ax.text(0.5, 0.5, "no mode voted for any row", ha="center", transform=ax.transAxes)
    ax.set_xticks(range(len(modes)), modes, rotation=45, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(len(rows)), row_names(rows, names, result.origin))
    if len(result.outliers) > len(rows):
        ax.set_xlabel(f"the strongest {len(rows)} of {len(result.outliers):,} outliers", size=9)
    ax.set(xlim=(-0.7, len(modes) + 0.9), ylim=(max(len(rows), 1) - 0.4, -1.4))
    for place, total in enumerate(["votes", *cast.sum(axis=0).tolist()], -1):
        ax.text(len(modes) + 0.7, place, str(total), ha="right", va="center", size=LABEL_POINTS)
    _bare(ax)
    return ax


def agreement(results: Sequence[Any], *, ax: "Axes | None" = None) -> "Axes":
    """Draw how many of the winners each mode named, with a column for each result.

    This is the matrix of Rybakov and Shumilin's experiment. Each mode's mean is on the right.

    >>> from hcvote import plot, vote
    >>> ax = plot.agreement([vote([1, 2, 3, 4, 50], 1), vote([-50, 1, 2, 3, 4], 1)])
    """
    results = [results] if hasattr(results, "outliers") else list(results)
    if not results or any(_mode_names(each) != _mode_names(results[0]) for each in results):
        raise ValueError("expected one or more results, all from the same modes")
    modes = _mode_names(results[0])
    counts = np.array([each.agreement for each in results]).T
    most = max(1, *(len(each.outliers) for each in results))
    ax = axes(ax, (6.4, 1 + 0.24 * len(modes)))

    ax.imshow(counts, "Blues", vmin=0, vmax=most, aspect="auto", interpolation="nearest")
    sets = np.arange(len(results))
    if len(sets) <= _MOST_NUMBERED_SETS:
        for (mode, at), count in np.ndenumerate(counts):
            ink = "white" if count > 0.6 * most else INK
            ax.text(at, mode, str(count), ha="center", va="center", color=ink, size=LABEL_POINTS)
    ticks = sets[:: -(-len(sets) // _MOST_NUMBERED_SETS * (1 + (len(sets) > 99)))]
    ax.set_xticks(ticks, list(map(str, ticks + 1)))
    ax.set_yticks(range(len(modes)), modes)
    ax.set_xlabel(
        f"data set (darker: more of its {most} winners were on the mode's ballot)", size=9
    )
    for place, mean in enumerate(["mean", *(f"{m:.2f}" for m in counts.mean(axis=1))], -1):
        ax.text(
            1.02, place, mean, va="center", size=LABEL_POINTS, transform=ax.get_yaxis_transform()
        )
    _bare(ax)
    return ax


def _mode_names(result: Any) -> list[str]:
    check_voted(result)
    return [plain(mode.name, 30) for mode in result.modes]


def _bare(ax: "Axes") -> None:
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0, labelsize=LABEL_POINTS)
