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
    """One search, which fills in the finder's radii, and further visits to what it found.

    Lists that do not fit in memory, as when all rows tie, are found again for each visit.
    """

    def __init__(self, finder: core.Finder, count: int, seconds: float, run: Run) -> None:
        self.finder, self._seconds = finder, seconds
        run.require(
            run.threads * count * _BYTES_SOUGHT, f"{count - 1:,} neighbours", "ask for fewer"
        )
        n = len(finder.radii)
        self._room, self._listed = max(_TIES_KEPT * count * n, _ALWAYS_KEPT), 0
        self._lock = threading.Lock()

        def search_piece(start: int, stop: int) -> list[core.Neighborhoods | range]:
            pieces: list[core.Neighborhoods | range] = []
            self._find(start, stop, lambda found: pieces.append(self._kept(found, run)), run)
            return pieces

        self._pieces = list(chain(*run.over_range(search_piece, core.count_blocks(n), seconds)))

    def visit(self, visit: Visit, run: Run) -> None:
        """Call `visit` on all neighbourhoods, some at a time and on any thread."""

        def visit_piece(piece: core.Neighborhoods | range) -> None:
            if isinstance(piece, range):
                self._find(piece.start, piece.stop, visit, run)
            else:
                visit(piece)
            run.tick(1 / len(self._pieces))

        again = any(isinstance(piece, range) for piece in self._pieces)
        run.map(visit_piece, self._pieces, self._seconds / (1 if again else 20))

    def _find(self, start: int, stop: int, visit: Visit, run: Run) -> None:
        while start < stop:
            found = self.finder.search(start, stop)
            visit(found)
            start = found.stop
            run.tick()

    def _kept(self, found: core.Neighborhoods, run: Run) -> core.Neighborhoods | range:
        with self._lock:
            self._listed += found.size
            if self._listed <= self._room and run.fits(2 * self._listed * _BYTES_LISTED):
                return found
        return range(found.start, found.stop)


def nearest_in(
    queries: Index, targets: Index, count: int, detail: core.Detail, run: Run
) -> Nearest:
    """Find the `count` rows of the targets that are nearest to each point of the queries."""
    finder = core.TreeFinder(queries.tree, targets.tree, count, detail)
    count = min(count, targets.tree.n)
    return Nearest(finder, count, search_seconds(queries, targets, count), run)
