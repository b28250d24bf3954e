"""Statistical tests for outliers in a sample from a working model."""

from ._cochran import cochran
from ._dixon import dixon
from ._esd import generalized_esd
from ._grubbs import chauvenet, grubbs
from ._inherent import FitResult, inherent
from ._irwin import irwin
from ._mixture import MixtureFit, MixtureResult, mixture
from ._slippage import slippage
from ._tietjen_moore import tietjen_moore
from ._verdicts import TestResult
from ._wilks import wilks

__all__ = [
    "FitResult",
    "MixtureFit",
    "MixtureResult",
    "TestResult",
    "chauvenet",
    "cochran",
    "dixon",
    "generalized_esd",
    "grubbs",
    "inherent",
    "irwin",
    "mixture",
    "slippage",
    "tietjen_moore",
    "wilks",
]
