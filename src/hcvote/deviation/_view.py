"""A fitted cube, and the views through which it is explored."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arguments import check_choice
from .._input import Origin
from .._result import aligned_lines, counted
from .._types import Floats, Ints
from ._lattice import Depths, Lattice, Level, moved, ranks
from ._surprise import Surprise

FIGURES = ("value", "expected", "z", "self_exp", "in_exp")  # of each cell
_CELLS_SHOWN = 24


class Cube:
    """The surprise of every cell, passed up from each cell to all cells above it."""

    def __init__(
        self,
        lattice: Lattice,
        fits: dict[Depths, Surprise],
        tau: float,
        measure: str,
        origin: Origin,
    ) -> None:
        self.lattice, self.fits, self.tau, self.measure = lattice, fits, tau, measure
        self.origin = Origin(0, backend=origin.backend)  # tables of cells have no row index
        self.paths: dict[Depths, dict[int, Floats]] = {depths: {} for depths in fits}
        for depths in lattice.finest_first():
            worst = np.maximum(self.self_exp(depths), self.in_exp(depths))
            surprising = np.flatnonzero(worst)
            for dimension, above in lattice.coarser(depths):
                path = self.paths[above][dimension] = np.zeros(len(fits[above].z))
                parents = lattice.cells[depths].parents[dimension]
                np.maximum.at(path, parents[surprising], worst[surprising])

    def self_exp(self, depths: Depths) -> Floats:
        return np.fmax(np.abs(self.fits[depths].z) - self.tau, 0)

    def in_exp(self, depths: Depths) -> Floats:
        return np.max([np.zeros(len(self.fits[depths].z)), *self.paths[depths].values()], axis=0)

    def view(self, shown: tuple[str, ...], where: Mapping[str, Hashable]) -> "CubeView":
        lattice = self.lattice
        known = {level.name: level for level in lattice.levels(lattice.base)}
        named = {check_choice("a level", name, known) for name in (*shown, *where)}
        depths = tuple(
            max((depth for depth, level in enumerate(levels, 1) if level.name in named), default=0)
            for levels in lattice.hierarchies
        )
        cells = np.arange(len(self.fits[depths].z))
        for name, label in where.items():
            cells = cells[lattice.members(depths, known[name], cells) == _code(known[name], label)]
        if not len(cells):
            raise ValueError(f"no cell has {described(where)}")
        return CubeView(self, depths, cells, dict(where))


@dataclass(frozen=True, repr=False, eq=False)
class CubeView:
    """Some cells of one group-by. Every array has an entry for each cell."""

    _cube: Cube
    _depths: Depths
    _cells: Ints
    where: dict[str, Hashable]  # the members that all the cells share

    @property
    def measure(self) -> str:
        """What `value` holds."""
        return self._cube.measure

    @property
    def levels(self) -> tuple[str, ...]:
        """The levels that tell the cells apart."""
        return tuple(level.name for level in self._levels())

    @property
    def dimensions(self) -> dict[str, tuple[str, ...]]:
        """The same levels, by dimension."""
        lattice, own = self._cube.lattice, self.levels
        chains = (tuple(x.name for x in chain if x.name in own) for chain in lattice.hierarchies)
        return {name: chain for name, chain in zip(lattice.names, chains, strict=True) if chain}

    @property
    def title(self) -> str:
        """Such as 'sold by month where item=TV'."""
        by = f" by {', '.join(self.levels)}" * bool(self.levels)
        return self.measure + by + f" where {described(self.where)}" * bool(self.where)

    @property
    def members(self) -> dict[str, list[Hashable]]:
        """For each of `levels`, the cells' labels."""
        return {
            level.name: [level.labels[code] for code in self._codes(level).tolist()]
            for level in self._levels()
        }

    @property
    def value(self) -> Floats:
        """The aggregated measure."""
        return self._cube.fits[self._depths].value[self._cells]

    @property
    def expected(self) -> Floats:
        """What the rest of the group-by predicts."""
        return self._cube.fits[self._depths].expected[self._cells]

    @property
    def z(self) -> Floats:
        """(value - expected) / SD; NaN for a cell with nothing to compare to."""
        return self._cube.fits[self._depths].z[self._cells]

    @property
    def rho(self) -> float:
        """The fitted power by which the variance grows with the expected value."""
        return self._cube.fits[self._depths].rho

    @property
    def self_exp(self) -> Floats:
        """SelfExp: how far the cell's own |z| exceeds tau, or 0."""
        return self._cube.self_exp(self._depths)[self._cells]

    @property
    def in_exp(self) -> Floats:
        """InExp: the largest SelfExp anywhere beneath the cell."""
        return self._cube.in_exp(self._depths)[self._cells]

    @property
    def path_exp(self) -> dict[str, Floats]:
        """PathExp: for each dimension that can be drilled, the largest SelfExp down that way."""
        paths = sorted(self._cube.paths[self._depths].items())
        return {self._cube.lattice.names[place]: path[self._cells] for place, path in paths}

    def drill(self, dimension: str, where: Mapping[str, Hashable] | None = None) -> "CubeView":
        """Go one level down `dimension`, in all cells or only those with the members `where`."""
        lattice = self._cube.lattice
        place = lattice.names.index(check_choice("dimension", dimension, lattice.names))
        if self._depths[place] == lattice.base[place]:
            raise ValueError(f"{dimension!r} is already at its finest level")
        shown = tuple(level.name for level in lattice.levels(moved(self._depths, place, 1)))
        return self._cube.view(shown, {**self.where, **(where or {})})

    def axis(self, *levels: str) -> tuple[list[tuple[Hashable, ...]], Ints]:
        """For laying the cells out: the members of `levels` in order, and each cell's place."""
        known = {level.name: level for level in self._levels()}
        chosen = [known[check_choice("a level", name, known)] for name in levels]
        codes = [self._codes(level) for level in chosen]
        places, count = ranks(codes, [len(level.labels) for level in chosen], len(self._cells))
        example = np.empty(count, np.int64)
        example[places] = np.arange(len(places))
        pairs = list(zip(chosen, codes, strict=True))
        return [tuple(level.labels[own[i]] for level, own in pairs) for i in example], places

    def to_frame(self) -> Any:
        """One row a cell, in the input's table type."""
        return cell_frame(self.members, self._numbers(), self._cube)

    def _levels(self) -> list[Level]:
        levels = self._cube.lattice.levels(self._depths)
        return [level for level in levels if level.name not in self.where]

    def _codes(self, level: Level) -> Ints:
        return self._cube.lattice.members(self._depths, level, self._cells)

    def _numbers(self) -> dict[str, Floats]:
        own = {name: getattr(self, name) for name in FIGURES}
        return own | {f"path_exp_{name}": path for name, path in self.path_exp.items()}

    def __repr__(self) -> str:
        head = CubeView(self._cube, self._depths, self._cells[:_CELLS_SHOWN], self.where)
        columns = [[name, *map(str, labels)] for name, labels in head.members.items()]
        for name, numbers in head._numbers().items():
            style = ".6g" if name in ("value", "expected") else ".2f"
            columns.append([name, *(format(number, style) for number in numbers)])
        hidden = len(self._cells) - len(head._cells)
        lines = aligned_lines([list(row) for row in zip(*columns, strict=True)])
        more = [f"and {hidden:,} more"] * (hidden > 0)
        return "\n  ".join([f"{self.title}: {counted(len(self._cells), 'cell')}", *lines, *more])


def cell_frame(members: Mapping[str, Any], numbers: Mapping[str, NDArray[Any]], cube: Cube) -> Any:
    """Labels, then figures. A level named like a figure, such as z, keeps both columns."""
    from .._frames import write_frame

    labels = {f"{name}_label" if name in numbers else name: members[name] for name in members}
    return write_frame({**labels, **numbers}, cube.origin)


def described(members: Mapping[str, Hashable]) -> str:
    """'item=TV, month=Dec'."""
    return ", ".join(f"{name}={label}" for name, label in members.items())


def _code(level: Level, label: Hashable) -> int:
    if label not in level.labels:
        some = ", ".join(map(repr, level.labels[:12])) + ", ..." * (len(level.labels) > 12)
        raise ValueError(f"{level.name!r} has no member {label!r}; its members are {some}")
    return level.labels.index(label)
