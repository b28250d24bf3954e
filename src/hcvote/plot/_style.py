"""What the figures share: colours, new axes, and users' text as plain labels."""

from collections.abc import Sequence
from itertools import product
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

LABEL_POINTS = 8
MOST_VECTOR_MARKS = 1500  # more are drawn as pixels, which keeps SVG and PDF files small
_LABEL_LETTERS = 24


def axes(ax: "Axes | None", size: tuple[float, float] = (6.4, 4.4)) -> "Axes":
    """The given axes, or those of a new figure."""
    if ax is None:
        ax = need("matplotlib.pyplot", "plot").subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def cluster_style(cluster: int) -> tuple[str, str]:
    """The colour and marker of a cluster. The pair repeats after 36."""
    turn, colour = divmod(cluster, len(_CLUSTER_COLOURS))
    return _CLUSTER_COLOURS[colour], _CLUSTER_MARKERS[(turn + colour) % len(_CLUSTER_MARKERS)]


def plain(text: object, most: int = _LABEL_LETTERS) -> str:
    """A user's text on one short line that Matplotlib will not read as mathematics."""
    line = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    return (line if len(line) <= most else line[: most - 1] + "…").replace("$", r"\$")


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
    """Label points, first come first served, where there is room. Set the axes' limits first."""
    ax.autoscale_view()
    to_points = 72 / ax.figure.dpi
    spots = ax.transData.transform(points) * to_points
    frame = np.array(ax.bbox.extents) * to_points
    taken = [np.r_[spot - 0.7 * clearance, spot + 0.7 * clearance] for spot in spots]
    for point, spot, text in zip(points, spots, texts, strict=True):
        size = np.array([0.62 * LABEL_POINTS * len(text) + 2, LABEL_POINTS + 3])
        sides = [(1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1), (0, 1), (0, -1)]
        for reach, side in product((2, 14, 28), np.array(sides)):
            offset = side * (clearance + reach)
            corner = spot + offset + (side - 1) / 2 * size
            box = np.r_[corner, corner + size]
            inside = (box[:2] >= frame[:2]).all() and (box[2:] <= frame[2:]).all()
            if inside and not any(
                (box[:2] < t[2:]).all() and (t[:2] < box[2:]).all() for t in taken
            ):
                taken.append(box)
                _annotate(ax, text, point, offset, side, leader=reach > 2)
                break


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
        arrowprops={"arrowstyle": "-", "color": FAINT, "linewidth": 0.6} if leader else None,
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
