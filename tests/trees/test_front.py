"""The front, forced on inputs that are small enough for the oracles."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import PAPER_METRICS, awkward_table, condensed, replay
from scipy.cluster import hierarchy

import hcvote
from hcvote._trees import dense, front

METHODS = ["single", "complete", "average", "weighted", "ward"]
WAITING = np.sqrt(np.arange(1.0, 1100))[:, None]  # each point's nearest is the next


@pytest.fixture
def forced(monkeypatch):
    for limit in ("_CHAIN_ROWS", "_WARD_CHAIN_ROWS", "PRIM_COLUMNS"):
        monkeypatch.setattr(dense, limit, 0)


@pytest.mark.parametrize("method", METHODS)
def test_valid_on_lattices_copies_zeros_and_mixed_signs(forced, method):
    rng = np.random.default_rng(0)
    for turn in range(60):
        metric = "euclidean" if method == "ward" else PAPER_METRICS[turn % 6]
        X = awkward_table(rng, rng.integers(2, 300 if turn % 2 else 40), rng.integers(1, 12))
        distances = condensed(X, metric)
        replay(hcvote.linkage(X, method, metric), distances, method)
        replay(hcvote.linkage(distances, method), distances, method)


@pytest.mark.parametrize("n", [15, 16, 17, 333, 1000, 1009, 1025])
@pytest.mark.parametrize("method", METHODS)
def test_equals_scipy_without_ties(forced, method, n):
    X = np.random.default_rng(n).lognormal(size=(n, 1 + n % 13))
    expected = hierarchy.linkage(X, method)
    for found in (hcvote.linkage(X, method), hcvote.linkage(hcvote.pdist(X), method)):
        assert_array_equal(found[:, [0, 1, 3]], expected[:, [0, 1, 3]])
        assert_allclose(found[:, 2], expected[:, 2], rtol=1e-11)


@pytest.mark.parametrize("method", METHODS)
def test_rows_that_were_dropped_come_back_with_the_same_bits(forced, method):
    for X in (WAITING, np.random.default_rng(0).integers(0, 3, (1100, 7))):
        for y in (X, hcvote.pdist(X)):
            limit = front.least_bytes(len(X)) + 1000
            assert_array_equal(
                hcvote.linkage(y, method, memory_limit=max(limit, 400 * len(X))),
                hcvote.linkage(y, method),
            )


@pytest.mark.parametrize("method", METHODS)
def test_threads_that_share_strips_change_no_bit(forced, monkeypatch, method):
    monkeypatch.setattr(front, "items_in", lambda *_: 70)
    X = np.random.default_rng(0).normal(size=(1111, 9)).round(1)
    for y in (X, hcvote.pdist(X)):
        assert_array_equal(hcvote.linkage(y, method, n_jobs=3), hcvote.linkage(y, method, n_jobs=1))


@pytest.mark.parametrize("metric", ["canberra", hcvote.pdist])
@pytest.mark.parametrize("method", METHODS[:4])
def test_outside_metrics_on_rows_with_copies(forced, method, metric):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))[rng.integers(300, size=450)]
    replay(hcvote.linkage(X, method, metric), hcvote.pdist(X, metric), method)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_more_merges_wait_than_one_call_makes(forced, n_jobs):
    X = np.sqrt(np.arange(1.0, 3500))[:, None] * np.ones(5)
    for y in (X, hcvote.pdist(X)):
        found = hcvote.linkage(y, "weighted", n_jobs=n_jobs)
        assert_allclose(found[:, 2:], hierarchy.linkage(y, "weighted")[:, 2:], rtol=1e-9)


@pytest.mark.parametrize("method", METHODS[1:])
def test_takes_over_from_a_chain_that_runs_out_of_rows(monkeypatch, method):
    monkeypatch.setattr(dense, "_WARD_CHAIN_ROWS", 2000)
    monkeypatch.setattr(dense, "_CHAIN_VALUES", 50 * len(WAITING))
    replay(hcvote.linkage(WAITING, method), hcvote.pdist(WAITING), method)
