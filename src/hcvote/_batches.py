"""Many groups at the speed of one: groups of equal size become the rows of a matrix."""

from collections.abc import Iterator

import numpy as np

from ._types import Ints


def equal_sized(codes: Ints, n_groups: int) -> Iterator[tuple[Ints, Ints]]:
    """For each group size: those groups, and their members' positions as groups x size.

    `codes` gives each position's group, or -1 for none.
    """
    # NumPy sorts 16-bit integers by radix, several times faster.
    order = np.argsort(codes.astype(np.int16) if n_groups < 2**15 else codes, kind="stable")
    counts = np.bincount(codes + 1, minlength=n_groups + 1)
    sizes, starts = counts[1:], np.cumsum(counts)[:-1]
    by_size = np.argsort(sizes, kind="stable")
    for groups in np.split(by_size, np.flatnonzero(np.diff(sizes[by_size])) + 1):
        if len(groups) and (size := sizes[groups[0]]):
            yield groups, order[starts[groups, None] + np.arange(size)]
