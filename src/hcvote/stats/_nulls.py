"""Null distributions that have no closed form: by seeded simulation, or by inverting a tail."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .._arguments import check_count
from .._types import Floats
from ._samples import squares, sums

_BLOCK_VALUES = 1 << 16  # replicates are drawn in blocks that stay in cache and let Ctrl-C in
_MIDDLE_DRAWN = 60  # a longer middle of a sample is replaced by its sum and sum of squares
_DEFAULT_VALUES = 4_000_000
_MOST_SIMULATIONS = 10_000_000


@dataclass(frozen=True)
class Null:
    """The sorted replicates of a statistic whose large values reject."""

    replicates: Floats

    def pvalue(self, statistic: Floats) -> Floats:
        """(1 + replicates at least as large) / (1 + replicates)."""
        count = len(self.replicates)
        return (1 + count - np.searchsorted(self.replicates, statistic)) / (count + 1)

    def critical(self, level: float) -> float:
        """A statistic has a p-value below `level` exactly if it exceeds this."""
        count = len(self.replicates)
        allowed = math.ceil(level * (count + 1))
        while allowed / (count + 1) >= level:
            allowed -= 1
        if allowed < 1:
            enough = math.ceil(20 / level)
            more = f", or simulations={enough} or more" * (enough <= _MOST_SIMULATIONS)
            raise ValueError(
                f"{count:,} simulations cannot show a p-value below {level:g}: "
                f"pass a larger alpha{more}"
            )
        return float(self.replicates[-allowed])


@dataclass(frozen=True)
class Simulation:
    """How many replicates to draw, and from which seed."""

    simulations: int | None
    seed: int

    def __post_init__(self) -> None:
        check_count("seed", self.seed, 0)
        if self.simulations is not None:
            check_count("simulations", self.simulations, 100, _MOST_SIMULATIONS)

    def null(self, draw: Callable[..., Floats], width: int, *parameters: Any) -> Null:
        """Collect `draw(rng, count, *parameters)`, whose replicates cost `width` values each."""
        count = self.simulations or min(100_000, max(10_000, _DEFAULT_VALUES // width))
        return _simulated(draw, count, self.seed, width, parameters)


# Nulls depend on sizes and options only, so a run of batches pays for each once.
@lru_cache(maxsize=64)
def _simulated(
    draw: Callable[..., Floats], count: int, seed: int, width: int, parameters: tuple[Any, ...]
) -> Null:
    # A stream of its own: users' data may well come from default_rng(seed) too.
    rng = np.random.default_rng([seed, 0x68637674])
    block = max(1, _BLOCK_VALUES // width)
    parts = [draw(rng, min(block, count - done), *parameters) for done in range(0, count, block)]
    return Null(np.sort(np.concatenate(parts)))


class Ends(NamedTuple):
    """Samples, as their sorted extreme values and a summary of the values between."""

    values: Floats  # samples x (k lowest, then k highest), or all values if there is no middle
    middle_sum: Floats
    middle_squares: Floats

    def total_squares(self, n: int) -> Floats:
        """The sum of squares about the mean."""
        total = sums(self.values) + self.middle_sum
        return squares(self.values) + self.middle_squares - total * total / n


def ends_width(n: int, k: int) -> int:
    """How many values `normal_ends` draws for a sample."""
    return n if n - 2 * k <= _MIDDLE_DRAWN else 2 * k + 8


def normal_ends(rng: np.random.Generator, count: int, n: int, k: int) -> Ends:
    """Standard normal samples of n, at a cost that grows with k and not with n.

    The extremes are exact. Given them, the middle is a truncated normal sample, whose mean and
    variance are drawn from distributions with the right first two moments.
    """
    from scipy.special import ndtri

    m = n - 2 * k
    if m <= _MIDDLE_DRAWN:
        return Ends(np.sort(rng.standard_normal((count, n))), *np.zeros((2, count)))
    # Uniform order statistics are running sums of exponentials over their total.
    tails = rng.standard_exponential((2, count, k)).cumsum(axis=2)
    tails /= (tails[0, :, -1] + tails[1, :, -1] + rng.standard_gamma(m + 1, count))[:, None]
    low, high = ndtri(tails[0]), -ndtri(tails[1, :, ::-1])
    a, b = low[:, -1], high[:, 0]
    mass = math.sqrt(2 * math.pi) * (1 - tails[0, :, -1] - tails[1, :, -1])
    at_a, at_b = np.exp(-a * a / 2) / mass, np.exp(-b * b / 2) / mass
    m1 = at_a - at_b
    m2 = 1 + a * at_a - b * at_b
    m3 = 2 * m1 + a * a * at_a - b * b * at_b
    m4 = 3 * m2 + a * a * a * at_a - b * b * b * at_b
    variance = m2 - m1 * m1
    kurtosis = (m4 - 4 * m1 * m3 + 6 * m1 * m1 * m2 - 3 * (m1 * m1) ** 2) / variance**2
    # In a very thin middle the moments cancel; it is then uniform and counts for nothing.
    variance, kurtosis = np.maximum(variance, 0), np.clip(np.nan_to_num(kurtosis), 1.8, 3)
    mean = m1 + np.sqrt(variance / m) * rng.standard_normal(count)
    shape = m / (kurtosis - (m - 3) / (m - 1))
    about_mean = (m - 1) * variance * rng.standard_gamma(shape) / shape
    return Ends(np.hstack([low, high]), m * mean, about_mean + m * mean * mean)


def invert(tail: Callable[[Floats], Floats], level: float, low: float, high: float) -> float:
    """Where a falling tail probability crosses `level`.

    Narrowing a grid takes fewer calls than a root finder, and spares importing scipy.optimize.
    """
    for _ in range(10):
        grid = np.linspace(low, high, 17)
        above = int(np.count_nonzero(tail(grid[1:-1]) >= level))
        low, high = grid[above], grid[above + 1]
    return float(low + high) / 2


@lru_cache(maxsize=4)
def gauss_legendre(count: int) -> tuple[Floats, Floats]:
    """Nodes and weights for integrating over 0 to 1."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2
