"""Dask arrays and DataFrames: sampled and scored partition by partition, wherever those live."""

import zlib
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._extras import need
from .._input import Origin, Table, as_table, offers
from .._runtime import Run
from .._types import Bools, Floats, Ints, NanPolicy
from .fit import Fit, Standing
from .groups import Scored, score_rows
from .sampling import Extent, extent_of

Answer = TypeVar("Answer")

_UNSTABLE = (
    "X gives other rows, or another order, each time that it is computed, as after a merge, "
    "shuffle or set_index: call X = X.persist() before detect, or write it to Parquet"
)


def is_dask(X: Any) -> bool:
    """Whether X is a Dask array, DataFrame or Series."""
    return offers(X, "__dask_graph__") and offers(X, "to_delayed") and hasattr(X, "_meta")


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

    def __init__(
        self, X: Any, nan_policy: NanPolicy, by: Any, fitted: tuple[str, ...] | None = None
    ) -> None:
        if by is not None:
            raise ValueError("by is not supported for Dask input: select or compute each group")
        empty = np.empty((0, *X.shape[1:]), X.dtype) if offers(X, "chunks") else X._meta
        to_table = partial(as_table, nan_policy=nan_policy, min_rows=0, fitted=fitted)
        self.template = to_table(empty)
        read = partial(_read, to_table=to_table, names=self.template.origin.names)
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
            if before.checksum != now.checksum:
                raise ValueError(_UNSTABLE)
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


def filter_lazily(
    X: Any, outliers: Bools, groups: Sequence[Scored], names: tuple[str, ...] | None, wanted: bool
) -> Any:
    """The rows whose verdict is `wanted`, as another Dask collection.

    Verdicts go by position, so each partition checks that its outliers are the rows once judged.
    """
    parts = DaskParts(_blocks(X))
    ends = np.cumsum(parts.map(len))
    if ends[-1] != len(outliers):
        raise ValueError(f"the result has {len(outliers)} rows, but X has {ends[-1]}")
    rows, values = _known_outliers(groups, outliers)
    cuts = np.searchsorted(rows, ends[:-1])
    places = [own - start for own, start in zip(np.split(rows, cuts), [0, *ends], strict=False)]
    masks = np.split(outliers == wanted, ends[:-1])
    pieces = parts.lazily(partial(_filter, names=names), masks, places, np.split(values, cuts))
    if not offers(X, "chunks"):
        # Or Dask would turn every cell of an object column into text.
        with need("dask", "dask").config.set({"dataframe.convert-string": False}):
            frames = need("dask.dataframe", "dask")
            # X's own partitions may stray from its types, as booleans with blanks do.
            return frames.from_delayed(pieces, meta=X._meta, verify_meta=False)
    arrays = need("dask.array", "dask")
    return arrays.concatenate(
        [
            arrays.from_delayed(piece, (int(mask.sum()), *X.shape[1:]), X.dtype)
            for piece, mask in zip(pieces, masks, strict=True)
        ]
    )


def _known_outliers(groups: Sequence[Scored], outliers: Bools) -> tuple[Ints, Floats]:
    """The rising positions and the values of the outliers that a result keeps."""
    if not groups:
        return np.empty(0, np.int64), np.empty(0)
    rows = np.concatenate([group.kept_rows for group in groups])
    chosen = np.flatnonzero(outliers[rows])
    chosen = chosen[rows[chosen].argsort()]
    return rows[chosen], np.concatenate([group.kept_values for group in groups])[chosen]


def _filter(
    piece: Any, keep: Bools, places: Ints, judged: Floats, names: tuple[str, ...] | None
) -> Any:
    if len(piece) != len(keep) or (len(places) and not _holds(piece, places, judged, names)):
        raise ValueError(
            "X does not hold the values that were judged, in the same rows: filter the table that "
            f"detect saw, with those columns unchanged. If this is it, {_UNSTABLE}"
        )
    return piece[keep]


def _holds(piece: Any, places: Ints, judged: Floats, names: tuple[str, ...] | None) -> bool:
    try:
        return np.array_equal(as_table(piece.take(places, axis=0), fitted=names).values, judged)
    except (TypeError, ValueError):  # no numbers, or missing ones
        return False


def _blocks(X: Any) -> list[Any]:
    """The partitions, each with whole rows."""
    if offers(X, "chunks"):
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


def _read(
    piece: Any, number: int, to_table: Callable[[Any], Table], names: tuple[str, ...] | None
) -> Table:
    try:
        table = to_table(piece)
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
