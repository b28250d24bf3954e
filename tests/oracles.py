"""Slow, plain versions of the method, written from its definition and not from the kernels."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

PAPER_METRICS = ["cityblock", "euclidean", "l4", "chebyshev", "matusita", "divergence"]


def condensed(X, metric, p=None):
    X = np.asarray(X, float).reshape(len(X), -1)
    if metric == "l4":
        return pdist(X, "minkowski", p=4)
    if metric == "matusita":
        return pdist(np.sign(X) * np.sqrt(np.abs(X)))
    if metric == "divergence":
        total = np.zeros((len(X), len(X)))
        for x in X.T:
            size = np.abs(x)[:, None] + np.abs(x)
            total += np.divide(x[:, None] - x, size, out=np.zeros_like(size), where=size > 0) ** 2
        return squareform(np.sqrt(total / X.shape[1]))
    return pdist(X, metric, **({} if p is None else {"p": p}))


def replay(Z, distances, method, rtol=1e-11):
    """Assert that every merge of Z joined a closest pair, at that pair's distance."""
    n = len(Z) + 1
    D = squareform(distances)
    np.fill_diagonal(D, np.inf)
    nearest, size, slot = D.min(axis=1), np.ones(n), dict(enumerate(range(n)))
    for step, (left, right, distance, width) in enumerate(Z):
        a, b = slot.pop(int(left)), slot.pop(int(right))
        gap, x, y = D[a, b], D[a].copy(), D[b].copy()
        assert gap <= nearest.min() * (1 + rtol), f"merge {step} skips a closer pair"
        assert abs(distance - gap) <= rtol * gap, f"merge {step} is at the wrong distance"
        assert width == size[a] + size[b]
        if method == "ward":
            squares = (size[a] + size) * x**2 + (size[b] + size) * y**2 - size * gap**2
            row = np.sqrt(np.maximum(squares, 0) / (width + size))
        else:
            row = {
                "single": np.minimum(x, y),
                "complete": np.maximum(x, y),
                "average": (size[a] * x + size[b] * y) / width,
                "weighted": (x + y) / 2,
            }[method]
        row[[a, b]] = np.inf
        D[a] = D[:, a] = row
        D[b] = D[:, b] = np.inf
        size[a], slot[n + step] = width, a
        changed = np.flatnonzero(np.isfinite(nearest) & (np.minimum(x, y) == nearest))
        nearest[changed] = D[changed].min(axis=1)
        nearest[a], nearest[b] = row.min(), np.inf


def naive_ballot(Z, picks, rank):
    """The rows that a tree marks, and each row's lateness. `rank` is the rows' canonical order."""
    n = len(Z) + 1
    rows, height, parent = [{i} for i in range(n)], [1] * n, {}
    for step, (a, b, distance, _) in enumerate(Z):
        a, b = int(a), int(b)
        rows.append(rows[a] | rows[b])
        height.append(max(height[a], height[b]) + (distance > 0))
        parent[a] = parent[b] = n + step
    z = {t: (height[above] - height[t]) / len(rows[t]) for t, above in parent.items()}

    marked, picked = set(), []
    for _ in range(picks):
        free = [
            t
            for t in parent
            if z[t] > 0 and 2 * len(rows[t]) < n and not any(rows[t] <= rows[u] for u in picked)
        ]
        if free:
            picked.append(
                max(
                    free,
                    key=lambda t: (
                        z[t],
                        Z[parent[t] - n, 2],
                        len(rows[t]),
                        -min(rank[row] for row in rows[t]),
                    ),
                )
            )
            marked |= rows[picked[-1]]
    return marked, [max(z[t] for t in parent if row in rows[t]) for row in range(n)]


def awkward_table(rng, n, columns):
    """A random table of one of the kinds that make ties, copies, zeros and mixed signs."""
    shape = (n, columns)
    side = max(2, round(1.2 * n ** (1 / columns)))
    kinds = [
        lambda: rng.integers(side, size=shape) - side // 2,
        lambda: rng.normal(size=shape).round(1),
        lambda: rng.normal(size=shape)[rng.integers(n * 2 // 3 + 1, size=n)],
        lambda: rng.lognormal(size=shape) * (rng.random(shape) < 0.6),
        lambda: (
            rng.normal(size=shape) + 50 * rng.normal(size=(4, columns))[rng.integers(4, size=n)]
        ),
        lambda: 1.7e9 + rng.integers(50 * side, size=shape),
        lambda: rng.standard_cauchy(shape),
    ]
    return kinds[rng.integers(len(kinds))]().astype(float)
