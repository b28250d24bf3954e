"""Dask arrays and DataFrames: sampled and scored partition by partition, wherever those live."""

import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._extras import need
from .._input import Origin, Table, as_table
from .._runtime import Run
from .._types import Bools, Floats, Ints, NanPolicy
from .fit import Fit, Standing
from .groups import Scored, score_rows
from .sampling import Extent, extent_of

Answer = TypeVar("Answer")


def is_dask(X: Any) -> bool:
    """Whether X is a Dask array, DataFrame or Series."""
    return hasattr(X, "__dask_graph__") and hasattr(X, "to_delayed") and hasattr(X, "_meta")


class Layout(NamedTuple):
    """The rows of a partition."""

    size: int
    scored: Ints | None  # those without missing values, if not all
    checksum: int


class _Shared:
    """A task for all partitions."""

    def __init__(self, task: Callable[..., Any]) -> None:
        self.task = task

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Arrays that crossed the network may lie at any address, and the kernels need aligned ones.
        self.task = deepcopy(state["task"])


@dataclass(frozen=True)
class DaskParts:
    """Lazy pieces. Each pass reads them afresh, so they need not fit in the workers' memory."""

    pieces: Sequence[Any]

    def map(self, task: Callable[..., Answer], *lists: Sequence[Any]) -> list[Answer]:
        return list(need("dask", "dask").compute(*self.lazily(task, *lists)))

    def derive(self, task: Callable[[Any], Any]) -> "DaskParts":
        return DaskParts(need("dask", "dask").persist(*self.lazily(task)))

    def lazily(self, task: Callable[..., Any], *lists: Sequence[Any]) -> list[Any]:
        delayed = need("dask", "dask").delayed
        # As an argument, the task and all that it holds enter the graph once.
        shared = delayed(_Shared(task), traverse=False)
        return [delayed(_call)(shared, *job) for job in zip(self.pieces, *lists, strict=True)]


class DaskTable:
    """A Dask collection under the same input rule as any table."""

    def __init__(self, X: Any, nan_policy: NanPolicy, by: Any) -> None:
        if by is not None:
            raise ValueError("by is not supported for Dask input: select or compute each group")
        empty = np.empty((0, *X.shape[1:]), X.dtype) if hasattr(X, "chunks") else X._meta
        self.template = as_table(empty, nan_policy=nan_policy, min_rows=0)
        read = partial(_read, nan_policy=nan_policy, names=self.template.origin.names)
        raw = DaskParts(_blocks(X))
        self._tables = DaskParts(raw.lazily(read, range(len(raw.pieces))))
        self.values = DaskParts(self._tables.lazily(_values))
        self._layouts: Sequence[Layout] = ()  # as `survey` found them

    def survey(self) -> tuple[list[Extent], Ints]:
        """The extent of each partition, and the position of each row that can be scored."""
        extents, self._layouts = zip(*self._tables.map(_survey), strict=True)
        return list(extents), _positions(self._layouts)[0]

    def score(self, fit: Fit, run: Run) -> tuple[Origin, Scored]:
        """Score every partition. Only scores and the most outlying rows come back."""
        task = partial(_score, fit=fit, share=1 / len(self._tables.pieces))
        layouts, standings, kept, values = zip(*self._tables.map(task), strict=True)
        run.tick(1)
        for before, now in zip(self._layouts, layouts, strict=False):
            _check_unchanged(before.checksum, now.checksum)
        rows, starts = _positions(layouts)
        scored = Scored(
            None,
            fit,
            rows,
            Standing(*map(np.concatenate, zip(*standings, strict=True))),
            np.concatenate([own + start for own, start in zip(kept, starts, strict=False)]),
            np.concatenate(values),
        )
        return replace(self.template.origin, n_rows=int(starts[-1]), index=None), scored


def filter_lazily(X: Any, keep: Bools) -> Any:
    """The chosen rows, as another Dask collection."""
    parts = DaskParts(_blocks(X))
    sizes, checksums = zip(*parts.map(_describe), strict=True)
    ends = np.cumsum(sizes)
    if ends[-1] != len(keep):
        raise ValueError(f"the result has {len(keep)} rows, but X has {ends[-1]}")
    masks = np.split(keep, ends[:-1])
    pieces = parts.lazily(_filter, masks, checksums)
    if not hasattr(X, "chunks"):
        # Or Dask would turn every cell of an object column into text.
        with need("dask", "dask").config.set({"dataframe.convert-string": False}):
            return need("dask.dataframe", "dask").from_delayed(pieces, meta=X._meta)
    arrays = need("dask.array", "dask")
    return arrays.concatenate(
        [
            arrays.from_delayed(piece, (int(mask.sum()), *X.shape[1:]), X.dtype)
            for piece, mask in zip(pieces, masks, strict=True)
        ]
    )


def _describe(piece: Any) -> tuple[int, int]:
    """The rows of any partition, and a checksum of its numbers if it has some."""
    with suppress(TypeError, ValueError):
        return len(piece), _layout(as_table(piece, nan_policy="omit", min_rows=0)).checksum
    return len(piece), 0


def _filter(piece: Any, keep: Bools, checksum: int) -> Any:
    _check_unchanged(checksum, _describe(piece)[1])
    return piece[keep]


def _check_unchanged(before: int, now: int) -> None:
    if before != now:
        raise ValueError(
            "X gives other rows, or another order, each time that it is computed, as after a "
            "merge, shuffle or set_index: call X = X.persist() first, or write it to Parquet"
        )


def _blocks(X: Any) -> list[Any]:
    """The partitions, each with whole rows."""
    if hasattr(X, "chunks"):
        return X.rechunk(dict.fromkeys(range(1, X.ndim), -1)).to_delayed().ravel().tolist()
    return X.to_delayed()


def _call(shared: _Shared, *arguments: Any) -> Any:
    return shared.task(*map(_aligned, arguments))


def _aligned(argument: Any) -> Any:
    if isinstance(argument, Table):
        return replace(argument, values=_aligned(argument.values))
    if isinstance(argument, np.ndarray) and not argument.flags.aligned:
        return argument.copy()
    return argument


def _read(piece: Any, number: int, nan_policy: NanPolicy, names: tuple[str, ...] | None) -> Table:
    try:
        table = as_table(piece, nan_policy=nan_policy, min_rows=0)
    except ValueError as error:
        raise ValueError(f"partition {number}: {error}") from None
    if table.origin.names != names:
        raise ValueError(
            f"partition {number} has the numeric columns {table.origin.names}, but the "
            f"DataFrame's types promise {names}: set its types with astype"
        )
    return table


def _values(table: Table) -> Floats:
    return table.values


def _layout(table: Table) -> Layout:
    scored = table.rows if len(table.rows) < table.origin.n_rows else None
    return Layout(table.origin.n_rows, scored, zlib.crc32(table.values.ravel().data))


def _positions(layouts: Sequence[Layout]) -> tuple[Ints, Ints]:
    """The position of each scored row in the whole, and where each partition starts and ends."""
    starts = np.cumsum([0, *(layout.size for layout in layouts)])
    own = [np.arange(size) if rows is None else rows for size, rows, _ in layouts]
    return np.concatenate([rows + start for rows, start in zip(own, starts, strict=False)]), starts


def _survey(table: Table) -> tuple[Extent, Layout]:
    return extent_of(table.values), _layout(table)


def _score(table: Table, fit: Fit, share: float) -> tuple[Layout, Standing, Ints, Floats]:
    standing = fit.place(table.values, Run(1))  # Dask runs the partitions side by side
    scored = score_rows(None, fit, standing, table.values, table.rows, share)
    return _layout(table), standing, scored.kept_rows, scored.kept_values
