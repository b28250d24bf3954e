import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy

import hcvote
from hcvote import Tree, datasets


def test_the_papers_balanced_example():
    tree = hcvote.build_tree(datasets.balanced_example(), "average")
    assert tree.height[-1] == 5
    assert tree.lateness()[:16].tolist() == [1] * 16


def test_the_papers_chain_example():
    tree = hcvote.build_tree(datasets.chain_example(), "average")
    assert tree.height[-1] == 8
    assert tree.lateness()[:8].tolist() == [1, 1, 2, 3, 4, 5, 6, 7]
    assert tree.lateness()[-1] == 0


def test_copies_add_no_level():
    x = [5, 9, 5, 5, -0.0, 0.0]
    for tree in (hcvote.build_tree(x), Tree.from_linkage(hierarchy.linkage(np.c_[x]))):
        assert len(tree.parent) == 11
        assert tree.height.tolist() == [1] * 9 + [2, 3]
        assert tree.lateness()[:6].tolist() == [0, 1, 0, 0, 0, 0]


def test_identical_rows():
    tree = hcvote.build_tree(np.ones((30, 2)), "average")
    assert tree.width[-1] == 30
    assert not tree.distance.any()
    assert not tree.lateness().any()


def test_cut_and_centers_follow_scipy():
    X = np.random.default_rng(0).normal(size=(60, 3))
    tree = hcvote.build_tree(X, "complete")
    Z = tree.to_linkage()
    for count in (1, 2, 7, 59):
        assert_array_equal(tree.cut(count), hierarchy.cut_tree(Z, count).ravel())
    nodes = hierarchy.to_tree(Z, rd=True)[1]
    assert_allclose(tree.centers(X), [X[node.pre_order()].mean(axis=0) for node in nodes])


def test_cutting_into_none_or_all():
    tree = hcvote.build_tree([0, 1, 3, 7])
    assert tree.cut(4).tolist() == [0, 1, 2, 3]
    for count in (0, 5):
        with pytest.raises(ValueError, match="between 1 and 4"):
            tree.cut(count)


def test_a_deep_tree_needs_no_recursion():
    x = np.arange(1500.0) ** 2
    tree = pickle.loads(pickle.dumps(hcvote.build_tree(x)))
    assert tree.height[-1] == 1500
    assert tree.cut(2).tolist() == [0] * 1499 + [1]
    assert_allclose(tree.centers(x)[-1], x.mean())


def test_arrays_are_read_only():
    with pytest.raises(ValueError, match="read-only"):
        hcvote.build_tree([0, 1, 3]).parent[0] = 99


@pytest.mark.parametrize("method", ["average", "centroid"])
def test_linkage_round_trip(method):
    Z = hierarchy.linkage(np.random.default_rng(1).normal(size=(40, 2)), method)
    assert_array_equal(Tree.from_linkage(Z).to_linkage(), Z)


def test_a_damaged_linkage_is_refused_or_is_a_tree():
    rng = np.random.default_rng(2)
    Z = hierarchy.linkage(rng.normal(size=(7, 2)))
    junk, refused = [-1, 0.5, 1e300, 2.0**63, np.nan, np.inf, *range(14)], 0
    for _ in range(3000):
        damaged = Z.copy()
        damaged.flat[rng.integers(Z.size, size=2)] = rng.choice(junk, 2)
        try:
            tree = Tree.from_linkage(damaged)
        except ValueError:
            refused += 1
        else:
            assert hierarchy.is_valid_linkage(tree.to_linkage())
            assert len(set(tree.cut(3))) == 3
    assert 2000 < refused < 3000


@pytest.mark.parametrize("Z", [[], [0, 1, 1, 2], np.zeros((2, 3)), np.zeros((0, 4))])
def test_a_linkage_of_the_wrong_shape(Z):
    with pytest.raises(ValueError, match="shape"):
        Tree.from_linkage(Z)
