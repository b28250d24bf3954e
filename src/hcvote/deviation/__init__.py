"""Deviation-based outliers: what does not fit the main features of its group."""

from ._clusters import ClusterDeviation, cluster_deviation
from ._cube import CubeResult, cube_exceptions
from ._sequential import ExceptionSet, sequential_exceptions
from ._view import CubeView

__all__ = [
    "ClusterDeviation",
    "CubeResult",
    "CubeView",
    "ExceptionSet",
    "cluster_deviation",
    "cube_exceptions",
    "sequential_exceptions",
]
