"""Nearest leaves by Euclidean distance: for new rows, for neighbours and for explanations."""

import numpy as np

from .._kernels import core
from .._runtime import Run
from .._trees.pruned import kd_tree
from .._types import Floats, Ints


def euclidean_index(points: Floats) -> core.KdTree:
    """What `nearest_points` searches."""
    return kd_tree(core.Points(points, core.Formula.EUCLIDEAN), Run(1))


def nearest_points(index: core.KdTree, queries: Floats, count: int = 1) -> tuple[Ints, Floats]:
    """For each query, the `count` nearest of the indexed points and their distances."""
    nearest, distance = np.empty((len(queries), count), np.int64), np.empty((len(queries), count))
    core.find_nearest(index, queries, nearest, distance)
    return nearest, distance


def seconds_to_search(n_queries: int, points: Floats) -> float:
    """A rough cost on one thread."""
    return n_queries * points.shape[1] * (2e-8 + len(points) * 5e-11)
