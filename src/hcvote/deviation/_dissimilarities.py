"""How unlike each other the items of a set are. Sets are arrays of positions."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from .._scaling import tamed
from .._types import Bools, Floats, Ints


class Dissimilarity(ABC):
    """A function D of sets of items."""

    unit = 1.0  # D as computed, times this, is D in the items' own units

    @abstractmethod
    def of(self, items: Ints) -> float:
        """D of the set."""

    @abstractmethod
    def of_prefixes(self, order: Ints) -> Floats:
        """D of the first item, of the first two, and so on."""

    @abstractmethod
    def with_each(self, items: Ints, others: Ints) -> Floats:
        """D of the set with one more item, for each of `others`."""

    def increment(self, before: Floats | float, after: Floats, size: Ints | int) -> Floats:
        """What an item adds when it makes a set of `size`."""
        return after - before


class Variance(Dissimilarity):
    """The mean squared distance from the centroid."""

    def __init__(self, rows: Floats) -> None:
        self.rows, factor = tamed(rows)
        self.unit = 1 / factor.item() / factor.item()

    def of(self, items: Ints) -> float:
        return self._moments(items)[1]

    def of_prefixes(self, order: Ints) -> Floats:
        # The first item is in every prefix, so measuring from it loses nothing to an offset.
        rows = self._offsets(order, order[0])
        sizes = np.arange(1.0, len(order) + 1)
        means = np.cumsum(rows, axis=0) / sizes[:, None]
        return np.cumsum(_squares(rows)) / sizes - _squares(means)

    def with_each(self, items: Ints, others: Ints) -> Floats:
        centre, variance = self._moments(items)
        n = len(items)
        offsets = self._offsets(others, items[0]) - centre
        return n / (n + 1) * (variance + _squares(offsets) / (n + 1))

    def _offsets(self, items: Ints, first: int) -> Floats:
        rows = self.rows.take(items, axis=0)
        rows -= self.rows[first]
        return rows

    def _moments(self, items: Ints) -> tuple[Floats, float]:
        rows = self._offsets(items, items[0])
        centre = rows.mean(axis=0)
        rows -= centre
        return centre, float(np.vdot(rows, rows)) / len(items)


class Pattern(Dissimilarity):
    """1 / (3c - w + 2), for the one pattern of c characters and w wildcards that covers the set.

    The pattern is as long as the shortest string, with a trailing wildcard if lengths differ.
    """

    def __init__(self, strings: Sequence[str]) -> None:
        self.lengths = np.fromiter(map(len, strings), np.int64, len(strings))
        width = pattern_width(self.lengths)
        letters = np.array(strings, f"U{width}").view(np.uint32).reshape(len(strings), width)
        # Only places where strings differ can be wildcards. Narrow letters shuffle faster.
        self.places = np.flatnonzero((letters != letters[0]).any(axis=0))
        self.letters = letters.T[self.places].astype(np.min_scalar_type(letters.max()), order="C")

    def of(self, items: Ints) -> float:
        return float(self.with_each(items, items[:1])[0])

    def of_prefixes(self, order: Ints) -> Floats:
        differs = np.logical_or.accumulate(self._differs(order, order[0]), axis=1)
        lengths = self.lengths[order]
        shortest, longest = np.minimum.accumulate(lengths), np.maximum.accumulate(lengths)
        return self._generality(differs, shortest, longest)

    def with_each(self, items: Ints, others: Ints) -> Floats:
        differs = self._differs(others, items[0])
        differs |= self._differs(items, items[0]).any(axis=1, keepdims=True)
        lengths, own = self.lengths[items], self.lengths[others]
        shortest, longest = np.minimum(own, lengths.min()), np.maximum(own, lengths.max())
        return self._generality(differs, shortest, longest)

    def increment(self, before: Floats | float, after: Floats, size: Ints | int) -> Floats:
        return size * (after - before) / after

    def _differs(self, items: Ints, first: int) -> Bools:
        return self.letters.take(items, axis=1) != self.letters[:, first, None]

    def _generality(self, differs: Bools, shortest: Ints, longest: Ints) -> Floats:
        differs &= self.places[:, None] < shortest
        wildcards = differs.sum(axis=0, dtype=np.int32) + (longest > shortest)
        return 1 / (3 * shortest - wildcards + 2)


class Supplied(Dissimilarity):
    """The user's function, called afresh on every set."""

    def __init__(self, function: Callable[[Any], float], take: Callable[[Ints], Any]) -> None:
        self.function, self.take = function, take

    def of(self, items: Ints) -> float:
        value: object = self.function(self.take(items))
        if not isinstance(value, Real) or not math.isfinite(value):
            raise ValueError(
                "dissimilarity must return a finite number for any set of one or more items, "
                f"got {value!r} for a set of {len(items)}"
            )
        return float(value)

    def of_prefixes(self, order: Ints) -> Floats:
        return np.array([self.of(order[:size]) for size in range(1, len(order) + 1)])

    def with_each(self, items: Ints, others: Ints) -> Floats:
        return np.array([self.of(np.append(items, other)) for other in others])


def pattern_width(lengths: Ints) -> int:
    """No two strings can differ at a place past the end of the second longest."""
    return max(1, int(np.partition(lengths, -2)[-2]))


def _squares(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)
