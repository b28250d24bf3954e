"""Drives the algorithms that look at every pair: the chain, Prim's, and the matrix they share."""

import numpy as np

from .._kernels import core
from .._runtime import Run
from .._types import Floats, Ints

LINKAGES = {linkage.name.lower(): linkage for linkage in core.Linkage}

_ROWS_BYTES = 512 << 20  # past this, rebuilding a few rows costs less than keeping them all
_PIECE_VALUES = 20_000_000  # entries that a chain visits between two looks at Ctrl-C


class Buffers:
    """Lends large arrays within one call. Touching fresh pages costs as much as filling them."""

    def __init__(self) -> None:
        self._idle: dict[int, list[Floats]] = {}

    def take(self, size: int) -> Floats:
        try:
            return self._idle[size].pop()
        except (KeyError, IndexError):
            self._idle.clear()
            return np.empty(size)

    def give_back(self, buffer: Floats) -> None:
        self._idle.setdefault(len(buffer), []).append(buffer)


def pair_seconds(n: int, columns: int) -> float:
    """A rough cost of one distance for every pair."""
    return n * n / 2 * (columns + 4) * 1e-10


def matrix_bytes(n: int) -> int:
    return 8 * core.Matrix.buffer_size(n)


def least_chain_bytes(n: int) -> int:
    return _chain_bytes(n, core.Chain.fewest_rows(n))


def _chain_bytes(n: int, rows: int) -> int:
    return 8 * core.Chain.buffer_size(n, rows) + 200 * n


def fill_matrix(points: core.Points, buffer: Floats, run: Run) -> core.Matrix:
    """All distances between the points."""
    matrix = core.Matrix(points.n, buffer, points)
    run.over_range(
        lambda start, stop: core.fill_square(points, matrix, start, stop),
        core.bands_for(points.n),
        pair_seconds(*points.values.shape),
    )
    return matrix


def merge_all(
    source: core.Source,
    method: str,
    widths: Ints,
    merges: core.Merges,
    buffers: Buffers,
    run: Run,
    names: Ints | None = None,
) -> None:
    """Merge the source's items into one cluster. `names` gives their leaves in `merges`."""
    n = source.n
    if method == "single":
        _advance(core.Prim(source, merges), source, run)
        return
    run.require(
        least_chain_bytes(n),
        f"{method} linkage of {n:,} distinct rows",
        "use fewer rows or single linkage, or call detect, which samples",
    )
    row_bytes = 8 * core.row_stride(n)
    rows = min(n, max(_ROWS_BYTES // row_bytes, n // 8))
    if not run.fits(_chain_bytes(n, rows)):
        rows = core.Chain.fewest_rows(n) + (run.memory() - least_chain_bytes(n)) // row_bytes
    buffer = buffers.take(core.Chain.buffer_size(n, rows))
    chain = core.Chain(source, LINKAGES[method], widths, buffer, merges, names)
    _advance(chain, source, run)
    buffers.give_back(buffer)


def _advance(algorithm: core.Chain | core.Prim, source: core.Source, run: Run) -> None:
    left, scans = source.n - 1, 1 + _PIECE_VALUES // (source.n * source.cost)
    while left:
        before, left = left, algorithm.advance(scans)
        run.tick((before - left) / (source.n - 1))
