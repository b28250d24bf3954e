import pickle
from fractions import Fraction

import neighbor_oracles as oracle
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from oracles import PAPER_METRICS, awkward_table
from scipy.spatial import cKDTree
from scipy.special import ndtri

from hcvote.neighbors import db_outliers, db_outliers_on_disk, knn, suggest_d

ALGORITHMS = ["auto", "index", "nested", "cell"]
LINE = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 20])


def check(X, p, d, algorithms=ALGORITHMS, metric="euclidean"):
    outliers, counts = oracle.db(oracle.square(X, metric), p, d)
    results = [db_outliers(X, p, d, algorithm=name, metric=metric) for name in algorithms]
    if "cell" in algorithms:
        results.append(db_outliers_on_disk(lambda: np.array_split(X, 3), p, d).aligned)
    for result in results:
        assert set(result.outliers) == outliers
        assert_array_equal(result.counts, counts)
        assert_array_equal(result.outliers, results[0].outliers)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_boundaries_of_the_definition(algorithm):
    for x in (LINE, np.random.default_rng(0).permutation(LINE)):
        for p, most, outliers in [(0.8, 2, [0, 8, 20]), (0.9, 1, [20])]:
            result = db_outliers(x, p, 1, algorithm=algorithm)
            assert (result.max_neighbors, sorted(x[result.outliers])) == (most, outliers)
    counts = db_outliers(LINE, 0.1, 1, algorithm=algorithm).counts
    assert counts.tolist() == [2, 3, 3, 3, 3, 3, 3, 3, 2, 1]


@pytest.mark.parametrize("p", [0.9, np.float32(0.9), np.float64(0.9), Fraction(9, 10)])
def test_p_is_the_decimal_that_it_prints_as(p):
    assert db_outliers(LINE, p, 1).max_neighbors == 1


def test_the_second_layer_is_thick_enough():
    X = np.array([[0, 0], [0.35, 10], [1.1, 10], [0, 0.1]])
    assert not db_outliers(X, 0.75, 1, algorithm="cell").mask.any()
    for columns in (1, 2, 3, 4):
        for start in np.linspace(0, 0.5, 12):
            pairs = np.zeros((6, columns))
            pairs[4:, 0] = 16 + start.round(2), 16.999 + start.round(2)
            assert not db_outliers(pairs, 0.8, 1, algorithm="cell").mask.any()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_three_sigma_rule_is_a_special_case(algorithm):
    x = np.random.default_rng(0).permutation(ndtri((np.arange(100_000) + 0.5) / 100_000))
    result = db_outliers(x, 0.9988, 0.13, algorithm=algorithm)
    assert (result.max_neighbors, len(result.outliers)) == (120, 278)
    assert result.mask[np.abs(x) >= 3].sum() == 270


@pytest.mark.parametrize("seed", range(150))
def test_the_definition_with_rows_at_exactly_d(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.choice([20, 33, 150, 600]), rng.choice([0.5, 0.8, 0.9, 0.95])
    X = awkward_table(rng, n, rng.choice([1, 2, 3, 4, 5, 12]))
    metric = str(rng.choice(PAPER_METRICS)) if seed % 3 == 0 else "euclidean"
    radii = oracle.k_distances(oracle.square(X, metric), int(n * (1 - p)))
    d = np.quantile(radii, rng.choice([0.1, 0.7, 0.97]), method="lower") or 1
    for distance in (d, np.nextafter(d, 0)):
        check(X, p, distance, ALGORITHMS if metric == "euclidean" else ALGORITHMS[:3], metric)


@pytest.mark.parametrize("columns", [1, 2, 3, 4])
@pytest.mark.parametrize("step", [1, 0.1, 2.0**-600, 2.0**600])
def test_lattices_whose_points_lie_on_the_cell_walls(columns, step):
    X = np.random.default_rng(columns).binomial(16, 0.5, size=(400, columns)) * step
    for d in (1, 2, 2 * np.sqrt(columns), 5):
        check(X, 0.9, d * step)


def test_rows_beyond_the_edge_of_the_grid():
    rng = np.random.default_rng(0)
    far = rng.choice([-1, 1], size=(300, 2)) * 10.0 ** rng.integers(11, 14, size=(300, 2))
    check(np.vstack([rng.normal(size=(400, 2)), far + rng.normal(size=(300, 2))]), 0.995, 1)
    check(np.r_[rng.normal(size=100), 1e20 * np.arange(1, 50), [9.97e36] * 20], 0.9, 0.5)
    check(np.r_[np.zeros(200), 2.0**39 / (1 + 2**-9) + rng.normal(size=100)], 0.9, 1)


@pytest.mark.parametrize("gap", [0, 1e3, 1e7])
def test_the_sketch_loses_no_neighbour(gap):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 30)) + gap * rng.normal(size=(6, 30)).repeat(100, axis=0)
    check(X, 0.99, np.sort(knn(X, 6).scores)[300], ["index"])


@pytest.mark.parametrize("algorithm", ["auto", "index", "cell"])
def test_a_deep_tree_and_many_cells(algorithm):
    X = np.random.default_rng(0).normal(size=(30_000, 2)).round(2)
    counts = cKDTree(X).query_ball_point(X, 0.2051, return_length=True)
    result = db_outliers(X, 0.99, 0.2051, algorithm=algorithm, n_jobs=2)
    assert_array_equal(result.counts, np.minimum(counts, 301))


def test_the_automatic_choice():
    X = np.random.default_rng(0).normal(size=(50_000, 6))
    assert db_outliers(X[:, :2], 0.999, 0.5).algorithm == "cell"
    assert db_outliers(X[:, :2], 0.999, 1e-4).algorithm == "index"
    assert db_outliers(X[:5000], 0.999, 3).algorithm == "index"
    assert db_outliers(X[:50], 0.9, 3, metric="canberra").algorithm == "nested"


def test_known_distances():
    X = np.random.default_rng(0).integers(4, size=(90, 6))
    check(X, 0.9, 0.5, ["auto", "nested"], "hamming")
    given = db_outliers(oracle.square(X), 0.9, 3, metric="precomputed")
    assert_array_equal(given.counts, db_outliers(X, 0.9, 3).counts)


def test_the_result():
    result = db_outliers([np.nan, *LINE], 0.8, 1, nan_policy="omit")
    assert result.outliers.tolist() == [10, 1, 9]
    assert_array_equal(result.scores, [np.nan, 0.8, *[0.7] * 7, 0.8, 0.9])
    assert "at most 2 rows" in repr(pickle.loads(pickle.dumps(result)))


def test_too_few_rows_for_p():
    with pytest.warns(UserWarning, match="at least 100 rows, got 10"):
        assert not db_outliers(LINE, 0.99, 1).mask.any()
    with pytest.raises(ValueError, match="at least 100 rows, got 10"):
        suggest_d(LINE, 0.99, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"p": 1}, "p must be"),
        ({"p": 95}, "p must be"),
        ({"d": 0}, "d must be"),
        ({"d": np.inf}, "d must be"),
        ({"algorithm": "grid"}, "'nested'"),
        ({"algorithm": "cell", "metric": "cityblock"}, "'euclidean'"),
        ({"algorithm": "cell", "d": 1e-320}, "too small"),
        ({"algorithm": "index", "metric": "canberra"}, "algorithm='nested'"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        db_outliers(LINE, **{"p": 0.9, "d": 1} | options)


@pytest.mark.parametrize(
    ("n", "columns", "metric"),
    [(100, 2, "euclidean"), (100, 3, "canberra"), (5000, 2, "divergence"), (3000, 9, "euclidean")],
)
@pytest.mark.parametrize("wanted", [1, 10, 99])
def test_the_suggested_d_finds_as_many_as_wanted(n, columns, metric, wanted):
    X = np.random.default_rng(n).lognormal(size=(n, columns))
    d = suggest_d(X, 0.97, wanted, metric=metric)
    found = db_outliers(X, 0.97, d, metric=metric)
    top = knn(X, found.max_neighbors, wanted, metric=metric)
    assert set(found.outliers) == set(top.outliers)
    assert len(found.outliers) >= wanted


def test_the_suggested_d_among_ties():
    assert db_outliers(LINE, 0.8, suggest_d(LINE, 0.8, 2)).outliers.tolist() == [9, 0, 8]
    assert db_outliers(LINE, 0.8, suggest_d(LINE, 0.8, 5)).outliers.tolist() == [9, 0, 8]
    x = np.r_[np.zeros(5000), 1, 2]
    assert db_outliers(x, 0.99, suggest_d(x, 0.99, 5)).outliers.tolist() == [5000, 5001]
    with pytest.raises(ValueError, match="no d parts the rows"):
        suggest_d(np.ones(20), 0.9, 1)
