"""The mixture alternative: a share of the values comes from a second normal distribution."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._arguments import check_choice
from .._kernels import core
from .._runtime import Run
from .._scaling import tamed
from .._types import Floats, NanPolicy
from ._nulls import Simulation
from ._samples import (
    NORMAL_MODELS,
    centred,
    check_alpha,
    read_variable,
    squares,
    titled,
    under_model,
)
from ._verdicts import TestResult, Verdicts, judge_groups

# form -> whether the two components have their own (means, SDs)
_FORMS = {"spread": (False, True), "shift": (True, False), "free": (True, True)}
_TESTED_STEPS = 12
_MOST_STEPS = 1000
_SIMULATED_SIZE = 300
_SD_FLOOR = 0.1  # in robust SDs of the sample: without one the likelihood has no maximum
_SECONDS_PER_VALUE = 1.2e-8


class MixtureFit(NamedTuple):
    """Two normal components. Pairs hold the main one, then the contaminating one."""

    fraction: float  # of the contaminating component, at most 1/2
    means: tuple[float, float]
    sds: tuple[float, float]
    log_likelihood: float


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class MixtureResult(TestResult):
    """A score is the log odds that a value comes from the contaminating component."""

    @cached_property
    def fit(self) -> Any:
        """The best `MixtureFit` found; with `by`, a dict of them."""
        rows = self._figures.get("fit", np.full((len(self._figures["n"]), 6), np.nan)).tolist()
        fits = (MixtureFit(r, (m0, m1), (s0, s1), fit) for r, m0, m1, s0, s1, fit in rows)
        return self._by_group(np.fromiter(fits, object, len(rows)))

    def _notes(self) -> list[str]:
        if self.groups is not None or not self.rejected:
            return super()._notes()
        fraction, means, sds, _ = self.fit
        parts = zip((1 - fraction, fraction), means, sds, strict=True)
        fit = " and ".join(f"{r:.1%} of mean {mean:.4g}, SD {sd:.4g}" for r, mean, sd in parts)
        return [f"best mixture: {fit}", *super()._notes()]


def mixture(
    x: Any,
    *,
    form: str = "spread",
    alpha: float = 0.05,
    model: str = "normal",
    by: Any = None,
    nan_policy: NanPolicy = "raise",
    simulations: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> MixtureResult:
    """Test whether some of eight or more values come from a second normal distribution.

    If so, flag those that more likely come from it than from the main one. `form` says how it may
    differ: by a wider "spread" about the same mean, by a "shift" with the same SD, or "free"ly.

    The statistic is twice the log-likelihood ratio against one normal, after 12 EM steps from each
    of several starts. Chi-square does not apply to it, so its null is simulated in the same way,
    which takes up to a few seconds once for each n. If the test rejects, the best start runs on to
    convergence. It gives `fit`, which is of the logarithms under the "lognormal" model. A step
    costs O(n). Other arguments are as in `tietjen_moore`.

    See McLachlan (1987), On bootstrapping the likelihood ratio test statistic for the number of
    components in a normal mixture.

    >>> from hcvote import stats
    >>> result = stats.mixture([5.1, 9.0, 4.9, 5.0, 5.2, 4.8, 5.05, 1.5, 4.95, 5.15])
    >>> result.outliers, round(result.fit.fraction, 1)
    (array([1, 7]), 0.2)
    """
    check_choice("form", form, _FORMS)
    alpha, simulation, run = check_alpha(alpha), Simulation(simulations, seed), Run(n_jobs)
    table = read_variable(x, by, nan_policy)
    values = under_model(table, model, NORMAL_MODELS)

    def judge(samples: Floats) -> Verdicts:
        n = samples.shape[1]
        size = min(n, _SIMULATED_SIZE)
        null = simulation.null(_draw_ratio, 50 * size, size, form)
        samples, factor = tamed(samples, 1)
        ordered = np.sort(samples)
        centre, unit = _robust_units(ordered)
        ordered = (ordered - centre) / unit
        statistic, fit = _best_start(ordered, form, run)
        pvalue = np.where(statistic > 0, null.pvalue(statistic), 1)
        # Without a second component EM crawls, toward a fit that means nothing.
        mixed = pvalue < alpha
        fit[mixed] = _improved(ordered[mixed], fit[mixed], form, _MOST_STEPS, run)

        r, m0, m1, s0, s1, _ = fit.T[:, :, None]
        z = (samples - centre) / unit
        scores = (((z - m0) / s0) ** 2 - ((z - m1) / s1) ** 2) / 2 + np.log(r * s0 / ((1 - r) * s1))
        fit[:, 1:3] = (centre + fit[:, 1:3] * unit) / factor
        fit[:, 3:5] *= unit / factor
        fit[:, 5:] -= n * (np.log(unit) - np.log(factor) + np.log(2 * np.pi) / 2)
        fit[ordered[:, 0] == ordered[:, -1], 3:] = 0, 0, np.inf
        flagged = (scores > 0) & mixed[:, None]
        return Verdicts(statistic, null.critical(alpha), pvalue, scores, flagged, fit=fit)

    method = titled(f"Mixture test of the {form} form", model)
    return MixtureResult(**judge_groups(method, table, values, judge, alpha, 8))


def _robust_units(ordered: Floats) -> tuple[Floats, Floats]:
    """The median, and the SD that the quartiles suggest, as columns."""
    n = ordered.shape[1]
    centre = (ordered[:, [(n - 1) // 2]] + ordered[:, [n // 2]]) / 2
    unit = (ordered[:, [-1 - n // 4]] - ordered[:, [n // 4]]) / 1.349
    span = ordered[:, -1:] - ordered[:, :1]
    unit = np.where(unit > 0, np.maximum(unit, 1e-100 * span), span / np.sqrt(n))
    return centre, np.where(unit > 0, unit, 1)


def _best_start(ordered: Floats, form: str, run: Run) -> tuple[Floats, Floats]:
    """The statistic, and the fit that gave it, for sorted samples in robust units."""
    count, n = ordered.shape
    low, high = ordered[:, 0], ordered[:, -1]
    farthest = np.where(high >= -low, high, low)
    # Each start is (fraction, main mean, other mean, main SD, other SD).
    starts: list[tuple[Any, ...]]
    if form == "spread":
        starts = [(1 / n, 0, 0, 1, np.maximum(np.abs(farthest), 2)), (0.3, 0, 0, 0.7, 2)]
    else:
        halves = (0.5, ordered[:, n // 4], ordered[:, -1 - n // 4], 0.5, 0.5)
        starts = [(1 / n, 0, low, 1, 1), (1 / n, 0, high, 1, 1), halves]
        starts += [(0.1, 0, 0, 1, np.maximum(np.abs(farthest), 2))] * (form == "free")
    fits = np.zeros((len(starts), count, 6))
    for fit, start in zip(fits, starts, strict=True):
        for place, parameter in enumerate(start):
            fit[:, place] = parameter
        _improved(ordered, fit, form, _TESTED_STEPS, run)
    best = fits[fits[:, :, 5].argmax(axis=0), np.arange(count)]
    variance = squares(centred(ordered)) / n
    single = -n / 2 * (np.log(np.where(variance > 0, variance, 1)) + 1)
    return np.where(variance > 0, np.maximum(2 * (best[:, 5] - single), 0), 0), best


def _improved(samples: Floats, fits: Floats, form: str, steps: int, run: Run) -> Floats:
    """Take up to `steps` EM steps in place, in pieces short enough to be interrupted."""
    count, n = samples.shape
    at_once = max(1, min(steps, int(0.05 / (n * _SECONDS_PER_VALUE))))

    def piece(start: int, stop: int) -> None:
        some, their_fits = samples[start:stop], fits[start:stop]
        for done in range(0, steps, at_once):
            todo = min(at_once, steps - done)
            if core.improve_mixtures(some, their_fits, *_FORMS[form], _SD_FLOOR, todo):
                break
            run.tick()

    run.over_range(piece, count, count * n * min(steps, 100) * _SECONDS_PER_VALUE)
    return fits


def _draw_ratio(rng: np.random.Generator, count: int, n: int, form: str) -> Floats:
    ordered = np.sort(rng.standard_normal((count, n)))
    centre, unit = _robust_units(ordered)
    return _best_start((ordered - centre) / unit, form, Run(1))[0]
