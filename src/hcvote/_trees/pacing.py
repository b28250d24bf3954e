"""What the drivers of the kernels share: rough costs, short pieces of work, and buffers."""

import threading
from bisect import bisect_left, insort
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from .._kernels import core
from .._runtime import Run
from .._types import Floats

LINKAGES = {linkage.name.lower(): linkage for linkage in core.Linkage}
SORT_SECONDS = 3e-8  # for an item

_HUGE_PAGE = 1 << 18  # values
_PIECE_SECONDS = 0.01  # between two looks at Ctrl-C and for an idle thread


class Buffers:
    """Lends large arrays within one call. Touching fresh pages costs as much as filling them."""

    def __init__(self) -> None:
        self._idle: list[Floats] = []
        self._lock = threading.Lock()

    @contextmanager
    def lend(self, size: int) -> Iterator[Floats]:
        """The start of the least idle array that will do, or a new one in place of them all."""
        with self._lock:
            place = bisect_left(self._idle, size, key=len)
            if place == len(self._idle):
                self._idle.clear()
            buffer = self._idle.pop(place) if self._idle else _on_huge_pages(size)
        yield buffer[:size]
        with self._lock:
            insort(self._idle, buffer, key=len)


def _on_huge_pages(size: int) -> Floats:
    """Only the start of a buffer is used, and before the first boundary its pages are small."""
    if size < 2 * _HUGE_PAGE:
        return np.empty(size)
    buffer = np.empty(size + _HUGE_PAGE)
    return buffer[-buffer.ctypes.data // 8 % _HUGE_PAGE :]


def pair_seconds(n: int, columns: int) -> float:
    """A rough cost of one distance for every pair."""
    return n * n / 2 * (columns + 4) * 1e-10


def items_in(seconds: float, source: core.Source) -> int:
    """About how many items an algorithm that looks at every pair takes in this time."""
    return 1 + int(seconds * source.n / pair_seconds(source.n, source.columns + 20))


def advance(
    algorithm: core.Algorithm, source: core.Source, run: Run, until: Callable[[], bool] = bool
) -> None:
    """Run an algorithm that looks at every pair, to its end or until it is told to stop."""
    items = items_in(_PIECE_SECONDS, source)
    while (before := algorithm.left) and not until():
        algorithm.advance(items)
        run.tick((before**2 - algorithm.left**2) / source.n**2)
