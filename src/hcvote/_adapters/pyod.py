"""`detect` as a PyOD detector."""

from numbers import Real
from typing import Any, Self

from .._detectors.detect import SAMPLE_SIZE
from .._extras import need
from .._types import Floats

_base = need("pyod.models.base", "pyod")


class HCVoteDetector(_base.BaseDetector):  # type: ignore[name-defined]
    """`HCVote` with PyOD's conventions: 1 labels an outlier, and higher scores are more abnormal.

    `contamination` is the share of the training rows to flag, with their ties. The other arguments
    are those of `HCVote`, and `detector_` is the fitted one.

    >>> HCVoteDetector(0.2).fit([[9], [10], [10], [11], [50]]).labels_.tolist()
    [0, 0, 0, 0, 1]
    """

    contamination: Any

    def __init__(
        self,
        contamination: Any = 0.1,
        *,
        scale: bool = True,
        modes: Any = None,
        sample_size: int = SAMPLE_SIZE,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(contamination=contamination)
        self.scale = scale
        self.modes = modes
        self.sample_size = sample_size
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Grow the trees on X, and set `decision_scores_`, `threshold_` and `labels_`."""
        from .sklearn import HCVote

        # PyOD takes all but Python's numbers for an object that finds the cut by itself.
        if by_share := isinstance(self.contamination, Real):
            self.contamination = float(self.contamination)
        settings = self.get_params(deep=False)
        settings["contamination"] = self.contamination if by_share else "auto"
        self.detector_ = HCVote(**settings).fit(X)
        result = self.detector_.result_
        self.decision_scores_ = result.scores
        self._set_n_classes(y)
        self._process_decision_scores()
        if by_share:  # PyOD's own percentile drops the rows that tie at it
            self.threshold_, self.labels_ = result.threshold, result.mask.astype(int)
        return self

    def decision_function(self, X: Any) -> Floats:
        """The scores of `detect`. A row's score does not depend on the others in X."""
        need("sklearn.utils.validation", "pyod").check_is_fitted(self, "detector_")
        return -self.detector_.score_samples(X)
