"""The trees of several modes on the same rows."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._input import Table
from .._runtime import Run
from .._types import Floats
from .canonical import Leaves, canonical_leaves, given_leaves
from .condensed import measure_rows, warn_if_distances
from .dense import Buffers
from .growing import bytes_for, grow_from_distances, grow_from_points, seconds_for
from .metrics import Metric, check_defined, is_compiled, make_space
from .modes import Mode
from .tree import Tree, tree_of_rows

_RELATIVE_COST: dict[Metric, float] = {"divergence": 2.0, "l4": 1.3, "minkowski": 3.0}


@dataclass(frozen=True, eq=False, repr=False)
class Forest(Mapping[str, Tree]):
    """Maps a mode's name to its tree of the rows, which is made when asked for."""

    modes: tuple[Mode, ...]
    leaves: Leaves
    leaf_trees: list[Tree]  # one a mode, with a leaf for each group of copies

    def __getitem__(self, name: str) -> Tree:
        for mode, tree in zip(self.modes, self.leaf_trees, strict=True):
            if name in (mode, mode.name):
                return tree_of_rows(tree, self.leaves)
        raise KeyError(f"no mode is named {name!r}; the modes are {', '.join(self)}")

    def __iter__(self) -> Iterator[str]:
        return (mode.name for mode in self.modes)

    def __len__(self) -> int:
        return len(self.modes)

    def __repr__(self) -> str:
        return f"<trees of {', '.join(self)}>"


def forest_of_table(
    table: Table, modes: tuple[Mode, ...], run: Run, executor: Executor | None = None
) -> Forest:
    """Check that the modes can measure the user's rows, and grow their trees."""
    for metric in {mode.metric: None for mode in modes}:
        check_defined(table, metric)
    warn_if_distances(table.values, stacklevel=4)
    return grow_forest(canonical_leaves(table.values), modes, run, executor)


def forest_of_distances(distances: Floats, n: int, modes: tuple[Mode, ...], run: Run) -> Forest:
    """The trees of checked, condensed distances between n rows."""
    leaves, methods = given_leaves(n), [mode.method for mode in modes]
    trees = grow_from_distances(distances, n, leaves.order, leaves.widths, methods, Buffers(), run)
    return Forest(modes, leaves, trees)


def grow_forest(
    leaves: Leaves, modes: tuple[Mode, ...], run: Run, executor: Executor | None = None
) -> Forest:
    """Grow the trees metric by metric, on this call's threads or on an executor."""
    places: dict[tuple[Metric, float | None], list[int]] = {}
    for place, mode in enumerate(modes):
        places.setdefault((mode.metric, mode.p), []).append(place)
    jobs = [[modes[place] for place in group] for group in places.values()]
    n, columns = leaves.points.shape
    seconds = [
        seconds_for(n, columns, len(job)) * _RELATIVE_COST.get(job[0].metric, 1) for job in jobs
    ]
    if executor is None:
        buffers, need = Buffers(), bytes_for(n, columns)
        if not all(is_compiled(job[0].metric) for job in jobs):
            need += 4 * len(leaves.order) ** 2
        grown = run.map_in_memory(
            lambda job, part: _grow_job(leaves, job, buffers, part), jobs, seconds, need
        )
    else:
        grown = _grow_remotely(leaves, jobs, seconds, run, executor)
    trees = {
        place: tree
        for group, job_trees in zip(places.values(), grown, strict=True)
        for place, tree in zip(group, job_trees, strict=True)
    }
    return Forest(modes, leaves, [trees[place] for place in range(len(modes))])


def _grow_job(leaves: Leaves, modes: Sequence[Mode], buffers: Buffers, run: Run) -> list[Tree]:
    metric, methods = modes[0].metric, [mode.method for mode in modes]
    if is_compiled(metric):
        space = make_space(leaves.points, metric, modes[0].p)
        return grow_from_points(space, leaves.widths, methods, buffers, run)
    if metric == "precomputed":
        raise ValueError("modes with the metric 'precomputed' cannot be mixed with others")
    distances, order = measure_rows(leaves, metric, np.arange(len(leaves.order)), run)
    firsts = np.argsort(order)[leaves.order[leaves.starts]]
    return grow_from_distances(distances, len(order), firsts, leaves.widths, methods, buffers, run)


def _grow_alone(leaves: Leaves, modes: Sequence[Mode], memory_limit: int | None) -> list[Tree]:
    # Arrays that crossed the network, either way, may lie at any address. A copy is aligned.
    return _grow_job(deepcopy(leaves), modes, Buffers(), Run(1, memory_limit))


def _grow_remotely(
    leaves: Leaves, jobs: list[list[Mode]], seconds: list[float], run: Run, executor: Any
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
