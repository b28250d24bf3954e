import os
import pickle
import subprocess
import sys
from functools import partial

import neighbor_oracles as oracle
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import PAPER_METRICS, awkward_table
from scipy.spatial.distance import pdist
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors

from hcvote._kernels import VARIANTS, core
from hcvote._runtime import Run
from hcvote._search import nearest, within
from hcvote.neighbors import db_outliers, knn, lof


def check(X, k, metric="euclidean", p=None, **options):
    D = oracle.square(X, metric, p)
    assert_array_equal(knn(X, k, metric=metric, p=p, **options).scores, oracle.k_distances(D, k))
    result = lof(X, k, metric=metric, p=p, **options)
    assert_array_equal(result.k_distance, oracle.k_distances(D, k))
    assert_allclose(result.scores, oracle.lof(D, k), rtol=1e-12)


def test_the_example_of_the_scikit_learn_manual():
    X, expected = np.array([-1.1, 0.2, 101.1, 0.3]), np.array([0.9821, 1.037, 73.3697, 0.9821])
    for order in ([0, 1, 2, 3], [2, 0, 3, 1]):
        assert_allclose(lof(X[order], 2).scores, expected[order], atol=1e-4)
    assert lof(X, 2).outliers.tolist() == [2]


def test_all_tied_neighbours_count():
    result = lof([1, 2, 3, 4, 5, 6, 7], 3)
    expected = [1.06790123, 1.06790123, 1.01339286, 0.873015873, 1.01339286, 1.06790123, 1.06790123]
    assert_allclose(result.scores, expected, atol=1e-8)
    assert result.k_distance.tolist() == [3, 2, 2, 2, 2, 2, 3]
    assert lof([0, 2, 4, 4.5], 1).scores[1] == lof([4.5, 4, 2, 0], 1).scores[2] == 2.5


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
@pytest.mark.parametrize("close", [2.01, 2 + 1e-9])
def test_copies_do_not_make_a_harmless_row_the_worst(close, metric):
    X = np.array([2] * 6 + [close, 3, 4, 5, 6, 50])[:, None]
    result = lof(pdist(X) if metric == "precomputed" else X, 3, metric=metric)
    assert np.isfinite(result.scores).all()
    assert result.outliers.tolist() == [11]
    assert (result.scores[:6] == 1).all()


def test_a_row_is_not_its_own_neighbour_but_its_copies_are():
    assert knn([3, 3, 3, 8], 2).scores.tolist() == [0, 0, 0, 5]
    assert knn([3, 3, 3, 8], 3).scores.tolist() == [5, 5, 5, 5]


@pytest.mark.parametrize("columns", [1, 3, 10, 100])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev"])
def test_equal_to_scikit_learn_without_ties(columns, metric):
    X = np.random.default_rng(columns).normal(size=(700, columns))
    options = {"n_neighbors": 20, "metric": metric, "algorithm": "kd_tree"}
    distances = NearestNeighbors(**options).fit(X).kneighbors()[0]
    assert_allclose(knn(X, 20, metric=metric).scores, distances[:, -1], rtol=1e-13)
    factors = -LocalOutlierFactor(**options).fit(X).negative_outlier_factor_
    assert_allclose(lof(X, 20, metric=metric).scores, factors, rtol=1e-6)  # it adds 1e-10 to means


@pytest.mark.parametrize("seed", range(120))
def test_the_definition_on_awkward_tables(seed, monkeypatch):
    if seed % 2:  # or only large tables would list many neighbours from a tree
        monkeypatch.setattr(within, "_scan_pays", lambda *_: False)
    rng = np.random.default_rng(seed)
    n = rng.choice([2, 3, 16, 17, 60, 257, 500])
    X = awkward_table(rng, n, rng.choice([1, 2, 3, 5, 7, 8, 13, 40]))
    metric = rng.choice([*PAPER_METRICS[:-1], "sqeuclidean", "minkowski", *["euclidean"] * 5])
    k = min(n - 1, rng.choice([1, 2, 5, 20, 63, 64, 300]))
    check(X, k, str(metric), rng.choice([0.5, 3]) if metric == "minkowski" else None)


@pytest.mark.parametrize(
    "metric", ["divergence", "cosine", "correlation", "canberra", "seuclidean"]
)
def test_other_metrics(metric):
    X = np.random.default_rng(0).normal(size=(300, 9))
    X[:12] = X[0] * (2.0 ** np.arange(12)[:, None] if metric == "cosine" else 1)
    D = oracle.square(X, metric)
    assert_allclose(knn(X, 7, metric=metric).scores, oracle.k_distances(D, 7), rtol=1e-12)
    assert_allclose(lof(X, 15, metric=metric).scores, oracle.lof(D, 15), rtol=1e-12)


def test_given_distances_and_functions():
    X = awkward_table(np.random.default_rng(1), 200, 2).round()
    expected = lof(X, 4).scores
    for distances in (pdist(X), oracle.square(X), pdist(X) * 2.0**1000):
        assert_allclose(lof(distances, 4, metric="precomputed").scores, expected, rtol=1e-14)
    assert_array_equal(knn(X, 4, metric=pdist).scores, knn(X, 4).scores)
    with pytest.warns(UserWarning, match="precomputed"):
        knn(oracle.square(X), 4)


def strained_tables():
    """Each strains the sketch's error bound, or the room for ties."""
    rng = np.random.default_rng(2)
    noise = rng.normal(size=(900, 12))
    yield "far tight clusters", noise + 1e7 * rng.integers(2, size=(900, 1))
    for gap in (1e2, 1e3, 1e4):
        yield f"clusters {gap:g} apart", noise + gap * rng.normal(size=(9, 12)).repeat(100, axis=0)
    yield "large offset", noise + 1.7e12
    yield "one wide column", noise * np.r_[1e6, np.ones(11)]
    yield "geometric", noise * 1.3 ** np.arange(900)[:, None]
    yield "beyond squares", noise[:300] * 2.0 ** np.arange(-450, 450, 3)[:, None]
    yield "tiny", noise * 1e-290
    yield "huge", noise * 1e290
    yield "one-hot", np.eye(540)
    yield "near ties", np.eye(200) + 1e-9 * rng.normal(size=(200, 200))
    yield "binary", rng.integers(2, size=(900, 11))
    yield "counts", rng.poisson(0.3, (900, 13)) + 2.0**52
    for length in (32767, 32768):
        yield (
            f"whole, {length} long",
            np.r_[noise.round(), length * np.eye(12), -length * np.eye(12)],
        )
    yield "whole but for one", np.r_[noise.round(), noise[:1]]
    yield "all equal", np.ones((200, 12))
    yield "very wide", rng.normal(size=(10, 100_000))


@pytest.mark.parametrize("X", [pytest.param(X, id=name) for name, X in strained_tables()])
@pytest.mark.parametrize("k", [3, 70])
def test_the_definition_on_strained_tables(X, k):
    check(X, min(k, len(X) - 1))


def test_a_deep_tree():
    X = np.random.default_rng(3).normal(size=(70_000, 2))
    expected = NearestNeighbors(n_neighbors=3).fit(X).kneighbors()[0][:, -1]
    assert_allclose(knn(X, 3).scores, expected, rtol=1e-14)


@pytest.mark.parametrize(("n", "columns"), [(3000, 2), (3000, 9), (70, 2)])
def test_row_order_threads_and_memory_change_no_bit(n, columns):
    rng = np.random.default_rng(4)
    X, order = rng.normal(size=(n, columns)).round(1), rng.permutation(n)
    expected = lof(X, 30, n_jobs=1).scores
    assert_array_equal(lof(X[order], 30, n_jobs=3).scores, expected[order])
    assert_array_equal(lof(X, 30, memory_limit=2e6, n_jobs=2).scores, expected)


def test_cpu_variants_change_no_bit():
    script = (
        "import numpy as np; from hcvote.neighbors import lof\n"
        "for columns in 2, 9, 31:\n"
        "    print(lof(np.random.default_rng(0).normal(size=(400, columns))).scores.tolist())"
    )
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"HCVOTE_CPU": cpu}
        )
        for cpu in VARIANTS
    ]
    assert len(set(outputs)) == 1


def test_rows_in_like_places_get_equal_scores():
    grid = np.indices((12, 12)).reshape(2, -1).T
    scores = lof(grid, 9).scores.reshape(12, 12)
    assert_array_equal(scores, scores.T)
    assert_array_equal(scores, scores[::-1])


def test_ties_beyond_the_room_are_found_again(monkeypatch):
    kinds, kept = set(), nearest.Nearest._kept

    def spy(*arguments):
        piece = kept(*arguments)
        kinds.add(type(piece))
        return piece

    monkeypatch.setattr(nearest.Nearest, "_kept", spy)
    monkeypatch.setattr(nearest, "_ALWAYS_KEPT", 0)
    monkeypatch.setattr(nearest, "search_seconds", lambda *_: 0)  # all in one piece
    X = np.random.default_rng(5).integers(2, size=(1500, 30))
    check(X, 300, "chebyshev")
    assert kinds == {core.Neighborhoods, range}


@pytest.mark.parametrize(
    "search", [partial(knn, p=3), partial(db_outliers, p=0.5, d=1, minkowski_p=3)]
)
def test_a_search_that_prunes_nothing_still_reports_often(search, monkeypatch):
    monkeypatch.setattr(Run, "over_range", lambda self, task, n, seconds: [task(0, n)])
    X, calls = np.random.default_rng(6).normal(size=(800, 30)), []
    search(X / 4, metric="minkowski", progress=calls.append)
    assert len(calls) > 5


def test_which_rows_are_flagged():
    x = [*range(17), 116, 216, 316]
    assert knn(x, 1, 2).outliers.tolist() == [17, 18, 19]
    assert knn(x, 1, 0).outliers.tolist() == []
    assert knn(range(60), 1).outliers.tolist() == []
    assert lof(np.ones((30, 2)), n_outliers=3).outliers.tolist() == []
    assert lof(range(60)).outliers.tolist() == []
    assert lof(x, 5, 1).outliers.tolist() == [19]
    assert lof(x, 5, threshold=1e3).outliers.tolist() == []


@pytest.mark.parametrize("method", [knn, lof])
def test_tables_and_missing_values(method):
    frame = pd.DataFrame({"x": [0, 1, None, 2, 3, 40], "name": list("abcdef")}, index=range(10, 16))
    with pytest.raises(ValueError, match=r"row 2 \(12\)"):
        method(frame)
    seen = []
    result = method(frame, 2, 1, nan_policy="omit", progress=seen.append)
    assert result.to_frame().query("outlier").index.tolist() == [15]
    assert result.scored.tolist() == [True, True, False, True, True, True]
    assert "name" in repr(pickle.loads(pickle.dumps(result)))
    assert seen == sorted(seen)
    assert seen[-1] == 1


@pytest.mark.parametrize("method", [knn, lof])
@pytest.mark.parametrize(
    ("X", "options", "error", "message"),
    [
        ([1], {}, ValueError, "at least 2 rows"),
        ([1, 2, 3], {"k": 3}, ValueError, "between 1 and 2"),
        ([1, 2, 3], {"k": 1.5}, TypeError, "whole number"),
        ([1, 2, 3], {"n_outliers": -1}, ValueError, "at least 0"),
        ([1, 2, 3], {"metric": "nearness"}, ValueError, "metric must be"),
        ([[1, 2], [0, 0]], {"metric": "cosine"}, ValueError, "row 1"),
        ([-1e308, 1e308], {}, ValueError, "overflow"),
        (np.eye(3), {"metric": "minkowski", "p": 1e-4}, ValueError, "overflow"),
        (np.arange(10_000), {"memory_limit": 1e5}, MemoryError, "10,000 rows"),
    ],
)
def test_bad_input(method, X, options, error, message):
    with pytest.raises(error, match=message):
        method(X, **options)
