"""The nearest neighbours of many rows, ties included, in bounded memory."""

import threading
from collections.abc import Callable
from itertools import chain

from .._kernels import core
from .._runtime import Run
from .index import Index, search_seconds

_BYTES_LISTED = 32  # a neighbour, with the room to grow
_BYTES_SOUGHT = 1200  # of a thread's scratch, for each neighbour that a row looks for
_TIES_KEPT = 4  # times the neighbours asked for
_ALWAYS_KEPT = 1 << 23  # neighbours

Visit = Callable[[core.Neighborhoods], object]


class Nearest:
    """One search, and further visits to the neighbourhoods that it found.

    Lists that do not fit in memory, as when all rows tie, are found again for each visit.
    """

    def __init__(
        self, finder: core.TreeFinder | core.CondensedFinder, count: int, seconds: float, run: Run
    ) -> None:
        self.finder, self._seconds = finder, seconds
        run.require(
            run.threads * count * _BYTES_SOUGHT, f"{count - 1:,} neighbours", "ask for fewer"
        )
        n = len(finder.radii)
        self._room = min(max(_TIES_KEPT * count * n, _ALWAYS_KEPT), n * max(n, 4 * count))
        if not run.fits(2 * self._room * _BYTES_LISTED):
            self._room = run.memory() // (2 * _BYTES_LISTED)
        self._lock = threading.Lock()
        self._pieces: list[core.Neighborhoods | range] = []

    def search(self, run: Run) -> None:
        """Fill in the finder's radii."""

        def search_piece(start: int, stop: int) -> list[core.Neighborhoods | range]:
            pieces: list[core.Neighborhoods | range] = []
            self._find(start, stop, lambda found: pieces.append(self._kept(found)), run)
            return pieces

        blocks = core.count_blocks(len(self.finder.radii))
        self._pieces = list(chain(*run.over_range(search_piece, blocks, self._seconds)))

    def visit(self, visit: Visit, run: Run) -> None:
        """Call `visit` on all neighbourhoods, some at a time and on any thread."""

        def visit_piece(piece: core.Neighborhoods | range) -> None:
            if isinstance(piece, range):
                self._find(piece.start, piece.stop, visit, run)
            else:
                visit(piece)
            run.tick(1 / len(self._pieces))

        run.map(visit_piece, self._pieces, self._seconds / (1 if self._room < 0 else 20))

    def _find(self, start: int, stop: int, visit: Visit, run: Run) -> None:
        while start < stop:
            found = self.finder.search(start, stop)
            visit(found)
            start = found.stop
            run.tick()

    def _kept(self, found: core.Neighborhoods) -> core.Neighborhoods | range:
        with self._lock:
            self._room -= found.size
            return found if self._room >= 0 else range(found.start, found.stop)


def nearest_in(
    queries: Index, targets: Index, count: int, detail: core.Detail, run: Run
) -> Nearest:
    """Find the `count` rows of the targets that are nearest to each point of the queries."""
    finder = core.TreeFinder(queries.tree, targets.tree, count, detail)
    count = min(count, targets.tree.n)
    nearest = Nearest(finder, count, search_seconds(queries, targets, count), run)
    nearest.search(run)
    return nearest
