"""Worked examples and tables from the literature, in the order printed and shuffled."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx  # noqa: PT013

from hcvote import stats


def numbers(text):
    return np.array(text.split(), float)


# NIST/SEMATECH e-Handbook of Statistical Methods, 1.3.5.17.
URANIUM = numbers("199.31 199.53 200.19 200.82 201.92 201.95 202.18 245.57")
VENUS = numbers("-1.4 -.44 -.3 -.24 -.22 -.13 -.05 .06 .1 .18 .2 .39 .48 .63 1.01")
ROSNER = numbers(
    """-.25 .68 .94 1.15 1.2 1.26 1.26 1.34 1.38 1.43 1.49 1.49 1.55 1.56 1.58 1.65 1.69 1.7 1.76
    1.77 1.81 1.91 1.94 1.96 1.99 2.06 2.09 2.1 2.14 2.15 2.23 2.24 2.26 2.35 2.37 2.4 2.47 2.54
    2.62 2.64 2.9 2.92 2.92 2.93 3.21 3.26 3.3 3.59 3.68 4.3 4.64 5.34 5.42 6.01"""
)
# US EPA (2009), Unified Guidance, example 10-2.
NICKEL = numbers("58.8 1 262 56 8.7 19 81.5 331 14 64.4 39 151 27 21.4 578 3.1 942 85.6 10 637")


@pytest.fixture(params=["as printed", "shuffled"])
def run(request):
    """Call a test, and give its result with the outliers' places in the printed order."""

    def call(test, x, *arguments, **options):
        order = np.arange(len(x))
        if request.param == "shuffled":
            np.random.default_rng(0).shuffle(order)
        result = test(np.asarray(x)[order], *arguments, **options)
        return result, sorted(order[result.outliers])

    return call


def critical(test, n, *arguments, **options):
    return test(np.arange(1.0, n + 1), *arguments, **options).critical


def test_grubbs_uranium(run):
    result, outliers = run(stats.grubbs, URANIUM, side="upper")
    assert (result.statistic, result.critical) == approx((2.468765, 2.031652), abs=1e-6)
    assert outliers == [7]


def test_tietjen_moore_venus(run):
    result, outliers = run(stats.tietjen_moore, VENUS, 2)
    assert result.statistic == approx(0.2919994, abs=1e-7)
    assert (result.critical, result.pvalue) == approx((0.315, 0.0344), abs=0.004)
    assert outliers == [0, 14]


def test_rosner_finds_what_repeated_grubbs_misses(run):
    result, outliers = run(stats.generalized_esd, ROSNER, 10)
    assert_allclose(result.statistic[[0, 1, 2, 9]], [3.118906, 2.942973, 3.179424, 2.067178], 1e-6)
    assert_allclose(result.critical[[0, 1, 2, 9]], [3.158794, 3.15143, 3.14389, 3.085425], 1e-6)
    assert outliers == [51, 52, 53]
    assert run(stats.grubbs, ROSNER)[1] == []


@pytest.mark.parametrize("side", ["upper", "lower"])
def test_grubbs_1950_table_for_a_pair(side):
    found = [critical(stats.tietjen_moore, 10, 2, side=side, alpha=a) for a in (0.01, 0.05, 0.1)]
    assert found == approx([0.1415, 0.2305, 0.2863], abs=0.004)


@pytest.mark.parametrize(
    ("ratio", "n", "expected"),
    [
        ("r10", 3, [0.994, 0.941]),
        ("r10", 30, [0.372, 0.259]),
        ("r11", 10, [0.637, 0.478]),
        ("r21", 9, [0.789, 0.655]),
        ("r22", 6, [0.998, 0.979]),
        ("r22", 30, [0.483, 0.376]),
    ],
)
def test_mcbane_2006_tables(ratio, n, expected):
    found = [critical(stats.dixon, n, ratio=ratio, side="upper", alpha=a) for a in (0.005, 0.05)]
    assert found == approx(expected, abs=0.001)


def test_rorabacher_1991_q_at_95_percent():
    found = [critical(stats.dixon, n, ratio="r10") for n in range(3, 11)]
    assert found == approx([0.97, 0.829, 0.71, 0.625, 0.568, 0.526, 0.493, 0.466], abs=0.003)


def test_gap_tests_on_venus(run):
    result, outliers = run(stats.dixon, VENUS, side="lower")
    assert (result.statistic, outliers) == (approx(1.10 / 1.88), [0])
    result, outliers = run(stats.irwin, VENUS, side="lower")
    assert (result.statistic, outliers) == (approx(0.96 / VENUS.std(ddof=1)), [0])


def test_chauvenet(run):
    assert run(stats.chauvenet, [9, 10, 10, 10, 11, 50])[1] == [5]
    found = [critical(stats.chauvenet, n) for n in (5, 10, 100, 1000)]
    assert found == approx([1.645, 1.96, 2.807, 3.481], abs=6e-4)


def test_irwins_customary_table():
    found = [critical(stats.irwin, n, sigma=1, side="upper") for n in (2, 3, 10, 50, 100, 1000)]
    assert found == approx([2.8, 2.2, 1.5, 1.1, 1.0, 0.8], abs=0.05)


def test_fisher_1929_table():
    found = [critical(stats.grubbs, n, model="exponential", side="upper") for n in (5, 20, 50)]
    assert found == approx([0.68377, 0.2704, 0.13135], abs=1e-5)


def test_nickel_is_lognormal(run):
    normal, _ = run(stats.inherent, NICKEL, alternative="lognormal", side="upper")
    lognormal, _ = run(stats.inherent, NICKEL, model="lognormal")
    assert (normal.statistic, normal.pvalue) == approx((0.6788888, 2.17927e-5), rel=1e-5)
    assert (lognormal.statistic, lognormal.pvalue) == approx((0.978946, 0.9197735), rel=1e-5)
    assert normal.rejected
    assert normal.log_likelihood_ratio > 0
    assert not normal.under_alternative.rejected
    assert run(stats.grubbs, NICKEL, side="upper")[1] == [16]


def test_wilks_critical_value_of_penny_1996():
    X = np.random.default_rng(0).normal(size=(25, 3))
    assert stats.wilks(X, alpha=0.01).critical == approx(13.1753, abs=1e-4)


def test_cochran_critical_value_for_ten_groups_of_ten():
    X = np.random.default_rng(0).normal(size=(10, 10))
    assert stats.cochran(X).critical == approx(0.24388, abs=1e-4)
