"""A heat map of a cube's cells, whose shade shows surprise."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arguments import check_count
from .._extras import need
from .._types import Floats, Ints
from ._style import FAINT, INK, LABEL_POINTS, ORDINARY, OUTLIER, axes, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NUMBERED_CELLS = 400


def cube(
    view: Any, *, max_rows: int = 30, max_columns: int = 24, ax: "Axes | None" = None
) -> "Axes":
    """Draw cube cells, shaded by their own surprise and boxed by the surprise beneath them.

    `view` is a view of a `deviation.cube_exceptions` result, or the result itself for its finest
    cells. The last dimension runs across. An exception is orange with ▲ if it is higher than
    expected, and blue with ▼ if lower. The thicker a cell's box, the more a drill-down will find.
    Of too many rows or columns, the most surprising are drawn.

    >>> from hcvote import deviation, plot
    >>> sales = {"month": list(range(1, 13)), "sold": [100] * 11 + [200]}
    >>> ax = plot.cube(deviation.cube_exceptions(sales, "month", "sold").view("month"))
    """
    most = check_count("max_rows", max_rows), check_count("max_columns", max_columns)
    if not hasattr(view, "dimensions"):
        raise TypeError(f"expected a cube's result or view, got {type(view).__name__}")
    if hasattr(view, "view"):
        view = view.view(*(levels[-1] for levels in view.dimensions.values()))
    *others, across = view.dimensions.values() or [()]
    down = [level for levels in others for level in levels]
    own, beneath = np.copysign(view.self_exp, view.z), view.in_exp
    interest = np.maximum(np.abs(own), beneath)
    row_names, rows, n_rows = _most_surprising(view.axis(*down), interest, most[0])
    interest[rows < 0] = 0
    column_names, columns, n_columns = _most_surprising(view.axis(*across), interest, most[1])
    shown = np.flatnonzero((rows >= 0) & (columns >= 0))
    rows, columns, own, beneath = rows[shown], columns[shown], own[shown], beneath[shown]
    shape = len(row_names), len(column_names)
    ax = axes(ax, (max(5, 2.6 + 0.56 * shape[1]), 2.1 + 0.3 * shape[0]))

    reach = max(1.0, np.abs(own).max(initial=0))
    _shade(ax, shape, rows, columns, own, reach)
    if len(shown) <= _MOST_NUMBERED_CELLS:
        texts = list(map(_short, view.value[shown]))
    else:
        texts = [""] * len(shown)
    rectangle, deepest = need("matplotlib.patches", "plot").Rectangle, beneath.max(initial=1)
    for row, column, text, surprise, inside in zip(rows, columns, texts, own, beneath, strict=True):
        if text := text + "▲" * int(surprise > 0) + "▼" * int(surprise < 0):
            ink = "white" if abs(surprise) > 0.6 * reach else INK
            ax.text(column, row, text, ha="center", va="center", color=ink, size=LABEL_POINTS - 1)
        if inside > 0:
            corner, width = (column - 0.45, row - 0.42), 0.5 + 2 * inside / deepest
            ax.add_patch(rectangle(corner, 0.9, 0.84, fill=False, color=INK, linewidth=width))

    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    long_names = max(map(len, column_names)) > 6
    ax.set_xticks(range(shape[1]), column_names, **(slant if long_names else {}))
    ax.set_yticks(range(shape[0]), row_names)
    caption = _caption(across, shape[1], n_columns)
    ax.set_xlabel(caption + "\nboxed: an exception lies beneath" * bool(beneath.any()), size=9)
    ax.set_ylabel(_caption(down, shape[0], n_rows), size=9)
    ax.set_title(plain(view.title, 80), loc="left", size=10)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0, labelsize=LABEL_POINTS)
    return ax


def _most_surprising(
    axis: tuple[list[tuple[Hashable, ...]], Ints], interest: Floats, most: int
) -> tuple[list[str], Ints, int]:
    """The names of the members to draw, each cell's place among them or -1, and how many exist."""
    members, places = axis
    peaks = np.zeros(len(members))
    np.maximum.at(peaks, places, interest)
    chosen = np.sort(np.argsort(-peaks, kind="stable")[:most])
    renumbered = np.full(len(members), -1)
    renumbered[chosen] = np.arange(len(chosen))
    names = [" / ".join(plain(label, 16) for label in members[member]) for member in chosen]
    return names, renumbered[places], len(members)


def _shade(
    ax: "Axes", shape: tuple[int, int], rows: Ints, columns: Ints, own: Floats, reach: float
) -> None:
    """Even the weakest exception is plainly tinted. Cells without data stay white."""
    stops = [(0, ORDINARY), (0.497, "#CCE3F0"), (0.498, "#F2F2F2")]
    stops += [(0.502, "#F2F2F2"), (0.503, "#F7DFCC"), (1, OUTLIER)]
    colours = need("matplotlib.colors", "plot").LinearSegmentedColormap.from_list("", stops, 1001)
    grid = np.full(shape, np.nan)
    grid[rows, columns] = np.sign(own) * np.maximum(np.abs(own), 0.01 * reach)
    edges = np.arange(shape[1] + 1) - 0.5, np.arange(shape[0] + 1) - 0.5
    mesh = ax.pcolormesh(*edges, grid, cmap=colours, vmin=-reach, vmax=reach, edgecolor="white")
    ax.set_ylim(shape[0] - 0.5, -0.5)
    bar = ax.figure.colorbar(mesh, ax=ax, pad=0.02, aspect=max(8, 2 * shape[0]))
    bar.set_label("SelfExp", size=9)
    bar.ax.tick_params(labelsize=LABEL_POINTS, color=FAINT)


def _caption(levels: Sequence[str], shown: int, total: int) -> str:
    some = f" (the {shown} most surprising of {total:,})" * (shown < total)
    return " / ".join(map(plain, levels)) + some


def _short(value: float) -> str:
    """In about five characters."""
    for size, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if 1e4 <= abs(value) < 1e12 and abs(value) >= 0.9995 * size:
            return f"{value / size:.3g}{letter}"
    return f"{value:.0f}" if 100 <= abs(value) < 1e4 else f"{value:.3g}"
