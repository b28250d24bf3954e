import neighbor_oracles as oracle
import numpy as np
import pandas as pd
import pytest
from oracles import awkward_table
from sklearn.neighbors import KNeighborsClassifier

from hcvote.neighbors import no_majority


def assert_matches(result, expected):
    labels, scores = zip(*expected, strict=True)
    assert result.labels.tolist() == list(labels)
    assert result.scores.tolist() == list(scores)
    assert result.mask.tolist() == [label is None for label in labels]


@pytest.mark.parametrize("seed", range(40))
def test_the_definition(seed):
    rng = np.random.default_rng(seed)
    n, k = rng.choice([9, 40, 200]), rng.integers(1, 8)
    X = awkward_table(rng, n + 35, rng.choice([1, 2, 9]))
    labels, D = rng.integers(-1, rng.integers(0, 5), size=n), oracle.square(X)
    new = [oracle.majority(row, labels, k) for row in D[n:, :n]]
    assert_matches(no_majority(X[:n], labels, X[n:], k), new)
    own = [oracle.majority(np.delete(D[i, :n], i), np.delete(labels, i), k) for i in range(n)]
    assert_matches(no_majority(X[:n], labels, k=k), own)


def test_equal_to_the_shares_of_scikit_learn():
    rng = np.random.default_rng(0)
    X, new, labels = (
        rng.normal(size=(2000, 8)),
        rng.normal(size=(3000, 8)),
        rng.integers(3, size=2000),
    )
    shares = KNeighborsClassifier(6).fit(X, labels).predict_proba(new)
    result = no_majority(X, labels, new, 6)
    np.testing.assert_allclose(result.scores, 1 - shares.max(axis=1), atol=1e-15)
    assert no_majority(X, labels, new[7:8], 6).scores[0] == result.scores[7]


def test_tables():
    known = pd.DataFrame({"x": [0, 1, 2, 10, 11, 12], "y": 0, "kind": [1, 1, 1, 2, 2, 2]})
    new = pd.DataFrame({"x": [3, None, 6], "y": 0}, index=list("abc"))
    for table in (new, new.assign(kind=9)):
        frame = no_majority(known, "kind", table, 2, nan_policy="omit").to_frame()
        assert frame.query("outlier").index.tolist() == ["c"]
        assert frame.label.tolist() == [1, None, None]
    with pytest.raises(ValueError, match=r"columns \['x', 'y'\], got \['y', 'x'\]"):
        no_majority(known, "kind", new[["y", "x"]].dropna())
    with pytest.raises(ValueError, match="must have 2 columns"):
        no_majority(known, "kind", [1, 2])
    with pytest.raises(ValueError, match="built-in metrics"):
        no_majority(known, "kind", metric="canberra")
