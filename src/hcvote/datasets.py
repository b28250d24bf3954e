"""The paper's examples and its generator of test sets (Rybakov and Shumilin, 2019)."""

import numpy as np

from ._arguments import check_count
from ._types import Floats

__all__ = ["balanced_example", "chain_example", "make_discs"]


def balanced_example() -> Floats:
    """(x, x) for x = 1..16, whose average-euclidean tree is balanced: no row is late."""
    x = np.arange(1.0, 17.0)
    return np.column_stack([x, x])


def chain_example() -> Floats:
    """(x, 2**x) for x = 1..8, whose average-euclidean tree is a chain: each row is later."""
    x = np.arange(1.0, 9.0)
    return np.column_stack([x, 2**x])


def make_discs(n_points: int = 200, n_discs: int = 12, *, seed: int | None = 0) -> Floats:
    """Points in the plane, each uniform in a random one of the discs.

    The discs have centres uniform in [-50, 50]² and radii uniform in [0, 20].

    >>> make_discs(seed=1).shape
    (200, 2)
    """
    n_points, n_discs = check_count("n_points", n_points), check_count("n_discs", n_discs)
    rng = np.random.default_rng(seed)
    centres, radii = rng.uniform(-50, 50, (n_discs, 2)), rng.uniform(0, 20, n_discs)
    disc = rng.integers(n_discs, size=n_points)
    radius = radii[disc] * np.sqrt(rng.random(n_points))
    angle = rng.uniform(0, 2 * np.pi, n_points)
    return centres[disc] + radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
