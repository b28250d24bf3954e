"""Find outliers by the vote of 18 hierarchical clusterings."""

from importlib import import_module

__version__ = "0.1.0"

# Names load on first use, so that `import hcvote` and `hcvote --help` do not wait for NumPy.
_HOMES = {
    "MODES": "._trees.modes",
    "Mode": "._trees.modes",
    "Tree": "._trees.tree",
    "build_tree": "._trees.clustering",
    "linkage": "._trees.clustering",
    "pdist": "._trees.clustering",
    "vote": "._detectors.vote",
    "VoteResult": "._detectors.vote",
    "detect": "._detectors.detect",
    "Detection": "._detectors.model",
    "Model": "._detectors.model",
    "load": "._detectors.model",
    "Voter": "._detectors.voters",
    "HCVote": "._adapters.sklearn",
    "HCVoteDetector": "._adapters.pyod",
    "Result": "._result",
}
_SUBMODULES = ("datasets", "deviation", "neighbors", "plot", "stats")

TYPE_CHECKING = False  # importing typing would take longer than all the rest
if TYPE_CHECKING:
    from ._adapters.pyod import HCVoteDetector as HCVoteDetector
    from ._adapters.sklearn import HCVote as HCVote
    from ._detectors.detect import detect as detect
    from ._detectors.model import Detection as Detection
    from ._detectors.model import Model as Model
    from ._detectors.model import load as load
    from ._detectors.vote import VoteResult as VoteResult
    from ._detectors.vote import vote as vote
    from ._detectors.voters import Voter as Voter
    from ._result import Result as Result
    from ._trees.clustering import build_tree as build_tree
    from ._trees.clustering import linkage as linkage
    from ._trees.clustering import pdist as pdist
    from ._trees.modes import MODES as MODES
    from ._trees.modes import Mode as Mode
    from ._trees.tree import Tree as Tree
else:
    # The adapters need extras, which `from hcvote import *` must not.
    __all__ = [name for name, home in _HOMES.items() if "_adapters" not in home]

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return import_module(f".{name}", __name__)
        if name not in _HOMES:
            raise AttributeError(f"module 'hcvote' has no attribute {name!r}")
        globals()[name] = getattr(import_module(_HOMES[name], __name__), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, *_SUBMODULES, "__version__"]
