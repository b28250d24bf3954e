"""Rewrite the table that spares `generalized_esd` its default simulation. Takes some minutes.

python benchmarks/esd_levels.py
"""

import numpy as np

from hcvote.stats import _esd
from hcvote.stats._nulls import Simulation

if __name__ == "__main__":
    levels = np.zeros(_esd._TABLE_SHAPE, "<f4")
    for place, n, left in np.ndindex(levels.shape):
        if left >= 2 and _esd._needs_calibrating(n, left):
            side, default = _esd._TABLE_SIDES[place], Simulation(None, 0)
            levels[place, n, left] = _esd._simulated_level(
                n, left, side, _esd._TABLE_ALPHA, default
            )
    levels.tofile(_esd._TABLE)
