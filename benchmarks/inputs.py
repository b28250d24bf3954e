"""Seeded inputs. Real tables come from a folder of ADBench's .npz files."""

from pathlib import Path

import numpy as np


def blobs(n, columns, seed=0):
    """Twelve unit Gaussians with centres uniform in ±10."""
    rng = np.random.default_rng(seed)
    centres = rng.uniform(-10, 10, (12, columns))
    return centres[rng.integers(12, size=n)] + rng.normal(size=(n, columns))


def gaussian(n, columns, seed=0):
    return np.random.default_rng(seed).normal(size=(n, columns))


def uniform(n, columns, seed=0):
    return np.random.default_rng(seed).random((n, columns))


def lognormal(n, columns, seed=0):
    return np.random.default_rng(seed).lognormal(size=(n, columns))


def real_table(folder, name, rows=None, to_unit_range=False):
    """A table, or a seeded sample of its rows."""
    X = np.load(Path(folder) / f"{name}.npz")["X"].astype(float)
    if rows is not None:
        X = X[np.random.default_rng(0).choice(len(X), rows, replace=False)]
    return (X - X.min(axis=0)) / np.ptp(X, axis=0) if to_unit_range else X
