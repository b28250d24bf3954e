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

SMALL_ROWS = 1000
PRIM_COLUMNS = 14  # with more, a pass of its own costs more than a share in a front

_BRIEF_TERMS = 60_000_000  # in a table. For more, a front shares the work among threads.
_TABLED_COLUMNS = 40  # from which even one tree gains by measuring in tiles
_CHAIN_VALUES = 4 << 20  # in its rows. The memory limit has no say here, or it would choose.
_CHAIN_ROWS = 5000
_CHAIN_COLUMNS = 6
_CHAIN_DISTANCES = 2000  # rows. Theirs always fit, so the chain keeps a search's earlier merges.
_STREAMED_ROWS = range(2200, 7000)  # a tour's scattered reads cost more than the rows it spares
_PROBES = 1000
_PRIM_ROWS = 40_000  # past this, single linkage keeps to linear memory
_WARD_CHAIN_ROWS = 1000  # its clusters wait longer, and the chain writes each merge to them all


class Measured(NamedTuple):
    """Points, whose distances are computed when they are needed."""

    points: core.Points

    @property
    def _affords_a_pass(self) -> bool:
        """A term of the divergence costs as much as three others."""
        return self.points.values.shape[1] * (1 if self.points.convex else 3) <= PRIM_COLUMNS

    @property
    def prim_leads(self) -> bool:
        """Whether a front follows Prim's order. That is the best order, but takes a pass."""
        n, columns = self.points.values.shape
        cheap = columns > front.NARROW_COLUMNS and self._affords_a_pass
        return cheap and not _chain_pays("average", n, columns)

    def alone(self, method: str) -> bool:
        """Whether the method has an algorithm of its own, rather than a share in a front."""
        n, columns = self.points.values.shape
        by_prim = method == "single" and (self._affords_a_pass or n > _PRIM_ROWS)
        return (by_prim and not self.prim_leads) or _chain_pays(method, n, columns)

    def source(self, order: Ints | None = None) -> core.Source:
        return core.Computed(self.points, order)

    def order(self, run: Run) -> Ints | None:
        """In which a front should take the items, unless Prim's algorithm leads."""
        n, columns = self.points.values.shape
        if n < 4 * columns:  # copying the points in another order would cost more than it gains
            return None
        if columns > front.NARROW_COLUMNS:
            return front.tour(self.source(), run)
        return kd_order(self.points.values, self.points, run).rows_in_order()


class Given(NamedTuple):
    """Condensed distances between `n_rows` rows, of which `rows` stand for the `leaves`."""

    distances: Floats
    n_rows: int
    rows: Ints
    leaves: Ints | None = None  # given only if near rows already come together
    greatest: float = 0  # needed only by Ward's linkage, to scale its squares
    shuffled: bool = False  # whether they lie in an order that must not sway the result

    @property
    def in_order(self) -> bool:
        """Whether the items are all rows, as they lie, and an algorithm may depend on that."""
        return not self.shuffled and len(self.rows) == self.n_rows and self.source().in_order

    @property
    def prim_leads(self) -> bool:
        return False

    def alone(self, method: str) -> bool:
        return len(self.rows) < _CHAIN_DISTANCES and _chain_pays(method, len(self.rows), 0)

    def source(self, order: Ints | None = None) -> core.Condensed:
        if order is None:
            return core.Condensed(
                self.distances, self.n_rows, self.rows, self.leaves, self.greatest
            )
        return core.Condensed(self.distances, self.n_rows, self.rows[order], order, self.greatest)

    def order(self, run: Run) -> Ints | None:
        if self.leaves is not None:
            return None
        streams = self.n_rows in _STREAMED_ROWS and self.in_order and not self._is_clumped()
        return None if streams else front.tour(self.source(), run)

    def _is_clumped(self) -> bool:
        """Whether many pairs are close, so that a tour would leave far fewer clusters waiting."""
        sample = self.distances[:: 1 + len(self.distances) // _PROBES]
        return bool((sample < (sample / (4 * len(sample))).sum()).mean() > 0.05)


Distances: TypeAlias = Measured | Given


def is_small(n: int, columns: int, run: Run) -> bool:
    """Whether `core.grow_small` serves. It gives the same trees as `merge_all`."""
    by_chain = n < SMALL_ROWS and _chain_pays("ward", n, columns)
    return by_chain and run.fits(small_bytes(n, columns))


def small_bytes(n: int, columns: int) -> int:
    """For each thread of `core.grow_small`."""
    return n * (16 * n + 40 * columns)


def table_pays(columns: int, shared: bool) -> bool:
    """Whether a metric's small trees should read a table of its distances. It changes no bit."""
    return columns > (_CHAIN_COLUMNS if shared else _TABLED_COLUMNS)


def grow_small(
    source: core.Source, methods: Sequence[str], widths: Ints, unit: float, run: Run
) -> list[Tree]:
    """The trees of one source, on this thread."""
    count, linkages = len(methods), [LINKAGES[name] for name in methods]
    job = source, linkages, range(count), unit
    trees = core.grow_small([job], count, widths, Tree, table_pays(source.columns, count > 1))
    run.tick(1)
    return trees


def merge_all(
    distances: Distances, merges: dict[str, core.Merges], widths: Ints, buffers: Buffers, run: Run
) -> None:
    """Merge everything into one cluster by each method. Several methods must share a front."""
    source, method = distances.source(), next(iter(merges))
    if [*merges] == ["single"] and (distances.prim_leads or distances.alone(method)):
        advance(core.Prim(source, merges[method]), source, run)
        return
    run.require(
        front.least_bytes(source.n),
        f"{method} linkage of {source.n:,} distinct rows",
        "use fewer rows, or call detect, which samples",
    )
    if distances.alone(method):
        with buffers.lend(_CHAIN_VALUES) as buffer:
            advance(
                core.Chain(source, LINKAGES[method], widths, buffer, merges[method]), source, run
            )
        if merges[method].is_complete:
            return
        run = run.part(0)
    if distances.prim_leads:
        merges = {"single": core.Merges(source.n)} | merges
        prim = core.Prim(source, merges.pop("single"))
        advance(prim, source, run.part(0.2))
        front.merge_all(distances.source(prim.order), merges, widths, buffers, run.part(0.8))
    else:
        front.merge_all(distances.source(distances.order(run)), merges, widths, buffers, run)


def _chain_pays(method: str, n: int, columns: int) -> bool:
    """It keeps fewer rows than a front, but needs a pass or a table of its own."""
    brief = n < SMALL_ROWS and max(n, 256) * n * columns <= _BRIEF_TERMS
    most_rows = _WARD_CHAIN_ROWS if method == "ward" else _CHAIN_ROWS
    return (columns <= _CHAIN_COLUMNS or brief) and n < most_rows
