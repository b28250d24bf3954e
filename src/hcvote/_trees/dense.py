"""Grows trees by looking at every pair: with Prim's algorithm, the chain or the front.

The choice changes last bits and the way ties fall, so the data alone decide it. Which linkages
share a front changes nothing, so memory may decide that. All limits here were measured.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from .._kernels import core
from .._runtime import Run
from .._types import Floats, Ints
from . import front
from .kdtree import kd_order
from .pacing import LINKAGES, Buffers, advance
from .tree import Tree

PRIM_COLUMNS = 14  # with more, single linkage shares a front

_CHAIN_VALUES = 4 << 20  # in its rows. The memory limit has no say here, or it would choose.
_CHAIN_ROWS = 5000
_CHAIN_DISTANCES = 2000  # rows. Theirs always fit, so the chain keeps a search's earlier merges.
_PRIM_ROWS = 40_000  # past this, single linkage keeps to linear memory
_SMALL_ROWS = 1000
_WARD_CHAIN_ROWS = 1000  # the chain divides three times as often as the front


class Measured(NamedTuple):
    """Points, whose distances are computed when they are needed."""

    points: core.Points

    def alone(self, method: str) -> bool:
        """Whether the method has an algorithm of its own, rather than a share in a front."""
        n, columns = self.points.values.shape
        by_prim = method == "single" and (columns <= PRIM_COLUMNS or n > _PRIM_ROWS)
        return by_prim or _chain_pays(method, n, columns)

    def source(self) -> core.Source:
        return core.Computed(self.points)

    def front_source(self, run: Run) -> core.Source:
        n, columns = self.points.values.shape
        if n < 4 * columns:  # copying the points in another order would cost more than it gains
            return self.source()
        if columns > front.NARROW_COLUMNS:
            return core.Computed(self.points, front.tour(self.source(), run))
        order = kd_order(self.points.values, self.points, run)
        return core.Computed(self.points, order.rows_in_order())


class Given(NamedTuple):
    """Condensed distances between `n_rows` rows, of which `rows` stand for the `leaves`."""

    distances: Floats
    n_rows: int
    rows: Ints
    leaves: Ints | None = None  # given only if near rows already come together

    def alone(self, method: str) -> bool:
        return len(self.rows) < _CHAIN_DISTANCES and _chain_pays(method, len(self.rows), 0)

    def source(self) -> core.Condensed:
        return core.Condensed(*self)

    def front_source(self, run: Run) -> core.Source:
        if self.leaves is not None:
            return self.source()
        order = front.tour(self.source(), run)
        return core.Condensed(self.distances, self.n_rows, self.rows[order], order)


Distances: TypeAlias = Measured | Given


def is_small(n: int, columns: int, run: Run) -> bool:
    """Whether `grow_small` serves. It gives the same trees as `merge_all`."""
    by_chain = n < _SMALL_ROWS and _chain_pays("ward", n, columns)
    return by_chain and run.fits(n * (8 * n + 40 * columns))


def grow_small(
    source: core.Source, methods: Sequence[str], widths: Ints, unit: float
) -> list[Tree]:
    nodes, distance = core.grow_small(source, [LINKAGES[name] for name in methods], widths, unit)
    return [*map(Tree, nodes, distance)]


def merge_all(
    distances: Distances,
    methods: Sequence[str],
    widths: Ints,
    merges: Sequence[core.Merges],
    buffers: Buffers,
    run: Run,
) -> None:
    """Merge everything into one cluster by each method. Several methods must share a front."""
    source, method = distances.source(), methods[0]
    if method == "single" and distances.alone(method):
        advance(core.Prim(source, merges[0]), source, run)
        return
    run.require(
        front.least_bytes(source.n),
        f"{method} linkage of {source.n:,} distinct rows",
        "use fewer rows, or call detect, which samples",
    )
    if distances.alone(method):
        buffer = buffers.take(_CHAIN_VALUES)
        advance(core.Chain(source, LINKAGES[method], widths, buffer, merges[0]), source, run)
        buffers.give_back(buffer)
        if merges[0].is_complete:
            return
        run = run.part(0)
    front.merge_all(distances.front_source(run), methods, widths, merges, buffers, run)


def _chain_pays(method: str, n: int, columns: int) -> bool:
    """It keeps fewer rows than a front, but each linkage computes its own distances."""
    cheap = n * columns * min(columns, 32) < 200_000
    return cheap and n < (_WARD_CHAIN_ROWS if method == "ward" else _CHAIN_ROWS)
