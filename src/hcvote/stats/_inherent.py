"""The inherent alternative: the whole sample comes from another distribution."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from .._arguments import check_choice
from .._scaling import tamed
from .._types import Floats, NanPolicy
from ._gamma import bootstrapped, fitted_shape, shares, zero_stands_for
from ._grubbs import grubbs
from ._nulls import Simulation
from ._samples import (
    MODELS,
    NORMAL_MODELS,
    Side,
    centred,
    check_alpha,
    count_tails,
    read_variable,
    squares,
    standardized,
    sums,
    under_model,
)
from ._shapiro import MOST_VALUES, shapiro_wilk
from ._verdicts import TestResult, Verdicts, judge_groups

_SIMULATED_SIZE = 100  # the null of A² has all but reached its limit there


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class FitResult(TestResult):
    """A verdict on the whole sample, in `rejected`. No single row is flagged; scores are |z|."""

    alternative: str | None
    under_alternative: TestResult | None  # Grubbs's test under the alternative model

    @cached_property
    def log_likelihood_ratio(self) -> Any:
        """Of the fitted alternative to the fitted model: above 0, the alternative fits better."""
        untested = np.full(len(self._figures["n"]), np.nan)
        return self._by_group(self._figures.get("fit", untested)) if self.alternative else None

    def _summary(self) -> tuple[str, list[list[str]], list[str]]:
        verdict = "rejected" if self._rejected().all() else "not rejected"
        if self.groups is not None:
            verdict = f"rejected in {self._rejected().sum():,} of {len(self.groups):,} groups"
        notes = self._notes()
        if self.under_alternative is not None:
            if self.groups is None:
                gain = self.log_likelihood_ratio
                notes.append(f"log-likelihood ratio of the {self.alternative} model: {gain:+.4g}")
            notes.append(self.under_alternative._summary()[0])
        return f"{self.method}: {verdict}", [], notes


def inherent(
    x: Any,
    *,
    model: str = "normal",
    alternative: str | None = None,
    side: Side = "two-sided",
    alpha: float = 0.05,
    by: Any = None,
    nan_policy: NanPolicy = "raise",
    simulations: int | None = None,
    seed: int = 0,
) -> FitResult:
    """Test whether the whole sample fails to come from the working model, in O(n log n).

    An apparent outlier is often an ordinary value of a skewed distribution. The normal and
    log-normal models are tested by Shapiro-Wilk's W, whose small values reject. The exponential and
    gamma models, and samples of over 5,000, are tested by Anderson-Darling's A², whose large values
    reject, with a bootstrap that refits every replicate.

    Given an `alternative` model, the result also has its `log_likelihood_ratio`, and Grubbs's test
    on `side` `under_alternative`. Other arguments are as in `grubbs`.

    See Shapiro and Wilk (1965), An analysis of variance test for normality. Stephens (1974), EDF
    statistics for goodness of fit and some comparisons.

    >>> from hcvote import stats
    >>> x = [1, 3, 9, 10, 14, 19, 27, 39, 56, 82, 151, 262, 942]
    >>> result = stats.inherent(x, alternative="lognormal")
    >>> result.rejected, stats.grubbs(x).outliers, result.under_alternative.rejected
    (True, array([12]), False)
    """
    count_tails(side)
    alpha, simulation = check_alpha(alpha), Simulation(simulations, seed)
    table = read_variable(x, by, nan_policy)
    under_model(table, model, MODELS)
    retest = None
    if alternative is not None:
        check_choice("alternative", alternative, [other for other in MODELS if other != model])
        options: dict[str, Any] = {"by": by, "nan_policy": nan_policy, "simulations": simulations}
        retest = grubbs(x, side=side, alpha=alpha, model=alternative, seed=seed, **options)

    def judge(samples: Floats) -> Verdicts:
        z = standardized(np.log(samples) if model == "lognormal" else samples)
        critical: Floats | float
        if model in NORMAL_MODELS and samples.shape[1] <= MOST_VALUES:
            (statistic, critical, pvalue), name = shapiro_wilk(z, alpha), "Shapiro-Wilk W"
        else:
            own, family = (z, "normal") if model in NORMAL_MODELS else (samples, model)
            if model == "exponential":
                own = np.maximum(own.T, zero_stands_for(own)).T
            statistic, critical, pvalue = _judge_distance(own, family, alpha, simulation)
            pvalue[~z.any(axis=1)], name = 1, "Anderson-Darling A²"
        gain = None
        if alternative is not None:
            with np.errstate(divide="ignore", invalid="ignore"):  # constant samples fit perfectly
                gain = _log_likelihood(samples, alternative) - _log_likelihood(samples, model)
        nothing = np.zeros(z.shape, bool)
        return Verdicts(statistic, critical, pvalue, np.abs(z), nothing, f"by {name}", gain)

    least = 5 if model == "gamma" else 3
    fields = judge_groups(
        f"Fit of the {model} model", table, table.values[:, 0], judge, alpha, least
    )
    return FitResult(**fields, alternative=alternative, under_alternative=retest)


def _judge_distance(
    samples: Floats, family: str, alpha: float, simulation: Simulation
) -> tuple[Floats, Floats | float, Floats]:
    statistic, shapes = _anderson_darling(samples, family)
    size = min(samples.shape[1], _SIMULATED_SIZE)
    if family == "gamma":
        null_at = partial(simulation.null, _draw_statistic, 20 * size, size, family)
        return statistic, *bootstrapped(statistic, shapes, alpha, null_at)
    null = simulation.null(_draw_statistic, 2 * size, size, family, 1)
    return statistic, null.critical(alpha), null.pvalue(statistic)


def _anderson_darling(samples: Floats, family: str) -> tuple[Floats, Floats]:
    """A² against the fitted distribution, and the fitted gamma shapes (else ones)."""
    from scipy.special import gammainc, ndtr

    n, shapes = samples.shape[1], np.ones(len(samples))
    if family == "normal":
        cdf = ndtr(np.sort(standardized(samples)))
    elif family == "exponential":
        cdf = -np.expm1(-n * np.sort(shares(samples)))
    else:
        own = np.sort(shares(samples))
        shapes = fitted_shape(own)
        cdf = gammainc(shapes[:, None], n * shapes[:, None] * own)
    # A value beyond these limits counts as lying at them.
    np.clip(cdf, 1e-16, 1 - 1e-16, out=cdf)
    weights = np.arange(1, 2 * n, 2) / n
    return -n - np.log(cdf * (1 - cdf[:, ::-1])) @ weights, shapes


def _draw_statistic(
    rng: np.random.Generator, count: int, n: int, family: str, shape: float
) -> Floats:
    size = (count, n)
    draws = rng.standard_normal(size) if family == "normal" else rng.standard_gamma(shape, size)
    return _anderson_darling(draws, family)[0]


def _log_likelihood(samples: Floats, model: str) -> Floats:
    """At the maximum-likelihood parameters."""
    from scipy.special import gammaln

    n = samples.shape[1]
    if model == "lognormal":
        logs = np.log(samples)
        return _log_likelihood(logs, "normal") - sums(logs)
    samples, factor = tamed(samples, 1)
    if model == "normal":
        each = -(np.log(2 * np.pi * squares(centred(samples)) / n) + 1) / 2
    elif model == "exponential":
        each = -np.log(sums(samples) / n) - 1
    else:
        own = shares(samples)
        a, mean_log = fitted_shape(own), sums(np.log(n * own)) / n
        each = a * (np.log(a) - 1) - gammaln(a) + (a - 1) * mean_log - np.log(sums(samples) / n)
    return n * (each + np.log(factor[:, 0]))
