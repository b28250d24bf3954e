"""DB(p, d) outliers of data that do not fit in memory."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._arguments import check_choice, check_real
from .._input import Origin, Table, as_table
from .._result import counted
from .._runtime import Run
from .._types import Bools, Floats, Ints, NanPolicy, Progress
from ._cells import Cells, bytes_to_index, find_outliers
from ._db import DBResult, db_result, most_near, share_near

_MOST_PAGE_BYTES = 256 << 20  # of memory to work on one page; more gains nothing


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DiskResult:
    """Holds only the outliers. `scores`, `mask` and `to_frame` take memory for every row."""

    outliers: Ints  # row positions, fewest neighbours first
    outlier_counts: Ints  # for each of them, the rows within d, itself included
    unscored: Ints  # the positions of rows with missing values
    max_neighbors: int
    p: float
    d: float
    passes: int  # over the data
    origin: Origin

    @cached_property
    def aligned(self) -> DBResult:
        """The result as `db_outliers` gives it."""
        counts = np.full(self.origin.n_rows, self.max_neighbors + 1)
        counts[self.outliers] = self.outlier_counts
        rows = np.delete(np.arange(len(counts)), self.unscored)
        table = Table(np.empty((len(rows), 0)), rows, self.origin)
        return db_result(table, counts[rows], self.max_neighbors, self.p, self.d, "cell")

    @property
    def scores(self) -> Floats:
        return self.aligned.scores

    @property
    def mask(self) -> Bools:
        return self.aligned.mask

    def to_frame(self) -> Any:
        """One row for each input row."""
        return self.aligned.to_frame()

    def __repr__(self) -> str:
        lines = [
            f"DB({self.p}, {self.d:g}): {counted(len(self.outliers), 'outlier')} in "
            f"{counted(self.origin.n_rows, 'row')}, read {counted(self.passes, 'time')}"
        ]
        if len(self.outliers):
            lines.append(f"fewest neighbours: rows {', '.join(map(str, self.outliers[:10]))}")
        if len(self.unscored):
            lines.append(f"not scored: {counted(len(self.unscored), 'row')}")
        if self.origin.left_out:
            lines.append(f"columns left out: {', '.join(self.origin.left_out)}")
        return "\n  ".join(lines)


def db_outliers_on_disk(
    source: str | os.PathLike[str] | Callable[[], Iterable[Any]],
    p: float,
    d: float,
    *,
    nan_policy: NanPolicy = "raise",
    n_jobs: int | None = None,
    memory_limit: float | None = None,
    progress: Progress | None = None,
) -> DiskResult:
    """`db_outliers` by the cell algorithm, reading the data at most three times, a page at a time.

    Memory holds one page, the occupied cells, and the rows of the cells that may have outliers. It
    does not grow with the rest, so this suits up to four columns, with d wide enough that most rows
    share a cell. If those do not fit in `memory_limit`, the first pass raises MemoryError.

    Args:
        source: The path of a .npy file, or a function that reads the data anew at each call and
            yields it in arrays or tables, such as `lambda: pd.read_csv(path, chunksize=100_000)`.

    >>> pages = [[0, 1, 2, 3, 4], [5, 6, 7, 8, 20]]
    >>> db_outliers_on_disk(lambda: pages, p=0.9, d=1).outliers.tolist()
    [9]
    """
    run, d, share = Run(n_jobs, memory_limit, progress), check_real("d", d, above=0), share_near(p)
    reader = _Reader(source, nan_policy, min(run.memory() // 3, _MOST_PAGE_BYTES))
    cells = None
    for rows in reader.read():
        cells = cells or Cells(rows, d)
        cells.locate(rows, True, run.part(0, 0.5))
    unscored = np.concatenate([np.empty(0, np.int64), *reader.unscored])
    if cells is None or reader.origin.n_rows - len(unscored) < 2:
        raise ValueError(f"need at least 2 rows, got {reader.origin.n_rows - len(unscored)}")
    run.tick(0.2)

    def pages(cells: Cells = cells) -> Iterator[tuple[Floats, Ints]]:
        return ((rows, cells.locate(rows, False, run)) for rows in reader.read())

    most = most_near(share, reader.origin.n_rows - len(unscored))
    positions, counts = find_outliers(cells, pages, most, run.part(0.8, 0.75))
    positions += np.searchsorted(unscored - np.arange(len(unscored)), positions, side="right")
    order = np.argsort(counts, kind="stable")
    run.finish()
    return DiskResult(
        outliers=positions[order],
        outlier_counts=counts[order],
        unscored=unscored,
        max_neighbors=most,
        p=p,
        d=d,
        passes=reader.passes,
        origin=reader.origin,
    )


class _Reader:
    """Reads a source in pages of complete rows, and checks that each pass sees the same."""

    def __init__(self, source: Any, nan_policy: NanPolicy, page_bytes: int) -> None:
        if not (callable(source) or isinstance(source, str | os.PathLike)):
            raise TypeError(
                "source must be the path of a .npy file, or a function that yields the data anew "
                f"at each call; got {type(source).__name__}"
            )
        self._source, self._page_bytes = source, page_bytes
        self._omit = check_choice("nan_policy", nan_policy, ("raise", "omit")) == "omit"
        self._checksum = 0
        self.origin, self.passes = Origin(0), 0
        self.unscored: list[Ints] = []

    def read(self) -> Iterator[Floats]:
        self.passes += 1
        first, start, checksum = None, 0, 0
        for chunk in self._source() if callable(self._source) else self._file_chunks():
            table = as_table(chunk, nan_policy="omit", min_rows=0)
            if not table.origin.n_rows:
                continue
            first = first or (table.origin, _columns(table))
            if _columns(table) != first[1]:
                raise ValueError(
                    f"the columns change at row {start}, from {first[1]} to {_columns(table)}"
                )
            if self.passes == 1 and len(table.rows) < table.origin.n_rows:
                self._leave_out(start + np.delete(np.arange(table.origin.n_rows), table.rows))
            step = self._page_rows(table.values.shape[1])
            for at in range(0, len(table.rows), step):
                checksum = zlib.crc32(table.values[at : at + step].data, checksum)
                yield table.values[at : at + step]
            start += table.origin.n_rows
        if self.passes == 1 and first:
            self.origin = Origin(start, first[0].names, first[0].left_out, None, first[0].backend)
            self._checksum = checksum
        elif (start, checksum) != (self.origin.n_rows, self._checksum):
            raise ValueError(f"source gave other data in pass {self.passes} than in the first")

    def _leave_out(self, positions: Ints) -> None:
        if not self._omit:
            raise ValueError(
                f"row {positions[0]} has a missing or infinite value: fill it in, or pass "
                'nan_policy="omit" to leave such rows unscored'
            )
        self.unscored.append(positions)

    def _page_rows(self, columns: int) -> int:
        return max(1, self._page_bytes // bytes_to_index(1, columns))

    def _file_chunks(self) -> Iterator[Any]:
        shape = self._mapped().shape
        if len(shape) not in (1, 2):
            raise ValueError(f"expected rows by columns, or one variable; got shape {shape}")
        step = self._page_rows(shape[-1] if len(shape) == 2 else 1)
        # Mapping the file anew for each page lets go of the pages already read.
        return (self._mapped()[start : start + step] for start in range(0, shape[0], step))

    def _mapped(self) -> Any:
        try:
            return np.lib.format.open_memmap(self._source, mode="r")
        except ValueError as error:
            raise ValueError(
                f"{os.fspath(self._source)} is not a whole .npy file of numbers ({error}); for "
                "other formats, pass a function that reads them in chunks"
            ) from error


def _columns(table: Table) -> list[str] | int:
    return list(table.origin.names) if table.origin.names else table.values.shape[1]
