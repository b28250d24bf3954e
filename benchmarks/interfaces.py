"""Every public function through each kind of input, on a small and a large table.

The other benchmarks race the peers. This one shows what an interface adds, and fails if a public
name has no entry.
"""

import io
import tempfile
from functools import partial
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from inputs import blobs
from matplotlib.figure import Figure
from timing import duration, print_header, print_row, race

import hcvote
from hcvote import datasets, deviation, neighbors, plot, stats

SHAPES = [(150, 4), (6000, 7)]
KINDS = {
    "array": pd.DataFrame.to_numpy,
    "pandas": pd.DataFrame.copy,
    "Polars": pl.from_pandas,
    "Arrow": pa.Table.from_pandas,
}
timed = set()


def report(name, *calls):
    timed.add(name.partition(",")[0])
    for call in calls:
        call()  # imports, and simulates a null distribution
    print_row(name, *map(duration, race(*calls, budget=0.01)[0]))


def drawn(draw, *arguments):
    figure = Figure()
    where = {"axs": figure.subplots(2, 3)} if draw is plot.compare_modes else {}
    draw(*arguments, **where or {"ax": figure.add_subplot()})
    figure.savefig(io.BytesIO(), format="png")


def of_tables(result, labels):
    return {
        "pdist": hcvote.pdist,
        "linkage": partial(hcvote.linkage, method="average"),
        "build_tree": hcvote.build_tree,
        "vote": hcvote.vote,
        "detect": hcvote.detect,
        "detect, by": partial(hcvote.detect, by=labels),
        "Model.detect": result.model.detect,
        "Result.kept": result.kept,
        "Result.removed": result.removed,
        "HCVote": lambda X: hcvote.HCVote().fit(X).predict(X),
        "HCVoteDetector": lambda X: hcvote.HCVoteDetector().fit(X).predict(X),
        "knn": neighbors.knn,
        "lof": neighbors.lof,
        "db_outliers": partial(neighbors.db_outliers, p=0.99, d=4),
        "db_outliers_on_disk": lambda X: neighbors.db_outliers_on_disk(lambda: [X], 0.99, 4),
        "suggest_d": partial(neighbors.suggest_d, p=0.99, n_outliers=3),
        "no_majority": partial(neighbors.no_majority, labels=labels),
        "wilks": stats.wilks,
        "cochran": stats.cochran,
        "cluster_deviation": partial(deviation.cluster_deviation, labels=labels),
        "sequential_exceptions": deviation.sequential_exceptions,
    }


def of_variables(n):
    """Null distributions are kept after the first call: classical.py times that one."""
    return {
        "grubbs": stats.grubbs,
        "chauvenet": stats.chauvenet,
        "dixon, by": partial(stats.dixon, by=np.arange(n) // 10),
        "irwin": stats.irwin,
        "tietjen_moore": partial(stats.tietjen_moore, k=2),
        "generalized_esd": partial(stats.generalized_esd, max_outliers=5),
        "slippage": partial(stats.slippage, k=2),
        "inherent": stats.inherent,
        "mixture": partial(stats.mixture, simulations=100),
    }


def of_the_rest(frame, result, labels, folder):
    X, path, saved = frame.to_numpy(), folder / "rows.npy", folder / "model.hcvote"
    np.save(path, X)
    long = pd.DataFrame({"a": labels, "b": np.arange(len(X)) // 15, "y": np.exp(X[:, 0] / 9)})
    cube, tree = deviation.cube_exceptions(long, ["a", "b"], "y"), hcvote.build_tree(X)
    return {
        "detect, Dask array": partial(hcvote.detect, da.from_array(X, (2000, -1))),
        "detect, Dask table": partial(hcvote.detect, dd.from_pandas(frame, chunksize=2000)),
        "Detection.explain": result.explain,
        "Detection.decide": partial(result.decide, 10),
        "Result.to_frame": result.to_frame,
        "Model.save": partial(result.model.save, saved),
        "load": partial(hcvote.load, saved),
        "db_outliers_on_disk, .npy": partial(neighbors.db_outliers_on_disk, path, 0.99, 4),
        **{
            f"cube_exceptions, {kind}": partial(deviation.cube_exceptions, make(long), [*"ab"], "y")
            for kind, make in list(KINDS.items())[1:]
        },
        "CubeResult.exceptions": cube.exceptions,
        "CubeView.drill": lambda: cube.view("a").drill("b").to_frame(),
        "make_discs": partial(datasets.make_discs, len(X)),
        "balanced_example": datasets.balanced_example,
        "chain_example": datasets.chain_example,
        "dendrogram": partial(drawn, plot.dendrogram, tree),
        "clusters": partial(drawn, plot.clusters, frame, labels),
        "compare_modes": partial(drawn, plot.compare_modes, frame, 3),
        "votes": partial(drawn, plot.votes, frame, result),
        "columns": partial(drawn, plot.columns, frame, result),
        "scores": partial(drawn, plot.scores, result),
        "ballots": partial(drawn, plot.ballots, result),
        "agreement": partial(drawn, plot.agreement, [result] * 10),
        "cube": partial(drawn, plot.cube, cube),
    }


def main(folder):
    for n, columns in SHAPES:
        X = blobs(n, columns, seed=5)
        X[:3] *= 6
        frame = pd.DataFrame(X).add_prefix("x")
        result, labels = hcvote.detect(frame), np.arange(n) % 3
        print_header(f"{n:,} × {columns}", *KINDS)
        for table, calls in (frame, of_tables(result, labels)), (frame[["x0"]], of_variables(n)):
            for name, call in calls.items():
                report(name, *(partial(call, make(table)) for make in KINDS.values()))
        print_header(f"{n:,} × {columns}", "Time")
        for name, call in of_the_rest(frame, result, labels, folder).items():
            report(name, call)

    modules = hcvote, deviation, neighbors, plot, stats
    functions = {name for module in modules for name in module.__all__ if name.islower()}
    assert functions <= timed, f"not timed: {functions - timed}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
