"""Where the outliers lie within each column."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._arguments import check_count
from .._extras import need
from .._result import Result
from ._projection import table_of, within_groups
from ._style import (
    MOST_VECTOR_MARKS,
    ORDINARY,
    OUTLIER,
    axes,
    label_points,
    legend_above,
    plain,
    row_names,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DOTS = 1500
_MOST_OUTLIERS = 30
_MOST_LABELS = 8
_LINEAR_SPREADS = 15


def columns(
    X: Any, result: Result, *, max_columns: int = 12, names: Any = None, ax: "Axes | None" = None
) -> "Axes":
    """Draw each column as a strip of its values, with the 30 strongest outliers marked.

    An outlier is labelled in the column where it is most unusual. Of many columns, those are
    shown in which the outliers stand out most. With `by`, each value is relative to its group.

    >>> from hcvote import detect, plot
    >>> X = [[1, 5], [2, 4], [3, 6], [4, 5], [2, 500]]
    >>> ax = plot.columns(X, detect(X))
    """
    table = table_of(X, result)
    groups = result._group_of_rows()[table.rows]
    scaled = within_groups(table.values, groups)
    strongest = result.outliers[np.isin(result.outliers, table.rows)][:_MOST_OUTLIERS]
    marked = scaled[np.searchsorted(table.rows, strongest)]
    others = scaled[~result.mask[table.rows]]
    ends = np.array([others.min(axis=0, initial=0), others.max(axis=0, initial=0)])
    others = np.vstack(
        [others[:: max(1, -(-len(others) // _MOST_DOTS))], ends[: 2 * (len(others) > _MOST_DOTS)]]
    )

    prominence = np.abs(marked if len(marked) else ends).max(axis=0)
    shown = np.sort(
        np.argsort(-prominence, kind="stable")[: check_count("max_columns", max_columns)]
    )
    others, marked, strips = others[:, shown], marked[:, shown], np.arange(len(shown))
    ax = axes(ax, (7, 1.3 + 0.36 * len(shown)))

    # Multiples of the golden ratio scatter the dots evenly and repeatably.
    jitter = 0.44 * (np.arange(len(others)) * 0.618034 % 1 - 0.5)
    crowded = len(others) > 300
    ax.plot(
        others.ravel(),
        (strips + jitter[:, None]).ravel(),
        "o",
        color=ORDINARY,
        markersize=2 if crowded else 3,
        markeredgewidth=0,
        alpha=0.35 if crowded else 0.6,
        rasterized=others.size > MOST_VECTOR_MARKS,
    )
    ax.plot([], [], "o", color=ORDINARY, markersize=4, label="other rows")
    if len(marked):
        places = np.broadcast_to(strips, marked.shape).ravel()
        ax.plot(
            marked.ravel(), places, "D", color=OUTLIER, ms=5, mec="white", mew=0.4, label="outliers"
        )

    if (reach := max(prominence.max(), np.abs(ends[:, shown]).max())) > _LINEAR_SPREADS:
        ax.set_xscale("symlog", linthresh=10, linscale=2.5)
        ax.xaxis.set_major_formatter("{x:,.5g}")
        ax.xaxis.set_major_locator(_decades(reach))
    ax.set_yticks(strips, [plain(table.origin.column(at)) for at in shown.tolist()], size=9)
    ax.set_ylim(len(shown) - 0.4, -0.6)
    some = f" ({len(shown)} of {scaled.shape[1]:,} columns)" * (len(shown) < scaled.shape[1])
    whose = "group's" if groups.any() else "column's"
    ax.set_xlabel(f"distance from the {whose} median, in robust standard deviations{some}", size=9)
    ax.margins(x=0.12)
    legend_above(ax)
    named = marked[:_MOST_LABELS]
    worst = np.abs(named).argmax(axis=1)
    points = np.c_[named[np.arange(len(named)), worst], worst]
    label_points(ax, points, row_names(strongest[:_MOST_LABELS], names, result.origin), 4)
    return ax


def _decades(reach: float) -> Any:
    """Ticks at 0 and at up to three powers of ten on each side, so that their labels fit."""
    top = int(np.log10(reach))
    ticks = 10.0 ** np.arange(top, 0, -int(np.ceil(top / 3)))
    return need("matplotlib.ticker", "plot").FixedLocator([*-ticks, 0, *ticks[::-1]])
