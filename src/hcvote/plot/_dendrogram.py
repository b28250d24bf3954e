"""The dendrogram, condensed where it is large."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._arguments import check_choice, check_count
from .._extras import need
from .._input import Origin
from .._trees.tree import Tree
from .._types import Bools, Floats, Ints
from ._style import (
    FAINT,
    INK,
    LABEL_POINTS,
    MOST_VECTOR_MARKS,
    OUTLIER,
    axes,
    cluster_style,
    legend_above,
    row_names,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_OPENED_OUTLIERS = 10
_MOST_NAMED_LEAVES = 60


@dataclass(frozen=True, eq=False)
class _Drawing:
    """The visible nodes of a tree. A tip is a row, or a branch drawn as one wedge."""

    nodes: Ints
    tips: Ints  # from left to right
    x: Floats  # by node
    room: Floats  # by node: the width of a tip


def dendrogram(
    tree: Any,
    *,
    n_clusters: int | None = None,
    outliers: Any = None,
    names: Any = None,
    height: Literal["level", "distance"] = "level",
    max_leaves: int = 200,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a tree or a linkage matrix by level, as the paper does, or by merge distance.

    The roots of `n_clusters` clusters are ringed and their branches coloured. `outliers`, given as
    row positions, are marked. A tree of more than `max_leaves` rows has its small branches drawn
    as wedges, except on the way to the first 10 outliers; any others mark their wedge.
    Time is linear in the rows, at any depth.

    >>> from hcvote import build_tree, plot
    >>> ax = plot.dendrogram(build_tree([0, 1, 3, 10, 11, 40]), n_clusters=3, outliers=[5])
    """
    check_choice("height", height, ("level", "distance"))
    max_leaves = check_count("max_leaves", max_leaves, 2)
    tree = tree if isinstance(tree, Tree) else Tree.from_linkage(tree)
    parent, n = tree.parent, (len(tree.parent) + 1) // 2
    marked = _positions(outliers, n)
    cluster, roots = _clusters(tree, n_clusters)
    y = (tree.height if height == "level" else tree.distance).astype(np.float64)
    featured = np.r_[marked[:_MOST_OPENED_OUTLIERS], roots[:max_leaves]]
    drawing = _lay_out(tree, _opened(tree, featured, max_leaves), featured)
    x, nodes, tips = drawing.x, drawing.nodes, drawing.tips

    ax = axes(ax, (8, 4.4))
    _branches(ax, drawing, parent, y, cluster, n)
    roots = roots[np.isin(roots, nodes)]
    if len(roots):
        ring = {"facecolors": "white", "edgecolors": INK, "zorder": 3, "clip_on": False}
        ax.scatter(x[roots], y[roots], 70, label="cluster roots", **ring)  # type: ignore[arg-type]
    if len(marked):
        holders = tips[_above(parent, marked)[tips]]
        style = {"color": OUTLIER, "markersize": 5, "zorder": 4, "clip_on": False}
        ax.plot(x[holders], np.full(len(holders), y[0]), "D", label="outliers", **style)  # type: ignore[arg-type]
    if len(roots) or len(marked):
        legend_above(ax)

    named = tips[tips < n] if n <= _MOST_NAMED_LEAVES else marked[:_MOST_OPENED_OUTLIERS]
    texts = row_names(named, names, Origin(n))
    upright = n <= 20 and max(map(len, texts), default=0) <= 2
    ax.set_xticks(x[named], texts, rotation=0 if upright else 90, size=LABEL_POINTS - 1)
    for label, is_outlier in zip(ax.get_xticklabels(), np.isin(named, marked), strict=True):
        label.set_fontweight("bold" if is_outlier else "normal")
    wedges = "; a wedge is a branch of several" if len(tips) < n else ""
    ax.set(xlabel=f"{n:,} rows{wedges}", ylabel=height)
    ax.locator_params(axis="y", integer=height == "level")
    ax.spines["bottom"].set_visible(False)
    ax.tick_params(axis="x", length=0, pad=4)
    ax.margins(0.015, 0.03)
    ax.autoscale_view()
    return ax


def _positions(outliers: Any, n: int) -> Ints:
    rows = np.asarray([] if outliers is None else outliers)
    if rows.dtype == bool and rows.shape == (n,):
        return np.flatnonzero(rows)
    if rows.ndim != 1 or (
        len(rows) and (rows.dtype.kind not in "iu" or not 0 <= rows.min() <= rows.max() < n)
    ):
        raise ValueError(f"outliers must be row positions from 0 to {n - 1}, or a mask of the rows")
    return rows.astype(np.int64)


def _clusters(tree: Any, n_clusters: int | None) -> tuple[Ints, Ints]:
    """Each node's cluster, or -1 above the cut, and the clusters' roots."""
    parent = tree.parent
    if n_clusters is None:
        return np.full(len(parent), -1), np.empty(0, np.int64)
    labels = tree.cut(n_clusters)
    below_cut = len(parent) - (n_clusters - 1)
    cluster = labels.tolist() + [-1] * (len(labels) - 1)
    for node, above in enumerate(parent[:below_cut].tolist()):
        if 0 <= above < below_cut:
            cluster[above] = cluster[node]
    is_root = (parent[:below_cut] >= below_cut) | (parent[:below_cut] < 0)
    return np.array(cluster), np.flatnonzero(is_root)


def _above(parent: Ints, nodes: Ints) -> Bools:
    """These nodes and all their ancestors."""
    reached = np.zeros(len(parent), bool)
    for node in nodes.tolist():
        while node >= 0 and not reached[node]:
            reached[node] = True
            node = parent[node]
    return reached


def _opened(tree: Any, featured: Ints, max_leaves: int) -> Bools:
    """The nodes whose children are drawn: the widest, and those above a featured node."""
    n = (len(tree.parent) + 1) // 2
    count = n - 1 if n <= max_leaves else max_leaves // 3
    widest = np.argsort(tree.width, kind="stable")[len(tree.width) - count :]
    return _above(tree.parent, np.r_[widest, tree.parent[featured]])


def _lay_out(tree: Any, opened: Bools, featured: Ints) -> _Drawing:
    parent, width = tree.parent, tree.width
    children = np.flatnonzero(opened[parent] & (parent >= 0))
    siblings = children[np.lexsort((-children, width[children], parent[children]))].reshape(-1, 2)
    pairs = {int(parent[right]): (right, left) for right, left in siblings.tolist()}
    order, stack = [], [len(parent) - 1]
    while stack:  # the wider child goes left, so that late joiners gather on the right
        order.append(stack.pop())
        stack += pairs.get(order[-1], ())
    nodes = np.array(order)
    tips = nodes[~opened[nodes]]

    room = np.zeros(len(parent))
    room[tips] = np.sqrt(width[tips])
    if width[-1] > _MOST_NAMED_LEAVES:  # make room for the labels
        room[featured] = np.maximum(room[featured], room.sum() / 30 * (width[featured] == 1))
    x = np.zeros(len(parent))
    x[tips] = np.cumsum(room[tips]) - room[tips] / 2
    for node, (right, left) in pairs.items():  # children come before their parent
        x[node] = (x[left] + x[right]) / 2
    return _Drawing(nodes, tips, x, room)


def _branches(
    ax: "Axes", drawing: _Drawing, parent: Ints, y: Floats, cluster: Ints, n: int
) -> None:
    collections = need("matplotlib.collections", "plot")
    x, nodes = drawing.x, drawing.nodes[1:]
    if len(nodes) > 4 * MOST_VECTOR_MARKS:  # a long chain has many teeth to a pixel
        lengths = np.abs(x[parent[nodes]] - x[nodes]) / x.max() + (
            y[parent[nodes]] - y[nodes]
        ) / max(y.max(), 1e-300)
        cell = np.round(2000 * x[nodes] / x.max())
        order = np.lexsort((-lengths, cell))
        nodes = nodes[order[np.unique(cell[order], return_index=True)[1]]]

    def colours(chosen: Ints, otherwise: str) -> list[str]:
        return [otherwise if c < 0 else cluster_style(c)[0] for c in cluster[chosen].tolist()]

    above = parent[nodes]
    elbows = np.array([[x[nodes], y[nodes]], [x[nodes], y[above]], [x[above], y[above]]])
    lines = collections.LineCollection(
        elbows.transpose(2, 0, 1),
        colors=colours(above, "#444444"),
        linewidths=1 if n <= _MOST_NAMED_LEAVES else 0.7,
        rasterized=len(nodes) > MOST_VECTOR_MARKS,
    )
    ax.add_collection(lines)
    wedges = drawing.tips[drawing.tips >= n]
    half, floor = 0.45 * drawing.room[wedges], np.full(len(wedges), y[0])
    corners = np.array(
        [[x[wedges] - half, floor], [x[wedges], y[wedges]], [x[wedges] + half, floor]]
    )
    shapes = collections.PolyCollection(
        corners.transpose(2, 0, 1),
        facecolors=colours(wedges, FAINT),
        edgecolors="face",
        alpha=0.6,
        linewidths=0.7,
        rasterized=len(wedges) > MOST_VECTOR_MARKS,
    )
    ax.add_collection(shapes)
