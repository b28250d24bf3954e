"""Voters other than trees: any function that scores rows can stand among the modes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .._input import as_floats
from .._trees.canonical import Leaves
from .._trees.metrics import metric_name
from .._trees.modes import MODES, Mode, as_mode
from .._types import Floats


@dataclass(frozen=True)
class Voter:
    """A function that maps rows by columns to one score a row, higher for more outlying.

    Put it among the `modes` of `vote` or `detect`. A bare function goes by its own name.

    >>> import hcvote
    >>> size = Voter("size", lambda X: abs(X).sum(axis=1))
    >>> hcvote.vote([1, 2, 3, 4, 50], 1, modes=[*hcvote.MODES, size]).votes[4].item()
    19
    """

    name: str
    score: Callable[[Floats], Any] | None = None  # a result or model keeps only the name


AnyVoter: TypeAlias = Mode | Voter


def as_voters(modes: Any) -> tuple[AnyVoter, ...]:
    """One or several modes, names of modes, voters or functions."""
    if modes is MODES:
        return MODES
    given = modes if isinstance(modes, Iterable) and not isinstance(modes, str) else [modes]
    voters = tuple(map(_as_voter, given))
    names = [voter.name for voter in voters]
    if not names:
        raise ValueError("modes must hold at least one mode")
    if len(set(names)) < len(names):
        raise ValueError(
            f"modes must have different names, got {max(names, key=names.count)} twice"
        )
    return voters


def tree_modes(voters: tuple[AnyVoter, ...]) -> tuple[Mode, ...]:
    """Those of the voters that are trees."""
    if voters is MODES:
        return MODES
    return tuple(voter for voter in voters if isinstance(voter, Mode))


def by_name_only(voters: tuple[AnyVoter, ...]) -> tuple[AnyVoter, ...]:
    """The voters without their functions, which need not pickle."""
    return tuple(Voter(voter.name) if isinstance(voter, Voter) else voter for voter in voters)


def leaf_scores(voter: Voter, leaves: Leaves) -> Floats:
    """Let a voter score all rows. Copies share the greatest of their scores."""
    assert voter.score is not None
    rows = leaves.points[leaves.of_row]
    scores = as_floats(voter.score(rows))
    if scores.shape != (len(rows),):
        raise ValueError(
            f"the voter {voter.name} must give one score for each of {len(rows)} rows, "
            f"got shape {scores.shape}"
        )
    if not np.isfinite(scores).all():
        raise ValueError(f"the voter {voter.name} gave a score that is missing or infinite")
    return np.maximum.reduceat(scores[leaves.order], leaves.starts)


def _as_voter(given: Any) -> AnyVoter:
    if isinstance(given, Voter):
        if not callable(given.score):
            raise TypeError(f"the voter {given.name} needs a function, got {given.score!r}")
        return given
    return Voter(metric_name(given, None), given) if callable(given) else as_mode(given)
