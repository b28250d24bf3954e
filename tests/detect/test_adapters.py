"""The scikit-learn estimator and the PyOD detector."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pyod.models.base import BaseDetector
from pyod.models.lscp import LSCP
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from hcvote import HCVote, HCVoteDetector, detect


@pytest.fixture
def X():
    rows = np.random.default_rng(0).normal(size=(120, 4))
    rows[7] = 12
    return rows


def test_scikit_learns_checks():
    # They demand outliers in clean blobs, where "auto" rightly finds none.
    check_estimator(HCVote(contamination=0.1), on_skip=None)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"contamination": 0.25},
        {"n_jobs": -2},
        {"sample_size": 64, "random_state": np.random.RandomState(0)},
    ],
)
def test_predict_agrees_with_the_fit(X, options):
    estimator = HCVote(**options)
    labels = estimator.fit_predict(X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(estimator)).predict(X), labels)
    assert labels[7] == -1
    assert estimator.score_samples(X).argmin() == 7


def test_it_is_detect(X):
    np.testing.assert_array_equal(HCVote().fit(X).score_samples(X), -detect(X).scores)
    np.testing.assert_array_equal(
        make_pipeline(StandardScaler(), HCVote()).fit(X).predict(X) == -1, detect(X).mask
    )
    assert (HCVote().fit_predict(np.arange(60)[:, None]) == 1).all()


def test_feature_names(X):
    table = pd.DataFrame(X, columns=[*"abcd"])
    estimator = HCVote().fit(table)
    assert set(estimator.result_.explain()[0].columns) <= set("abcd")
    with pytest.raises(ValueError, match="same order"):
        estimator.predict(table[[*"dcba"]])


@pytest.mark.parametrize("contamination", [0, 0.6, "most"])
def test_a_bad_contamination(X, contamination):
    with pytest.raises(ValueError, match="contamination"):
        HCVote(contamination).fit(X)


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        ([*range(17), 116, 216, 316], [18, 19]),
        ([*range(17), 116, 116, 116], [17, 18, 19]),
        ([1] * 20, []),
    ],
)
def test_ties_at_the_cut_share_a_label(x, expected):
    X = np.array(x)[:, None]
    assert np.flatnonzero(HCVote(0.1).fit_predict(X) == -1).tolist() == expected
    detector = HCVoteDetector(0.1).fit(X)
    assert np.flatnonzero(detector.labels_).tolist() == expected
    np.testing.assert_array_equal(detector.predict(X), detector.labels_)


def test_pyods_sign_and_labels(X):
    detector = HCVoteDetector(0.05)
    assert isinstance(detector, BaseDetector)
    with pytest.raises(NotFittedError):
        detector.decision_function(X)
    detector.fit(X)
    np.testing.assert_array_equal(detector.decision_scores_, detect(X).scores)
    assert detector.labels_.sum() == 6
    assert detector.predict_proba(X)[:, 1].argmax() == 7


def test_inside_a_pyod_ensemble(X):
    members = [HCVoteDetector(), HCVoteDetector(scale=False), clone(HCVoteDetector(0.2))]
    ensemble = LSCP(members, n_bins=2, random_state=0)
    with np.errstate(all="ignore"):
        assert ensemble.fit(X).decision_scores_.argmax() == 7
        assert ensemble.decision_function(X[5:10]).argmax() == 2


def test_a_contamination_of_any_real_type(X):
    share = np.float32(0.05)
    for detector in (HCVoteDetector(share), HCVoteDetector().set_params(contamination=share)):
        assert detector.fit(X).predict(X).sum() == 6


@pytest.mark.parametrize("form", [np.ma.asarray, list])
def test_masked_cells_are_missing(X, form):
    masked = form(np.ma.masked_equal(X, 12))
    for call in (HCVote().fit, HCVote().fit(X).predict, HCVoteDetector().fit):
        with pytest.raises(ValueError, match="NaN"):
            call(masked)
