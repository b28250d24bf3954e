"""Checks of scalar arguments, with messages that say what was given and what is accepted."""

import math
from collections.abc import Collection
from numbers import Integral, Real


def check_count(name: str, value: object, least: int = 1, most: int | None = None) -> int:
    """Return `value` as an int between `least` and `most`, both included."""
    if isinstance(value, bool) or not isinstance(value, (int, Integral)):
        raise TypeError(f"{name} must be a whole number, got {value!r}")
    count = int(value)
    if count < least or (most is not None and count > most):
        accepted = f"at least {least}" if most is None else f"between {least} and {most}"
        raise ValueError(f"{name} must be {accepted}, got {count}")
    return count


def check_real(
    name: str, value: object, above: float = -math.inf, below: float = math.inf
) -> float:
    """Return `value` as a float strictly between `above` and `below`."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, got {value!r}")
    number = float(value)
    if not above < number < below:
        limits = [f" above {above:g}"] * (above > -math.inf)
        limits += [f" below {below:g}"] * (below < math.inf)
        raise ValueError(f"{name} must be a finite number{' and'.join(limits)}, got {number:g}")
    return number


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")
    return value
