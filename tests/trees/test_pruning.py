"""The k-d tree paths, forced on inputs that are small enough for the oracles."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import PAPER_METRICS, awkward_table, condensed, replay
from scipy.cluster import hierarchy

import hcvote
from hcvote._trees import dense, growing, kdtree, pruned

METHODS = ["single", "complete", "average"]


@pytest.fixture
def pruned_linkage(monkeypatch):
    def linkage(*arguments, down_to=8, **options):
        with monkeypatch.context() as patch:
            patch.setattr(dense, "SMALL_ROWS", 0)
            patch.setattr(growing, "_pruning_pays", lambda *_: True)
            patch.setattr(pruned, "MOST_CLUSTERS", down_to)
            patch.setattr(pruned, "_cost_left_to_matrix", lambda _: 0)
            patch.setattr(pruned, "_TILE_MEMBERS", 50)
            patch.setattr(pruned, "_PASS_SECONDS", 1e-5)  # so that every step has several pieces
            patch.setattr(growing, "SORT_SECONDS", 1e-5)
            patch.setattr(kdtree, "_SPLIT_ALONE", 100)
            return hcvote.linkage(*arguments, **options)

    return linkage


@pytest.mark.parametrize("metric", PAPER_METRICS)
@pytest.mark.parametrize("method", METHODS)
def test_valid_on_lattices_copies_zeros_and_mixed_signs(pruned_linkage, method, metric):
    rng = np.random.default_rng(0)
    for _ in range(14):
        X = awkward_table(rng, rng.integers(3, 400), rng.integers(1, 6))
        Z = pruned_linkage(X, method, metric, down_to=rng.choice([1, 8, 100]))
        replay(Z, condensed(X, metric), method)


@pytest.mark.parametrize(
    ("metric", "p"),
    [(name, None) for name in [*PAPER_METRICS, "sqeuclidean", "cosine"]]
    + [("minkowski", 0.5), ("minkowski", 3)],
)
@pytest.mark.parametrize("method", METHODS)
def test_equals_the_unpruned_tree_without_ties(pruned_linkage, method, metric, p):
    rng = np.random.default_rng(1)
    for columns in (2, 3, 6):
        X = rng.lognormal(size=(900, columns))
        found, expected = (f(X, method, metric, p=p) for f in (pruned_linkage, hcvote.linkage))
        assert_array_equal(found[:, [0, 1, 3]], expected[:, [0, 1, 3]])
        assert_allclose(found[:, 2], expected[:, 2], rtol=1e-12)


@pytest.mark.parametrize("metric", PAPER_METRICS)
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "x",
    [np.sqrt(np.arange(1, 300)), 1.5 ** np.arange(300), np.append(np.sin(np.arange(99)), 1e300)],
    ids=["one pair a round", "geometric", "sentinel"],
)
def test_awkward_spacing(pruned_linkage, method, metric, x):
    Z = pruned_linkage(x[:, None], method, metric)
    replay(Z, hcvote.pdist(x, metric), method)


def test_ward_is_valid_on_lattices_copies_zeros_and_mixed_signs(pruned_linkage):
    rng = np.random.default_rng(2)
    for _ in range(30):
        X = awkward_table(rng, rng.integers(3, 400), rng.integers(1, 6))
        replay(pruned_linkage(X, "ward", down_to=1), condensed(X, "euclidean"), "ward")


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("columns", [2, 4])
def test_ward_of_many_rows_is_scipys_even_far_from_the_origin(columns, offset):
    rng = np.random.default_rng(3)
    X = rng.lognormal(size=(2400, columns)) + offset
    X = np.vstack([X, X[rng.zipf(1.5, 200) % len(X)]])
    found, expected = hcvote.linkage(X, "ward"), hierarchy.linkage(X, "ward")
    assert_allclose(found[:, 2], expected[:, 2], rtol=1e-12)
    assert_allclose(hierarchy.cophenet(found), hierarchy.cophenet(expected), rtol=1e-12)


@pytest.mark.parametrize(
    "x",
    [np.sqrt(np.arange(1, 300)), 1.5 ** np.arange(300), np.append(np.sin(np.arange(99)), 1e100)],
    ids=["one pair a round", "geometric", "sentinel"],
)
def test_ward_on_awkward_spacing(pruned_linkage, x):
    replay(pruned_linkage(x[:, None], "ward", down_to=1), hcvote.pdist(x), "ward")


def test_ward_of_many_rows_is_left_alone_by_a_huge_sentinel():
    X = np.random.default_rng(4).normal(size=(2000, 2))
    found = hcvote.linkage(np.vstack([X, [1e200, 0]]), "ward")
    assert_allclose(found[:-1, 2:], hierarchy.linkage(X, "ward")[:, 2:], rtol=1e-9)
    assert_allclose(found[-1, 2], 1e200 * np.sqrt(2 * 2000 / 2001))
