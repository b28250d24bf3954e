import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import awkward_table, condensed, naive_ballot
from scipy.cluster import hierarchy

import hcvote
from hcvote import Mode, datasets


def assert_naive_vote(X, result, linkages, count, picks):
    rank = np.argsort(np.lexsort(X.T[::-1]))
    marked, lateness = zip(*(naive_ballot(Z, picks, rank) for Z in linkages), strict=True)
    assert [set(np.flatnonzero(ballot)) for ballot in result.ballots] == list(marked)
    votes = np.array([sum(row in ballot for ballot in marked) for row in range(len(X))])
    mean = np.mean(lateness, axis=0)
    scores = votes + mean / (1 + mean)
    assert_array_equal(result.votes, votes)
    assert_allclose(result.scores, scores, rtol=1e-13)
    cut = max(1, np.sort(scores)[-count] - 1e-12)
    assert set(result.outliers) == set(np.flatnonzero(scores >= cut))
    assert (np.diff(result.scores[result.outliers]) <= 0).all()
    assert result.agreement.tolist() == [len(ballot & set(result.outliers)) for ballot in marked]


@pytest.mark.parametrize("seed", range(6))
def test_equals_a_naive_vote_on_scipys_trees(seed):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(size=(rng.integers(8, 50), rng.integers(2, 20)))
    count, picks = rng.integers(1, 7, size=2)
    linkages = [hierarchy.linkage(condensed(X, m.metric), m.method) for m in hcvote.MODES]
    assert_naive_vote(X, hcvote.vote(X, count, per_mode=picks), linkages, count, picks)


@pytest.mark.parametrize("seed", range(14))
def test_equals_a_naive_vote_on_tied_data(seed):
    rng = np.random.default_rng(seed)
    X = awkward_table(rng, rng.integers(8, 50), rng.integers(1, 4))
    count, picks = rng.integers(1, 7), rng.choice([1, 3, 8, 100])
    result = hcvote.vote(X, count, per_mode=picks)
    assert_naive_vote(X, result, [t.to_linkage() for t in result.trees.values()], count, picks)


def test_one_odd_value_among_copies_is_voted_out_alone():
    result = hcvote.vote([5] * 50 + [1000])
    assert result.outliers.tolist() == [50]
    assert result.votes.tolist() == [0] * 50 + [18]


def test_identical_rows_have_no_outliers():
    assert hcvote.vote(np.ones((30, 2))).outliers.size == 0


@pytest.mark.parametrize("x", [1.7e9 + np.r_[0:7, 40], np.r_[np.sin(np.arange(40)), 1e300]])
def test_offsets_and_sentinels_do_not_hide_the_last_row(x):
    assert hcvote.vote(x, 1).outliers.tolist() == [len(x) - 1]


def test_the_18_modes():
    assert len({mode.name for mode in hcvote.MODES}) == 18
    assert Mode("average", "l4") in hcvote.MODES


def test_modes_of_ones_own():
    X = datasets.make_discs(60)
    modes = [Mode("ward", "euclidean"), "weighted-canberra", Mode("single", "minkowski", 3)]
    result = hcvote.vote(X, modes=modes)
    assert list(result.trees) == ["ward-euclidean", "weighted-canberra", "single-minkowski3"]
    assert_array_equal(result.trees["ward-euclidean"].to_linkage(), hcvote.linkage(X, "ward"))
    with pytest.raises(KeyError, match="ward-euclidean"):
        result.trees["ward"]


def test_precomputed_distances():
    X = datasets.make_discs(60)
    given = hcvote.vote(hcvote.pdist(X), modes="average-precomputed")
    assert_array_equal(given.scores, hcvote.vote(X, modes="average-euclidean").scores)


def test_omitted_rows_stay_aligned():
    X = datasets.make_discs(40)
    result, whole = hcvote.vote(np.insert(X, 3, np.nan, axis=0), nan_policy="omit"), hcvote.vote(X)
    assert_array_equal(result.scores, np.insert(whole.scores, 3, np.nan))
    assert_array_equal(result.ballots, np.insert(whole.ballots, 3, False, axis=1))


def test_the_result_prints_and_pickles():
    result = pickle.loads(pickle.dumps(hcvote.vote(datasets.chain_example(), 1)))
    assert "1 outlier in 8 rows" in repr(result)
    assert result.trees["average-euclidean"].height[-1] == 8


def test_an_executor_gives_the_same_result():
    X = datasets.make_discs(300)
    with ThreadPoolExecutor(3) as pool:
        assert_array_equal(hcvote.vote(X, executor=pool).scores, hcvote.vote(X).scores)


def test_discs_are_seeded_and_bounded():
    X = datasets.make_discs(seed=5)
    assert_array_equal(X, datasets.make_discs(seed=5))
    assert not np.array_equal(X, datasets.make_discs(seed=6))
    assert X.shape == (200, 2)
    assert np.abs(X).max() <= 70


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"n_outliers": 0}, ValueError, "between 1 and 7"),
        ({"n_outliers": 8}, ValueError, "between 1 and 7"),
        ({"n_outliers": 0.1}, TypeError, "whole number"),
        ({"per_mode": 0}, ValueError, "per_mode"),
        ({"modes": []}, ValueError, "at least one"),
        ({"modes": ["single-l4"] * 2}, ValueError, "twice"),
        ({"modes": [3]}, TypeError, "Mode"),
        ({"modes": ["single-l4", "single-precomputed"]}, ValueError, "mixed"),
        ({"n_jobs": 0}, ValueError, "n_jobs"),
        ({"memory_limit": "1GB"}, TypeError, "bytes"),
        ({"progress": True}, TypeError, "function"),
        ({"executor": 2}, TypeError, "executor"),
        ({"nan_policy": "drop"}, ValueError, "'omit'"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        hcvote.vote(datasets.chain_example(), **options)
