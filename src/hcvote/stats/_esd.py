"""The consecutive inside-out procedure: Rosner's generalized ESD test."""

import warnings
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from .._arguments import check_count
from .._kernels import core
from .._runtime import Run
from .._scaling import tamed
from .._types import Floats, NanPolicy
from ._grubbs import grubbs_critical, grubbs_pvalue
from ._nulls import Simulation
from ._samples import (
    NORMAL_MODELS,
    Side,
    check_alpha,
    count_tails,
    read_variable,
    titled,
    toward,
    under_model,
)
from ._verdicts import TestResult, Verdicts, judge_groups, last_true

# Rosner's critical values keep to alpha in samples this large, with this many values left.
_ENOUGH_VALUES, _ENOUGH_LEFT = 50, 20
_SIMULATED_SIZE = 100

# What the default simulation gives at the default alpha: see benchmarks/esd_levels.py.
_TABLE = Path(__file__).with_name("esd_levels.f32")
_TABLE_SIDES, _TABLE_ALPHA = ("two-sided", "upper", "lower"), 0.05
_TABLE_SHAPE = (len(_TABLE_SIDES), _SIMULATED_SIZE + 1, _ENOUGH_VALUES)  # by size and values left


def generalized_esd(
    x: Any,
    max_outliers: int,
    *,
    side: Side = "two-sided",
    alpha: float = 0.05,
    model: str = "normal",
    calibrate: bool = True,
    by: Any = None,
    nan_policy: NanPolicy = "raise",
    simulations: int | None = None,
    seed: int = 0,
) -> TestResult:
    """Find up to `max_outliers` outliers, even if they hide each other.

    Each step takes Grubbs's statistic and removes the extreme value. The last significant step
    makes outliers of all values removed up to there. `statistic`, `critical` and `pvalue` have an
    entry for each step, and scores are z among the values left at the deciding step. Cost: O(n),
    and a sort of the extremes. Keep `max_outliers` well under n / 2 for rounded data: a few values
    left that are equal but for one look like a discovery.

    Rosner's critical values give too many false alarms in small samples: 13% for 5 of 10 at an
    alpha of 5%. So for fewer than 50 values, or if the steps leave fewer than 20, they are raised
    by simulation until the whole procedure keeps to alpha. ``calibrate=False`` keeps Rosner's, as
    other software does. Other arguments are as in `tietjen_moore`.

    See Rosner (1983), Percentage points for a generalized ESD many-outlier procedure.

    >>> from hcvote import stats
    >>> stats.generalized_esd([5.1, 40, 4.9, 5, 5.2, 4.8, 5.05, -30, 4.95, 5.15], 3).outliers
    array([7, 1])
    """
    tails, alpha, simulation = count_tails(side), check_alpha(alpha), Simulation(simulations, seed)
    steps = check_count("max_outliers", max_outliers)
    table = read_variable(x, by, nan_policy)
    values = under_model(table, model, NORMAL_MODELS)
    if steps > len(values) - 2 >= 1:
        check_count("max_outliers", steps, 1, len(values) - 2)
    if table.grouping is not None:
        count = len(table.grouping[0])
        what = f"reporting {steps:,} steps for each of {count:,} groups"
        Run(1).require(24 * steps * count, what, "lower max_outliers")

    def judge(samples: Floats) -> Verdicts:
        n = samples.shape[1]
        samples, sizes = tamed(samples, 1)[0], n - np.arange(steps)
        statistic, mean, sd, low, high = _peeled(samples, steps, side)
        pvalue, level, note = grubbs_pvalue(statistic, sizes, tails), alpha, ""
        if calibrate and _needs_calibrating(n, n - steps):
            # The excess comes from the last steps, so a shorter run that ends alike stands in.
            size, left = min(n, _SIMULATED_SIZE), n - steps
            if (alpha, simulations, seed) == (_TABLE_ALPHA, None, 0):
                level = _tabled_levels().item(_TABLE_SIDES.index(side), size, left)
            else:
                level = _simulated_level(size, left, side, alpha, simulation)
            pvalue = np.minimum(pvalue * (alpha / level), 1)
            note = f"each step is tested at {level:.3g}, so that all together keep to alpha"
        elif (n < 15 and steps > 1) or (n < 25 and steps > 2):
            message = f"with {n} values and {steps} steps, Rosner's critical values exceed alpha"
            warnings.warn(f"{message}: leave calibrate=True", stacklevel=4)

        at = (np.arange(len(samples)), last_true(pvalue < alpha), None)
        found = pvalue[at] < alpha
        flagged = samples <= np.where(found, low[at], -np.inf)
        flagged |= samples >= np.where(found, high[at], np.inf)
        scores = samples - mean[at]
        with np.errstate(over="ignore"):
            scores /= np.where(sd[at] > 0, sd[at], np.inf)
        critical = grubbs_critical(level, sizes, tails)
        return Verdicts(statistic, critical, pvalue, toward(side, scores), flagged, note)

    method = titled("Generalized ESD test", model, side)
    return TestResult(
        **judge_groups(method, table, values, judge, alpha, steps + 2, steps=(steps,))
    )


def _needs_calibrating(n: int, left: int) -> bool:
    return n - left > 1 and (n < _ENOUGH_VALUES or left < _ENOUGH_LEFT)


@cache
def _tabled_levels() -> Floats:
    return np.frombuffer(_TABLE.read_bytes(), "<f4").reshape(_TABLE_SHAPE)


def _simulated_level(n: int, left: int, side: str, alpha: float, simulation: Simulation) -> float:
    """The level for each step that keeps all of them together to alpha."""
    null = simulation.null(_draw_negated_pvalue, 2 * n - left, n, n - left, side, alpha)
    return -null.critical(alpha)


def _peeled(samples: Floats, steps: int, side: str) -> Floats:
    """For each sample and step: statistic, mean, SD, and the last low and high value removed."""
    ordered = samples.copy()
    if ordered.shape[1] < 8 * steps + 256:
        ordered.sort()
    else:
        # Two calls, since NumPy is slow to partition at two places at once.
        ordered.partition(steps)
        ordered[:, steps:].partition(-steps)
        ordered[:, :steps].sort()
        ordered[:, -steps:].sort()
    found = np.empty((5, len(samples), steps))
    core.peel_extremes(ordered, side != "upper", side != "lower", found)
    return found


def _draw_negated_pvalue(
    rng: np.random.Generator, count: int, n: int, steps: int, side: str, alpha: float
) -> Floats:
    """The smallest p-value of any step, which is worked out only where it is below alpha."""
    statistic = _peeled(rng.standard_normal((count, n)), steps, side)[0]
    sizes, tails, smallest = n - np.arange(steps), count_tails(side), np.full(count, alpha)
    sample, step = np.nonzero(statistic > grubbs_critical(alpha, sizes, tails))
    np.minimum.at(smallest, sample, grubbs_pvalue(statistic[sample, step], sizes[step], tails))
    return -smallest
