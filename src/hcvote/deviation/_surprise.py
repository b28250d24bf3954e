"""What a cell of one group-by should hold, and how surprising its value is."""

from dataclasses import dataclass

import numpy as np

from .._batches import equal_sized
from .._runtime import Run
from .._types import Bools, Floats, Ints

FITS = ("robust", "paper", "additive")
_SWEEPS = 10
_SETTLED = 1e-3  # of the residuals' size, the most that a last sweep may move them
_GROSS = 3.5  # in SDs
_EXACT = 1e-9  # relative residuals below this are rounding


@dataclass(frozen=True)
class Surprise:
    """The fit of one group-by. `z` is signed, and NaN for a cell with nothing to compare to."""

    value: Floats
    expected: Floats
    z: Floats
    rho: float  # the variance grows as expected ** rho


def fit_group_by(value: Floats, lines: list[Ints], fit: str, run: Run) -> Surprise:
    """Fit all effects but the highest interaction. `lines` has `Lattice.lines` of each axis."""
    # A dimension with one member says nothing, and sweeping it would explain everything.
    lines = [line for line in lines if line.max() + 1 < len(value)]
    comparable = np.full(len(value), bool(lines))
    for line in lines:
        comparable &= np.bincount(line)[line] > 1
    z = np.full(len(value), np.nan)
    if not comparable.any():
        return Surprise(value, value, z, 0.0)

    if fit == "additive":
        unit = np.abs(value).max() or 1.0
        residual = _residuals(value / unit, lines, fit, run)
        expected = value - residual * unit
        # Beside a large offset real differences are relatively small, so the floor is lower.
        exact = np.abs(residual).max() < 1e-13
        z[comparable], rho = 0.0 if exact else _standardized(residual[comparable]), 0.0
    else:
        logs = np.log(value)
        residual = _residuals(logs, lines, fit, run)
        expected = np.exp(logs - residual)
        z[comparable], rho = _power_law(logs - residual, residual, comparable, fit == "paper")
    return Surprise(value, expected, z, rho)


def _residuals(values: Floats, lines: list[Ints], fit: str, run: Run) -> Floats:
    batches = [cells for line in lines for _, cells in equal_sized(line, int(line.max()) + 1)]
    if fit == "paper" or len(lines) == 1:
        return _swept(values.copy(), batches, 1, 0, run)

    def settled(start: Floats, least_cut: int) -> Floats:
        before = _swept(start.copy(), batches, _SWEEPS - 1, least_cut, run)
        residual = _swept(before.copy(), batches, 1, least_cut, run)
        if _size(residual - before) <= _SETTLED * _size(residual) + 1e-15:
            return residual
        # In a staggered table an effect spreads by only one line in each sweep.
        return _swept(_least_squares(residual, lines, run), batches, _SWEEPS, least_cut, run)

    if not any(3 <= cells.shape[1] < 8 for cells in batches):
        return settled(values, 0)
    # Short lines are not trimmed, so a gross cell would make exceptions of its whole line. Always
    # trimming them doubles the false alarms; so do it only to find such cells and set them aside.
    rough = settled(values, 1)
    gross = rough * (np.abs(rough) > _GROSS * _size(rough))
    return settled(values - gross, 0) + gross


def _swept(residual: Floats, batches: list[Ints], sweeps: int, least_cut: int, run: Run) -> Floats:
    """Take the 75% trimmed mean out of every line, one dimension after another, in place."""
    for _ in range(sweeps):
        for cells in batches:
            block = residual[cells]
            size = cells.shape[1]
            cut = max(size // 8, least_cut * (size > 2))
            middle = np.sort(block, axis=1)[:, cut : size - cut] if cut else block
            block -= np.einsum("ij->i", middle)[:, None] / middle.shape[1]
            residual[cells] = block
            run.tick()
    return residual


def _least_squares(residual: Floats, lines: list[Ints], run: Run) -> Floats:
    """What no effects can explain, by conjugate gradients."""
    counts = [np.bincount(line).clip(1) for line in lines]
    direction, last = np.zeros(len(residual)), 1.0
    for _ in range(4 * sum(map(len, counts))):
        means = [np.bincount(line, residual) / n for line, n in zip(lines, counts, strict=True)]
        slope = sum(float((n * mean * mean).sum()) for n, mean in zip(counts, means, strict=True))
        if slope <= len(residual) * (1e-7 * _size(residual) + 1e-17) ** 2:
            break
        direction *= slope / last
        direction += sum(mean[line] for line, mean in zip(lines, means, strict=True))
        residual, last = residual - slope / (direction * direction).sum() * direction, slope
        run.tick()
    return residual


def _size(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors * errors)))


def _power_law(
    log_expected: Floats, residual: Floats, used: Bools, paper: bool
) -> tuple[Floats, float]:
    """z and rho under a variance of c * expected ** rho, where the paper fixes c at 1."""
    from scipy.optimize import brentq

    logs, residual = log_expected[used], residual[used]
    if np.abs(residual).max() < _EXACT:
        return np.zeros(len(logs)), 0.0
    centred = logs - logs.mean()
    # value - expected, in logs relative to the largest, so that no unit can overflow.
    relative = np.expm1(np.minimum(residual, 700))
    with np.errstate(divide="ignore"):
        log_error = np.log(np.abs(relative)) + logs
    if np.abs(centred).max() < _EXACT:
        return np.copysign(_standardized(np.exp(log_error - log_error.max())), residual), 0.0

    def log_z(rho: float) -> Floats:
        raw = log_error - rho / 2 * logs
        return np.minimum(raw, 300) if paper else raw - raw.max()

    def slope(rho: float) -> float:
        """Of the log-likelihood, up to a positive factor. It changes sign once."""
        squares = np.exp(2 * log_z(rho))
        return float((squares - 1) @ logs if paper else squares @ centred)

    reach = 100 / np.abs(logs).max()
    low, high = (-reach, reach) if paper else (0.0, 2.0)
    rho = low if slope(low) <= 0 else high if slope(high) >= 0 else brentq(slope, low, high)
    z = np.copysign(np.exp(log_z(rho)), residual)
    return z if paper else _standardized(z), rho


def _standardized(errors: Floats) -> Floats:
    return errors / _size(errors)
