"""Time `pdist`, `linkage`, `Tree` and the import beside their fastest peers, on one thread."""

import subprocess
import sys
from functools import partial

import fastcluster
import numpy as np
import pandas as pd
from inputs import blobs, lognormal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist
from timing import duration, print_header, print_row, race

import hcvote
from hcvote.datasets import make_discs

METHODS = ["single", "complete", "average", "ward"]
SHAPES = [(400, 2), (400, 25), (400, 300), (2500, 3), (2500, 25), (2500, 300), (7000, 12)]


def ratio(ours, *peers, column=slice(None)):
    """The fastest peer's time over ours, once all have given the same answer."""
    times, answers = race(ours, *peers, budget=0.15)
    for answer in answers[1:]:
        assert np.allclose(answers[0][..., column], answer[..., column], rtol=1e-9)
    return f"{min(times[1:]) / times[0]:.1f}"


def linkage_ratio(y, method):
    peers = [fastcluster.linkage, hierarchy.linkage]
    if y.ndim == 2 and method in ("single", "ward") and y.shape[1] < 100:
        peers.append(fastcluster.linkage_vector)
    calls = [partial(hcvote.linkage, n_jobs=1), *peers]
    return ratio(*(partial(call, y, method) for call in calls), column=2)


def race_functions():
    metrics = ["euclidean", "cityblock", "cosine"]
    print_header(
        "Rows × columns",
        f"`pdist`: {', '.join(metrics)}",
        f"From points: {', '.join(METHODS)}",
        "From condensed",
    )
    for i, shape in enumerate(SHAPES):
        X = (blobs, lognormal)[i % 2](*shape, seed=11)
        cells = [
            [ratio(partial(hcvote.pdist, X, m, n_jobs=1), partial(pdist, X, m)) for m in metrics],
            *([linkage_ratio(y, method) for method in METHODS] for y in (X, pdist(X))),
        ]
        print_row("{:,} × {}".format(*shape), *map(", ".join, cells))


def kernel_rates():
    X = blobs(3000, 128)
    terms = len(X) * (len(X) - 1) / 2 * X.shape[1]
    print_header("Metric", "Billions of terms a second")
    for metric in ("cityblock", "euclidean", "l4", "chebyshev", "divergence"):
        (seconds,), _ = race(partial(hcvote.pdist, X, metric, n_jobs=1))
        print_row(metric, f"{terms / seconds / 1e9:.1f}")


def small_things():
    X = make_discs(100_000)
    tree, frame = hcvote.build_tree(X), pd.DataFrame(X)
    Z = tree.to_linkage()

    def python(code):
        return partial(subprocess.run, [sys.executable, "-c", code], check=True)

    print_header("On 100,000 × 2", "Ours", "SciPy")
    for label, *calls in [
        ("`build_tree`, array", partial(hcvote.build_tree, X, n_jobs=1)),
        ("`build_tree`, pandas", partial(hcvote.build_tree, frame, n_jobs=1)),
        ("`Tree.cut`", partial(tree.cut, 12), partial(hierarchy.fcluster, Z, 12, "maxclust")),
        (
            "`Tree.from_linkage`",
            partial(hcvote.Tree.from_linkage, Z),
            partial(hierarchy.to_tree, Z),
        ),
        ("`Tree.to_linkage`", tree.to_linkage),
        ("`Tree.lateness`", tree.lateness),
        ("`Tree.centers`", partial(tree.centers, X)),
        ("`make_discs`", partial(make_discs, len(X))),
        (
            "Start Python and import `linkage`",
            python("from hcvote import linkage"),
            python("from scipy.cluster.hierarchy import linkage"),
        ),
    ]:
        print_row(label, *[*map(duration, race(*calls, budget=0.5)[0]), ""][:2])


if __name__ == "__main__":
    race_functions()
    kernel_rates()
    small_things()
