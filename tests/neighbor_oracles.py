"""The distance-based methods, straight from their definitions on a square matrix."""

import math
from collections import Counter
from fractions import Fraction

import numpy as np
from scipy.spatial.distance import squareform

import hcvote


def square(X, metric="euclidean", p=None):
    """Ties hang on the last bit, so this takes `pdist`, which has its own tests against SciPy."""
    return squareform(hcvote.pdist(X, metric, p=p))


def k_distances(D, k):
    return np.sort(D, axis=1)[:, k]


def lof(D, k):
    extent = radius = k_distances(D, k)
    if not radius.all():
        past_copies = np.minimum((D == 0).sum(axis=1) + k - 1, len(D) - 1)
        extent = np.where(radius > 0, radius, np.sort(D, axis=1)[np.arange(len(D)), past_copies])
    near = (extent[:, None] >= D) & ~np.eye(len(D), dtype=bool)
    with np.errstate(all="ignore"):
        density = near.sum(axis=1) / (near * np.maximum(D, extent)).sum(axis=1)
        return np.where(radius > 0, near @ density / near.sum(axis=1) / density, 1)


def db(D, p, d):
    """The outliers, and the counts capped at M + 1."""
    n, p = len(D), Fraction(str(p))
    far = (d < D).sum(axis=1)
    return {i for i in range(n) if far[i] >= p * n}, np.minimum(n - far, math.floor(n - n * p) + 1)


def majority(distances, labels, k):
    """The label of most of one row's neighbours, and the share that lack the commonest."""
    near = labels[distances <= np.sort(distances)[k - 1]]
    label, votes = [*Counter(near[near != -1].tolist()).most_common(1), (None, 0)][0]
    return (label if 2 * votes > len(near) else None), 1 - votes / len(near)
