"""Repeat the experiment of Rybakov and Shumilin (2019), and draw its figures.

python examples/paper.py [FOLDER] [--sets 200]
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import hcvote
from hcvote import datasets, plot

N_CLUSTERS, N_OUTLIERS, PAPER_SETS = 12, 3, 10
METHODS = list(dict.fromkeys(mode.method for mode in hcvote.MODES))
METRICS = list(dict.fromkeys(mode.metric for mode in hcvote.MODES))


def draw(folder, results):
    def save(name):
        plt.savefig(folder / f"{name}.png", dpi=100)
        plt.close()

    _, axs = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")
    examples = {"(x, x)": datasets.balanced_example(), "(x, 2ˣ)": datasets.chain_example()}
    for ax, (title, X) in zip(axs, examples.items(), strict=True):
        plot.dendrogram(hcvote.build_tree(X, "average"), names=range(1, len(X) + 1), ax=ax)
        ax.set_title(title)
    save("examples")

    X, result = datasets.make_discs(seed=0), results[0]
    tree = result.trees["average-euclidean"]
    plot.dendrogram(tree, n_clusters=N_CLUSTERS, outliers=result.outliers)
    save("dendrogram")
    _, (left, right) = plt.subplots(1, 2, figsize=(10, 4.6), layout="constrained")
    plot.clusters(X, tree.cut(N_CLUSTERS), ax=left)
    plot.votes(X, result, ax=right)
    save("points")
    plot.compare_modes(X, N_CLUSTERS)
    save("modes")
    plot.agreement(results[:PAPER_SETS])
    save("agreement")


def rank(results):
    """Print the mean number of winners on a ballot, by linkage and then by metric."""
    agreement = np.array([result.agreement for result in results])
    agreement = agreement.reshape(len(results), len(METRICS), len(METHODS))
    print(f"Winners named, of {N_OUTLIERS}: mean and standard error over {len(results)} sets")
    print_means(METHODS, agreement.mean(axis=1))
    print("Without single linkage:")
    by_metric = agreement[:, :, 1:].mean(axis=2)
    print_means(METRICS, by_metric)

    # The paper judges by ten sets, less the best and the worst. How often does that hold up?
    runs = agreement[: len(results) // PAPER_SETS * PAPER_SETS]
    runs = runs.reshape(-1, PAPER_SETS, len(METRICS), len(METHODS))
    weakest = leading = 0
    for run in runs:
        kept = run[np.argsort(run.sum(axis=(1, 2)), kind="stable")[1:-1]]
        weakest += METHODS[kept.sum(axis=(0, 1)).argmin()] == "single"
        order = np.argsort(-kept[:, :, 1:].sum(axis=(0, 2)), kind="stable")
        leading += {METRICS[place] for place in order[:3]} == {"l4", "euclidean", "cityblock"}
    print(f"In {len(runs)} runs of the paper's procedure:")
    print(f"  single linkage is weakest in {weakest}")
    print(f"  l4, euclidean and cityblock lead, in any order, in {leading}")


def print_means(names, by_set):
    means, errors = by_set.mean(axis=0), by_set.std(axis=0, ddof=1) / np.sqrt(len(by_set))
    for place in np.argsort(-means):
        print(f"  {names[place]:<11} {means[place]:.2f} ± {errors[place]:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, default=Path("figures"))
    parser.add_argument("--sets", type=int, default=200, help="test sets, 10 or more")
    options = parser.parse_args()
    seeds = range(max(options.sets, PAPER_SETS))
    results = [hcvote.vote(datasets.make_discs(seed=seed), N_OUTLIERS) for seed in seeds]
    rank(results)
    options.folder.mkdir(parents=True, exist_ok=True)
    draw(options.folder, results)


if __name__ == "__main__":
    main()
