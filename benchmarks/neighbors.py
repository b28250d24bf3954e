"""Time hcvote.neighbors beside scikit-learn and SciPy, and check the answers that are timed.

python benchmarks/neighbors.py [peers] [extremes] [shapes] [db] [disk] [--threads N] [--rows N ...]
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import cKDTree
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from threadpoolctl import threadpool_limits
from timing import added_memory, duration, print_header, print_row, race

from hcvote import neighbors


def table(n, columns, kind="normal"):
    rng = np.random.default_rng(n + columns)
    X = rng.normal(size=(n, columns))
    if kind == "clusters":
        return X + 5 * rng.normal(size=(10, columns))[rng.integers(10, size=n)]
    if kind == "correlated":
        return X[:, :4] @ rng.normal(size=(min(4, columns), columns)) + 0.05 * X
    if kind == "skewed":
        return np.exp(X) * rng.lognormal(sigma=2, size=columns)
    if kind == "sparse":
        return (X > 1.65).astype(float)
    if kind == "one-hot":
        return np.eye(columns // 4)[rng.integers(columns // 4, size=(n, 4))].reshape(n, -1)
    return X


def peers_of(X, k, threads):
    """For kNN and for LOF, the peers that have a chance on this shape."""

    def scipy_knn():
        return cKDTree(X).query(X, [k + 1], workers=threads)[0][:, 0]

    def scipy_lof():
        distances, near = (part[:, 1:] for part in cKDTree(X).query(X, k + 1, workers=threads))
        reach = np.maximum(distances, distances[:, -1][near]).mean(axis=1)
        return reach * (1 / reach)[near].mean(axis=1)

    def brute_knn():
        search = NearestNeighbors(n_neighbors=k + 1, algorithm="brute").fit(X)
        return search.kneighbors(X)[0][:, -1]

    def brute_lof():
        return -LocalOutlierFactor(k, algorithm="brute").fit(X).negative_outlier_factor_

    n, columns = X.shape
    peers = {}
    if columns <= 10 or n <= 1000 or (columns <= 30 and n <= 3000):
        peers["cKDTree"] = scipy_knn, scipy_lof
    if columns > 5 or n <= 3000:
        peers["scikit-learn"] = brute_knn, brute_lof
    return peers


def against_peers(X, method, k, threads, budget):
    peers = {name: both[method is neighbors.lof] for name, both in peers_of(X, k, threads).items()}
    times, answers = race(
        lambda: method(X, k, n_jobs=threads).scores, *peers.values(), budget=budget
    )
    # Where distances tie, the peers' LOF keeps an arbitrary k of the neighbours.
    for answer in answers[1:] if method is neighbors.knn or (X.round() != X).any() else ():
        assert_allclose(answers[0], answer, rtol=1e-5)
    best = int(np.argmin(times[1:]))
    return duration(times[0]), f"{times[1 + best] / times[0]:.1f}× {list(peers)[best]}"


def peers(options):
    print_header("Rows", "Columns", "kNN, k = 5", "Faster by", "LOF, k = 20", "Faster by")
    for n in options.rows:
        for columns in options.columns:
            X, race_options = table(n, columns, options.kind), (options.threads, options.budget)
            print_row(
                f"{n:,}",
                columns,
                *against_peers(X, neighbors.knn, 5, *race_options),
                *against_peers(X, neighbors.lof, 20, *race_options),
            )


def extremes(options):
    print_header("Rows", "Columns", "Values", "k", "kNN", "Faster by", "LOF", "Faster by")
    cases = [(columns, "normal", k) for k in (1, 150) for columns in (2, 10, 100, 300)]
    cases += [(100, "one-hot", 20), (100, "sparse", 20), (300, "sparse", 20)]
    for columns, kind, k in cases:
        for n in options.rows:
            X, race_options = table(n, columns, kind), (k, options.threads, options.budget)
            knn, lof = (against_peers(X, m, *race_options) for m in (neighbors.knn, neighbors.lof))
            print_row(f"{n:,}", columns, kind, k, *knn, *lof)


def shapes(options):
    rng = np.random.default_rng(0)
    makers = {
        "all rows equal, 10 columns": (100_000, lambda n: np.ones((n, 10))),
        "geometric spacing": (100_000, lambda n: np.geomspace(1e-100, 1e100, n)),
        "integers 0 to 9, 5 columns": (20_000, lambda n: rng.integers(10, size=(n, 5))),
        "one-hot, 4 × 25 columns": (
            2_000,
            lambda n: np.eye(25)[rng.integers(25, size=(n, 4))].reshape(n, -1),
        ),
        "all pairs tied (identity matrix)": (200, np.eye),
        "10 rows, this many columns": (10_000, lambda n: rng.normal(size=(10, n))),
    }
    print_header("Shape", "Size", "kNN", "at 10×", "LOF", "at 10×")
    for name, (n, make) in makers.items():
        tables = make(n), make(10 * n)
        calls = [
            lambda X=X, method=method: method(X, n_jobs=options.threads)
            for method in (neighbors.knn, neighbors.lof)
            for X in tables
        ]
        print_row(name, f"{n:,}", *map(duration, race(*calls, budget=options.budget)[0]))


def db(options):
    algorithms = ["auto", "cell", "index", "nested"]
    print_header("Rows", "Columns", "d", "Outliers", *algorithms, "cKDTree")
    cases = [(n, *shape) for shape in [(2, 0.3), (3, 1)] for n in (100_000, 300_000, 1_000_000)]
    for n, columns, d in [*cases, (20_000, 10, 3.2), (10_000, 100, 13.4)]:
        X, p = table(n, columns), 0.999

        def scipy_db(X=X, d=d, most=n // 1000):
            found = cKDTree(X).query(X, [most + 1], workers=options.threads)[0]
            return found[:, 0] > d

        calls = {
            name: lambda X=X, p=p, d=d, name=name: (
                neighbors.db_outliers(X, p, d, algorithm=name, n_jobs=options.threads).mask
            )
            for name in algorithms
            if not (name == "cell" and columns > 4) and not (name == "nested" and n > 100_000)
        }
        if n <= 100_000 and columns <= 10:
            calls["cKDTree"] = scipy_db
        times, masks = race(*calls.values(), budget=options.budget)
        for mask in masks[1:]:
            assert_array_equal(mask, masks[0])
        shown = dict(zip(calls, map(duration, times), strict=True))
        cells = [shown.get(name, "") for name in [*algorithms, "cKDTree"]]
        print_row(f"{n:,}", columns, d, f"{masks[0].sum():,}", *cells)


def disk(options):
    n, cap, p, d = 20_000_000, 64_000_000, 0.99999, 0.3
    print_header("Rows", "File", "Cap", "Memory added", "Passes", "Outliers", "Time")
    with tempfile.TemporaryDirectory() as folder:
        path, X = Path(folder, "rows.npy"), table(n, 2)
        np.save(path, X)
        expected = neighbors.db_outliers(X, p, d).outliers
        del X
        added = added_memory(under_cap, path, p, d, cap, options.threads)
        with np.load(path.with_suffix(".npz")) as run:
            assert_array_equal(run["outliers"], expected)
            sizes = [f"{size / 1e6:.0f} MB" for size in (path.stat().st_size, cap, added)]
            print_row(f"{n:,}", *sizes, run["passes"], len(expected), duration(run["seconds"]))


def under_cap(path, p, d, cap, threads):
    """The system refuses this process more than `cap` bytes beyond those that it holds now."""
    words = Path("/proc/self/status").read_text().split()
    limit = int(words[words.index("VmData:") + 1]) * 1024 + cap
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    start = time.perf_counter()
    result = neighbors.db_outliers_on_disk(path, p, d, memory_limit=cap, n_jobs=threads)
    seconds = time.perf_counter() - start
    np.savez(path.with_suffix(""), outliers=result.outliers, passes=result.passes, seconds=seconds)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peers, extremes, shapes, db, disk)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rows", type=int, nargs="+", default=[300, 3000, 20_000])
    parser.add_argument("--columns", type=int, nargs="+", default=[2, 3, 10, 30, 100, 300])
    parser.add_argument("--kind", choices=["normal", "clusters", "correlated", "skewed"])
    parser.add_argument("--budget", type=float, default=0.1, help="seconds of repeats for each")
    options = parser.parse_args()
    with threadpool_limits(options.threads):
        for name in options.parts:
            parts[name](options)
