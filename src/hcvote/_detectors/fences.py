"""How far out the ordinary rows reach: the one yardstick for every kind of evidence."""

import numpy as np

from .._types import Floats

THRESHOLD = 4.0  # the score of a row that lies exactly on its fence

_ADMIT = 1.25  # rows this many fences out still count as the tail of the ordinary ones


def fences(excess: Floats, floor: Floats, stretch: float, tail: float, calm: float) -> Floats:
    """For each sorted row of `excess`: `stretch` times its `tail` quantile, and at least `floor`.

    Only ordinary values count. They start as the lowest share `calm`, and take in those near their
    fence until none is left. So a long tail widens the fence, and a distant group does not.
    """
    each, n = np.arange(len(excess)), excess.shape[1]
    held = np.full(len(excess), max(1, min(n - 1, int(calm * n))))
    while True:
        # The greatest value never sets the fence, since it is the first suspect.
        place = np.minimum(tail * (held - 1), held - 2).clip(0).astype(np.int64)
        fence = np.maximum(floor, stretch * excess[each, place])
        within = (excess <= _ADMIT * fence[:, None]).sum(axis=1)
        if (within <= held).all():
            return fence
        held = np.maximum(held, within)
