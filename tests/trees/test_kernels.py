"""Sorting and scanning take shortcuts that look at the leading bits alone."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.cluster import hierarchy

import hcvote
from hcvote._kernels import core
from hcvote._runtime import Run
from hcvote._trees.canonical import canonical_leaves, sort_rows

KEYS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "equal": lambda rng, n: np.full(n, 3.0),
    "few values": lambda rng, n: rng.choice([-1.0, -0.0, 0.0, 2.0], n),
    "last bits": lambda rng, n: rng.integers(3, size=n) + 1 + rng.integers(9, size=n) * 2.0**-50,
    "all magnitudes": lambda rng, n: rng.choice([-1, 1], n) * 10 ** rng.uniform(-320, 308, n),
    "one sentinel": lambda rng, n: np.append(1e300, rng.random(n - 1)),
    "subnormal": lambda rng, n: rng.integers(-50, 50, n) * 5e-324,
    "range past float64": lambda rng, n: rng.uniform(-1, 1, n) * 1.7e308,
}


@pytest.mark.parametrize("kind", KEYS)
def test_sorting_is_exact_and_stable(kind):
    rng = np.random.default_rng(0)
    for n in [1, 2, 17, 63, 64, 129, 700, 5000, 16_383, 16_384, 300_000]:
        keys = KEYS[kind](rng, n)
        for threads in (1, 7):
            order = sort_rows(keys[:, None], Run(threads))[0]
            assert_array_equal(order, np.argsort(keys, kind="stable"))


@pytest.mark.parametrize("levels", [(1, 9, 9), (2, 1, 500), (40, 40, 40), (10**6, 2, 1)])
def test_threads_gather_the_distinct_rows(levels):
    X = np.random.default_rng(0).integers(levels, size=(150_000, 3)).astype(float)
    points, of_row, widths = np.unique(X, axis=0, return_inverse=True, return_counts=True)
    leaves = canonical_leaves(X, Run(5))
    assert_array_equal(leaves.points, points)
    assert_array_equal(leaves.widths, widths)
    assert_array_equal(leaves.of_row, of_row.ravel())
    assert_array_equal(leaves.order, np.lexsort(X.T[::-1]))


@pytest.mark.parametrize("method", ["single", "complete"])
@pytest.mark.parametrize("n", [40, 300, 2100])
def test_distances_that_differ_in_their_last_bits(method, n):
    y = 1 + np.random.default_rng(n).permutation(n * (n - 1) // 2) * 2.0**-52
    assert_array_equal(hcvote.linkage(y, method), hierarchy.linkage(y, method))


@pytest.mark.parametrize("method", ["single", "complete", "average"])
def test_the_sign_of_a_zero_distance_settles_no_tie(method):
    y = np.random.default_rng(0).integers(2, size=50 * 49 // 2).astype(float)
    assert_array_equal(hcvote.linkage(np.where(y, y, -0.0), method), hcvote.linkage(y, method))


@pytest.mark.parametrize("n", [1, 5, 70, 3000])
def test_the_highest_scores_come_with_their_ties(n):
    scores = np.random.default_rng(n).choice([np.nan, -1, -0.0, 0, 1, 2, 3.5, np.inf], n)
    for count, above in product([0, 1, n // 3, n, 10**30], [-np.inf, 0, np.inf]):
        rows = [i for i in range(n) if scores[i] > above and (scores > scores[i]).sum() < count]
        assert core.highest(scores, count, above).tolist() == sorted(rows, key=lambda i: -scores[i])
