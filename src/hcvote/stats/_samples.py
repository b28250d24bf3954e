"""Reading the values to test, and the arithmetic that the tests share.

`samples` is always a matrix of samples x values, so that one formula serves a single sample, many
groups of equal size and the replicates of a simulation.
"""

from collections.abc import Collection
from typing import Any, Literal, TypeAlias

import numpy as np

from .._arguments import check_choice, check_real
from .._input import Table, as_table
from .._kernels import core
from .._types import Bools, Floats, NanPolicy

Side: TypeAlias = Literal["two-sided", "upper", "lower"]

NORMAL_MODELS = ("normal", "lognormal")
SCALE_MODELS = ("exponential", "gamma")
MODELS = NORMAL_MODELS + SCALE_MODELS
TIED = 1 - 1e-12  # scores in at least this ratio differ by the rounding of a mean


def check_alpha(alpha: float) -> float:
    """Return a significance level as a float."""
    return check_real("alpha", alpha, 0, 1)


def count_tails(side: str) -> int:
    """How many tails `side` tests."""
    return 1 + (check_choice("side", side, ("two-sided", "upper", "lower")) == "two-sided")


def read_variable(x: Any, by: Any, nan_policy: NanPolicy) -> Table:
    """One numeric column, in groups if `by` is given."""
    table = as_table(x, nan_policy=nan_policy, min_rows=0, by=by)
    if table.values.shape[1] > 1:
        names = f" ({', '.join(table.origin.names[:10])})" if table.origin.names else ""
        raise ValueError(
            f"expected one variable, got {table.values.shape[1]} columns{names}: "
            "choose one, or use stats.wilks for several"
        )
    return table


def under_model(
    table: Table, model: str, accepted: Collection[str], shape: float | None = None
) -> Floats:
    """The values to test under a working model: checked, and as logarithms for "lognormal"."""
    check_choice("model", model, accepted)
    if shape is not None:
        check_real("shape", shape, above=0)
        if model != "gamma":
            raise ValueError(f'shape belongs to model="gamma", got model={model!r}')
    values = table.values[:, 0]
    if model == "normal":
        return values
    zero_allowed = model == "exponential" or shape is not None
    if (outside := values < 0 if zero_allowed else values <= 0).any():
        first = int(outside.argmax())
        raise ValueError(
            f"the {model} model needs values {'of 0 or more' if zero_allowed else 'above 0'}, "
            f"but {table.origin.row(int(table.rows[first]))} is {values[first]:g}"
        )
    return np.log(values) if model == "lognormal" else values


def titled(name: str, model: str, side: str = "two-sided") -> str:
    """A test's name, with the options that are not the usual ones."""
    options = [side] * (side != "two-sided") + [f"{model} model"] * (model != "normal")
    return f"{name} ({', '.join(options)})" if options else name


def sums(samples: Floats) -> Floats:
    """Of each sample. `sum` is several times slower on short rows."""
    return np.einsum("ij->i", samples)


def squares(samples: Floats) -> Floats:
    """Each sample's sum of squares."""
    return np.einsum("ij,ij->i", samples, samples)


def centred(samples: Floats) -> Floats:
    """Deviations from each sample's mean, which are exactly 0 in a constant sample."""
    deviations = samples - samples[:, :1]
    deviations -= sums(deviations)[:, None] / samples.shape[1]
    return deviations


def standardized(samples: Floats, out: Floats | None = None) -> Floats:
    """(x - mean) / SD, with divisor n - 1; 0 in a constant sample. `out` may be `samples`."""
    z = np.empty(samples.shape) if out is None else out
    core.standardize(samples, z)
    return z


def toward(side: str, z: Floats) -> Floats:
    """Turn signed deviations, in place, into scores that rise toward the tested side."""
    if side == "upper":
        return z
    return np.negative(z, out=z) if side == "lower" else np.abs(z, out=z)


def ratio(top: Floats, bottom: Floats, otherwise: float = 0.0) -> Floats:
    """top / bottom, and `otherwise` where the bottom is 0."""
    return np.divide(top, bottom, out=np.full(top.shape, otherwise), where=bottom != 0)


def highest(scores: Floats, k: int) -> Bools:
    """The k highest scores of each sample.

    Equal values share a verdict. Those tied at the cut are all in, unless that would take more
    than k values and over half of the sample, or over 2k beside a higher one; then all are out.
    """
    cut = np.partition(scores, -k, axis=1)[:, -k, None]
    slack = np.abs(cut) * (1 - TIED)
    chosen = scores >= cut - slack
    counts = np.count_nonzero(chosen, axis=1)
    if (counts <= k).all():
        return chosen
    higher = scores > cut + slack
    crowded = (counts > max(k, scores.shape[1] // 2)) | ((counts > 2 * k) & higher.any(axis=1))
    return np.where(crowded[:, None], higher, chosen)
