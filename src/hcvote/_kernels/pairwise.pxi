# All pairwise distances, each computed once, in tiles that stay in the cache.

cdef inline void _part_of_block(
    Points points, Py_ssize_t i, Span span, double unit, double* row
) noexcept nogil:
    """Write fewer than 16 distances from point i, to points of one block."""
    cdef double[BLOCK] block
    if span.start < span.stop:
        distances_to(&points.metric, points.row(i), points.block_of(span.start), 1, block)
        divide(block, BLOCK, unit)
        memcpy(
            row + span.start, block + span.start % BLOCK, (span.stop - span.start) * sizeof(double)
        )


def fill_condensed(Points points, double[::1] out, double unit, Py_ssize_t start, Py_ssize_t stop):
    """SciPy's condensed distances, divided by `unit`, for the rows from `start` to `stop`."""
    cdef Py_ssize_t n = points.n, whole = n // BLOCK * BLOCK, step = points_in_cache(&points.metric)
    cdef Py_ssize_t height = BLOCK if n < 2000 else 2 * BLOCK, top = start, left, right, first, i
    cdef double* row
    stop = min(stop, n - 1)
    with nogil:
        while top < stop:
            left = (top + 1) // BLOCK * BLOCK
            while left < n:
                right = min(n, left + step)
                for i in range(top, min(top + height, stop, right - 1)):
                    row, first = &out[0] + condensed_row(n, i), max(left, i + 1)
                    _part_of_block(points, i, Span(first, min(padded(first), n)), unit, row)
                    first = padded(first)
                    if first < min(right, whole):
                        distances_to(
                            &points.metric, points.row(i), points.block_of(first),
                            (min(right, whole) - first) // BLOCK, row + first,
                        )
                        divide(row + first, min(right, whole) - first, unit)
                    _part_of_block(points, i, Span(max(first, whole), right), unit, row)
                left = right
            top += height
