"""`detect` as a scikit-learn outlier estimator."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from .._arguments import check_real
from .._detectors.detect import SAMPLE_SIZE, detect
from .._detectors.fences import THRESHOLD
from .._extras import need
from .._input import as_floats, is_masked
from .._machine import usable_cores
from .._trees.modes import MODES
from .._types import Floats, Ints

_base = need("sklearn.base", "sklearn")
_validation = need("sklearn.utils.validation", "sklearn")


class HCVote(_base.OutlierMixin, _base.BaseEstimator):  # type: ignore[name-defined]
    """Outlier detection by the vote of hierarchical clusterings. See `hcvote.detect`.

    As everywhere in scikit-learn, -1 labels an outlier and lower scores are more abnormal.

    Args:
        contamination: "auto" lets the vote decide, and it may flag nothing. A share in (0, 0.5]
            sets the cut so that this share of the training rows, and their ties, fall below it.
        threshold, scale, sample_size, n_jobs: As in `detect`.
        modes: As in `detect`; None for `hcvote.MODES`.
        random_state: Picks the sample of a large table. None means 0, so fits always repeat.

    Attributes:
        result_: The `Detection` of the training rows, with `explain()` and `model`.
        offset_: `decision_function` is `score_samples` less this.

    >>> HCVote().fit_predict([[9], [10], [10], [10], [11], [50]]).tolist()
    [1, 1, 1, 1, 1, -1]
    """

    def __init__(
        self,
        contamination: float | str = "auto",
        *,
        threshold: float = THRESHOLD,
        scale: bool = True,
        modes: Any = None,
        sample_size: int = SAMPLE_SIZE,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.contamination = contamination
        self.threshold = threshold
        self.scale = scale
        self.modes = modes
        self.sample_size = sample_size
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Grow the trees on X. `y` is ignored."""
        share = _share(self.contamination)
        values = self._validated(X, ensure_min_samples=3)
        result = detect(
            values,
            threshold=self.threshold,
            scale=self.scale,
            modes=MODES if self.modes is None else self.modes,
            sample_size=self.sample_size,
            seed=_seed(self.random_state),
            n_jobs=_threads(self.n_jobs),
        )
        if share is not None:
            result = result.decide(threshold=_cut(result.scores, share))
        if hasattr(self, "feature_names_in_"):
            names = tuple(self.feature_names_in_)
            origin, model = (
                replace(result.origin, names=names),
                replace(result.model, columns=names),
            )
            result = replace(result, origin=origin, model=model)
        self.result_, self.offset_ = result, -result.threshold
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Ints:
        """Fit, and label each row of X: -1 for an outlier, 1 otherwise."""
        return np.where(self.fit(X).result_.mask, -1, 1)

    def score_samples(self, X: Any) -> Floats:
        """The opposite of `detect`'s scores. A row's score does not depend on the others in X."""
        _validation.check_is_fitted(self)
        values = self._validated(X, reset=False)
        return -self.result_.model.detect(values, n_jobs=_threads(self.n_jobs)).scores

    def decision_function(self, X: Any) -> Floats:
        """Negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Ints:
        """-1 for an outlier, 1 otherwise."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _validated(self, X: Any, **checks: Any) -> Floats:
        X = as_floats(X) if is_masked(X) else X  # scikit-learn would drop the mask
        return _validation.validate_data(self, X, dtype=np.float64, **checks)


def _threads(n_jobs: int | None) -> int | None:
    """As everywhere in scikit-learn, -2 means all cores but one."""
    return max(1, usable_cores() + 1 + n_jobs) if n_jobs and n_jobs < 0 else n_jobs


def _seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.RandomState):
        return random_state.randint(2**31 - 1)
    return 0 if random_state is None else random_state


def _share(contamination: Any) -> float | None:
    if isinstance(contamination, str) and contamination == "auto":
        return None
    if isinstance(contamination, str) or not 0 < check_real("contamination", contamination) <= 0.5:
        raise ValueError(f'contamination must be "auto" or in (0, 0.5], got {contamination!r}')
    return float(contamination)


def _cut(scores: Floats, share: float) -> float:
    """A threshold just under the top `share` of the scores and their ties. It never flags all."""
    ordered = np.sort(scores)
    weakest = ordered[-max(1, round(share * len(scores)))]
    below = ordered[max(0, int(np.searchsorted(ordered, weakest)) - 1)]
    return float(max(below, min(below / 2 + weakest / 2, np.nextafter(weakest, -np.inf))))
