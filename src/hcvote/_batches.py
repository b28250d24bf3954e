"""Many groups at the speed of one: groups of equal size become the rows of a matrix."""

from collections.abc import Iterator

import numpy as np

from ._types import Ints

_BATCH_MEMBERS = 1 << 17


def equal_sized(codes: Ints, n_groups: int) -> Iterator[tuple[Ints, Ints]]:
    """Batches of groups of one size, with their members' positions as groups x size.

    `codes` gives each position's group, or -1 for none. Batches are small enough to stay in cache.
    """
    # NumPy sorts 16-bit integers by radix, several times faster.
    order = np.argsort(codes.astype(np.int16) if n_groups < 2**15 else codes, kind="stable")
    counts = np.bincount(codes + 1, minlength=n_groups + 1)
    sizes, starts = counts[1:], np.cumsum(counts)[:-1]
    by_size = np.argsort(sizes, kind="stable")
    for groups in np.split(by_size, np.flatnonzero(np.diff(sizes[by_size])) + 1):
        if len(groups) and (size := sizes[groups[0]]):
            at_once = max(1, _BATCH_MEMBERS // size)
            for first in range(0, len(groups), at_once):
                batch = groups[first : first + at_once]
                yield batch, order[starts[batch, None] + np.arange(size)]
