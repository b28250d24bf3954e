"""The command and the plots: python benchmarks/command.py [large] [files] [commands] [plots]"""

import gc
import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from matplotlib.figure import Figure
from timing import duration, print_header, print_row, race

import hcvote
from hcvote import plot

# What an analyst would write instead, as a whole process too.
PEER = """
import sys, pandas, sklearn.ensemble
table = pandas.read_csv(sys.argv[1]).select_dtypes("number")
print(table[sklearn.ensemble.IsolationForest().fit_predict(table) < 0])
"""


def readings(n, columns=10, digits=None):
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, columns)) + 4 * rng.normal(size=(3, columns))[rng.integers(3, size=n)]
    X[:3] += 40 * rng.normal(size=(3, columns))
    return pd.DataFrame(X if digits is None else X.round(digits)).add_prefix("x")


def write_csv(frame, path):
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.Table.from_pandas(frame), path, options)
    return path


def process(*arguments):
    words = [sys.executable, *map(str, arguments)]
    return lambda: subprocess.run(words, check=True, capture_output=True, text=True).stdout


def command(*arguments):
    return process("-m", "hcvote", *arguments)


def large(folder):
    print_header("1,000,000 x 10 as CSV", "command", "`detect` on the array", "ratio")
    for name, digits in ("4 decimals", 4), ("17 digits", None):
        frame = readings(1_000_000, digits=digits)
        X, path = np.ascontiguousarray(frame), write_csv(frame, folder / "large.csv")
        (whole, alone), (text, result) = race(
            command("detect", path), lambda X=X: hcvote.detect(X), budget=6
        )
        assert text.startswith(f"{len(result.outliers):,} outliers")
        size = f"{name}, {path.stat().st_size / 1e6:.0f} MB"
        print_row(size, duration(whole), duration(alone), f"{whole / alone:.2f}")


def files(folder):
    frame = readings(100_000, digits=4)
    plain = write_csv(frame, folder / "plain.csv")
    german = plain.read_bytes().replace(b",", b";").replace(b".", b",")
    (folder / "german.csv").write_bytes(b"Titel\n\n" + german + b"Quelle: das Labor im Haus\n")
    frame.to_parquet(folder / "table.parquet")
    np.save(folder / "array.npy", frame.to_numpy())
    frame[:10_000].to_excel(folder / "book.xlsx", index=False)
    write_csv(readings(10, 10_000, 4), folder / "wide.csv")
    write_csv(readings(300, 3000, 0), folder / "counts.csv")
    print_header("`hcvote detect` on", "time", "with `--clean`")
    for name, file in {
        "CSV, 100,000 x 10": "plain.csv",
        "the same with a title, decimal commas and a footnote": "german.csv",
        "the same as Parquet": "table.parquet",
        "the same as .npy": "array.npy",
        "xlsx, 10,000 x 10": "book.xlsx",
        "CSV, 10 x 10,000": "wide.csv",
        "CSV of whole numbers, 300 x 3,000": "counts.csv",
    }.items():
        cleaning = command("detect", folder / file, "--clean", folder / f"kept-{file}")
        times, _ = race(command("detect", folder / file), cleaning)
        print_row(name, *map(duration, times))


def commands(folder):
    print_header("Whole process", "200 x 10", "10,000 x 10")
    paths = []
    for n in 200, 10_000:
        rows = np.arange(n)
        frame = readings(n, digits=4).assign(batch=[f"b{row // 10}" for row in rows])
        frame = frame.assign(place=[f"p{row % 10}" for row in rows])
        paths.append(write_csv(frame, folder / f"{n}.csv"))
    for name, make in {
        "`--help`": lambda path: command("--help"),
        "`detect`": lambda path: command("detect", path),
        "pandas and IsolationForest": lambda path: process("-c", PEER, path),
        "`detect --report`": lambda path: command("detect", path, "--report", folder / "r.html"),
        "`vote`": lambda path: command("vote", path),
        "`cluster`": lambda path: command("cluster", path, "--clusters", 3),
        "`test --by`": lambda path: command("test", path, "--column", "x0", "--by", "batch"),
        "`cube`": lambda path: command(
            "cube", path, "--dimensions", "batch,place", "--measure", "x0", "--fit", "additive"
        ),
    }.items():
        print_row(name, *map(duration, race(*map(make, paths))[0]))


def plots(folder):
    def rendered(draw):
        figure = Figure(layout="constrained")
        draw(figure.add_subplot())
        figure.savefig(io.BytesIO(), format="png")

    def figures(n):
        X = readings(n, 3)
        result, tree = hcvote.detect(X), hcvote.build_tree(X)
        return {
            "empty axes": lambda ax: None,
            "`dendrogram`": lambda ax: plot.dendrogram(tree, outliers=result.outliers, ax=ax),
            "`clusters`": lambda ax: plot.clusters(X, tree.cut(6), ax=ax),
            "`votes`": lambda ax: plot.votes(X, result, ax=ax),
            "`columns`": lambda ax: plot.columns(X, result, ax=ax),
            "`scores`": lambda ax: plot.scores(result, ax=ax),
            "`ballots`": lambda ax: plot.ballots(result, ax=ax),
        }

    print_header("Drawn and saved as PNG", "200 rows", "100,000 rows")
    few, many = figures(200), figures(100_000)
    for name in few:
        gc.collect()
        times, _ = race(
            *(lambda draw=each[name]: rendered(draw) for each in (few, many)), budget=0.6
        )
        print_row(name, *map(duration, times))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in large, files, commands, plots:
            if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                part(Path(scratch))
