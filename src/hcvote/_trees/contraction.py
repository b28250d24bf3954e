"""Drives single linkage from all rows of condensed distances."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from .._kernels import core
from .._runtime import Run
from .._types import Floats
from .pacing import advance

_PIECE_VALUES = 20_000_000
_SHRINK = 16  # rounds are cheaper than the smaller problem until it is this much smaller


def span(distances: Floats, n: int, merges: core.Merges, run: Run) -> None:
    contraction = core.Contraction(distances, merges)
    pieces = 1 + len(distances) // _PIECE_VALUES
    while (count := contraction.n_components) > max(1, n // _SHRINK):
        for start, stop in _cut(n, pieces):
            contraction.search(start, stop)
            run.tick(0.2 / pieces)  # each round at least halves the components
        contraction.join()
    if count > 1:
        between = np.full(count * (count - 1) // 2, np.inf)
        for start, stop in _cut(count, pieces):
            contraction.contract(between, start, stop)
            run.tick()
        source = core.Condensed(between, count, np.arange(count), contraction.leaves())
        advance(core.Prim(source, merges), source, run.part(0))


def _cut(count: int, pieces: int) -> Iterator[tuple[int, int]]:
    return pairwise([count * piece // pieces for piece in range(pieces + 1)])
