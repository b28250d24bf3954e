"""Puts rows in k-d order, on several threads, and builds their tree."""

from itertools import pairwise

from .._kernels import core
from .._runtime import Run
from .._types import Floats, Ints

_SPLIT_ALONE = 1 << 15  # rows that one thread puts in order


def kd_order(
    rows: Floats, points: core.Points, run: Run, chosen: Ints | None = None
) -> core.KdOrder:
    """The `chosen` rows, or all, split where the points' metric spreads them most."""
    order = core.KdOrder(rows, points, chosen)
    bounds = [0, order.n]
    while large := [(a, b) for a, b in pairwise(bounds) if b - a > _SPLIT_ALONE]:
        bounds = sorted(bounds + run.map(lambda part: order.halve(*part), large, order.n * 1e-8))
        run.tick()
    run.map(lambda part: order.arrange(*part), pairwise(bounds), order.n * 1e-7)
    return order


def kd_tree(
    points: core.Points,
    run: Run,
    boxes: tuple[Floats, Floats] | None = None,
    chosen: Ints | None = None,
) -> core.KdTree:
    """A k-d tree of the points, or of boxes (low and high corners) under the points' metric."""
    order = kd_order(points.values if boxes is None else boxes[0] + boxes[1], points, run, chosen)
    return core.KdTree(order, points, *(boxes or ()))


def kd_tree_as_ordered(points: core.Points, boxes: tuple[Floats, Floats]) -> core.KdTree:
    """`kd_tree` of boxes that are in k-d order already."""
    return core.KdTree(core.KdOrder(boxes[0], points), points, *boxes)
