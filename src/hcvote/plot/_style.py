"""What the figures share: colours, new axes, and users' text as plain labels."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._extras import need
from .._input import Origin
from .._types import Floats, Ints

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which colour-blind readers can tell apart. Shape says the same as hue.
OUTLIER, ORDINARY, INK, FAINT = "#D55E00", "#0072B2", "#222222", "#999999"
_CLUSTER_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#555555")
_CLUSTER_MARKERS = "o^sPv*"
CLUSTER_STYLES = len(_CLUSTER_COLOURS) * len(_CLUSTER_MARKERS)

LABEL_POINTS = 8
MOST_VECTOR_MARKS = 1500  # more are drawn as pixels, which keeps SVG and PDF files small
_LABEL_LETTERS = 24
_SIDES = np.array([(1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1), (0, 1), (0, -1)])
_REACHES = (2, 12, 26)  # points between a label and its mark


def axes(ax: "Axes | None", size: tuple[float, float] = (6.4, 4.4)) -> "Axes":
    """The given axes, or those of a new figure."""
    if ax is None:
        ax = need("matplotlib.pyplot", "plot").subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def check_voted(result: object) -> None:
    """Refuse a result that has no ballots to draw."""
    if not hasattr(result, "ballots"):
        raise TypeError(
            f"expected a result of vote or detect, got {type(result).__name__}: "
            "plot.columns and plot.scores draw any result"
        )


def cluster_style(cluster: int) -> tuple[str, str]:
    """The colour and marker of a cluster. The pair repeats after CLUSTER_STYLES."""
    turn, colour = divmod(cluster, len(_CLUSTER_COLOURS))
    return _CLUSTER_COLOURS[colour], _CLUSTER_MARKERS[(turn + colour) % len(_CLUSTER_MARKERS)]


def plain(text: object, most: int = _LABEL_LETTERS) -> str:
    """A user's text on one short line that Matplotlib will not read as mathematics."""
    line = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    line = line.removesuffix(" 00:00:00")
    if len(line) > most:  # names that begin alike usually differ at the end
        line = f"{line[: most - 1 - most // 3]}…{line[-(most // 3) :]}"
    return line.replace("$", r"\$")


def row_names(rows: Ints, names: Any, origin: Origin) -> list[str]:
    """Labels for these rows: from `names`, else from the input's index, else their positions."""
    names = origin.index if names is None else names
    if names is None:
        return list(map(str, rows.tolist()))
    if len(names) != origin.n_rows:
        raise ValueError(
            f"names must have one entry for each of {origin.n_rows} rows, got {len(names)}"
        )
    by_position = getattr(names, "iloc", names)
    return [plain(by_position[row]) for row in rows.tolist()]


def label_points(ax: "Axes", points: Floats, texts: Sequence[str], clearance: float = 6) -> None:
    """Label points in turn, each where it hides the fewest marks. Draw and set limits first."""
    ax.autoscale_view()
    to_points = 72 / ax.figure.dpi
    spots, frame = ax.transData.transform(points) * to_points, np.array(ax.bbox.extents) * to_points
    drawn = [np.asarray(line.get_xydata()) for line in ax.lines if line.get_marker() != "None"]
    thinned = (xy[:: 1 + len(xy) // MOST_VECTOR_MARKS] for xy in drawn)
    marks = ax.transData.transform(np.vstack([points, *thinned])) * to_points

    sides = np.tile(_SIDES, (len(_REACHES), 1))
    reaches = np.repeat(_REACHES, len(_SIDES))
    offsets = sides * (clearance + reaches[:, None]) / np.linalg.norm(sides, axis=1, keepdims=True)
    taken = np.c_[spots - 0.7 * clearance, spots + 0.7 * clearance]
    for point, spot, text in zip(points, spots, texts, strict=True):
        size = np.array([0.62 * LABEL_POINTS * len(text) + 6, LABEL_POINTS + 4])
        corners = spot + offsets + (sides - 1) / 2 * size
        boxes = np.c_[corners, corners + size]
        inside = ((boxes[:, :2] >= frame[:2]) & (boxes[:, 2:] <= frame[2:])).all(axis=1)
        free = np.flatnonzero(inside & (_overlaps(boxes, taken) == 0))
        if len(free):
            hidden = _overlaps(boxes[free], np.c_[marks - 2, marks + 2])
            best = free[np.argmin(np.minimum(hidden, 3) + reaches[free] / 15)]
            taken = np.vstack([taken, boxes[best]])
            _annotate(ax, text, point, offsets[best], sides[best], reaches[best] > _REACHES[0])


def _overlaps(boxes: Floats, others: Floats) -> Ints:
    """How many of the others each box meets. A box is left, bottom, right, top."""
    meets = (boxes[:, None, :2] < others[:, 2:]) & (others[:, :2] < boxes[:, None, 2:])
    return meets.all(axis=2).sum(axis=1)


def _annotate(
    ax: "Axes", text: str, point: Floats, offset: Floats, side: Ints, leader: bool
) -> None:
    ax.annotate(
        text,
        (point[0], point[1]),
        (offset[0], offset[1]),
        textcoords="offset points",
        ha=("right", "center", "left")[side[0] + 1],
        va=("top", "center", "bottom")[side[1] + 1],
        fontsize=LABEL_POINTS,
        color=INK,
        bbox={"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.8},
        arrowprops={"arrowstyle": "-", "color": INK, "linewidth": 0.5, "shrinkA": 0}
        if leader
        else None,
        in_layout=False,
        zorder=6,
    )


def legend_above(ax: "Axes") -> None:
    """Put the legend over the top right corner, where it hides no data."""
    ax.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=5,
        frameon=False,
        fontsize=LABEL_POINTS,
        borderaxespad=0.2,
        columnspacing=1.2,
        handletextpad=0.4,
    )
