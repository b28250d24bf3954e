"""Large inputs: time, peak memory and growth. Linux only."""

import argparse
import multiprocessing
import time
from functools import partial
from itertools import product

import numpy as np
from inputs import blobs, gaussian, uniform
from timing import duration, peak_memory, print_header, print_row, race

import hcvote


def square_roots(n, _):
    return np.sqrt(np.arange(1.0, n + 1))


def all_equal(n, columns):
    return np.ones((n, columns))


def geometric(n, _):
    return np.geomspace(1e-30, 1e30, n)


def lattice(n, _):
    side = round(n**0.5)
    return np.indices((side, side)).reshape(2, -1).T - side // 2


def one_hot(n, columns):
    rng = np.random.default_rng(0)
    return np.hstack([np.eye(10)[rng.integers(10, size=n)] for _ in range(columns // 10)])


def _measure(call, make, shape):
    X, start = make(*shape), time.perf_counter()
    call(X)
    return time.perf_counter() - start, peak_memory()


def alone(call, make, *shape):
    """The seconds that a call takes in a fresh process, and that whole process's peak bytes."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_measure, (call, make, shape))


def tree(method, threads=1):
    return partial(hcvote.build_tree, method=method, n_jobs=threads)


def report(label, seconds, peak, *more):
    print_row(label, duration(seconds), f"{peak / 1e6:,.0f}", *more)


def single():
    import quitefastmst

    print_header("1,000,000 rows", "Threads", "`linkage`", "quitefastmst", "Ratio")
    for make in (uniform, blobs):
        for columns, threads in [(2, 1), (2, 2), (3, 2), (4, 2), (5, 2)]:
            X = make(1_000_000, columns)
            quitefastmst.omp_set_num_threads(threads)
            ours = partial(hcvote.linkage, X, n_jobs=threads)
            times, (Z, (lengths, _)) = race(ours, partial(quitefastmst.mst_euclid, X), budget=6)
            assert np.allclose(Z[:, 2], lengths, rtol=1e-12)
            ratio = f"{times[1] / times[0]:.2f}"
            print_row(f"{make.__name__} × {columns}", threads, *map(duration, times), ratio)


def growth():
    print_header("1,000,000 × 2", "One thread", "Peak MB", "Exponent from 100,000")
    for method, make in product(("complete", "ward"), (uniform, blobs)):
        small, large = (alone(tree(method), make, n, 2) for n in (100_000, 1_000_000))
        report(f"{method}, {make.__name__}", *large, f"{np.log10(large[0] / small[0]):.2f}")


def average():
    print_header("Average", "One thread", "Peak MB")
    report("blobs 100,000 × 2", *alone(tree("average"), blobs, 100_000, 2))
    report("square roots of 1 to 50,000", *alone(tree("average"), square_roots, 50_000, 1))


def million():
    print_header("Average", "One thread", "Peak MB")
    report("uniform 1,000,000 × 2", *alone(tree("average"), uniform, 1_000_000, 2))


def vote():
    import peers

    peers.pipeline(blobs(20, 2), 1)  # compiles
    print_header("Two threads", "Time", "Peak MB")
    report("`vote`, blobs 100,000 × 2", *alone(partial(hcvote.vote, n_jobs=2), blobs, 100_000, 2))
    report("Peer, blobs 20,000 × 2", *alone(partial(peers.pipeline, threads=2), blobs, 20_000, 2))


def awkward():
    print_header("`vote`, two threads", "Time", "Peak MB", "A tenth of the size")
    for make, small, large in [
        (all_equal, (100_000, 10), (1_000_000, 10)),
        (geometric, (3000, 1), (30_000, 1)),
        (lattice, (3000, 2), (30_000, 2)),
        (one_hot, (1000, 50), (10_000, 50)),
        (gaussian, (10, 10_000), (10, 100_000)),
    ]:
        tenth, whole = (alone(partial(hcvote.vote, n_jobs=2), make, *s) for s in (small, large))
        label = "{} {:,} × {:,}".format(make.__name__, *large)
        report(label, *whole, f"{duration(tenth[0])}, {tenth[1] / 1e6:,.0f} MB")


if __name__ == "__main__":
    parts = {f.__name__: f for f in (single, growth, average, vote, awkward, million)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    for part in parser.parse_args().parts:
        parts[part]()
