"""Deviation from one's own cluster."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arguments import check_count, check_real
from .._batches import equal_sized
from .._input import as_table
from .._kernels import core
from .._result import Result, strongest_first
from .._scaling import tamed
from .._types import Floats, Ints, NanPolicy

_SD_PER_MAD = 1.482602218505602
_SD_PER_MEAN_DEVIATION = 1.2533141373155001
_CANDIDATES = 8
_PRIOR_ROWS = 30  # the weight, in rows, of the spread that all clusters share


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ClusterDeviation(Result):
    """How far each row lies from its cluster, as a robust z-score of its distance."""

    distances: Floats  # Euclidean, from the centre that the row was judged by
    clusters: NDArray[Any]  # the label of that centre; None where a row was not scored
    threshold: float | None  # None if a count was asked for

    def _per_row(self) -> dict[str, NDArray[Any]]:
        return {"score": self.scores, "distance": self.distances, "cluster": self.clusters}


def cluster_deviation(
    X: Any,
    labels: Any,
    n_outliers: int | None = None,
    *,
    threshold: float = 3.5,
    min_size: int = 5,
    nan_policy: NanPolicy = "raise",
) -> ClusterDeviation:
    """Find the rows that lie unusually far from the centre of their own cluster.

    A cluster's centre is its median in each column. Its rows' distances from there, on X as given,
    are raised to the power 2/3, which makes them nearly normal in any number of columns, and scored
    by their median and MAD. So a tight cluster and a loose one are each judged by their own spread.

    Clusterers often put an outlier in a cluster of its own, or call it noise. Rows labelled -1 and
    those of clusters smaller than `min_size` are therefore judged by whichever of the eight nearest
    clusters suits them best. This is no significance test: in clean normal clusters the default
    flags about 1 row in 5,000, or 1 in 100 in clusters of five. Cost: a sort of each column.

    Args:
        labels: A label for each row, from `Tree.cut` or any clusterer, or the name of a column of
            X.
        n_outliers: Flag this many of the highest scores, with ties, instead of those above
            `threshold`.

    See Wilson and Hilferty (1931), The distribution of chi-square.

    >>> from hcvote import deviation
    >>> x = [1.0, 1.1, 0.9, 1.2, 0.8, 4.0, 50, 60, 40, 55, 45, 52]
    >>> deviation.cluster_deviation(x, [0] * 6 + [1] * 6).outliers
    array([5])
    """
    threshold = check_real("threshold", threshold)
    min_size = check_count("min_size", min_size, 3)
    if labels is None:
        raise TypeError("labels must give each row's cluster, got None")
    table = as_table(X, nan_policy=nan_policy, min_rows=min_size, by=labels)
    if n_outliers is not None:
        check_count("n_outliers", n_outliers, 0, len(table.rows))
    assert table.grouping is not None
    names, codes = table.grouping
    rows, factor = tamed(table.values)
    sizes = np.bincount(codes + 1, minlength=len(names) + 1)[1:]
    real = (sizes >= min_size) & np.array([name != -1 for name in names], bool)
    if not real.any():
        raise ValueError(
            f"no cluster has min_size={min_size} rows; the largest has fewer, or is noise"
        )

    homes = np.where(np.append(real, False)[codes], codes, -1)
    strays = np.flatnonzero((homes < 0) & (codes >= 0))
    centres, reach, typical, spread = _profiles(rows, homes, len(names))
    scores = (reach - typical[homes]) / spread[homes]
    scores[strays], stray_rows = np.inf, rows[strays]
    for cluster in _nearby(stray_rows, centres, np.flatnonzero(real)):
        there = _reach(stray_rows - centres[cluster])
        score = (there - typical[cluster]) / spread[cluster]
        better = score < scores[strays]
        moved = strays[better]
        scores[moved], reach[moved], homes[moved] = score[better], there[better], cluster[better]

    scores = table.aligned(scores, np.nan)
    if n_outliers is None:
        outliers = strongest_first(scores, scores > threshold)
    else:
        outliers = core.highest(scores, n_outliers)
    lookup = np.fromiter([*names, None], object, len(names) + 1)
    return ClusterDeviation(
        method="Cluster deviation",
        outliers=outliers,
        scores=scores,
        origin=table.origin,
        distances=table.aligned(reach * np.sqrt(reach) / factor.item(), np.nan),
        clusters=lookup[table.aligned(homes, -1)],
        threshold=threshold if n_outliers is None else None,
    )


def _nearby(strays: Floats, centres: Floats, real: Ints) -> Ints:
    """Candidates x strays: the clusters that may judge each row without one."""
    if len(real) <= _CANDIDATES or not len(strays):
        return np.repeat(real[:_CANDIDATES, None], len(strays), axis=1)
    from scipy.spatial import KDTree

    return real[KDTree(centres[real]).query(strays, _CANDIDATES)[1].T]


def _profiles(rows: Floats, homes: Ints, n_clusters: int) -> tuple[Floats, Floats, Floats, Floats]:
    """The centres, each member's reach, and the clusters' median reach and its spread."""
    centres, reach = np.zeros((n_clusters, rows.shape[1])), np.full(len(rows), np.nan)
    typical, spread, sizes = np.zeros((3, n_clusters))
    for clusters, members in equal_sized(homes, n_clusters):
        block = rows.take(members, axis=0)
        centres[clusters] = _median(block.transpose(0, 2, 1))
        block -= centres[clusters, None]
        own = reach[members] = _reach(block)
        typical[clusters] = _median(own)
        deviations = np.abs(own - typical[clusters, None])
        mad = _SD_PER_MAD * _median(deviations)
        # With more than half of the rows equally far the MAD is 0, or a rounding error.
        usable = mad > 1e-9 * typical[clusters]
        spread[clusters] = np.where(usable, mad, _SD_PER_MEAN_DEVIATION * deviations.mean(axis=1))
        sizes[clusters] = members.shape[1]

    # A small cluster's MAD is often far too small by chance. Its median is steadier, so lean on
    # the ratio of the two that the clusters share.
    wide = typical > 0
    if wide.any():
        ratio = _median(np.repeat(spread[wide] / typical[wide], sizes[wide].astype(np.int64)))
        shared = max(ratio, 0.5 / np.sqrt(rows.shape[1])) * typical
        leaning = (sizes * spread + _PRIOR_ROWS * shared) / (sizes + _PRIOR_ROWS)
        spread = np.maximum(spread, leaning)
    # A cluster of copies has no spread: any other row is as far from it as can be told.
    floor = 1e-9 * _reach(np.ptp(rows, axis=0)) or 1.0
    return centres, reach, typical, np.where(spread > 0, spread, floor)


def _reach(offsets: Floats) -> Floats:
    """Distance to the power 2/3."""
    return np.cbrt(np.einsum("...i,...i->...", offsets, offsets))


def _median(values: Floats) -> Floats:
    """Along the last axis. NumPy's own partitions at several places, which is slower than this."""
    ordered = values.copy(order="C")
    ordered.sort()
    size = ordered.shape[-1]
    return (ordered[..., (size - 1) // 2] + ordered[..., size // 2]) / 2
