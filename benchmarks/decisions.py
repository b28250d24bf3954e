"""How often `detect` flags clean rows, and how often it finds a planted one.

python benchmarks/decisions.py [SEED]
"""

import sys

import numpy as np
from timing import print_header, print_row

import hcvote

TABLES = {40: 60, 150: 16, 600: 6}  # rows: tables for each number of columns
COLUMNS = (1, 2, 4, 12)

# Each family draws a table whose groups have a spread of about 1.
FAMILIES = {
    "Gaussian": lambda rng, n, d: rng.normal(size=(n, d)),
    "uniform": lambda rng, n, d: rng.uniform(-1.7, 1.7, (n, d)),
    "three clusters": lambda rng, n, d: (
        rng.uniform(-10, 10, (3, d))[rng.integers(3, size=n)] + rng.normal(size=(n, d))
    ),
    "rounded": lambda rng, n, d: rng.normal(0, 1.5, (n, d)).round() / 1.5,
    "Gaussian and a flag": lambda rng, n, d: np.c_[rng.normal(size=(n, d)), rng.random(n) < 1 / 7],
}
SKEWED = {
    "log-normal, σ = 1": lambda rng, n, d: rng.lognormal(0, 1, (n, d)),
    "log-normal, σ = 2": lambda rng, n, d: rng.lognormal(0, 2, (n, d)),
    "70% zeros": lambda rng, n, d: rng.lognormal(0, 1, (n, d)) * (rng.random((n, d)) < 0.3),
    "90% zeros": lambda rng, n, d: rng.lognormal(0, 1, (n, d)) * (rng.random((n, d)) < 0.1),
}


def beyond_the_edge(rng, X, d):
    """A row 6 + sqrt(d) beyond the outermost one, in a random direction."""
    direction = np.zeros(X.shape[1])
    direction[:d] = rng.normal(size=d)
    direction /= np.linalg.norm(direction)
    return X[(X @ direction).argmax()] + (6 + np.sqrt(d)) * direction


def thousandfold(rng, X, d):
    """An ordinary row, but for one value 1,000 times its column's 99th percentile."""
    row = X[0].copy()
    row[0] = 1000 * (np.quantile(X[:, 0], 0.99) or 1)
    return row


def rates(rng, draw, plant, n, d):
    """The share of clean rows flagged and of planted rows found, in percent."""
    flagged, found = [], []
    for _ in range(TABLES[n]):
        X = draw(rng, n, d)
        units = 10 ** rng.uniform(-6, 6, X.shape[1])
        flagged.append(hcvote.detect(X * units).mask.mean())
        found.append(hcvote.detect(np.vstack((X, plant(rng, X, d))) * units).mask[-1])
    return 100 * np.mean(flagged), 100 * np.mean(found)


def report(rng, families, plant):
    print_header("Family", *(f"{n} rows" for n in TABLES), "Worst shape", "Planted rows found")
    measured = np.array(
        [
            [[rates(rng, draw, plant, n, d) for d in COLUMNS] for n in TABLES]
            for draw in families.values()
        ]
    )
    for name, own in (*zip(families, measured[:, None], strict=True), ("**all**", measured)):
        flagged, found = own[..., 0], own[..., 1]
        cells = (f"{rate:.2f}%" for rate in (*flagged.mean(axis=(0, 2)), flagged.max()))
        print_row(name, *cells, f"{found.mean():.1f}%")


def report_tiny(rng):
    """The share of clean Gaussian tables with an alarm."""
    sizes = (3, 4, 5, 6, 8, 10, 15)
    print_header("Rows", *sizes)
    for d in (1, 3, 10):
        alarms = [
            [hcvote.detect(X).mask.any() for X in rng.normal(size=(1000, n, d))] for n in sizes
        ]
        print_row(f"{d} column{'s' * (d > 1)}", *map("{:.1%}".format, np.mean(alarms, axis=1)))


def report_wide(rng):
    """Tables of 2,000 rows, which are dealt into hands unless the sample size is raised."""
    print_header("Family", "Clean rows flagged", "with no hands", "Planted found", "with no hands")
    for name, draw in (FAMILIES | SKEWED).items():
        measured = []
        for d in (20, 20, 100, 100, 500):
            X = draw(rng, 1990, d)
            plant = thousandfold if name in SKEWED else beyond_the_edge
            X = np.vstack((X, *(plant(rng, np.roll(X, i, axis=0), d) for i in range(10))))
            masks = [hcvote.detect(X, sample_size=size).mask for size in (2048, 100_000)]
            measured.append([mask[rows].mean() for rows in np.s_[:-10, -10:] for mask in masks])
        print_row(name, *(f"{rate:.2%}" for rate in np.mean(measured, axis=0)))


if __name__ == "__main__":
    generator = np.random.default_rng(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
    report(generator, FAMILIES, beyond_the_edge)
    report(generator, SKEWED, thousandfold)
    report_tiny(generator)
    report_wide(generator)
