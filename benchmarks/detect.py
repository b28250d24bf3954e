"""The speed and memory of `detect`, beside IsolationForest's fit and score on equal threads.

python benchmarks/detect.py [--threads N] [--adbench FOLDER] [CASE ...]
python benchmarks/detect.py --growth   ten times the rows
python benchmarks/detect.py --dask     Parquet files larger than the workers' memory
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import added_memory, duration, print_header, print_row, race

import hcvote

SHAPES = [(1_000_000, 10), (100_000, 100), (10_000, 10), (1000, 10), (100, 4)]
SHAPES += [(2000, 100), (2000, 1000), (500, 1000), (60, 20_000)]
WORKERS, WORKER_BYTES, FILES, FILE_ROWS = 2, 600_000_000, 144, 62_500


def gaussian(rows, columns, seed=0):
    """Unclustered rows, the worst case for a neighbour search. The first is an outlier."""
    X = np.random.default_rng(seed).normal(size=(rows, columns))
    X[0] += 9
    return X


def cases(folder):
    for rows, columns in SHAPES:
        yield f"{rows}x{columns}", lambda shape=(rows, columns): gaussian(*shape)
    for name in ("10_cover", "16_http") if folder else ():
        yield name, lambda name=name: np.load(folder / f"{name}.npz")["X"].astype(float)


def compare(X, threads):
    from joblib import parallel_config
    from sklearn.ensemble import IsolationForest

    def forest():
        with parallel_config("threading", n_jobs=threads):  # scoring ignores the estimator's n_jobs
            return IsolationForest(n_jobs=threads, random_state=0).fit(X).score_samples(X)

    (ours, theirs), (result, _) = race(lambda: hcvote.detect(X, n_jobs=threads), forest)
    assert len(result.outliers) > 0
    return duration(ours), duration(theirs), f"{theirs / ours:.1f}"


def growth(threads):
    print_header("Rows of 10 columns", "Time", "Added memory")
    for rows in (300_000, 3_000_000):
        X = gaussian(rows, 10)
        (seconds,), _ = race(lambda X=X: hcvote.detect(X, n_jobs=threads))
        print_row(f"{rows:,}", duration(seconds), f"{added_memory(hcvote.detect, X) / 1e6:.0f} MB")


def beyond_memory():
    import dask.dataframe as dd
    import pandas as pd
    from distributed import Client, LocalCluster

    settings = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": WORKER_BYTES}
    with tempfile.TemporaryDirectory() as folder:
        for file in range(FILES):
            frame = pd.DataFrame(gaussian(FILE_ROWS, 1, file) + np.arange(20))
            frame += np.random.default_rng(file).uniform(0, 0.1, frame.shape)
            frame.rename(columns=str).to_parquet(f"{folder}/{file:03}.parquet", index=False)
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
        with (
            LocalCluster(n_workers=WORKERS, threads_per_worker=1, **settings) as cluster,
            Client(cluster),
        ):
            start = time.perf_counter()
            result = hcvote.detect(dd.read_parquet(folder))
            seconds = time.perf_counter() - start
    assert result.mask[::FILE_ROWS].all()
    print(
        f"{len(result.scores):,} rows of 20 columns, {size / 1e6:,.0f} MB of Parquet, "
        f"{WORKERS} workers of {WORKER_BYTES / 1e6:.0f} MB: {duration(seconds)}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("only", nargs="*", metavar="CASE")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--adbench", type=Path, metavar="FOLDER")
    parser.add_argument("--growth", action="store_true")
    parser.add_argument("--dask", action="store_true")
    options = parser.parse_args()
    if options.growth:
        growth(options.threads)
    elif options.dask:
        beyond_memory()
    else:
        print_header("Input", "detect", "IsolationForest", "Ratio")
        for name, make in cases(options.adbench):
            if name in options.only or not options.only:
                print_row(name, *compare(make(), options.threads))


if __name__ == "__main__":
    main()
