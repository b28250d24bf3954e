import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hcvote
from hcvote.deviation import cluster_deviation


def tight_and_loose():
    """Row 0 is far for its tight cluster, though nearer than most of the loose one's rows."""
    X = np.random.default_rng(0).uniform(-1, 1, (120, 2))
    X[60:], X[0] = 100 + 20 * X[60:], (4, 4)
    return X, np.repeat([0, 1], 60)


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_each_cluster_has_its_own_spread(unit):
    X, labels = tight_and_loose()
    result = cluster_deviation(X * unit, labels)
    assert result.outliers.tolist() == [0]
    centres = np.array([np.median(X[labels == label], axis=0) for label in (0, 1)])
    assert_allclose(result.distances, np.linalg.norm(X - centres[labels], axis=1) * unit)


def test_a_large_clusters_score_is_the_robust_z_of_the_transformed_distance():
    X = np.random.default_rng(0).standard_t(5, (999, 3))
    reach = np.linalg.norm(X - np.median(X, axis=0), axis=1) ** (2 / 3)
    reach -= np.median(reach)
    expected = reach / (1.4826 * np.median(abs(reach)))
    assert_allclose(cluster_deviation(X, np.zeros(999)).scores, expected, 1e-5)


def test_an_outlier_that_the_tree_left_alone_is_found():
    X = np.vstack([tight_and_loose()[0][1:], [900, -900]])
    labels = hcvote.build_tree(X).cut(3)
    assert np.sum(labels == labels[-1]) == 1
    result = cluster_deviation(X, labels)
    assert result.outliers.tolist() == [119]
    assert result.clusters[-1] == labels[-2]


def test_noise_rows_are_judged_by_the_cluster_that_suits_them():
    X, labels = tight_and_loose()
    labels[[0, 1, 2, 3, 4, 70]] = -1
    result = cluster_deviation(X, labels)
    assert result.outliers.tolist() == [0]
    assert result.clusters[[1, 70]].tolist() == [0, 1]


def test_noise_rows_among_many_clusters():
    labels = np.arange(2000) // 20
    x = 100 * labels + np.tile(np.linspace(-1, 1, 20), 100)
    result = cluster_deviation(np.r_[x, 4200.5, 7030], np.r_[labels, -1, -1])
    assert (result.outliers.tolist(), result.clusters[-2:].tolist()) == ([2001], [42, 70])


def test_copies_and_lattices():
    assert not cluster_deviation(np.ones((30, 2)), [0] * 30).mask.any()
    assert cluster_deviation([5] * 20 + [6], [0] * 21).outliers.tolist() == [20]
    assert cluster_deviation([5] * 20 + [6], [0] * 20 + [1]).outliers.tolist() == [20]
    assert not cluster_deviation([0.1, 0.3] * 20, [0] * 40).mask.any()
    assert not cluster_deviation(np.indices((12, 12)).reshape(2, -1).T, [0] * 144).mask.any()


@pytest.mark.parametrize(("size", "most"), [(5, 0.02), (500, 0.001)])
@pytest.mark.parametrize("columns", [1, 30])
def test_few_clean_rows_are_flagged(size, most, columns):
    X = np.random.default_rng(0).normal(size=(10_000, columns))
    assert cluster_deviation(X, np.arange(10_000) // size).mask.mean() < most


def test_a_table_with_a_label_column_and_blanks():
    X, labels = tight_and_loose()
    table = pd.DataFrame({"x": X[:, 0], "y": X[:, 1], "kind": np.array(["a", "b"])[labels]})
    table.loc[5, "x"] = table.loc[6, "kind"] = None
    result = pickle.loads(pickle.dumps(cluster_deviation(table, "kind", 3, nan_policy="omit")))
    assert (len(result.outliers), result.outliers[0]) == (3, 0)
    assert np.flatnonzero(~result.scored).tolist() == [5, 6]
    assert result.to_frame()["cluster"].isna().sum() == 2


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="no cluster has"):
        cluster_deviation(np.arange(9), np.arange(9))
    with pytest.raises(ValueError, match="each of 9 rows, got 2"):
        cluster_deviation(np.arange(9), [0, 1])
