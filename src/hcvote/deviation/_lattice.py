"""The occupied cells of every group-by of a cube, and which cell rolls up into which."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import TypeAlias

import numpy as np

from .._runtime import Run
from .._types import Floats, Ints

Depths: TypeAlias = tuple[int, ...]  # names a group-by: how many levels of each dimension it uses


@dataclass(frozen=True)
class Level:
    """A column that labels rows. A member's code is its place in `labels`."""

    name: str
    labels: list[Hashable]


@dataclass
class Cells:
    """The occupied cells of one group-by, in the lexical order of their members."""

    example: Ints  # one row of the table in each cell, which gives the cell's members
    total: Floats
    count: Floats
    parents: dict[int, Ints] = field(default_factory=dict)  # dimension -> cell one level up


class Lattice:
    """Every combination of hierarchy levels, from the base cells up to the grand total."""

    def __init__(
        self,
        dimensions: dict[str, list[Level]],
        codes: dict[str, Ints],
        measure: Floats,
        run: Run,
    ) -> None:
        self.names = tuple(dimensions)
        self.hierarchies = list(dimensions.values())
        self.codes = codes  # level name -> each row's member
        self.base: Depths = tuple(map(len, self.hierarchies))
        rows = Cells(np.arange(len(measure)), measure, np.ones(len(measure)))
        self.cells: dict[Depths, Cells] = {}
        self.cell_of_row = self._roll_up(rows, self.base)
        for depths in self.finest_first():
            for dimension, above in self.coarser(depths):
                self.cells[depths].parents[dimension] = self._roll_up(self.cells[depths], above)
                run.tick()

    def finest_first(self) -> Iterator[Depths]:
        """All group-bys, each before those that it rolls up into."""
        return product(*(range(depth, -1, -1) for depth in self.base))

    def coarser(self, depths: Depths) -> Iterator[tuple[int, Depths]]:
        """Each dimension that can be rolled up by a level, with the group-by that results."""
        return ((place, moved(depths, place, -1)) for place, depth in enumerate(depths) if depth)

    def levels(self, depths: Depths) -> list[Level]:
        """The levels that identify a cell: January is a different member in each year."""
        pairs = zip(self.hierarchies, depths, strict=True)
        return [level for hierarchy, depth in pairs for level in hierarchy[:depth]]

    def members(self, depths: Depths, level: Level, cells: Ints) -> Ints:
        """The code of each cell's member at `level`."""
        return self.codes[level.name][self.cells[depths].example[cells]]

    def lines(self, depths: Depths, dimension: int) -> Ints:
        """A number for each cell, shared by the cells that differ in `dimension` alone."""
        line = self.cells[depths].parents[dimension]
        while (depths := moved(depths, dimension, -1))[dimension]:
            line = self.cells[depths].parents[dimension][line]
        return line

    def _roll_up(self, finer: Cells, depths: Depths) -> Ints:
        """Each finer cell's place in a group-by, which is built the first time it is reached."""
        levels = self.levels(depths)
        parents, n_cells = ranks(
            [self.codes[level.name][finer.example] for level in levels],
            [len(level.labels) for level in levels],
            len(finer.example),
        )
        if depths not in self.cells:
            example = np.empty(n_cells, np.int64)
            example[parents] = finer.example
            total = np.asarray(np.bincount(parents, finer.total), np.float64)
            count = np.asarray(np.bincount(parents, finer.count), np.float64)
            self.cells[depths] = Cells(example, total, count)
        return parents


def moved(depths: Depths, dimension: int, by: int) -> Depths:
    """The group-by `by` levels deeper in one dimension."""
    return (*depths[:dimension], depths[dimension] + by, *depths[dimension + 1 :])


def ranks(columns: Sequence[Ints], sizes: Sequence[int], n_rows: int) -> tuple[Ints, int]:
    """Number the distinct rows of codes in lexical order. Also return how many there are."""
    keys, span = np.zeros(n_rows, np.int64), 1
    for column, size in zip(columns, sizes, strict=True):
        if span * size >= 2**62:
            keys, span = _compacted(keys, span)
        keys, span = keys * size + column, span * size
    return _compacted(keys, span)


def most_cells(dimensions: dict[str, list[Level]], n_rows: int) -> int:
    """A bound on the occupied cells of all group-bys together."""
    spans = [
        [
            math.prod(len(level.labels) for level in levels[:depth])
            for depth in range(len(levels) + 1)
        ]
        for levels in dimensions.values()
    ]
    return sum(min(n_rows, math.prod(shape)) for shape in product(*spans))


def _compacted(keys: Ints, span: int) -> tuple[Ints, int]:
    if span > 8 * len(keys):
        distinct, places = np.unique(keys, return_inverse=True)
        return places, len(distinct)
    used = np.zeros(span, bool)
    used[keys] = True
    places = np.cumsum(used)
    return places[keys] - 1, int(places[-1])
