"""How far out the ordinary rows reach: the one yardstick for every kind of evidence."""

from typing import NamedTuple

import numpy as np

from .._types import Floats

THRESHOLD = 4.0  # the score of a row that lies exactly on its fence


class FenceRule(NamedTuple):
    """A fence is `stretch` times the `tail` quantile of the ordinary values.

    Those start as the lowest share `calm`, and take in the values within `admit` fences until none
    is left. So a long tail widens the fence, and a distant group does not.
    """

    tail: float
    stretch: float
    calm: float
    admit: float

    def fences(self, excess: Floats, floor: Floats | float) -> Floats:
        """The fence of each sorted row of `excess`, and at least `floor`."""
        each, n = np.arange(len(excess)), excess.shape[1]
        held = np.full(len(excess), max(1, min(n - 1, int(self.calm * n))))
        while True:
            # The greatest value never sets the fence, since it is the first suspect.
            place = np.minimum(self.tail * (held - 1), held - 2).clip(0).astype(np.int64)
            fence = np.maximum(floor, self.stretch * excess[each, place])
            within = (excess <= self.admit * fence[:, None]).sum(axis=1)
            if (within <= held).all():
                return fence
            held = np.maximum(held, within)
