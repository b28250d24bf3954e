"""A sample that depends on the rows' values alone, and not on their order or partitioning.

Each distinct row draws its luck u in [0, 1) from its values. If it occurs c times among n rows, a
sample of about m rows holds it floor(c m / n + u) times.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._kernels import core
from .._runtime import Run
from .._types import Floats, Ints

Keys: TypeAlias = NDArray[np.uint64]
Answer = TypeVar("Answer")

_PART_CELLS = 1 << 21
_COPIES_KEPT = 8  # samples' worth of copies, when every distinct row fits in one
_LUCK_BITS = 32
# Fewer bits bear more rounding, as from a large shift, but tell fewer rows apart. Tried in turn.
_PLACE_BITS = (12, 22, 0)


class Parts(Protocol):
    """A table in pieces that may live elsewhere. Tasks get a piece and its entry of each list."""

    def map(self, task: Callable[..., Answer], *lists: Sequence[Any]) -> list[Answer]:
        """The answers, brought here."""

    def derive(self, task: Callable[[Any], Any]) -> "Parts":
        """The answers, left where they are."""


@dataclass(frozen=True)
class LocalParts:
    """Pieces in this process."""

    pieces: list[Any]
    run: Run

    @classmethod
    def of(cls, values: Floats, run: Run) -> "LocalParts":
        count = -(-values.size // _PART_CELLS)
        return cls(np.array_split(values, min(len(values), count)), run)

    def map(self, task: Callable[..., Answer], *lists: Sequence[Any]) -> list[Answer]:
        jobs = zip(self.pieces, *lists, strict=True)
        return self.run.map(lambda job: task(*job), jobs, len(self.pieces) * 5e-3)

    def derive(self, task: Callable[[Any], Any]) -> "LocalParts":
        return LocalParts(self.map(task), self.run)


class Extent(NamedTuple):
    """The size of a piece and the ends of its columns."""

    n_rows: int
    low: Floats
    high: Floats


class Sample(NamedTuple):
    """Rows with their copies, and for each the first position in the table that holds it."""

    values: Floats
    positions: Ints


def extent_of(values: Floats) -> Extent:
    low, high = np.full(values.shape[1], np.inf), np.full(values.shape[1], -np.inf)
    core.column_ends(values, low, high)
    return Extent(len(values), low, high)


def draw_sample(parts: Parts, extents: list[Extent], size: int, seed: int) -> Sample:
    """About `size` rows. If there are no more distinct rows than that, none of them is left out."""
    sizes, lows, highs = map(np.array, zip(*extents, strict=True))
    ends = {"low": lows.min(axis=0), "high": highs.max(axis=0)}
    sides = np.sum(parts.map(partial(_count_sides, **ends)), axis=0)
    for bits in _PLACE_BITS:
        keys = parts.derive(partial(_keys, **ends, sides=sides, seed=seed, bits=bits))
        positions, copies, fair = _choose(keys, sizes, size)
        if fair:
            break
    starts = np.cumsum(sizes) - sizes
    pieces = np.split(positions, np.searchsorted(positions, starts[1:]))
    taken = parts.map(_take, [piece - start for piece, start in zip(pieces, starts, strict=True)])
    return Sample(np.concatenate(taken).repeat(copies, axis=0), positions.repeat(copies))


def _choose(keys: Parts, sizes: Ints, size: int) -> tuple[Ints, Ints, bool]:
    """The positions to take in rising order, their copies, and whether the draw was fair.

    It is not if many unequal rows share their luck, as in a full factorial design.
    """
    nominated, complete = zip(*keys.map(partial(_nominate, size=size)), strict=True)
    nominees = np.unique(np.concatenate(nominated))
    counts, firsts, n = np.zeros(len(nominees), np.int64), np.empty(len(nominees), np.int64), 0
    found = keys.map(partial(_count_nominees, nominees=nominees))
    for (places, local_firsts, local_counts), n_rows in zip(found, sizes.tolist(), strict=True):
        firsts[places] = np.where(counts[places] > 0, firsts[places], n + local_firsts)
        counts[places] += local_counts
        n += n_rows

    if all(complete) and len(nominees) <= size:
        copies, fair = np.ceil(counts * min(1, _COPIES_KEPT * size / n)).astype(np.int64), True
    else:
        copies = _copies(nominees, counts, size / n)
        lucks = nominees[copies > 0] >> np.uint64(_LUCK_BITS)
        fair = abs(copies.sum() - size) < size / 4 and len(np.unique(lucks)) > len(lucks) / 2
    chosen = np.flatnonzero(copies)
    chosen = chosen[np.argsort(firsts[chosen])]
    return firsts[chosen], copies[chosen], fair


def _copies(keys: Keys, counts: Ints, rate: float) -> Ints:
    luck = (keys >> np.uint64(_LUCK_BITS)).astype(np.float64) / 2**_LUCK_BITS
    return (counts * rate + luck).astype(np.int64)


def _nominate(keys: Keys, size: int) -> tuple[Keys, bool]:
    """The keys that may be chosen, and whether these are all of them.

    A row's share of the table is at most its share of some piece, so that piece nominates it.
    """
    distinct, counts = np.unique(keys, return_counts=True)
    if len(distinct) <= size:
        return distinct, True
    return distinct[_copies(distinct, counts, (size + 1) / len(keys)) > 0], False


def _count_nominees(keys: Keys, nominees: Keys) -> tuple[Ints, Ints, Ints]:
    """Which nominees occur here, where first, and how often."""
    # A table of the keys' last bits spares most rows the search.
    possible, last_bits = np.zeros(1 << 20, bool), (1 << 20) - 1
    possible[nominees.view(np.int64) & last_bits] = True
    rows = np.flatnonzero(possible[keys.view(np.int64) & last_bits])
    places = np.searchsorted(nominees, keys[rows]).clip(max=len(nominees) - 1)
    found = nominees[places] == keys[rows]
    present, first, counts = np.unique(places[found], return_index=True, return_counts=True)
    return present, rows[found][first], counts


def _count_sides(values: Floats, low: Floats, high: Floats) -> Ints:
    sides = np.zeros((values.shape[1], 3), np.int64)
    core.count_sides(values, low, high, sides)
    return sides


def _keys(values: Floats, low: Floats, high: Floats, sides: Ints, seed: int, bits: int) -> Keys:
    keys = np.empty(len(values), np.uint64)
    core.key_rows(values, low, high, sides, seed, bits, keys)
    return keys


def _take(values: Floats, rows: Ints) -> Floats:
    return values[rows]
