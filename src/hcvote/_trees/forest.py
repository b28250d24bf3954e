"""The trees of several modes on the same rows."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._input import Table
from .._kernels import core
from .._runtime import Run
from . import dense
from .canonical import Leaves, canonical_leaves
from .condensed import Precomputed, measure_rows, warn_if_distances
from .growing import bytes_for, grow_from_distances, grow_from_points, seconds_for
from .metrics import check_defined, is_compiled, make_space
from .modes import Job, Mode, jobs_for
from .pacing import LINKAGES, Buffers
from .tree import Tree, tree_of_rows

_SHARE_SECONDS = 1.5e-4  # of small trees, that pay for one more of the kernel's own threads


@dataclass(frozen=True, eq=False, repr=False)
class Forest(Mapping[str, Tree]):
    """Maps a mode's name to its tree of the rows, which is made when asked for."""

    modes: tuple[Mode, ...]
    leaves: Leaves
    leaf_trees: list[Tree]  # one a mode, with a leaf for each group of copies

    def __getitem__(self, name: str) -> Tree:
        for place, mode in enumerate(self.modes):
            if name in (mode, mode.name):
                return tree_of_rows(self._leaf_tree(place), self.leaves)
        raise KeyError(f"no mode is named {name!r}; the modes are {', '.join(self)}")

    def _leaf_tree(self, place: int) -> Tree:
        return self.leaf_trees[place]

    def __iter__(self) -> Iterator[str]:
        return (mode.name for mode in self.modes)

    def __len__(self) -> int:
        return len(self.modes)

    def __repr__(self) -> str:
        return f"<trees of {', '.join(self)}>"


def leaves_of_table(table: Table, modes: tuple[Mode, ...], run: Run) -> Leaves:
    """Check that the modes can measure the user's rows, and gather them."""
    for job in jobs_for(modes):
        check_defined(table, job.metric)
    warn_if_distances(table.values, stacklevel=4)
    return canonical_leaves(table.values, run)


def trees_of_distances(distances: Precomputed, modes: tuple[Mode, ...], run: Run) -> list[Tree]:
    """A tree for each mode, whose leaves are the rows as they come."""
    values, n, greatest = distances
    given, widths = dense.Given(values, n, np.arange(n), greatest=greatest), np.ones(n, np.int64)
    return grow_from_distances(given, widths, [mode.method for mode in modes], Buffers(), run)


def grow_forest(
    leaves: Leaves,
    modes: tuple[Mode, ...],
    run: Run,
    executor: Executor | None = None,
    box: core.BallotBox | None = None,
) -> Forest:
    """Grow the trees metric by metric, on this call's threads or on an executor.

    Each votes into the `box`, if there is one, while it is still in its thread's cache.
    """
    jobs, (n, columns) = jobs_for(modes), leaves.points.shape
    compiled = all(is_compiled(job.metric) for job in jobs)
    if executor is None and compiled and dense.is_small(n, columns, run):
        return Forest(modes, leaves, _grow_small(leaves, jobs, len(modes), run, box))
    costs = [seconds_for(n, columns, len(job.methods)) * job.relative_cost for job in jobs]
    trees: list[Any] = [None] * len(modes)
    buffers = Buffers()

    def gather(job: Job, grown: list[Tree]) -> None:
        for place, tree in zip(job.places, grown, strict=True):
            trees[place] = tree
        if box is not None:
            box.cast(job.places, grown)

    def grow(job: Job, part: Run) -> None:
        gather(job, _grow_job(leaves, buffers, job, part))

    if executor is None:
        need = bytes_for(n, columns) + (0 if compiled else 4 * len(leaves.order) ** 2)
        run.map_in_memory(grow, jobs, costs, need)
    else:
        for job, grown in zip(
            jobs, _grow_remotely(leaves, jobs, costs, run, executor), strict=True
        ):
            gather(job, grown)
    return Forest(modes, leaves, trees)


def _grow_small(
    leaves: Leaves, jobs: list[Job], count: int, run: Run, box: core.BallotBox | None
) -> list[Tree]:
    n, columns = leaves.points.shape
    tabled = dense.table_pays(columns, count > len(jobs))
    seconds = len(jobs) * seconds_for(n, columns, 0) + seconds_for(n, 0, count)
    shares = min(len(jobs) if tabled else count, run.threads, int(seconds / _SHARE_SECONDS))
    fit = run.fits(shares * dense.small_bytes(n, columns))
    helpers = run.borrow_threads(shares - 1 if fit else 0)

    def sources() -> Iterator[tuple[core.Source, list[core.Linkage], list[int], float]]:
        for job in jobs:
            points, unit = make_space(leaves.points, str(job.metric), job.p, packed=False)
            yield core.Computed(points), [LINKAGES[name] for name in job.methods], job.places, unit

    trees = core.grow_small(sources(), count, leaves.widths, Tree, tabled, helpers, box)
    run.return_threads(helpers)
    run.tick(1)
    return trees


def _grow_job(leaves: Leaves, buffers: Buffers, job: Job, run: Run) -> list[Tree]:
    if is_compiled(job.metric):
        space = make_space(leaves.points, job.metric, job.p, packed=False)
        return grow_from_points(space, leaves.widths, job.methods, buffers, run)
    if job.metric == "precomputed":
        raise ValueError("modes with the metric 'precomputed' cannot be mixed with others")
    distances, order = measure_rows(leaves, job.metric, np.arange(len(leaves.order)), run)
    firsts = np.argsort(order)[leaves.order[leaves.starts]]
    given = dense.Given(distances, len(order), firsts, shuffled=callable(job.metric))
    return grow_from_distances(given, leaves.widths, job.methods, buffers, run)


def _grow_alone(leaves: Leaves, job: Job, memory_limit: int | None) -> list[Tree]:
    # Arrays that crossed the network, either way, may lie at any address. A copy is aligned.
    return _grow_job(deepcopy(leaves), Buffers(), job, Run(1, memory_limit))


def _grow_remotely(
    leaves: Leaves, jobs: list[Job], seconds: list[float], run: Run, executor: Any
) -> list[list[Tree]]:
    if not hasattr(executor, "submit"):
        raise TypeError(f"executor must be a concurrent.futures executor, got {executor!r}")
    futures = {
        i: executor.submit(_grow_alone, leaves, jobs[i], run.given_memory_limit)
        for i in sorted(range(len(jobs)), key=seconds.__getitem__, reverse=True)
    }
    grown = {}
    try:
        for i, future in futures.items():
            grown[i] = deepcopy(future.result())
            run.tick(seconds[i] / sum(seconds))
    finally:
        for i in futures.keys() - grown.keys():
            futures[i].cancel()
    return [grown[i] for i in range(len(jobs))]
