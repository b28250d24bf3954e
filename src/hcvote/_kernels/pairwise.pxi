# All pairwise distances, each computed once, in tiles that stay in the cache.

cdef void _fill_tile(
    Points points, Span rows, Span targets, double unit, double* condensed
) noexcept nogil:
    """The targets are whole blocks, past all the rows."""
    cdef Py_ssize_t count = targets.stop - targets.start, i
    cdef Sweeps sweeps
    condensed += targets.start
    start_sweeps(&sweeps, &points.metric, points.block_of(targets.start), count // BLOCK)
    for i in range(rows.start, rows.stop):
        add_sweep(
            &sweeps, points.row(i), Sink(condensed + condensed_row(points.n, i), STORE, True, 0)
        )
    finish_sweeps(&sweeps)
    for i in range(rows.start, rows.stop if unit != 1 else 0):
        divide(condensed + condensed_row(points.n, i), count, unit)


cdef void _fill_edge(
    Points points, Span rows, Py_ssize_t left, double unit, double* condensed
) noexcept nogil:
    """From at most 16 rows to one block, of which only a part may be theirs."""
    cdef double[BLOCK * BLOCK] tile
    cdef Py_ssize_t right = min(points.n, left + BLOCK), first, i
    cdef Sweeps sweeps
    start_sweeps(&sweeps, &points.metric, points.block_of(left), 1)
    for i in range(rows.start, rows.stop):
        add_sweep(&sweeps, points.row(i), Sink(&tile[(i - rows.start) * BLOCK], STORE, True, 0))
    finish_sweeps(&sweeps)
    divide(tile, (rows.stop - rows.start) * BLOCK, unit)
    for i in range(rows.start, rows.stop):
        first = max(left, i + 1)
        memcpy(
            condensed + condensed_row(points.n, i) + first,
            tile + (i - rows.start) * BLOCK + first - left, (right - first) * sizeof(double),
        )


def fill_condensed(Points points, double[::1] out, double unit, Py_ssize_t start, Py_ssize_t stop):
    """SciPy's condensed distances, divided by `unit`, for the rows from `start` to `stop`."""
    cdef Py_ssize_t n = points.n, whole = n // BLOCK * BLOCK, step = points_in_cache(&points.metric)
    cdef Span rows = Span(start, start), targets
    stop = min(stop, n - 1)
    with nogil:
        while rows.stop < stop:
            targets.stop = padded(rows.stop + 1)
            rows = Span(rows.stop, min(stop, targets.stop))
            _fill_edge(points, rows, targets.stop - BLOCK, unit, &out[0])
            if targets.stop <= whole < n:
                _fill_edge(points, rows, whole, unit, &out[0])
            while targets.stop < whole:
                targets = Span(targets.stop, min(whole, targets.stop + step))
                _fill_tile(points, rows, targets, unit, &out[0])
