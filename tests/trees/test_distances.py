import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import PAPER_METRICS, awkward_table, condensed
from scipy.spatial.distance import euclidean, squareform

import hcvote

METRICS = [(name, None) for name in PAPER_METRICS]
METRICS += [(name, None) for name in ("sqeuclidean", "cosine", "correlation", "canberra")]
METRICS += [("minkowski", p) for p in (None, 0.5, 1, 2.5, 3, 4, np.inf)]


@pytest.mark.parametrize(("metric", "p"), METRICS)
@pytest.mark.parametrize("shape", [(2, 3), (17, 4), (700, 3), (70, 301)])
def test_distances_equal_the_definition(metric, p, shape):
    X = np.random.default_rng(0).normal(size=shape)
    assert_allclose(hcvote.pdist(X, metric, p=p), condensed(X, metric, p), rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("metric", PAPER_METRICS)
def test_zeros_copies_and_mixed_signs(metric):
    rng = np.random.default_rng(1)
    for _ in range(30):
        X = awkward_table(rng, 40, rng.integers(1, 6))
        assert_allclose(hcvote.pdist(X, metric), condensed(X, metric), rtol=1e-13)


@pytest.mark.parametrize("step", [2.0**-26, 2.0**-20, np.pi])
def test_roots_are_rounded_correctly(step):
    # The root of 1 + k * 2**-52 lies a hair below the middle of two floats, if k is small and odd.
    X = np.random.default_rng(0).integers([2, 3000], size=(600, 2)) * [1, step]
    squares = (X[:, None] - X) ** 2
    assert_array_equal(squareform(hcvote.pdist(X)), np.sqrt(squares.sum(axis=2)))


def test_threads_share_the_rows_without_gaps():
    X = np.random.default_rng(2).normal(size=(2001, 9))
    assert_array_equal(hcvote.pdist(X, "chebyshev", n_jobs=3), condensed(X, "chebyshev"))


@pytest.mark.parametrize("metric", PAPER_METRICS)
@pytest.mark.parametrize("exponent", [-1000, -400, 400, 1000])
def test_extreme_scales_change_no_bit(metric, exponent):
    X = np.random.default_rng(3).normal(size=(30, 3))
    degree = {"matusita": 0.5, "divergence": 0}.get(metric, 1)
    expected = hcvote.pdist(X, metric) * 2.0 ** (exponent * degree)
    assert_array_equal(hcvote.pdist(X * 2.0**exponent, metric), expected)


@pytest.mark.parametrize("metric", PAPER_METRICS)
@pytest.mark.parametrize("sentinel", [1e300, -1.7e308, 1e-300, 5e-324])
def test_a_sentinel_leaves_the_other_distances_alone(metric, sentinel):
    X = np.random.default_rng(4).normal(size=(20, 3))
    found = squareform(hcvote.pdist(np.vstack([X, [sentinel, 0, 0]]), metric))
    assert_allclose(found[:20, :20], squareform(condensed(X, metric)), rtol=1e-13)
    assert np.isfinite(found).all()


def test_distances_past_float64_are_refused():
    for call in (hcvote.pdist, hcvote.build_tree):
        with pytest.raises(ValueError, match="overflow"):
            call([-1.7e308, 1.7e308])
        with pytest.raises(ValueError, match="overflow"):
            call([0, 1e200], metric="sqeuclidean")


def test_cosine_of_multiples_is_never_negative():
    distances = hcvote.pdist(np.outer(np.arange(1, 40), [0.1, 0.2, 0.7]), "cosine")
    assert 0 <= distances.min() <= distances.max() < 1e-30


@pytest.mark.parametrize(
    ("metric", "row", "message"),
    [
        ("cosine", [0, 0], "cosine.*row 2"),
        ("correlation", [3, 3], "correlation.*row 2"),
        ("braycurtis", [-1, -2], "braycurtis.*row 0 and row 2"),
    ],
)
def test_an_undefined_distance_names_metric_and_row(metric, row, message):
    for call in (hcvote.pdist, hcvote.build_tree):
        with pytest.raises(ValueError, match=message):
            call([[1, 2], [5, 3], row], metric=metric)


@pytest.mark.parametrize("call", [hcvote.pdist, hcvote.linkage, hcvote.neighbors.knn])
def test_a_p_so_small_that_distances_overflow_is_refused(call):
    with pytest.raises(ValueError, match=r"p=0.0001: 2 columns need a p above 0.00111"):
        call(np.random.default_rng(0).random((50, 2)), metric="minkowski", p=1e-4)


@pytest.mark.parametrize("n", [50, 5000])
@pytest.mark.parametrize("method", ["single", "complete", "average"])
def test_a_small_p_on_large_values_is_right_or_refused(method, n):
    X = np.random.default_rng(0).random((n, 2))
    X = X if n < 100 else X[:, :1] * [1, 2]
    small, large = (hcvote.linkage(X * 2.0**k, method, "minkowski", p=0.0625) for k in (0, 990))
    assert_allclose(large, small * [1, 1, 2.0**990, 1], rtol=1e-12)
    with pytest.raises(ValueError, match="overflow"):
        hcvote.linkage(X * 2.0**1023, method, "minkowski", p=0.0625)


def test_a_precomputed_matrix_may_have_the_rounding_of_float32():
    square = np.float32([[2.4e-7, 0.5], [0.5000001, -1.2e-7]])
    assert hcvote.pdist(square, "precomputed").tolist() == [0.5]


def test_a_function_of_two_rows_is_told_what_a_metric_takes():
    with pytest.raises(TypeError, match="pdist"):
        hcvote.pdist(np.eye(3), euclidean)
