import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from hcvote.deviation import sequential_exceptions
from hcvote.deviation._dissimilarities import Pattern

CODES = ["AB-101", "AB-102", "AB-103", "AB-104", "XY_105"]


def generality(strings):
    columns = [set(letters) for letters in zip(*strings, strict=False)]
    wildcards = sum(len(seen) > 1 for seen in columns) + (len(set(map(len, strings))) > 1)
    return 1 / (3 * len(columns) - wildcards + 2)


@pytest.mark.parametrize("x", [[1, 4, 4, 4], [4, 4, 1, 4]])
def test_one_among_fours(x):
    result = sequential_exceptions(x)
    assert (result.outliers.tolist(), result.smoothing_factor) == ([x.index(1)], 3 * 27 / 16)


def test_one_pass_can_miss_a_repeat_but_the_default_does_not():
    x = [4, 4, 4, 1, 4, 1, 4]
    single = sequential_exceptions(x, shuffle=False)
    assert single.outliers.tolist() == [3]
    assert_allclose(single.increments, np.diff([np.var(x[:size]) for size in range(1, 8)]))
    assert sequential_exceptions(x).outliers.tolist() == [3, 5]


@pytest.mark.parametrize("columns", [1, 3])
def test_variance_equals_the_same_function_supplied(columns):
    X = np.random.default_rng(0).standard_t(2, (25, columns))
    own, supplied = (sequential_exceptions(X, d) for d in ("variance", lambda s: s.var(0).sum()))
    assert np.array_equal(own.outliers, supplied.outliers)
    assert_allclose(own.scores, supplied.scores)
    fall = X.var(axis=0).sum() - own.kept(X).var(axis=0).sum()
    assert_allclose(own.smoothing_factor, len(own.kept(X)) * fall)


def test_it_comes_close_to_the_best_run_of_sorted_values():
    rng = np.random.default_rng(0)
    for _ in range(10):
        x = np.sort(rng.standard_t(2, 20))
        best = max((b - a) * (x.var() - x[a:b].var()) for b in range(21) for a in range(b))
        assert 0.7 * best < sequential_exceptions(x).smoothing_factor <= best * (1 + 1e-12)


@pytest.mark.parametrize(("unit", "offset"), [(1, 1e15), (2.0**-900, 0), (2.0**900, 0)])
def test_order_unit_and_offset_do_not_matter(unit, offset):
    rng = np.random.default_rng(0)
    x, order = np.round(3 * rng.standard_t(2, 60)), rng.permutation(60)
    mask = sequential_exceptions(x).mask
    assert np.array_equal(mask, np.isin(x, x[mask]))
    assert np.array_equal(sequential_exceptions(x[order] * unit + offset).mask, mask[order])


@pytest.mark.parametrize("items", [[0.1] * 7, ["same"] * 7, [""] * 2])
def test_equal_items_have_no_exceptions(items):
    result = sequential_exceptions(items)
    assert (len(result.outliers), result.smoothing_factor) == (0, 0)


def test_patterns_by_definition():
    rng = np.random.default_rng(0)
    for _ in range(30):
        sizes = rng.choice([0, 3, 4, 4, 4, 9], 6)
        strings = ["".join(rng.choice(list("aaaaaé𝄞"), size)) for size in sizes]
        pattern, order = Pattern(strings), np.arange(6)
        assert_allclose(pattern.of_prefixes(order), [generality(strings[: i + 1]) for i in order])
        expected = [generality([*strings[:2], other]) for other in strings]
        assert_allclose(pattern.with_each(order[:2], order), expected)


def test_one_very_long_string():
    assert_allclose(Pattern(["ab", "abcdefgh"]).of(np.array([1])), generality(["abcdefgh"]))
    assert sequential_exceptions([*CODES[:4], "z" * 10**6]).outliers.tolist() == [4]


@pytest.mark.parametrize("convert", [list, np.array, pd.Series, pl.Series])
def test_strings_in_any_container(convert):
    result = pickle.loads(pickle.dumps(sequential_exceptions(convert(CODES))))
    assert result.outliers.tolist() == [4]
    assert_allclose(result.smoothing_factor, 4 * (1 / 16 - 1 / 19))
    assert sequential_exceptions(convert(CODES), generality).outliers.tolist() == [4]


def test_missing_strings():
    series = pd.Series([None, *CODES], index=list("uvwxyz"), name="code")
    with pytest.raises(ValueError, match=r"row 0 \(u\), column 'code'"):
        sequential_exceptions(series)
    frame = sequential_exceptions(series, nan_policy="omit").to_frame()
    assert frame.index[frame["outlier"]].tolist() == ["z"]


def test_bad_input_is_named():
    with pytest.raises(TypeError, match="only strings, got int"):
        sequential_exceptions(["a", 1])
    with pytest.raises(TypeError, match="needs one column of strings"):
        sequential_exceptions([1, 2], "pattern")
    with pytest.raises(ValueError, match="finite number"):
        sequential_exceptions([1, 2], lambda items: np.nan)
    with pytest.raises(ValueError, match="at least 2 rows"):
        sequential_exceptions([1])
