"""NumPy's .npy files, which store their types and have no titles or totals."""

import io
from functools import partial
from tokenize import TokenError
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..._types import Ints
from .sheet import Sheet, named


def read_npy(data: bytes, transpose: bool) -> Sheet:
    """Read one or two dimensions of numbers, or one of named fields. A place is a row."""
    try:
        array = np.load(io.BytesIO(data), allow_pickle=False)
    except (ValueError, EOFError, SyntaxError, TypeError, TokenError) as error:
        raise ValueError(f"this is not a readable .npy array of numbers ({error})") from None
    fields = array.dtype.names
    if array.ndim not in ((1,) if fields else (1, 2)) or not (fields or array.dtype.kind in "biuf"):
        raise ValueError(f"expected rows of real numbers, got {array.dtype} of shape {array.shape}")
    axis = int(transpose and array.ndim == 2)
    if fields:
        cells = [array[name] for name in fields]
    else:
        cells = [array] if array.ndim == 1 else list(array if axis else array.T)
    columns = named(fields or [""] * len(cells), map(_from_numpy, cells))
    return Sheet(*columns, np.arange(array.shape[axis]), partial(_npy_without, array, axis), "npy")


def _from_numpy(cells: NDArray[Any]) -> pa.Array:
    if cells.ndim == 1 and cells.dtype.kind in "biuf":
        wide = np.float64 if cells.dtype.kind == "f" else cells.dtype.newbyteorder("=")
        return pa.array(np.ascontiguousarray(cells, wide))
    return pa.array(map(str, cells), pa.string())


def _npy_without(array: NDArray[Any], axis: int, places: Ints) -> bytes:
    saved = io.BytesIO()
    np.save(saved, np.delete(array, places, axis))
    return saved.getvalue()
