"""A mode is a linkage method with a metric."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from .._arguments import check_choice
from .metrics import PAPER_METRICS, Metric, check_metric, metric_name

METHODS = ("single", "complete", "average", "weighted", "ward")

_RELATIVE_COST: dict[Metric, float] = {"divergence": 2.0, "l4": 1.3, "minkowski": 3.0}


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


class Job(NamedTuple):
    """The modes that share a metric."""

    metric: Metric
    p: float | None
    relative_cost: float
    methods: list[str]
    places: list[int]  # among all the modes


def jobs_for(modes: tuple[Mode, ...]) -> list[Job]:
    """A job for each metric, the costliest first."""
    return _PAPER_JOBS if modes is MODES else _group(modes)


def _group(modes: tuple[Mode, ...]) -> list[Job]:
    jobs: dict[tuple[Metric, float | None], Job] = {}
    for place, mode in enumerate(modes):
        if (key := (mode.metric, mode.p)) not in jobs:
            jobs[key] = Job(*key, _RELATIVE_COST.get(key[0], 1), [], [])
        jobs[key].methods.append(mode.method)
        jobs[key].places.append(place)
    return sorted(jobs.values(), key=lambda job: -job.relative_cost)


_PAPER_JOBS = _group(MODES)
