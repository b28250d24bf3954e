import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import PAPER_METRICS, awkward_table, condensed, replay
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import hcvote
from hcvote._trees import contraction, dense

METHODS = ["single", "complete", "average", "weighted", "ward"]
METRICS = [*PAPER_METRICS, "minkowski", "sqeuclidean", "cosine", "correlation", "mahalanobis"]
PAIRS = [(a, b) for a in METHODS for b in METRICS if a != "ward" or b == "euclidean"]


def assert_same_tree(Z, expected, rtol=1e-9):
    assert_array_equal(Z[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    assert_allclose(Z[:, 2], expected[:, 2], rtol=rtol)


@pytest.mark.parametrize(("method", "metric"), PAIRS)
def test_equals_scipy_without_ties(method, metric):
    p = 3 if metric == "minkowski" else None
    for shape in [(2, 1), (9, 4), (150, 4), (90, 45)][metric in METRICS[-3:] :]:
        X = np.random.default_rng(0).lognormal(size=shape)
        expected = hierarchy.linkage(condensed(X, metric, p), method)
        assert_same_tree(hcvote.linkage(X, method, metric, p=p), expected)


@pytest.mark.parametrize("method", METHODS)
def test_equals_scipy_where_many_rows_are_alive(method):
    X = np.random.default_rng(1).normal(size=(3000, 40))
    expected = hierarchy.linkage(X, method)
    assert_same_tree(hcvote.linkage(X, method), expected)
    assert_same_tree(hcvote.linkage(hcvote.pdist(X), method), expected)


@pytest.mark.parametrize("method", METHODS)
def test_precomputed_distances_square_or_condensed(method):
    distances = pdist(np.random.default_rng(2).normal(size=(60, 3)))
    expected = hierarchy.linkage(distances, method)
    distances.flags.writeable = False
    assert_same_tree(hcvote.linkage(distances, method), expected)
    assert_same_tree(hcvote.linkage(squareform(distances), method, "precomputed"), expected)
    assert_same_tree(hcvote.build_tree(distances, method, "precomputed").to_linkage(), expected)


@pytest.mark.parametrize("method", ["complete", "average", "weighted", "ward"])
@pytest.mark.parametrize("apart", [0, 50])
def test_thousands_of_precomputed_rows_clumped_or_not(method, apart):
    rng = np.random.default_rng(2)
    distances = pdist(rng.normal(size=(2300, 8)) + apart * rng.integers(3, size=(2300, 1)))
    assert_same_tree(hcvote.linkage(distances, method), hierarchy.linkage(distances, method))


def test_a_function_sees_the_rows_as_given():
    X = np.random.default_rng(3).integers(5, size=(40, 2)).astype(float)

    def metric(rows):
        assert_array_equal(rows, X)
        return pdist(rows, "cityblock")

    assert_array_equal(
        hcvote.linkage(X, "complete", metric), hcvote.linkage(X, "complete", "cityblock")
    )


@pytest.mark.parametrize(("method", "metric"), [pair for pair in PAIRS if pair[1] in PAPER_METRICS])
def test_every_merge_is_a_closest_pair_on_tied_data(method, metric):
    rng = np.random.default_rng(4)
    for _ in range(12):
        X = awkward_table(rng, rng.integers(2, 90), rng.choice([1, 2, 3, 5, 45]))
        distances = condensed(X, metric)
        replay(hcvote.linkage(X, method, metric), distances, method)
        replay(hcvote.linkage(distances, method), distances, method)


def test_the_replay_checker_rejects_wrong_trees():
    distances = pdist([[0], [6], [3]])
    replay(np.array([[0, 2, 3, 2], [1, 3, 3, 3]]), distances, "single")
    with pytest.raises(AssertionError, match="closer pair"):
        replay(np.array([[0, 1, 6, 2], [2, 3, 3, 3]]), distances, "single")
    with pytest.raises(AssertionError, match="wrong distance"):
        replay(np.array([[0, 2, 3, 2], [1, 3, 3, 3]]), distances, "complete")


def test_a_tie_never_merges_a_pair_that_is_not_nearest():
    assert hcvote.linkage([[0], [6], [3]])[0, :2].tolist() != [0, 1]


def test_reversed_rows_merge_at_the_same_distances():
    x = np.array([[0], [1], [2], [3.5]])
    assert_array_equal(
        hcvote.linkage(x, "complete")[:, 2], hcvote.linkage(x[::-1], "complete")[:, 2]
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_huge_sentinel_leaves_the_rest_of_the_tree_alone(method):
    X = np.random.default_rng(5).normal(size=(50, 2))
    Z = hcvote.linkage(np.vstack([X, [1e300, 0]]), method)
    assert_allclose(Z[:-1, 2:], hierarchy.linkage(X, method)[:, 2:], rtol=1e-6)
    assert Z[-1, 0] == 50


def test_scipy_accepts_the_result():
    X = np.random.default_rng(6).integers(6, size=(80, 2))
    tree = hcvote.build_tree(X, "average")
    Z = tree.to_linkage()
    assert hierarchy.is_valid_linkage(Z, throw=True)
    assert hierarchy.is_monotonic(Z)
    assert sorted(hierarchy.dendrogram(Z, no_plot=True)["leaves"]) == list(range(80))
    assert hierarchy.cophenet(Z).max() == tree.distance[-1]
    assert len(set(zip(hierarchy.fcluster(Z, 2, "maxclust"), tree.cut(2), strict=True))) == 2


@pytest.mark.parametrize("n", [46_342, 65_537])
@pytest.mark.parametrize("method", ["single", "complete", "average"])
def test_more_pairs_than_32_bits_can_count(n, method):
    x = np.random.default_rng(7).random(n)
    x[: n // 2] += 10
    near, far = x[n // 2 :], x[: n // 2]
    last = {
        "single": far.min() - near.max(),
        "complete": far.max() - near.min(),
        "average": far.mean() - near.mean(),
    }
    tree = hcvote.build_tree(x, method, "cityblock")
    assert_allclose(tree.distance[-1], last[method], rtol=1e-12)
    assert_array_equal(tree.cut(2), np.arange(n) >= n // 2)


def test_a_distance_matrix_given_as_points_is_warned_of():
    with pytest.warns(UserWarning, match="precomputed"):
        hcvote.linkage(squareform([1.0, 2, 3]))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([[0], [1]], "median"), ValueError, "'single'.*got 'median'"),
        (([[0], [1]], "single", "nearby"), ValueError, "'cityblock'.*got 'nearby'"),
        (([[0], [1]], "single", 3), TypeError, "metric must be"),
        (([[0], [1]], "ward", "l4"), ValueError, "ward needs"),
        (([[0], [1]], "single", lambda X: X), ValueError, "1 condensed distances"),
        (([[0, 1]],), ValueError, "at least 2 rows"),
        (([1, 2],), ValueError, "condensed"),
        (([],), ValueError, "condensed"),
        (([1, -2, 3],), ValueError, "row 0 and row 2 is -2"),
        (([1, 2, np.nan],), ValueError, "row 1 and row 2 is nan"),
        (([[0, 1], [2, 0]], "single", "precomputed"), ValueError, "symmetric"),
        (([[1, 1], [1, 0]], "single", "precomputed"), ValueError, "zero diagonal"),
        (([[0, 1], [np.nan, 0]], "single", "precomputed"), ValueError, "nan"),
        (([[0], [np.inf]],), ValueError, "row 1, column 0.*drop the row"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        hcvote.linkage(*arguments)


@pytest.mark.parametrize(("metric", "p"), [("minkowski", 0), ("minkowski", np.nan), ("l4", 3)])
def test_bad_exponents(metric, p):
    with pytest.raises(ValueError, match=r"^p "):
        hcvote.pdist([0, 1], metric, p=p)


@pytest.mark.parametrize("shrink", [2, 16])
def test_single_linkage_of_distances_in_rounds(monkeypatch, shrink):
    monkeypatch.setattr(dense, "SMALL_ROWS", 0)
    monkeypatch.setattr(contraction, "_SHRINK", shrink)
    monkeypatch.setattr(contraction, "_PIECE_VALUES", 3000)
    rng = np.random.default_rng(0)
    for n in [*range(2, 40), *rng.integers(40, 400, 20)]:
        untied = rng.random(n * (n - 1) // 2)
        assert_array_equal(hcvote.linkage(untied), hierarchy.linkage(untied))
        for tied in (rng.integers(0, n, len(untied)), hcvote.pdist(awkward_table(rng, n, 2))):
            replay(hcvote.linkage(tied), tied.astype(float), "single")
