"""Row order, threads, memory and CPU variant change no bit."""

import os

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hcvote
from hcvote._kernels import VARIANTS

# One for each path: one call, one call with a table, the chain, the front, one that Prim's leads,
# one that threads share, pruned.
SHAPES = [(150, 2), (400, 60), (1200, 6), (1010, 20), (1500, 12), (2200, 19), (6000, 2)]


def tied(shape):
    return np.random.default_rng(0).normal(size=shape).round(1 + (shape[0] > 5000))


def assert_same_trees(a, b):
    for name in a.trees:
        assert_array_equal(a.trees[name].to_linkage(), b.trees[name].to_linkage(), name)


@pytest.mark.parametrize("shape", SHAPES)
def test_row_order_threads_and_memory(shape):
    X = tied(shape)
    result = hcvote.vote(X, n_jobs=1)
    assert_same_trees(result, hcvote.vote(X, n_jobs=7))
    assert_same_trees(result, hcvote.vote(X, n_jobs=2, memory_limit=shape[0] * 2500))

    order = np.random.default_rng(1).permutation(len(X))
    shuffled = hcvote.vote(X[order])
    assert_array_equal(shuffled.scores, result.scores[order])
    assert_array_equal(shuffled.ballots, result.ballots[:, order])
    for name, tree in result.trees.items():
        assert_array_equal(shuffled.trees[name].distance, tree.distance)
        assert_array_equal(shuffled.trees[name].height, tree.height)


@pytest.mark.parametrize("shape", SHAPES)
def test_vote_and_build_tree_give_the_same_tree(shape):
    X = tied(shape)
    trees = hcvote.vote(X).trees
    for mode in hcvote.MODES[::4]:
        assert_array_equal(
            trees[mode.name].to_linkage(), hcvote.linkage(X, mode.method, mode.metric)
        )


def test_cpu_variants(python):
    script = f"""
        import hashlib, numpy as np, hcvote, hcvote._kernels, hcvote.stats
        digest, rng = hashlib.sha256(), np.random.default_rng(0)
        for shape in {SHAPES}:
            X = rng.normal(size=shape).round(2)
            result = hcvote.vote(X, modes=[*hcvote.MODES, "ward-euclidean"])
            for tree in result.trees.values():
                digest.update(tree.to_linkage().tobytes())
            digest.update(hcvote.pdist(X[:99], "minkowski", p=2.5).tobytes())
            digest.update(hcvote.detect(X[:700]).scores.tobytes())
        for n in [*range(3, 36), 301, 1003, 2101]:
            X = rng.normal(size=(n, 9)).round(1)
            for method in "single", "complete", "average", "ward":
                digest.update(hcvote.linkage(hcvote.pdist(X), method).tobytes())
            digest.update(hcvote.stats.grubbs(rng.normal(size=n)).scores.tobytes())
        print(hcvote._kernels.core.__name__, digest.hexdigest())
    """
    runs = [python(script, os.environ | {"HCVOTE_CPU": variant}).split() for variant in VARIANTS]
    assert len({module for module, _ in runs}) == len(VARIANTS)
    assert len({digest for _, digest in runs}) == 1


@pytest.mark.parametrize("method", ["single", "average"])
def test_a_function_gives_sorted_rows_the_tree_of_shuffled_ones(method):
    rng = np.random.default_rng(0)
    X = np.unique(rng.integers(9, size=(2400, 6)), axis=0)
    order = rng.permutation(len(X))
    ordered, shuffled = (
        hcvote.build_tree(rows, method, lambda rows: hcvote.pdist(rows, "cityblock"))
        for rows in (X, X[order])
    )
    assert_array_equal(shuffled.parent[: len(X)], ordered.parent[order])
    assert_array_equal(shuffled.parent[len(X) :], ordered.parent[len(X) :])
