"""The statistical tests and the deviation methods, beside their peers where there are any.

    python benchmarks/classical.py [tests] [groups] [simulated] [esd] [deviation]

Needs the `bench` dependency group. Set OMP_NUM_THREADS=1 to compare on one thread.
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
import scikit_posthocs as posthocs
from scipy import stats as sp
from sklearn.covariance import EmpiricalCovariance
from sklearn.mixture import GaussianMixture
from timing import duration, print_header, print_row, race

from hcvote import deviation, stats
from hcvote.stats import _dixon, _esd, _nulls

rng = np.random.default_rng(7)


def sample(n, outliers=1):
    x = rng.normal(50, 2, n)
    x[rng.choice(n, outliers, replace=False)] += rng.uniform(30, 60, outliers)
    return x


def versus(name, size, ours, peer_name="", peer=None, agree=None):
    seconds, answers = race(*filter(None, (ours, peer)), budget=0.15)
    assert agree is None or agree(*answers), name
    against = [duration(seconds[1]), f"{seconds[1] / seconds[0]:,.1f}x"] if peer else ["", ""]
    print_row(name, size, duration(seconds[0]), peer_name, *against)


def header():
    print_header("Call", "Input", "hcvote", "Peer", "Its time", "Speed-up")


def mahalanobis(X):
    return EmpiricalCovariance().fit(X).mahalanobis(X)


def same_verdict(ours, theirs):
    return ours.rejected == theirs


def tests():
    header()
    for n in (20, 1_000_000):
        x, X = sample(n), rng.normal(size=(n, 5))
        grubbs = partial(posthocs.outliers_grubbs, x, hypo=True)
        versus(
            "grubbs", f"{n:,}", partial(stats.grubbs, x), "scikit-posthocs", grubbs, same_verdict
        )
        versus(
            "wilks",
            f"{n:,} x 5",
            partial(stats.wilks, X),
            "scikit-learn, distances only",
            partial(mahalanobis, X),
            lambda ours, theirs: ours.scores.argmax() == theirs.argmax(),
        )
        versus("chauvenet", f"{n:,}", partial(stats.chauvenet, x))
        versus("cochran", f"{n:,} x 5", partial(stats.cochran, X))
    for n in (20, 5000):
        x = sample(n)
        versus(
            "inherent",
            f"{n:,}",
            partial(stats.inherent, x),
            "SciPy shapiro",
            partial(sp.shapiro, x),
            lambda ours, theirs: np.isclose(ours.statistic, theirs.statistic),
        )


def groups():
    header()
    lots = np.repeat(np.arange(5000), rng.integers(5, 16, 5000))
    table = pd.DataFrame({"lot": rng.permutation(lots).astype(str), "x": sample(len(lots), 500)})
    each_lot = table.groupby("lot", sort=False)["x"]
    size = "5,000 groups of 5 to 15"
    versus(
        "grubbs, by",
        size,
        partial(stats.grubbs, table, by="lot"),
        "pandas and scikit-posthocs",
        lambda: each_lot.apply(lambda x: posthocs.outliers_grubbs(x.to_numpy(), hypo=True)),
        lambda ours, theirs: ours.rejected == theirs.to_dict(),
    )
    versus("dixon, by", size, cold(stats.dixon, table, by="lot"))
    versus("generalized_esd of 2, by", size, cold(stats.generalized_esd, table, 2, by="lot"))


def cold(test, *arguments, **options):
    """A call that finds no null distribution kept from an earlier one."""

    def call():
        for kept in (_nulls._simulated, _esd._tabled_levels, _dixon._series, _dixon._critical):
            kept.cache_clear()
        return test(*arguments, **options)

    return call


def simulated():
    header()
    for n in (20, 10_000):
        x = sample(n, 2)
        peer = partial(posthocs.outliers_tietjen, x, 2, hypo=True)
        ours = cold(stats.tietjen_moore, x, 2)
        versus("tietjen_moore of 2", f"{n:,}", ours, "scikit-posthocs", peer, same_verdict)
        ours = cold(stats.tietjen_moore, x, 2, simulations=10_000)
        versus("the same, 10,000 simulations", f"{n:,}", ours, "scikit-posthocs", peer)
        versus("irwin", f"{n:,}", cold(stats.irwin, x))
    versus("dixon", "20", cold(stats.dixon, sample(20)))
    x = rng.exponential(size=100)
    peer = partial(sp.goodness_of_fit, sp.expon, x, known_params={"loc": 0})
    ours = cold(stats.inherent, x, model="exponential", simulations=9999)
    versus("inherent, exponential", "100", ours, "SciPy goodness_of_fit", peer)
    for n in (50, 100_000):
        x = sample(n, n // 10)
        versus("mixture", f"{n:,}", cold(stats.mixture, x, form="free"))
        fit = partial(GaussianMixture(2, n_init=4, random_state=0).fit, x[:, None])
        ours = partial(stats.mixture, x, form="free")
        versus("mixture, null kept", f"{n:,}", ours, "scikit-learn, 4 starts, no test", fit)


def esd():
    header()
    for n, steps in ((60, 10), (10_000, 100)):
        x = sample(n, steps // 2)
        versus(
            f"generalized_esd of {steps}",
            f"{n:,}",
            partial(stats.generalized_esd, x, steps),
            "scikit-posthocs",
            partial(posthocs.outliers_gesd, x, steps, hypo=True),
            lambda ours, theirs: len(ours.outliers) == theirs.sum(),
        )
    x = sample(20, 2)
    peer = partial(posthocs.outliers_gesd, x, 3, hypo=True)
    ours = partial(stats.generalized_esd, x, 3, calibrate=False)
    with warnings.catch_warnings(action="ignore"):
        versus("generalized_esd of 3, uncalibrated", "20", ours, "scikit-posthocs", peer)
    ours = cold(stats.generalized_esd, x, 3)
    versus("generalized_esd of 3, first call", "20", ours, "scikit-posthocs, uncalibrated", peer)
    ours = cold(stats.generalized_esd, x, 3, alpha=0.01)
    versus("generalized_esd of 3, first call at another alpha", "20", ours)
    x = sample(1_000_000, 1000)
    ours, sort = partial(stats.generalized_esd, x, 1000), partial(np.sort, x)
    found_all = lambda ours, _: len(ours.outliers) == 1000  # noqa: E731
    versus("generalized_esd of 1,000", "1,000,000", ours, "NumPy sort", sort, found_all)


def deviations():
    header()
    for shape in ((8, 12), (100, 100, 100), (10,) * 6):
        axes = dict(zip("abcdef", np.indices(shape).reshape(len(shape), -1), strict=False))
        table = pd.DataFrame({name: axis.astype(str) for name, axis in axes.items()})
        table["y"] = rng.lognormal(5, 0.1, len(table))
        table.loc[77, "y"] *= 5
        ours = partial(deviation.cube_exceptions, table, list(axes), "y", n_jobs=1)
        size = " x ".join(map(str, shape))
        versus("cube_exceptions", size, ours, agree=lambda ours: ours.outliers[0] == 77)
    for n in (100, 1_000_000):
        X, labels = rng.normal(size=(n, 5)), rng.integers(0, 10, n)
        codes = [f"AB-{i % 1000:03}" for i in range(n - 1)] + ["XY_000"]
        versus("cluster_deviation", f"{n:,} x 5", partial(deviation.cluster_deviation, X, labels))
        for kind, items in (("numbers", sample(n)), ("strings", codes)):
            ours = partial(deviation.sequential_exceptions, items)
            versus("sequential_exceptions", f"{n:,} {kind}", ours)


PARTS = {"tests": tests, "groups": groups, "simulated": simulated, "esd": esd}
PARTS["deviation"] = deviations

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
