"""How much each call gains from more threads, up to all the cores that this process may use."""

import argparse
import os
from functools import partial

from inputs import blobs, gaussian, uniform
from timing import duration, print_header, print_row, race

import hcvote
from hcvote import neighbors

CALLS = {
    "vote": hcvote.vote,
    "pdist": hcvote.pdist,
    "detect": hcvote.detect,
    "knn": neighbors.knn,
    "lof": neighbors.lof,
    **{
        method: partial(hcvote.linkage, method=method)
        for method in ("single", "complete", "average", "ward")
    },
}
CASES = [
    ("vote", blobs, 200, 2),
    ("vote", gaussian, 700, 20),
    ("vote", blobs, 2000, 8),
    ("vote", blobs, 10_000, 2),
    ("vote", blobs, 3000, 160),
    ("vote", gaussian, 6000, 32),
    ("single", uniform, 1_000_000, 2),
    ("single", uniform, 300_000, 4),
    ("complete", uniform, 300_000, 2),
    ("average", uniform, 50_000, 2),
    ("average", gaussian, 5000, 200),
    ("ward", uniform, 300_000, 4),
    ("ward", gaussian, 8000, 40),
    ("pdist", gaussian, 5000, 100),
    ("detect", blobs, 1000, 10),
    ("detect", blobs, 1_000_000, 10),
    ("knn", blobs, 3000, 10),
    ("knn", uniform, 1_000_000, 3),
    ("lof", gaussian, 20_000, 50),
]


def main():
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", nargs="+", choices=CALLS, default=list(CALLS))
    parser.add_argument("--budget", type=float, default=2, help="seconds for each time")
    args = parser.parse_args()
    counts = sorted({2**power for power in range(cores.bit_length())} | {cores})
    print_header("Call", "Input", "One thread", *(f"Gain on {count}" for count in counts[1:]))
    for name, make, n, columns in CASES:
        if name in args.calls:
            call = partial(CALLS[name], make(n, columns))
            times, _ = race(*(partial(call, n_jobs=count) for count in counts), budget=args.budget)
            gains = (f"{times[0] / seconds:.2f}" for seconds in times[1:])
            print_row(name, f"{make.__name__} {n:,} × {columns}", duration(times[0]), *gains)


if __name__ == "__main__":
    main()
