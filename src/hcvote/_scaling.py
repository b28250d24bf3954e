"""Exact rescaling, for sums of squares that would overflow or underflow."""

import numpy as np

from ._types import Floats

_SAFE_EXPONENT = 400  # 2**400 can be squared and summed


def tamed(values: Floats, axis: int | None = None) -> tuple[Floats, Floats]:
    """`values` times a power of two that makes their squares safe, and that power.

    Slices along `axis` are scaled separately. Ordinary values are returned as they are.
    """
    peak = np.maximum(values.max(axis, keepdims=True), -values.min(axis, keepdims=True))
    exponent = np.frexp(peak)[1]
    wild = np.abs(exponent) > _SAFE_EXPONENT
    if not wild.any():
        return values, np.ones(peak.shape)
    factor = np.ldexp(1.0, np.where(wild, np.minimum(_SAFE_EXPONENT - exponent, 1000), 0))
    return values * factor, factor
