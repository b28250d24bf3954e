"""How well detectors rank the labelled outliers of ADBench's tables (Han et al., NeurIPS 2022).

    python benchmarks/quality.py FOLDER            each set cut to 2,000 rows, beside the peers
    python benchmarks/quality.py FOLDER --full     the larger sets whole, beside IsolationForest
    python benchmarks/quality.py FOLDER --voters   with LOF, k-means and a mixture as voters
    python benchmarks/quality.py FOLDER --hands    beside trees of all rows, with no dealing

FOLDER holds .npz files with `X` and `y`. Every detector is fitted and scored on the same rows.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.covariance import MinCovDet
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.preprocessing import minmax_scale, scale
from timing import print_header, print_row

import hcvote

ROWS, LEAST_OUTLIERS = 2000, 10
MOST_MCD_COLUMNS = 200


def cut(X, y, seed):
    """At most ROWS rows, with the share of outliers kept and at least ten of them."""
    if len(y) <= ROWS:
        return X, y
    rng, outliers, others = np.random.default_rng(seed), np.flatnonzero(y), np.flatnonzero(y == 0)
    count = min(len(outliers), max(LEAST_OUTLIERS, round(ROWS * y.mean())))
    rows = np.r_[rng.choice(outliers, count, False), rng.choice(others, ROWS - count, False)]
    return X[rows], y[rows]


def knn(X, k):
    return NearestNeighbors(n_neighbors=k).fit(X).kneighbors()[0][:, -1]


def lof(X):
    return -LocalOutlierFactor(20).fit(X).negative_outlier_factor_


def k_means(X):
    return KMeans(8, random_state=0).fit_transform(X).min(axis=1)


def mixture(X):
    return -GaussianMixture(4, covariance_type="diag", random_state=0).fit(X).score_samples(X)


def mcd(X):
    X = scale(X)
    if X.shape[1] > MOST_MCD_COLUMNS:  # it takes hours there, so it gets the leading components
        X = X @ np.linalg.svd(X, full_matrices=False)[2][:50].T
    return MinCovDet(random_state=0).fit(X).mahalanobis(X)


def ecod(X):
    from pyod.models.ecod import ECOD

    return ECOD().fit(X).decision_scores_


def inne(X):
    from pyod.models.inne import INNE

    return INNE(random_state=0).fit(minmax_scale(X)).decision_scores_


def glosh(X):
    from hdbscan import HDBSCAN

    fitted = HDBSCAN(15, algorithm="generic").fit(scale(X))
    return np.nan_to_num(fitted.outlier_scores_)


def detect_with(*voters):
    return lambda X: hcvote.detect(X, modes=voters).scores


def vote_with(*voters):
    return lambda X: hcvote.vote(X, per_mode=len(X) // 10, modes=voters).scores


FULL_SIZE = {
    "detect": detect_with(*hcvote.MODES),
    "IsolationForest": lambda X: -IsolationForest(random_state=0).fit(X).score_samples(X),
}
PEERS = {
    **FULL_SIZE,
    "kNN 5": lambda X: knn(scale(X), 5),
    "kNN 50": lambda X: knn(minmax_scale(X), 50),
    "LOF": lambda X: lof(scale(X)),
    "ECOD": ecod,
    "MCD": mcd,
    "INNE": inne,
    "GLOSH": glosh,
    "vote": vote_with(*hcvote.MODES),
}
HANDS = {
    "detect": FULL_SIZE["detect"],
    "trees of all rows": lambda X: hcvote.detect(X, sample_size=100_000).scores,
}
VOTERS = {
    f"{name}, {label}": ballot(*voters)
    for name, ballot in (("detect", detect_with), ("vote", vote_with))
    for label, voters in (
        ("trees", hcvote.MODES),
        ("trees and others", (*hcvote.MODES, lof, k_means, mixture)),
        ("others", (lof, k_means, mixture)),
    )
}


def measure(detector, X, y):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # peers warn of copies and singular covariances
        scores = detector(X)
    return roc_auc_score(y, scores), average_precision_score(y, scores)


def cells(measures):
    return [f"{auc:.3f} / {precision:.3f}" for auc, precision in measures]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--voters", action="store_true")
    parser.add_argument("--hands", action="store_true")
    parser.add_argument("--seed", type=int, default=0, help="picks the 2,000 rows")
    parser.add_argument("--only", nargs="+", metavar="DETECTOR")
    options = parser.parse_args()
    detectors = FULL_SIZE if options.full else VOTERS if options.voters else PEERS
    detectors = HANDS if options.hands and not options.full else detectors
    detectors = {name: detectors[name] for name in options.only or detectors}
    if not (
        files := sorted(options.folder.glob("*.npz"), key=lambda p: p.stem.split("_")[-1].lower())
    ):
        parser.error(f"{options.folder} holds no .npz files")

    print_header("ROC AUC / average precision", *detectors)
    table = []
    for path in files:
        with np.load(path) as data:
            X, y = data["X"].astype(float), data["y"].astype(int)
        if not options.full:
            X, y = cut(X, y, options.seed)
        elif len(y) <= ROWS:
            continue
        table.append([measure(detector, X, y) for detector in detectors.values()])
        print_row(path.stem.split("_")[-1], *cells(table[-1]))
    print_row("**mean**", *cells(np.mean(table, axis=0)))


if __name__ == "__main__":
    main()
