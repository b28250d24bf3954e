"""A mode is a linkage method with a metric."""

from dataclasses import dataclass
from typing import Any

from .._arguments import check_choice
from .metrics import PAPER_METRICS, Metric, check_metric, metric_name

METHODS = ("single", "complete", "average", "weighted", "ward")


@dataclass(frozen=True)
class Mode:
    """One way to cluster: a linkage method and a metric, with `p` for "minkowski".

    >>> Mode("average", "l4").name
    'average-l4'
    """

    method: str
    metric: Metric
    p: float | None = None

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_metric(self.metric, self.p)
        if self.method == "ward" and self.metric not in ("euclidean", "precomputed"):
            raise ValueError(
                f"ward needs the metric 'euclidean', got {metric_name(self.metric, self.p)!r}"
            )

    @property
    def name(self) -> str:
        """The method and the metric, joined by a hyphen."""
        return f"{self.method}-{metric_name(self.metric, self.p)}"


MODES = tuple(Mode(method, metric) for metric in PAPER_METRICS for method in METHODS[:3])


def as_mode(mode: Any) -> Mode:
    """A Mode, or the one with a name like "average-l4"."""
    if isinstance(mode, Mode):
        return mode
    if isinstance(mode, str) and "-" in mode:
        method, _, metric = mode.partition("-")
        return Mode(method, metric)
    raise TypeError(f"a mode is a Mode(method, metric) or a name like 'average-l4', got {mode!r}")
