"""Drives the front: one pass over all pairs that several linkages, and several threads, share."""

from collections.abc import Callable
from functools import partial
from operator import call

import numpy as np

from .._kernels import core
from .._runtime import Run
from .._types import Ints
from .pacing import LINKAGES, Buffers, advance, items_in

NARROW_COLUMNS = 4  # where k-d order keeps near points together, and few clusters wait

_ROWS_BYTES = 512 << 20  # that each linkage may keep, however few the items
_STRIP_SECONDS = 0.002  # of a strip that threads share


def least_bytes(n: int) -> int:
    return _bytes(n, core.fewest_rows(n), 1)


def _bytes(n: int, rows: int, n_linkages: int) -> int:
    return 8 * core.Front.buffer_size(n, rows, n_linkages) + 200 * n * n_linkages


def tour(source: core.Source, run: Run) -> Ints:
    """An order of the items in which few clusters have to wait."""
    algorithm = core.Tour(source)
    advance(algorithm, source, run.part(0))
    return algorithm.order


def merge_all(
    source: core.Source, merges: dict[str, core.Merges], widths: Ints, buffers: Buffers, run: Run
) -> None:
    """Merge the source's items into one cluster by each method, in one pass if that fits.

    `least_bytes` must fit.
    """
    n, count, row_bytes = source.n, len(merges), 8 * core.row_stride(source.n)
    narrow = 0 < source.columns <= NARROW_COLUMNS
    rows = min(n, max(_ROWS_BYTES // row_bytes, n // 4 if narrow else n * 2 // 3))
    if not run.fits(_bytes(n, rows, count)):
        if count > 1 and not run.fits(_bytes(n, n // 4 + 3, count)):
            for method, own in merges.items():
                merge_all(source, {method: own}, widths, buffers, run.part(1 / count))
            return
        rows = (run.memory() - _bytes(n, 0, count)) // (row_bytes * count)
    batch = core.batch_for(n)
    height = -(-items_in(_STRIP_SECONDS, source) // batch) * batch
    may_share = (
        3 * height < n
        and (count > 1 or not narrow)  # such distances cost less than handing them over
        and run.fits(_bytes(n, rows, count) + 2 * height * row_bytes)
    )
    by_linkage = {LINKAGES[name]: merges[name] for name in merges}
    with buffers.lend(core.Front.buffer_size(n, rows, count)) as buffer:
        front = core.Front(source, by_linkage, widths, buffer)
        advance(front, source, run, until=lambda: may_share and run.has_idle_thread)
        if front.left > 1:
            _advance_together(front, n, height, run)
        advance(front, source, run.part(0))


def _advance_together(front: core.Front, n: int, height: int, run: Run) -> None:
    """Fill each strip on several threads, while the linkers take in the one before."""
    strips = np.empty((2, height * core.row_stride(n) + 8))
    parts = min(4 * run.threads, 32)
    links: list[Callable[[], None]] = []
    for turn, top in enumerate(range(n - front.left, n, height)):
        strip = strips[turn % 2], top, min(top + height, n)
        fills = [partial(front.fill, *strip, part, parts) for part in range(parts)]
        run.map(call, links + fills, _STRIP_SECONDS)
        links = [partial(front.link, linker, *strip) for linker in range(front.n_linkers)]
        run.tick(((n - top) ** 2 - (n - strip[2]) ** 2) / n**2)
    run.map(call, links, 0)
