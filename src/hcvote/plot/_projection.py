"""Rows of any width as points in a labelled plane."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._batches import equal_sized
from .._input import Origin, Table, as_table
from .._result import Result
from .._types import Floats, Ints
from ._style import plain

_ROWS_FITTED = 5000
_LINEAR_SPREADS = 4.0
_LABEL_LETTERS = 46


@dataclass(frozen=True, eq=False)
class Plane:
    """A point for each input row; NaN where the row has a missing value."""

    points: Floats
    x_label: str
    y_label: str
    origin: Origin


def table_of(X: Any, result: Result | None = None) -> Table:
    """The complete rows of X, in the columns that the result used."""
    if result is not None and result.columns is not None and hasattr(X, "columns"):
        from .._frames import as_frame

        frame = as_frame(X)
        assert frame is not None
        used = [at for at, name in enumerate(frame.columns) if str(name) in result.columns]
        X = frame[:, used].to_native()
    table = as_table(X, nan_policy="omit")
    if result is not None and len(result.scores) != table.origin.n_rows:
        raise ValueError(
            f"the result has {len(result.scores)} rows, but X has {table.origin.n_rows}"
        )
    return table


def project(table: Table, favoured: Ints | None = None) -> Plane:
    """One or two columns as they are; more by their two main axes, turned to show `favoured`."""
    origin, values = table.origin, table.values
    if values.shape[1] == 1:
        points, labels = np.c_[table.rows, values], ["row position", plain(origin.column(0), 50)]
    elif values.shape[1] == 2:
        points, labels = values, [plain(origin.column(at), 50) for at in range(2)]
    else:
        scaled = in_spreads(values)
        scaled = _LINEAR_SPREADS * np.arcsinh(scaled / _LINEAR_SPREADS)
        shown = scaled[np.isin(table.rows, [] if favoured is None else favoured[:50])]
        directions = _main_axes(scaled[:: -(-len(scaled) // _ROWS_FITTED)], shown)
        points = scaled @ directions.T
        labels = [_axis_label(at, weights, origin) for at, weights in enumerate(directions)]
    return Plane(table.aligned(points.T, np.nan).T, labels[0], labels[1], origin)


def in_spreads(values: Floats) -> Floats:
    """Each column's distance from its median, in robust standard deviations."""
    sample = values[:: -(-len(values) // _ROWS_FITTED)] / 4  # a quarter cannot overflow
    low, middle, high = np.percentile(sample, [10, 50, 90], axis=0)
    spread = (high - low) / 2.563  # the standard deviation, for normal data
    if not spread.all():
        spread = np.where(spread > 0, spread, np.ptp(values / 4, axis=0) / 8)
    with np.errstate(over="ignore"):
        return np.clip((values / 4 - middle) / np.where(spread > 0, spread, 1), -1e12, 1e12)


def within_groups(values: Floats, codes: Ints) -> Floats:
    """`in_spreads` among the rows that share a code."""
    if not (codes != codes[0]).any():
        return in_spreads(values)
    scaled = np.empty(values.shape)
    for _, members in equal_sized(codes + 1, int(codes.max()) + 2):  # -1 counts as a group too
        for rows in members:
            scaled[rows] = in_spreads(values[rows])
    return scaled


def _main_axes(sample: Floats, favoured: Floats) -> Floats:
    """Principal axes. The favoured rows' directions count as much as all the others' spread."""
    centred = sample - sample.mean(axis=0)
    if len(favoured):
        # A row stands out best along the directions in which the others vary little.
        _, spreads, principal = np.linalg.svd(centred, full_matrices=False)
        usual = spreads**2 / (spreads**2 + len(sample) / 2)
        favoured = favoured - (favoured @ principal.T * usual) @ principal
    lengths = np.linalg.norm(favoured, axis=1, keepdims=True)
    pull = favoured / np.maximum(lengths, 1e-9) / np.sqrt(np.arange(1, len(favoured) + 1))[:, None]
    stacked = np.vstack([centred, pull * np.linalg.norm(centred), np.zeros((2, sample.shape[1]))])
    directions = np.linalg.svd(stacked, full_matrices=False)[2][:2]
    return directions * np.sign(directions[[0, 1], np.abs(directions).argmax(axis=1)])[:, None]


def _axis_label(number: int, weights: Floats, origin: Origin) -> str:
    leading = np.argsort(-np.abs(weights), kind="stable")[:3]
    terms = [
        f"{'−' if weights[at] < 0 else '+'}{abs(weights[at]):.1f} {plain(origin.column(at), 18)}"
        for at in leading.tolist()
        if abs(weights[at]) >= 0.05 or at == leading[0]
    ]
    while len("".join(terms)) > _LABEL_LETTERS:
        terms.pop()
    rest = " …" if len(terms) < len(weights) else ""
    return f"projection {number + 1} of {len(weights):,} scaled columns\n{'  '.join(terms)}{rest}"
