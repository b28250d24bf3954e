"""The model file: a NumPy .npz archive of plain arrays under a JSON header.

Format 1 has "header" (UTF-8 bytes) and, for each field of a fit, one flat array that holds it for
all groups in turn; the header lists the groups with their sizes.
"""

import json
import math
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import fields
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._arguments import check_real
from .._trees.modes import Mode
from .fit import Fit
from .glare import Glare
from .groups import group_key
from .scaling import Scaling
from .voters import AnyVoter, Voter

_KIND, _FORMAT = "hcvote model", 1

# Each field's type, the sizes that give its shape, and for an index the size that bounds it.
_FIELDS: dict[str, tuple[type, tuple[str, ...], str | None]] = {
    "scaling.used": (np.int64, ("used",), "columns"),
    "scaling.origin": (np.float64, ("used",), None),
    "scaling.half_range": (np.float64, ("used",), None),
    "scaling.power": (np.float64, ("used",), None),
    "scaling.span": (np.float64, ("used",), None),
    "scaling.grid": (np.float64, (), None),
    "glare.slack": (np.float64, ("used",), None),
    "glare.line_first": (np.int64, ("lines",), "used"),
    "glare.line_second": (np.int64, ("lines",), "used"),
    "glare.line_slope": (np.float64, ("lines",), None),
    "glare.line_low": (np.float64, ("lines",), None),
    "glare.line_high": (np.float64, ("lines",), None),
    "glare.line_slack": (np.float64, ("lines",), None),
    "glare.fixed": (np.int64, ("fixed",), "columns"),
    "glare.fixed_value": (np.float64, ("fixed",), None),
    "glare.fence": (np.float64, (), None),
    "rows": (np.float64, ("leaves", "columns"), None),
    "widths": (np.int64, ("leaves",), None),
    "positions": (np.int64, ("leaves",), None),
    "strengths": (np.float64, ("modes", "leaves"), None),
    "elbow_room": (np.float64, ("leaves",), None),
    "fence": (np.float64, (), None),
}
_POSITIVE = ("scaling.power", "glare.slack", "glare.line_slack", "glare.fence", "widths", "fence")
_DAMAGE = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    EOFError,
    OSError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)


class Contents(NamedTuple):
    """The fields of a `Model`."""

    columns: tuple[str, ...] | None
    by: tuple[str, ...] | None
    modes: tuple[AnyVoter, ...]
    threshold: float
    fits: Mapping[str, Fit]


def write(path: str | os.PathLike[str], model: Contents) -> None:
    """Replace the file only once the new one is complete."""
    header = {
        "kind": _KIND,
        "format": _FORMAT,
        "columns": model.columns,
        "by": model.by,
        "modes": [_describe(mode) for mode in model.modes],
        "threshold": model.threshold,
        "groups": {key: _sizes(fit) for key, fit in model.fits.items()},
    }
    arrays: dict[str, Any] = {
        name: np.concatenate([np.ravel(attrgetter(name)(fit)) for fit in model.fits.values()])
        for name in _FIELDS
    }
    target = Path(path)
    partial = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        with partial.open("wb") as file:
            np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from None
    finally:
        partial.unlink(missing_ok=True)


def read(path: str | os.PathLike[str]) -> Contents:
    """Read and check a file. The kernels trust what passes."""
    with Path(path).open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file) as archive:
                header = json.loads(archive["header"].tobytes())
                if header["kind"] != _KIND:
                    raise ValueError("another kind of file")
                if not header["format"] > _FORMAT:
                    return _contents(header, archive)
        except _DAMAGE as error:
            raise ValueError(f"{path} is not an hcvote model, or is damaged") from error
    raise ValueError(
        f"{path} has model format {header['format']}, and this hcvote reads up to {_FORMAT}: "
        "update hcvote to open this newer file"
    )


def _contents(header: dict[str, Any], archive: Mapping[str, Any]) -> Contents:
    modes = tuple(Voter(m) if isinstance(m, str) else Mode(*m) for m in header["modes"])
    groups = [{**sizes, "modes": len(modes)} for sizes in header["groups"].values()]
    columns, by = (None if header[key] is None else tuple(header[key]) for key in ("columns", "by"))
    (n_columns,) = {sizes["columns"] for sizes in groups}
    _require(min(n_columns, len(modes), *(sizes["leaves"] for sizes in groups)) > 0)
    _require(columns is None or len(columns) == n_columns)
    _require(by is not None or list(header["groups"]) == ["null"])

    per_field = {name: _split(name, archive[name], groups) for name in _FIELDS}
    fits = {
        key: _fit({name: arrays[place] for name, arrays in per_field.items()})
        for place, key in enumerate(_respelled(list(header["groups"])))
    }
    return Contents(columns, by, modes, check_real("threshold", header["threshold"]), fits)


def _respelled(keys: list[str]) -> list[str]:
    """A file may spell a time or a number in another way. No two groups may become one."""
    spelled = [group_key(json.loads(key)) for key in keys]
    return spelled if len(set(spelled)) == len(keys) else keys


def _split(name: str, flat: Any, groups: list[dict[str, int]]) -> list[Any]:
    """One field for each group."""
    dtype, axes, bound = _FIELDS[name]
    flat = flat.astype(dtype, casting="equiv")
    shapes = [[sizes[axis] for axis in axes] for sizes in groups]
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    _require(flat.shape == (ends[-1],) and np.isfinite(flat).all())
    _require(name not in _POSITIVE or (flat > 0).all())
    _require(name != "scaling.half_range" or flat.all())
    arrays = [
        part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)
    ]
    for array, sizes in zip(arrays, groups, strict=True):
        _require(bound is None or ((array >= 0) & (array < sizes[bound])).all())
    return arrays if axes else [array.item() for array in arrays]


def _fit(parts: dict[str, Any]) -> Fit:
    scaling = Scaling(*(parts[f"scaling.{field.name}"] for field in fields(Scaling)))
    glare = Glare(*(parts[f"glare.{field.name}"] for field in fields(Glare)))
    return Fit(scaling, glare, **{name: part for name, part in parts.items() if "." not in name})


def _sizes(fit: Fit) -> dict[str, int]:
    return {
        "leaves": fit.rows.shape[0],
        "columns": fit.rows.shape[1],
        "used": len(fit.scaling.used),
        "lines": len(fit.glare.line_first),
        "fixed": len(fit.glare.fixed),
    }


def _describe(mode: AnyVoter) -> Any:
    """A function cannot be stored, and scoring does not need it."""
    if isinstance(mode, Mode) and isinstance(mode.metric, str):
        return [mode.method, mode.metric, mode.p and float(mode.p)]
    return mode.name


def _require(condition: Any) -> None:
    if not condition:
        raise ValueError("the header and the arrays do not agree")
