"""Scatter plots: rows by cluster, and rows by votes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._extras import need
from .._input import as_table, label_codes
from .._trees.clustering import build_tree
from .._trees.modes import MODES, as_mode
from .._types import Floats
from ._projection import Plane, project, table_of
from ._style import (
    CLUSTER_STYLES,
    FAINT,
    INK,
    LABEL_POINTS,
    MOST_VECTOR_MARKS,
    ORDINARY,
    OUTLIER,
    axes,
    check_voted,
    cluster_style,
    label_points,
    legend_above,
    plain,
    row_names,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LABELS = 10
_MOST_RINGS = 100
_MOST_IN_LEGEND = 18
_MOST_DOTS = 200_000
_RING_POINTS = 26


def clusters(X: Any, labels: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Draw the rows of X, coloured and shaped by cluster, with a legend of up to 18.

    `labels` has one for each row, or names a column. More than two columns are scaled and projected
    on their two principal axes.

    >>> from hcvote import build_tree, plot
    >>> X = [[0, 0], [0, 1], [5, 5], [6, 5]]
    >>> ax = plot.clusters(X, build_tree(X, "average").cut(2))
    """
    table = as_table(X, nan_policy="omit", by=labels if isinstance(labels, str) else None)
    if table.grouping is not None:
        names, codes = table.grouping
        labels = np.fromiter([*names, None], object)[table.aligned(codes, -1)]
    return _draw_clusters(axes(ax), project(table), labels)


def compare_modes(
    X: Any, n_clusters: int, modes: Sequence[Any] | None = None, *, axs: Any = None
) -> Any:
    """Draw the clusters of several modes side by side, and return the array of axes.

    By default the modes are the three linkages under the Euclidean and the divergence metric.

    >>> from hcvote import MODES, plot
    >>> plot.compare_modes([[0, 0], [0, 1], [5, 5], [6, 5]], 2, MODES[:2]).shape
    (1, 2)
    """
    if modes is None:
        modes = [m for metric in ("euclidean", "divergence") for m in MODES if m.metric == metric]
    if not len(modes):
        raise ValueError("modes must hold at least one mode")
    table = table_of(X)
    if axs is None:
        across = min(len(modes), 3)
        down = -(-len(modes) // across)
        axs = need("matplotlib.pyplot", "plot").subplots(
            down,
            across,
            figsize=(3.4 * across, 3.2 * down),
            sharex=True,
            sharey=True,
            squeeze=False,
            layout="constrained",
        )[1]
    panels = list(np.ravel(axs))
    if len(panels) < len(modes):
        raise ValueError(f"{len(modes)} modes need as many axes, got {len(panels)}")
    plane = project(table)
    for ax, mode in zip(panels, map(as_mode, modes), strict=False):
        labels = build_tree(table.values, mode.method, mode.metric, p=mode.p).cut(n_clusters)
        _draw_clusters(axes(ax), plane, table.aligned(labels, -1), with_legend=False)
        ax.set_title(plain(mode.name, 40), fontsize="medium")
        ax.label_outer()
    for ax in panels[len(modes) :]:
        ax.set_axis_off()
    return axs


def votes(X: Any, result: Any, *, names: Any = None, ax: "Axes | None" = None) -> "Axes":
    """Draw the rows of X, each with a ring whose radius grows with its votes.

    `result` comes from `vote` or `detect` on X. The strongest outliers are labelled with `names`,
    by default X's index. More than two columns are scaled and projected on the plane that shows
    the outliers best. At most 100 rings are drawn.

    >>> from hcvote import plot, vote
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1], [9, 9]]
    >>> ax = plot.votes(X, vote(X, 1))
    """
    check_voted(result)
    ax, plane = axes(ax), project(table_of(X, result), result.outliers)
    points, mask = plane.points, result.mask
    _dots(ax, points[~mask], len(points), ORDINARY, "o", label="other rows")
    if mask.any():
        _dots(ax, points[mask], 5 * mask.sum(), OUTLIER, "D", label="outliers", zorder=4, alpha=1)

    voted = np.flatnonzero(result.votes > 0)
    ringed = voted[np.argsort(-result.scores[voted], kind="stable")[:_MOST_RINGS]]
    widest = _RING_POINTS if len(result.outliers) <= _MOST_LABELS else 0.6 * _RING_POINTS
    diameters = 6 + (widest - 6) * result.votes[ringed] / len(result.ballots)
    colours = np.where(mask[ringed], OUTLIER, FAINT).tolist()
    x, y = points[ringed].T
    ax.scatter(
        x, y, s=diameters**2, facecolors="none", edgecolors=colours, linewidths=0.8, zorder=1.5
    )
    if len(ringed):
        key = f"wider ring: more of the {len(result.ballots)} votes"
        ax.scatter([], [], s=110, facecolors="none", edgecolors=INK, linewidths=0.7, label=key)

    _frame(ax, plane)
    legend_above(ax)
    named = result.outliers[:_MOST_LABELS]
    label_points(ax, points[named], row_names(named, names, result.origin), widest / 2)
    return ax


def _draw_clusters(ax: "Axes", plane: Plane, labels: Any, with_legend: bool = True) -> "Axes":
    distinct, codes = label_codes(labels, len(plane.points), "labels")
    drawn = np.flatnonzero((codes >= 0) & ~np.isnan(plane.points[:, 0]))
    points, codes = plane.points[drawn], codes[drawn]
    # Whole-number labels keep the colours that the dendrogram gives them.
    styles = np.array([own if type(own) is int else code for code, own in enumerate(distinct)], int)
    # A few stragglers must not fade as the crowd does.
    is_small = np.bincount(codes)[codes] < len(codes) / 500
    kinds = styles[codes] % CLUSTER_STYLES + CLUSTER_STYLES * is_small
    for kind in np.unique(kinds).tolist():
        crowd = len(codes) if kind < CLUSTER_STYLES else int(is_small.sum())
        _dots(ax, points[kinds == kind], crowd, *cluster_style(kind))
    _frame(ax, plane)
    if with_legend and 0 < len(distinct) <= _MOST_IN_LEGEND:
        line = need("matplotlib.lines", "plot").Line2D
        keys = [
            line([], [], color=c, marker=m, ls="", mew=0) for c, m in map(cluster_style, styles)
        ]
        ax.legend(
            keys,
            list(map(plain, distinct)),
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
            fontsize=LABEL_POINTS,
            handletextpad=0.1,
        )
    return ax


def _dots(ax: "Axes", points: Floats, crowd: int, colour: str, marker: str, **style: Any) -> None:
    """Points that get smaller and fainter as the crowd grows."""
    size = float(np.clip(18 * crowd**-0.28, 1.5, 5))
    style.setdefault("alpha", float(np.clip(12 * crowd**-0.35, 0.25, 0.9)))
    label = style.pop("label", None)
    ax.plot(
        *points[:: max(1, -(-len(points) // _MOST_DOTS))].T,
        marker,
        color=colour,
        markersize=size * (1.3 if marker in "*P" else 1),
        markeredgewidth=0,
        rasterized=crowd > MOST_VECTOR_MARKS,
        **style,
    )
    if label:
        ax.plot([], [], marker, color=colour, markersize=4, label=label)


def _frame(ax: "Axes", plane: Plane) -> None:
    ax.set_xlabel(plane.x_label, fontsize=9)
    ax.set_ylabel(plane.y_label, fontsize=9)
    ax.margins(0.08)
