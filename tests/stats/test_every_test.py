"""What all the tests promise: on awkward input, in groups, and on clean data."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from hcvote import stats

QUICK = {"simulations": 1000}
NORMAL_TESTS = {
    "grubbs": stats.grubbs,
    "chauvenet": stats.chauvenet,
    "dixon": stats.dixon,
    "irwin": partial(stats.irwin, **QUICK),
    "tietjen_moore": partial(stats.tietjen_moore, k=1, **QUICK),
    "generalized_esd": partial(stats.generalized_esd, max_outliers=3, **QUICK),
    "wilks": stats.wilks,
    "spread": partial(stats.mixture, **QUICK),
    "shift": partial(stats.mixture, form="shift", **QUICK),
    "free": partial(stats.mixture, form="free", **QUICK),
}
OUTLIER_TESTS = NORMAL_TESTS | {
    "lognormal": partial(stats.grubbs, model="lognormal"),
    "exponential": partial(stats.grubbs, model="exponential"),
    "gamma": partial(stats.grubbs, model="gamma", shape=2),
    "fitted gamma": partial(stats.grubbs, model="gamma", **QUICK),
}
TESTS = OUTLIER_TESTS | {
    "known sigma": partial(stats.irwin, sigma=1),
    "slippage": partial(stats.slippage, k=2, model="exponential", **QUICK),
    "inherent": partial(stats.inherent, alternative="exponential"),
    "inherent gamma": partial(stats.inherent, model="gamma", **QUICK),
}
SAMPLE = np.array([10.0, 11, 9, 12, 900, 8, 10.5, 9.5, 11.5, 8.5, 10.25, 9.75])


def each(tests):
    return pytest.mark.parametrize("test", tests.values(), ids=tests.keys())


@each(OUTLIER_TESTS)
@pytest.mark.parametrize("unit", [1e-300, 1e-170, 1, 1e170, 1e305])
def test_the_unit_does_not_matter(test, unit):
    result = test(SAMPLE * unit)
    assert result.outliers.tolist() == [4] == [result.scores.argmax()]
    assert result.rejected is True
    assert_allclose(result.statistic, test(SAMPLE).statistic, 1e-7)


@each(NORMAL_TESTS)
def test_a_large_offset_hides_nothing(test):
    x = np.array([0, 1, 2, 3, 4, 5, 6, 40])
    assert test(1.7e9 + x).outliers.tolist() == [7]
    assert_allclose(test(1e15 + x).statistic, test(x).statistic, 1e-9)


@each(TESTS)
@pytest.mark.parametrize("value", [0.1, 7e300])
def test_constant_data_have_no_outliers(test, value):
    result = test([value] * 11)
    assert not result.rejected
    assert len(result.outliers) == 0
    assert np.all(result.pvalue == 1)
    assert np.isfinite(result.scores).all()


@each(TESTS)
def test_equal_values_get_equal_verdicts_in_any_order(test):
    rng = np.random.default_rng(0)
    for _ in range(15):
        x = rng.choice([1.0, 20, 21, 22, 23, 41, 300], 14, p=[0.05, 0.2, 0.3, 0.2, 0.1, 0.05, 0.1])
        order = rng.permutation(14)
        mask = test(x).mask
        assert np.array_equal(mask, np.isin(x, x[mask]))
        assert np.array_equal(test(x[order]).mask, mask[order])


def test_a_tie_at_the_cut_does_not_condemn_the_majority():
    assert stats.tietjen_moore([0, 0, 0, 0, 0, 100], 2, side="upper").outliers.tolist() == [5]
    x = np.r_[np.linspace(-1, 1, 60), 50, 50, 50]
    assert stats.generalized_esd(x, 2).outliers.tolist() == [60, 61, 62]


@each(TESTS)
def test_each_group_is_judged_as_if_alone(test):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(list("abcde"), [12, 12, 9, 1, 12]))
    x = rng.gamma(9, size=len(labels))
    x[np.flatnonzero(labels == "b")[0]], x[labels == "e"] = 900, 3
    result = test(pd.DataFrame({"x": x, "lot": labels}), by="lot")
    for label in "abce":
        alone = test(x[labels == label])
        for name in ("n", "statistic", "critical", "pvalue", "rejected"):
            assert_allclose(getattr(result, name)[label], getattr(alone, name), atol=1e-12)
        assert_allclose(result.scores[labels == label], alone.scores, atol=1e-9)
        assert np.array_equal(result.mask[labels == label], alone.mask)
    assert list(result.not_tested) == ["d"]
    assert np.array_equal(result.scored, labels != "d")
    assert "not tested: d (1 row, needs" in repr(result)
    assert result.summary()["group"].tolist() == result.groups


@each(TESTS)
def test_groups_that_are_all_too_small(test):
    result = test([1.0, 2.0], by=["a", "b"])
    assert not result.scored.any()
    assert not result.summary()["rejected"].any()


@each(TESTS)
def test_missing_values(test):
    x = np.insert(SAMPLE, 2, np.nan)
    with pytest.raises(ValueError, match="row 2"):
        test(x)
    result = test(x, nan_policy="omit")
    assert result.n == 12
    assert np.array_equal(np.delete(result.mask, 2), test(SAMPLE).mask)
    assert_allclose(result.summary()["mean"], SAMPLE.mean())


@each(TESTS)
def test_results_keep_labels_and_pickle(test):
    x = SAMPLE.copy()
    x.flags.writeable = False
    result = pickle.loads(pickle.dumps(test(pd.Series(x, index=range(10, 22), copy=False))))
    frame = result.to_frame()
    assert frame.index[frame["outlier"]].tolist() == sorted(result.outliers + 10)
    assert "critical value" in repr(result)
    assert repr(result) == repr(test(pd.Series(x, index=range(10, 22))))


def test_summary_gives_mean_and_sd_before_and_after():
    table = pl.DataFrame({"lot": ["a"] * 12 + [None], "x": np.r_[SAMPLE, 5]})
    row = stats.generalized_esd(table, 3, by="lot").summary().row(0, named=True)
    kept = np.delete(SAMPLE, 4)
    assert (row["group"], row["n"], row["n_outliers"], row["rejected"]) == ("a", 12, 1, True)
    assert_allclose(
        [row[name] for name in ("statistic", "mean", "sd", "mean_after", "sd_after")],
        [largest_z(SAMPLE), SAMPLE.mean(), SAMPLE.std(ddof=1), kept.mean(), kept.std(ddof=1)],
    )


@pytest.mark.parametrize("convert", [pl.DataFrame, pa.table])
def test_group_labels_survive_in_any_table(convert):
    table = convert({"lot": [1] * 6 + [2] * 5 + [None], "day": ["Mon"] * 12, "x": SAMPLE})
    one, two = stats.grubbs(table, by="lot"), stats.grubbs(table, by=["lot", "day"])
    assert pl.DataFrame(one.to_frame())["group"].to_list()[-2:] == [2, None]
    assert pl.DataFrame(two.to_frame())["group"].to_list()[-2:] == ["2 / Mon", None]
    assert pl.DataFrame(two.summary())["group"].to_list() == ["1 / Mon", "2 / Mon"]


def test_a_verdict_that_rounding_can_explain_says_so():
    assert "rounding" in repr(stats.grubbs([5.0, 5.0, 5.0, 5.1]))
    assert "rounding" not in repr(stats.grubbs(SAMPLE))


def test_many_groups_span_several_batches():
    x = np.random.default_rng(0).normal(size=(30_000, 5))
    result = stats.grubbs(x.ravel(), by=np.arange(150_000) // 5)
    assert_allclose(
        result.scores, abs(x - x.mean(1, keepdims=True)).ravel() / x.std(1, ddof=1).repeat(5)
    )


def largest_z(x):
    return (x.max() - x.mean()) / x.std(ddof=1)


@each({name: test for name, test in TESTS.items() if name != "chauvenet"})
def test_false_alarms_keep_to_alpha_and_agree_with_the_critical_value(test):
    rng, options = np.random.default_rng(0), getattr(test, "keywords", {})
    draw = {"lognormal": rng.lognormal, "exponential": rng.exponential}
    draw |= {"gamma": partial(rng.gamma, 2), "normal": partial(rng.normal, 50)}
    x = draw[options.get("model", "normal")](size=50_000)
    more = {"simulations": 5000} if "simulations" in options else {}
    table = test(x, by=np.arange(50_000) // 10, **more).summary()
    assert 0.03 < table["rejected"].mean() < 0.065
    if options.get("model") not in ("exponential", "gamma"):
        small_rejects = getattr(test, "func", test) in (stats.tietjen_moore, stats.inherent)
        beyond = (table["statistic"] > table["critical"]) != small_rejects
        assert beyond.equals(table["rejected"])


def test_rosners_own_critical_values_warn_where_they_fail():
    x, by = np.random.default_rng(0).normal(size=50_000), np.arange(50_000) // 10
    with pytest.warns(UserWarning, match="exceed alpha"):
        rosner = stats.generalized_esd(x, 5, by=by, calibrate=False)
    assert rosner.summary()["rejected"].mean() > 0.12
    assert stats.generalized_esd(x, 5, by=by).summary()["rejected"].mean() < 0.06


def test_the_seed_decides_a_simulation():
    first, second = (stats.irwin(SAMPLE, seed=seed, **QUICK).critical for seed in (1, 2))
    stats._nulls._simulated.cache_clear()
    assert first == stats.irwin(SAMPLE, seed=1, **QUICK).critical != second


def test_a_singular_group_is_not_tested():
    X = np.random.default_rng(0).normal(size=(20, 2))
    X[10:, 1] = 2 * X[10:, 0] + 1
    result = stats.wilks(X, by=[0] * 10 + [1] * 10)
    assert "singular" in result.not_tested[1]
    assert result.scored.tolist() == [True] * 10 + [False] * 10


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stats.grubbs([1, 2]), "needs at least 3 rows, got 2"),
        (lambda: stats.grubbs([]), "needs at least 3 rows, got 0"),
        (lambda: stats.grubbs(np.ones((5, 2))), "one variable, got 2 columns"),
        (lambda: stats.grubbs(SAMPLE, side="both"), "side must be one of"),
        (lambda: stats.grubbs(SAMPLE, alpha=5), "alpha must be"),
        (lambda: stats.grubbs(SAMPLE, shape=2), "shape belongs to"),
        (lambda: stats.grubbs([3, 0, 1], model="lognormal"), "above 0, but row 1 is 0"),
        (lambda: stats.grubbs([3, 0, -1], model="exponential"), "0 or more, but row 2 is -1"),
        (lambda: stats.dixon(np.arange(101)), "needs 3 to 100 rows"),
        (lambda: stats.dixon([1, 2, 3, 4, 9], ratio="r22"), "needs 6 to 100 rows"),
        (lambda: stats.dixon(SAMPLE, model="gamma"), "model must be one of"),
        (lambda: stats.irwin(SAMPLE, sigma=0), "sigma must be"),
        (lambda: stats.irwin(SAMPLE, alpha=1e-4, **QUICK), "or simulations="),
        (lambda: stats.tietjen_moore(SAMPLE, 11), "needs at least 13 rows"),
        (lambda: stats.generalized_esd(SAMPLE, 11), "max_outliers must be between 1 and 10"),
        (lambda: stats.wilks(np.c_[SAMPLE, np.ones(12)]), "singular"),
        (lambda: stats.wilks(np.eye(4)), "needs at least 6 rows"),
        (lambda: stats.cochran(SAMPLE), "compares groups"),
        (lambda: stats.cochran([1, 2, 3], by=[0, 0, 1]), "at least 2 groups"),
        (lambda: stats.slippage(SAMPLE, 2, model="gamma"), "a known shape"),
        (lambda: stats.slippage(SAMPLE, 2, shape=2), "shape belongs to"),
        (lambda: stats.inherent(SAMPLE, alternative="normal"), "alternative must be one of"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("n", "steps", "side"),
    [
        (4, 2, "two-sided"),
        (20, 3, "upper"),
        (49, 2, "lower"),
        (50, 31, "upper"),
        (300, 298, "lower"),
    ],
)
def test_the_tabled_esd_levels_are_those_of_the_simulation(n, steps, side):
    x, size = np.random.default_rng(0).normal(size=n), min(n, 100)
    count = min(100_000, 4_000_000 // (2 * size - (n - steps)))
    tabled = stats.generalized_esd(x, steps, side=side)
    simulated = stats.generalized_esd(x, steps, side=side, simulations=count)
    np.testing.assert_allclose(tabled.critical, simulated.critical, rtol=1e-7)
    np.testing.assert_allclose(tabled.pvalue, simulated.pvalue, rtol=1e-6)


def test_the_table_of_esd_levels_has_no_hole():
    levels = stats._esd._tabled_levels()
    for n, left in np.ndindex(levels.shape[1:]):
        if left >= 2 and stats._esd._needs_calibrating(n, left):
            assert ((levels[:, n, left] > 0) & (levels[:, n, left] <= np.float32(0.05))).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_ties_at_the_harmless_end_do_not_shield_a_gross_value(sign):
    assert stats.dixon(sign * np.array([4.9, 4.9, *[5.0] * 8, 50])).outliers.tolist() == [10]
    assert sorted(stats.dixon([-50, *np.linspace(-1, 1, 9), 50]).outliers) == [0, 10]


def test_a_crowd_of_ties_does_not_follow_a_gross_value_out():
    x = np.r_[np.repeat([4.9, 5, 5.1], [40, 30, 29]), 9]
    assert stats.tietjen_moore(x, 2).outliers.tolist() == [99]
    assert sorted(stats.tietjen_moore([*x[:-1], *[99] * 5], 2).outliers) == list(range(99, 104))


def test_waits_rounded_to_zero_are_ordinary():
    assert stats.grubbs([0, 3, 4, 2, 5, 1, 6, 900], model="exponential").outliers.tolist() == [7]
    waits, day = np.random.default_rng(0).exponential(30, 20_000).round(), np.arange(20_000) // 50
    for test in stats.grubbs, stats.inherent:
        assert np.mean([*test(waits, model="exponential", by=day).rejected.values()]) < 0.08
    finely_timed = [0, 210.001, 210.002, 95.3, 340.8, 150.5]
    assert stats.grubbs(finely_timed, model="exponential").outliers.tolist() == [0]
