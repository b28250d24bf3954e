"""Discovery-driven exploration of a data cube."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arguments import check_choice, check_real
from .._result import Result, counted, strongest_first
from .._runtime import Run
from .._types import Floats, NanPolicy, Progress
from ._lattice import Depths, Lattice, most_cells
from ._long_table import Dimensions, read_long_table
from ._surprise import FITS, Surprise, fit_group_by
from ._view import FIGURES, Cube, CubeView, cell_frame, described

_EXCEPTIONS_SHOWN = 10


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CubeResult(Result):
    """A cube's exceptions. A row's score is the |z| of its cell in the finest group-by."""

    expected: Floats  # for each row's cell
    _cube: Cube

    @property
    def dimensions(self) -> dict[str, tuple[str, ...]]:
        """Each dimension's levels, from coarse to fine."""
        return CubeView(self._cube, self._cube.lattice.base, np.arange(0), {}).dimensions

    @property
    def n_exceptions(self) -> int:
        """How many cells are exceptions, in all group-bys together."""
        return sum(int(np.count_nonzero(self._cube.self_exp(depths))) for depths in self._cube.fits)

    def view(self, *levels: str, where: Mapping[str, Hashable] | None = None) -> CubeView:
        """The cells of the group-by of `levels`, or only those with the members `where`.

        A level brings the coarser ones of its hierarchy with it. No level gives the grand total.
        """
        return self._cube.view(levels, where or {})

    def exceptions(self) -> Any:
        """A table of the exceptions of all group-bys, strongest first.

        A level's column is empty where the cell is a total over that level.
        """
        members, numbers = self._strongest(None)
        # As objects, or pandas would turn whole numbers with blanks among them into floats.
        labels = {name: np.fromiter(own, object, len(own)) for name, own in members.items()}
        return cell_frame(labels, numbers, self._cube)

    def _strongest(self, count: int | None) -> tuple[dict[str, list[Any]], dict[str, Floats]]:
        cube, views = self._cube, []
        for depths in reversed(cube.fits):
            surprise = cube.self_exp(depths)
            views.append(
                CubeView(cube, depths, strongest_first(surprise, surprise > 0)[:count], {})
            )
        numbers = {
            name: np.concatenate([getattr(view, name) for view in views]) for name in FIGURES
        }
        members: dict[str, list[Any]] = {
            level.name: [] for level in cube.lattice.levels(cube.lattice.base)
        }
        for view in views:
            own, total = view.members, [None] * len(view.z)
            for name, labels in members.items():
                labels.extend(own.get(name, total))
        order = np.argsort(-numbers["self_exp"], kind="stable")[:count].tolist()
        members = {name: [labels[place] for place in order] for name, labels in members.items()}
        return members, {name: column[order] for name, column in numbers.items()}

    def _per_row(self) -> dict[str, NDArray[Any]]:
        return {"score": self.scores, "expected": self.expected}

    def _summary(self) -> tuple[str, list[list[str]], list[str]]:
        members, numbers = self._strongest(_EXCEPTIONS_SHOWN)
        cells = [
            [
                described({name: own[i] for name, own in members.items() if own[i] is not None}),
                f"{numbers['value'][i]:.6g}",
                f"{numbers['expected'][i]:.6g}",
                f"{z:+.2f}",
            ]
            for i, z in enumerate(numbers["z"])
        ]
        found = self.n_exceptions
        n_cells = sum(len(fit.z) for fit in self._cube.fits.values())
        headline = (
            f"{self.method}: {counted(found, 'exception') if found else 'no exceptions'} in "
            f"{counted(n_cells, 'cell')} of {counted(len(self._cube.fits), 'group-by')}"
        )
        notes = [f"and {found - len(cells):,} more"] * (found > len(cells)) + self._notes()
        header = ["cell", self._cube.measure, "expected", "z"]
        return headline, [header, *cells] if cells else [], notes


def cube_exceptions(
    data: Any,
    dimensions: Dimensions,
    measure: str,
    *,
    aggregate: str = "sum",
    tau: float = 2.5,
    fit: str = "robust",
    nan_policy: NanPolicy = "raise",
    n_jobs: int | None = None,
    memory_limit: float | None = None,
    progress: Progress | None = None,
) -> CubeResult:
    """Find the surprising cells of a data cube, at every level of aggregation.

    Each group-by is fitted separately with all effects of fewer dimensions than its own. So a
    December rise that all items share is an exception in the monthly totals, and in no
    item-by-month cell. This is no significance test: on clean data about 1% to 2% of the cells
    pass the default `tau`. Time and memory grow with the occupied cells of all group-bys.

    Args:
        data: A long table or a dict of columns. Rows in the same cell are aggregated.
        dimensions: Column names. A nested list is a hierarchy from coarse to fine, as in ``["item",
            ["quarter", "month"]]``. A dict gives the dimensions names of their own.
        measure: The column of numbers.
        aggregate: "sum" or "mean".
        tau: A cell is an exception if it is more than `tau` SDs from its expected value.
        fit: "robust": effects multiply, sweeps of trimmed means, variance c * expected ** rho.
            "paper": one sweep and c = 1, which depends on the measure's unit. "additive": effects
            add and the variance is constant, for cells that may be 0 or negative.

    See Sarawagi, Agrawal and Megiddo (1998), Discovery-driven exploration of OLAP data cubes.

    >>> from hcvote import deviation
    >>> sales = {
    ...     "item": [item for item in "ABCDEFGH" for month in range(12)],
    ...     "month": list(range(1, 13)) * 8,
    ...     "sold": [size * rise for size in range(10, 18) for rise in [1] * 11 + [2]],
    ... }
    >>> deviation.cube_exceptions(sales, ["item", "month"], "sold")
    Cube exceptions: 1 exception in 117 cells of 4 group-bys
      cell      sold  expected  z
      month=12  216   108       +3.46
    """
    check_choice("aggregate", aggregate, ("sum", "mean"))
    check_choice("fit", fit, FITS)
    tau = check_real("tau", tau, above=0)
    run = Run(n_jobs, memory_limit, progress)
    table, levels, codes = read_long_table(data, dimensions, measure, nan_policy)
    n_cells = most_cells(levels, len(table.rows))
    run.require(
        8 * (n_cells * (6 + len(levels)) + len(table.rows) * (12 + 2 * len(levels))),
        f"a cube of up to {n_cells:,} cells",
        "use fewer dimensions or levels",
    )
    lattice = Lattice(levels, codes, table.values[:, 0], run)
    sizes = {depths: len(cells.total) for depths, cells in lattice.cells.items()}
    n_cells = sum(sizes.values())

    def fitted(depths: Depths) -> Surprise:
        cells = lattice.cells[depths]
        value = cells.total if aggregate == "sum" else cells.total / cells.count
        lines = [lattice.lines(depths, dimension) for dimension in cells.parents]
        surprise = fit_group_by(value, lines, fit, run)
        run.tick(len(value) / n_cells)
        return surprise

    order = list(lattice.finest_first())
    for depths in order:
        _check_totals(lattice, depths, -math.inf if fit == "additive" else 0)
    # Small group-bys hold the GIL, so only large ones gain from threads.
    surprises = run.map(fitted, order, 1e-6 * sum(size for size in sizes.values() if size > 20_000))
    cube = Cube(lattice, dict(zip(order, surprises, strict=True)), tau, measure, table.origin)
    run.finish()

    base = cube.fits[lattice.base]
    scores = table.aligned(np.abs(base.z)[lattice.cell_of_row], np.nan)
    return CubeResult(
        method="Cube exceptions",
        outliers=strongest_first(scores, scores > tau),
        scores=scores,
        origin=table.origin,
        expected=table.aligned(base.expected[lattice.cell_of_row], np.nan),
        _cube=cube,
    )


def _check_totals(lattice: Lattice, depths: Depths, above: float) -> None:
    total = lattice.cells[depths].total
    if not np.isfinite(total).all():
        raise ValueError("a total of the measure is too large for float64")
    if len(bad := np.flatnonzero(total <= above)):
        first = {
            level.name: level.labels[lattice.members(depths, level, bad[:1])[0]]
            for level in lattice.levels(depths)
        }
        raise ValueError(
            f"the cell {described(first)} totals {total[bad[0]]:g}, but effects that multiply need "
            'positive cells: pass fit="additive", or leave such cells out'
        )
