"""The 18 trees, as fast as a user can get them from other libraries."""

from concurrent.futures import ThreadPoolExecutor

import fastcluster
import numba
import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist

METHODS = ["single", "complete", "average"]
METRICS = ["divergence", "l4", "matusita", "euclidean", "cityblock", "chebyshev"]  # slowest first


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _pair_loop(columns, divergence):
    """Condensed distances, vectorised across points."""
    k, n = columns.shape
    out, at = np.zeros(n * (n - 1) // 2), 0
    for i in range(n - 1):
        row = out[at : at + n - 1 - i]
        for column in range(k):
            a, others = columns[column, i], columns[column, i + 1 :]
            if divergence:
                for j in range(len(row)):
                    ratio = (a - others[j]) / max(abs(a) + abs(others[j]), 1e-300)
                    row[j] += ratio * ratio
            else:
                for j in range(len(row)):
                    square = (a - others[j]) * (a - others[j])
                    row[j] += square * square
        if divergence:
            for j in range(len(row)):
                row[j] = np.sqrt(row[j] / k)
        else:
            for j in range(len(row)):
                row[j] = np.sqrt(np.sqrt(row[j]))
        at += len(row)
    return out


def distances(X, metric):
    if metric in ("l4", "divergence"):
        return _pair_loop(np.ascontiguousarray(X.T), metric == "divergence")
    if metric == "matusita":
        return pdist(np.sign(X) * np.sqrt(np.abs(X)))
    return pdist(X, metric)


def pipeline(X, threads):
    """One condensed matrix a metric, shared by three calls of fastcluster."""
    return _trees(X, threads, distances, fastcluster.linkage)


def plain_scipy(X, threads):
    """SciPy's own linkage and Minkowski distance. It has no divergence, so that stays Numba's."""

    def scipy_distances(X, metric):
        return pdist(X, "minkowski", p=4) if metric == "l4" else distances(X, metric)

    return _trees(X, threads, scipy_distances, linkage)


def _trees(X, threads, measure, cluster):
    def job(metric):
        condensed = measure(X, metric)
        return {f"{method}-{metric}": cluster(condensed, method) for method in METHODS}

    with ThreadPoolExecutor(threads) as pool:
        jobs = list(pool.map(job, METRICS) if threads > 1 else map(job, METRICS))
    return {name: Z for trees in jobs for name, Z in trees.items()}
