"""Wide tables, whose rows are dealt into hands."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import linkage

from hcvote import MODES, detect
from hcvote._detectors import climbing
from hcvote._detectors.scaling import products
from hcvote._runtime import Run
from hcvote._trees.canonical import canonical_leaves
from hcvote._trees.modes import jobs_for

WHOLE = 100_000  # a sample size that affords one tree of all rows


def table(n=640, columns=900):
    """Three clusters and a pile of copies. Rows 0 to 19 are a distant group; 20 and 21 are odd."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, columns)) + rng.normal(size=(3, columns))[np.arange(n) % 3] / 3
    X[-40:] = X[-1]
    X[:20] = X[:20] / 5 + 2.5 * rng.choice([-1, 1], columns)
    X[20] *= 1.6
    X[21, 7] = 60
    return X


@pytest.fixture(scope="module")
def result():
    found = detect(table())
    assert isinstance(found.trees, climbing.UngrownForest)
    return found


def test_hands_flag_what_trees_of_all_rows_flag(result):
    whole = detect(table(), sample_size=WHOLE)
    assert not isinstance(whole.trees, climbing.UngrownForest)
    assert sorted(result.outliers) == sorted(whole.outliers) == list(range(22))
    assert np.corrcoef(result.scores[22:], whole.scores[22:])[0, 1] > 0.9
    assert not result.sampled
    assert_array_equal(result.model.detect(table()).scores, result.scores)


def test_orders_units_and_threads_change_no_score(result):
    X, rng = table(), np.random.default_rng(1)
    rows, columns = map(rng.permutation, X.shape)
    assert_array_equal(detect(X[rows], n_jobs=1).scores, result.scores[rows])
    moved = (X * rng.choice([2.54, -1e-7], X.shape[1]))[:, columns]
    assert_allclose(detect(moved, n_jobs=3).scores, result.scores, atol=1e-4)


def test_a_tree_of_all_rows_is_grown_when_asked_for(result):
    scaling = result.model.fits["null"].scaling
    expected = linkage(scaling.points(scaling.fractions(table())), "average", "cityblock")
    trees = pickle.loads(pickle.dumps(result)).trees
    assert list(trees) == [mode.name for mode in MODES]
    assert_allclose(trees["average-cityblock"].distance[640:], expected[:, 2], rtol=1e-12)
    with pytest.raises(KeyError, match="no mode is named"):
        trees["average-cosine"]


def test_each_deal_shares_out_every_row_and_every_pile_evenly():
    leaves, jobs = canonical_leaves(table(columns=20), Run()), jobs_for(MODES)
    hands = list(climbing._deal(leaves, jobs, 4))
    for job in jobs:
        held = np.zeros((4, len(leaves.widths)), int)
        for row, hand in zip(held, [hand for hand in hands if hand.job is job], strict=True):
            row[hand.leaves] = hand.widths
        assert_array_equal(held.sum(axis=0), leaves.widths)
        assert (held.sum(axis=1) == 160).all()
        assert np.ptp(held, axis=0).max() <= 2
    assert len({hand.leaves.tobytes() for hand in hands}) == len(hands)


@pytest.mark.parametrize(
    ("X", "modes"),
    [
        (table()[:255], MODES),
        (table()[:600].repeat(2, axis=0), MODES),
        (table(), "single-canberra"),
    ],
    ids=["few rows", "copies", "a metric of SciPy's"],
)
def test_tables_that_are_not_dealt(X, modes):
    assert not isinstance(detect(X, modes=modes).trees, climbing.UngrownForest)


@pytest.mark.parametrize("shape", [(1, 1), (5, 3), (18, 1025), (37, 5000)])
def test_products_of_the_greatest_cells_are_exact(shape):
    cells = np.random.default_rng(0).integers(-1024, 1025, shape).astype(float)
    cells[0] = 1024
    assert_array_equal(products(cells), cells @ cells.T)
