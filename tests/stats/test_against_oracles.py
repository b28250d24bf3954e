"""Each formula against a slow, literal version of its definition, or against SciPy."""

import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special
from scipy import stats as sp

from hcvote import stats
from hcvote.stats._nulls import Null, normal_ends
from hcvote.stats._slippage import _draw_share

SIDES = ["two-sided", "upper", "lower"]


def farthest_first(x, side):
    deviations = x - x.mean()
    return np.argsort(-{"upper": deviations, "lower": -deviations}.get(side, abs(deviations)))


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("n", [3, 8, 200])
def test_grubbs_by_students_t(n, side):
    x = np.random.default_rng(n).standard_t(2, n)
    g = abs(x[farthest_first(x, side)[0]] - x.mean()) / x.std(ddof=1)
    t = math.sqrt(n * (n - 2) * g * g / ((n - 1) ** 2 - n * g * g))
    pvalue = min(1, (2 if side == "two-sided" else 1) * n * sp.t.sf(t, n - 2))
    result = stats.grubbs(x, side=side)
    assert_allclose([result.statistic, result.pvalue], [g, pvalue], 1e-9)


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize(("n", "steps"), [(3, 1), (12, 10), (60, 25), (61, 59), (3000, 40)])
def test_esd_by_removing_one_at_a_time(n, steps, side):
    x = np.random.default_rng(n).standard_cauchy(n)
    left, removed, statistics = list(range(n)), [], []
    for _ in range(steps):
        worst = left[farthest_first(x[left], side)[0]]
        statistics.append(abs(x[worst] - x[left].mean()) / x[left].std(ddof=1))
        removed.append(worst)
        left.remove(worst)
    result = stats.generalized_esd(x, steps, side=side, simulations=500)
    assert_allclose(result.statistic, statistics, 1e-9)
    count = max(np.flatnonzero(np.array(statistics) > result.critical) + 1, default=0)
    assert set(result.outliers) == set(removed[:count])


def test_esd_is_exact_after_removing_enormous_values():
    x = np.random.default_rng(0).normal(size=500)
    result = stats.generalized_esd(np.r_[x, 1e200, -1e40, 1e17, 9], 6)
    assert_allclose(result.statistic[3:], stats.generalized_esd(np.r_[x, 9], 3).statistic, 1e-10)
    assert result.outliers.tolist() == [500, 501, 502, 503]


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize(("n", "k"), [(5, 3), (20, 1), (20, 7), (150, 3)])
def test_tietjen_moore_by_definition(n, k, side):
    x = np.random.default_rng(n + k).standard_t(2, n)
    kept = x[farthest_first(x, side)[k:]]
    result = stats.tietjen_moore(x, k, side=side, simulations=200)
    assert_allclose(result.statistic, kept.var() * (n - k) / (x.var() * n))


@pytest.mark.parametrize(("n", "k"), [(70, 2), (200, 60)])
def test_drawing_only_the_ends_matches_whole_samples(n, k):
    rng = np.random.default_rng(0)
    ends, whole = normal_ends(rng, 10_000, n, k), np.sort(rng.normal(size=(10_000, n)))
    middle = whole[:, k:-k]
    assert sp.ks_2samp(ends.middle_sum, middle.sum(axis=1)).pvalue > 0.001
    assert sp.ks_2samp(ends.middle_squares, (middle**2).sum(axis=1)).pvalue > 0.001
    studentized = ends.values[:, -1] / np.sqrt(ends.total_squares(n) / n)
    assert sp.ks_2samp(studentized, whole[:, -1] / whole.std(axis=1)).pvalue > 0.001


@pytest.mark.parametrize("shape", [1, 4])
def test_drawing_only_the_largest_shares_matches_whole_samples(shape):
    rng = np.random.default_rng(0)
    whole = np.sort(rng.gamma(shape, size=(10_000, 80)))
    expected = whole[:, -3:].sum(axis=1) / whole.sum(axis=1)
    assert sp.ks_2samp(_draw_share(rng, 10_000, 80, 3, shape), expected).pvalue > 0.001


@pytest.mark.parametrize("level", [0.05, 0.1, 0.123])
def test_a_simulated_critical_value_agrees_with_the_pvalue(level):
    null, statistic = Null(np.arange(99.0)), np.arange(0, 100, 0.5)
    assert np.array_equal(null.pvalue(statistic) < level, statistic > null.critical(level))


def test_dixon_for_three_values_has_a_closed_form():
    for r in (0.55, 0.9, 0.999999):
        expected = 0.5 - 3 / math.pi * math.atan((2 * r - 1) / math.sqrt(3))
        assert_allclose(stats.dixon([0, 1 - r, 1], side="upper").pvalue, expected, 1e-6)


@pytest.mark.parametrize(("ratio", "n"), [("r12", 9), ("r20", 6), ("r22", 100), ("r10", 100)])
def test_dixon_beyond_the_tables_by_simulation(ratio, n):
    x = np.sort(np.random.default_rng(0).normal(size=(20_000, n)))
    r = (x[:, -1] - x[:, -1 - int(ratio[1])]) / (x[:, -1] - x[:, int(ratio[2])])
    critical = stats.dixon(x[0], ratio=ratio, side="upper").critical
    assert abs(np.mean(r > critical) - 0.05) < 0.005


@pytest.mark.parametrize("n", [2, 30, 1_000_000])
def test_irwin_by_adaptive_integration(n):
    x = np.r_[np.zeros(n - 1), 3.0]
    expected, _ = integrate.quad(
        lambda t: n * sp.norm.pdf(t + 1.5) * special.ndtr(t) ** (n - 1), -10, 10, points=[0, 4, 5]
    )
    assert_allclose(stats.irwin(x, sigma=2, side="upper").pvalue, expected, 1e-5)


@pytest.mark.parametrize("n", [3, 20, 400])
def test_fishers_sum_by_exact_fractions(n):
    for top in (2, 3, 4, 5, 8, 30):
        share = Fraction(top, top + n - 1)
        terms = range(1, math.floor(1 / share) + 1)
        exact = sum((-1) ** (j - 1) * math.comb(n, j) * (1 - j * share) ** (n - 1) for j in terms)
        result = stats.grubbs([1] * (n - 1) + [top], model="exponential", side="upper")
        assert_allclose(result.pvalue, float(exact), 1e-6)


def test_gamma_and_exponential_sides():
    x = np.array([1e-4, 2, 3, 1, 5, 4, 2.5])
    share = x / x.sum()
    lower = stats.grubbs(x, model="exponential", side="lower")
    assert_allclose(lower.pvalue, 1 - (1 - 7 * share[0]) ** 6)
    both = stats.grubbs(x, model="gamma", shape=2)
    assert_allclose(both.pvalue, 2 * 7 * sp.beta.cdf(share[0], 2, 12))
    assert_allclose(both.critical, sp.beta.ppf(0.025 / 7, 2, 12))
    assert lower.outliers.tolist() == both.outliers.tolist() == [both.scores.argmax()] == [0]


@pytest.mark.parametrize("n", [3, 4, 5, 6, 11, 12, 100, 5000])
def test_shapiro_wilk_equals_scipys(n):
    x = np.random.default_rng(n).standard_t(30, n)
    result, expected = stats.inherent(x), sp.shapiro(x)
    assert_allclose(result.statistic, expected.statistic, 1e-5)
    assert_allclose(result.pvalue, expected.pvalue, 1e-3 if n < 5000 else 0.05)
    assert_allclose(stats.inherent(x, alpha=result.pvalue).critical, result.statistic)


@pytest.mark.parametrize(
    ("model", "family"), [("exponential", sp.expon), ("gamma", sp.gamma), ("lognormal", sp.lognorm)]
)
def test_fits_equal_scipys(model, family):
    x = np.random.default_rng(0).gamma(0.7, 30, size=40)
    fitted = family(*family.fit(x, floc=0))
    gain = fitted.logpdf(x).sum() - sp.norm(*sp.norm.fit(x)).logpdf(x).sum()
    result = stats.inherent(x, alternative=model, simulations=200)
    assert_allclose(result.log_likelihood_ratio, gain)
    if model != "lognormal":
        ordered, odd = np.sort(x), np.arange(1, 80, 2)
        a2 = -40 - np.mean(odd * (fitted.logcdf(ordered) + fitted.logsf(ordered[::-1])))
        assert_allclose(stats.inherent(x, model=model, simulations=200).statistic, a2)


def test_wilks_scores_are_mahalanobis_distances_in_any_units():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 3))
    offsets = X - X.mean(axis=0)
    expected = np.einsum("ij,jk,ik->i", offsets, np.linalg.inv(np.cov(X.T)), offsets)
    assert_allclose(stats.wilks(X).scores, expected)
    nearly_dependent = np.c_[X[:, 0], X[:, 0] + 1e-8 * X[:, 1], 1e150 * X[:, 2]]
    assert_allclose(stats.wilks(nearly_dependent).scores, expected, 1e-5)
    assert_allclose(stats.wilks(X[:, 0]).pvalue, stats.grubbs(X[:, 0]).pvalue)


def test_cochran_in_wide_and_long_form():
    X = np.random.default_rng(0).normal(size=(6, 5)) * np.c_[[1, 1, 9, 1, 1, 1]]
    variances = X.var(axis=1)
    share = variances.max() / variances.sum()
    wide, long = stats.cochran(X), stats.cochran(X.ravel(), by=np.repeat(list("abcdef"), 5))
    for result in (wide, long):
        assert_allclose([result.statistic, result.pvalue], [share, 6 * sp.beta.sf(share, 2, 10)])
    assert (wide.outliers.tolist(), long.outliers.tolist()) == ([2], [10, 11, 12, 13, 14])
    assert "too variable: c" in repr(long)


def test_cochran_with_unequal_groups_is_an_f_test_against_the_rest():
    wild, calm = np.array([0.0, 9, -8]), np.random.default_rng(0).normal(size=(2, 400))
    result = stats.cochran(np.r_[wild, *calm, 5], by=[0] * 3 + [1] * 400 + [2] * 400 + [3])
    expected = 3 * sp.f.sf(wild.var(ddof=1) / calm.var(axis=1, ddof=1).mean(), 2, 798)
    assert_allclose(result.pvalue, expected)
    assert result.outliers.tolist() == [0, 1, 2]
    assert not result.scored[-1]


@pytest.mark.parametrize(
    ("form", "mean", "sd"), [("spread", 0, 8), ("shift", 7, 1), ("free", -9, 2)]
)
def test_mixture_reaches_the_maximum_likelihood(form, mean, sd):
    rng = np.random.default_rng(0)
    x = 100 + 3 * np.r_[rng.normal(size=170), rng.normal(mean, sd, 30)]

    def weighted(r, m0, m1, s0, s1):
        m1, s1 = m0 if form == "spread" else m1, s0 if form == "shift" else s1
        return (1 - r) * sp.norm.pdf(x, m0, s0), r * sp.norm.pdf(x, m1, s1)

    best = optimize.minimize(
        lambda p: -np.log(sum(weighted(*p))).sum(),
        [0.15, 100, 100 + 3 * mean, 3, 3 * sd],
        bounds=[(0.01, 0.5), (0, 200), (0, 200), (1, 50), (1, 50)],
    )
    result = stats.mixture(x, form=form, simulations=200)
    assert_allclose(result.fit.log_likelihood, -best.fun, atol=1e-3)
    main, other = weighted(result.fit.fraction, *result.fit.means, *result.fit.sds)
    assert_allclose(result.scores, np.log(other / main))
    assert np.array_equal(result.mask, other > main)


def test_slippage_chooses_the_test():
    x = np.random.default_rng(0).normal(size=60)
    for chosen, expected in [
        (stats.slippage(x), stats.grubbs(x, side="upper")),
        (stats.slippage(x, slip="spread"), stats.grubbs(x)),
        (stats.slippage(x, 2, slip="down"), stats.tietjen_moore(x, 2, side="lower")),
        (stats.slippage(x, 3, at_most=True), stats.generalized_esd(x, 3, side="upper")),
    ]:
        assert np.array_equal(chosen.statistic, expected.statistic)
        assert np.array_equal(chosen.pvalue, expected.pvalue)


def test_chauvenet_repeats_only_on_request():
    x = [9, 10, 10, 10, 11, 10, 9, 11, 20, 500]
    assert stats.chauvenet(x).outliers.tolist() == [9]
    assert stats.chauvenet(x, repeat=True).outliers.tolist() == [9, 8]
