"""Metrics: their names, and how rows become points that the kernels can measure safely."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, TypeGuard

import numpy as np

from .._arguments import check_real
from .._input import Table
from .._kernels import core
from .._types import Floats

Metric: TypeAlias = str | Callable[[Floats], Any]

PAPER_METRICS = ("cityblock", "euclidean", "l4", "chebyshev", "matusita", "divergence")

_F = core.Formula
_FORMULAS = {
    "cityblock": _F.CITYBLOCK,
    "euclidean": _F.EUCLIDEAN,
    "l4": _F.L4,
    "chebyshev": _F.CHEBYSHEV,
    "matusita": _F.EUCLIDEAN,
    "divergence": _F.DIVERGENCE,
    "minkowski": _F.GUARDED_MINKOWSKI,
    "sqeuclidean": _F.SQEUCLIDEAN,
    "cosine": _F.SQEUCLIDEAN,
    "correlation": _F.SQEUCLIDEAN,
}
_MINKOWSKI_CASES = {1: _F.CITYBLOCK, 2: _F.EUCLIDEAN, 4: _F.L4, math.inf: _F.CHEBYSHEV}

# With magnitudes within 2**±limit, a formula's terms neither overflow nor vanish. Beyond that, its
# guarded form and p take over.
_LIMITS = {
    _F.EUCLIDEAN: (440, _F.GUARDED_MINKOWSKI, 2),
    _F.L4: (190, _F.GUARDED_MINKOWSKI, 4),
    _F.DIVERGENCE: (140, _F.GUARDED_DIVERGENCE, 0),
}
_SUMMABLE = 900  # below 2**900, sums over all pairs and columns stay finite


class Space(NamedTuple):
    """Rows under a compiled metric. A kernel's distance, divided by `unit`, is the metric's."""

    points: core.Points
    unit: float


def is_compiled(metric: Metric) -> TypeGuard[str]:
    """Whether the kernels compute this metric. The others come as condensed distances."""
    return isinstance(metric, str) and metric in _FORMULAS


def metric_name(metric: Metric, p: float | None) -> str:
    name = metric if isinstance(metric, str) else getattr(metric, "__name__", type(metric).__name__)
    return name if p is None else f"{name}{p:g}"


def check_metric(metric: Metric, p: float | None) -> None:
    if p is not None and metric != "minkowski":
        raise ValueError(f"p applies only to the metric 'minkowski', got {metric!r}")
    if p is not None and p != math.inf:
        check_real("p", p, above=0)
    if callable(metric) or is_compiled(metric) or metric == "precomputed":
        return
    accepted = f"{', '.join(map(repr, _FORMULAS))}, 'precomputed', a SciPy metric or a function"
    if not isinstance(metric, str):
        raise TypeError(f"metric must be {accepted}; got {metric!r}")
    from scipy.spatial.distance import pdist

    try:
        pdist(np.eye(3)[:, :2], metric)
    except ValueError:
        raise ValueError(f"metric must be {accepted}; got {metric!r}") from None


def check_defined(table: Table, metric: Metric) -> None:
    """Name the first row from which the metric has no distance."""
    if metric == "cosine" and not table.values[:, 0].all():  # a look along each row is slow
        undefined, what = ~table.values.any(axis=1), "all zeros"
    elif metric == "correlation":
        undefined, what = (table.values == table.values[:, :1]).all(axis=1), "constant"
    else:
        return
    if undefined.any():
        row = table.origin.row(int(table.rows[undefined.argmax()]))
        raise ValueError(f"the {metric} distance is undefined for {row}, which is {what}")


def check_no_overflow(greatest: float) -> None:
    """Refuse distances whose greatest, in the metric's own units, is past float64."""
    if greatest == math.inf:
        raise ValueError("the distances overflow float64: divide X by a large number")


def make_space(values: Floats, metric: str, p: float | None = None, packed: bool = True) -> Space:
    """Transform and rescale rows for a compiled metric. Rescaling by a power of four is exact."""
    formula, p, unit = _FORMULAS[metric], p or 2, 1.0
    if metric == "minkowski":
        formula = _MINKOWSKI_CASES.get(p, formula)
    elif metric == "matusita":
        roots = np.abs(values)
        values = np.copysign(np.sqrt(roots, out=roots), values, out=roots)
    elif metric in ("cosine", "correlation"):
        # Between unit vectors 1 - cos is half the squared distance, which is never negative.
        values, unit = _directions(values, centred=metric == "correlation"), 2.0

    least, greatest = core.magnitudes(values)
    low, high = math.frexp(least)[1], math.frexp(greatest)[1]
    shift = min(0, _SUMMABLE - high - (_growth(values.shape[1], p) if p < 1 else 0))
    if formula == _F.SQEUCLIDEAN and 2 * high > _SUMMABLE:
        raise ValueError(f"values as large as {greatest:g} overflow the metric 'sqeuclidean'")
    if formula in _LIMITS:
        limit, guarded, guarded_p = _LIMITS[formula]
        if high - low > 2 * limit - 8:
            formula, p = guarded, guarded_p
        elif max(high, -low) >= limit:
            shift = min(1000, -(low + high) // 2)
    if shift := shift // 2 * 2:
        values, unit = np.ldexp(values, shift), 2.0**shift
    if metric == "divergence":
        unit = math.sqrt(values.shape[1])
    return Space(core.Points(values, formula, p, packed), unit)


def _growth(columns: int, p: float) -> int:
    """The bits by which a Minkowski distance with p below 1 can exceed the gaps in its columns."""
    bits = math.log2(columns) / p
    if bits > _SUMMABLE:
        raise ValueError(
            f"the distances overflow float64 with p={p:g}: "
            f"{columns:,} columns need a p above {math.log2(columns) / _SUMMABLE:.3g}"
        )
    return math.ceil(bits)


def _directions(values: Floats, centred: bool) -> Floats:
    least, greatest = core.magnitudes(values)
    if not 2.0**-400 < least <= greatest < 2.0**400:
        values = np.ldexp(values, -np.frexp(np.abs(values).max(axis=1, keepdims=True))[1])
    if centred:
        values = values - values[:, :1]  # exact for close values, so a large offset loses nothing
        values -= values.mean(axis=1, keepdims=True)
    return values / np.sqrt((values * values).sum(axis=1, keepdims=True))
