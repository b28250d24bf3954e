"""Scores in rank order."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._result import Result
from ._style import INK, ORDINARY, OUTLIER, axes, label_points, legend_above, row_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LABELS = 3
_MOST_MARKS = 600
_LINEAR_RANKS = 60


def scores(result: Result, *, names: Any = None, ax: "Axes | None" = None) -> "Axes":
    """Draw the scores of any result from highest to lowest, with its threshold if it has one.

    Both axes turn logarithmic when the outliers would otherwise hide the rest, or be hidden.

    >>> from hcvote import detect, plot
    >>> ax = plot.scores(detect([1, 2, 3, 4, 5, 6, 7, 8, 9, 100]))
    """
    ax = axes(ax)
    rows = np.flatnonzero(result.scored)
    rows = rows[np.argsort(-result.scores[rows], kind="stable")]
    flagged, ranked = result.mask[rows], result.scores[rows]
    finite = ranked[np.isfinite(ranked)]
    ranked = np.clip(ranked, finite.min(initial=0), 2 * finite.max(initial=1))
    drawn = np.arange(len(rows))
    if len(rows) > _MOST_MARKS:  # even on the logarithmic axis, where the rest would overlap
        drawn = np.unique(np.geomspace(1, len(rows), _MOST_MARKS).round().astype(np.int64)) - 1

    for chosen, marker, colour, label in (
        (drawn[~flagged[drawn]], "o", ORDINARY, "other rows"),
        (drawn[flagged[drawn]], "D", OUTLIER, "outliers"),
    ):
        if len(chosen):
            ax.plot(chosen + 1, ranked[chosen], marker, color=colour, markersize=4, label=label)
    threshold = getattr(result, "threshold", None)
    if threshold is not None:
        ax.axhline(threshold, color=INK, ls="--", linewidth=0.9, label=f"threshold {threshold:.3g}")

    linear = max(1.0, abs(threshold or 0), float(np.percentile(ranked, 75)) if len(rows) else 0)
    if len(rows) and ranked[0] > 12 * linear:
        ax.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(linear)), linscale=1.5)
        ax.yaxis.set_major_formatter("{x:,.6g}")
    if len(rows) > _LINEAR_RANKS:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:,.0f}")
    else:
        ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="rank", ylabel="score")
    ax.margins(0.06)
    legend_above(ax)
    named = np.flatnonzero(flagged)[:_MOST_LABELS]
    label_points(ax, np.c_[named + 1, ranked[named]], row_names(rows[named], names, result.origin))
    return ax
