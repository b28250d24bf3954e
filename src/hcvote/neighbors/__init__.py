"""Distance-based outliers: rows with too few neighbours, or with neighbours too far away."""

from ._db import DBResult, db_outliers, suggest_d
from ._disk import DiskResult, db_outliers_on_disk
from ._majority import MajorityResult, no_majority
from ._scores import LOFResult, knn, lof

__all__ = [
    "DBResult",
    "DiskResult",
    "LOFResult",
    "MajorityResult",
    "db_outliers",
    "db_outliers_on_disk",
    "knn",
    "lof",
    "no_majority",
    "suggest_d",
]
