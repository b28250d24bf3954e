# All pairwise distances, each computed once, in tiles that stay in the cache.

cdef void distance_tile(
    Points points, const double* queries, Py_ssize_t n_queries,
    Py_ssize_t start, Py_ssize_t stop, double* out, Py_ssize_t stride,
) noexcept nogil:
    """Distances from some rows to the points from `start`, a multiple of 16, to `stop`."""
    cdef Py_ssize_t step = points_in_cache(&points.metric), first = start, query
    while first < stop:
        for query in range(n_queries):
            distances_to(
                &points.metric, queries + query * points.metric.columns, points.block_of(first),
                blocks_for(min(step, stop - first)), out + query * stride + first - start,
            )
        first += step


def fill_condensed(Points points, double[::1] out, double unit, Py_ssize_t start, Py_ssize_t stop):
    """SciPy's condensed distances, divided by `unit`, for the rows from `start` to `stop`."""
    cdef Py_ssize_t n = points.n, height, width, top, left, right, i, j, first
    width = min(points_in_cache(&points.metric) * 4, 512)
    height = BLOCK if n < 2000 else max(BLOCK, 4 * TILE_VALUES // width)  # tall wastes the diagonal
    cdef Owner memory = Owner()
    cdef double* tile = memory.doubles(height * width)
    cdef double* row
    with nogil:
        top = start
        while top < stop:
            height = min(height, stop - top)
            left = (top + 1) // BLOCK * BLOCK
            while left < n:
                right = min(n, left + width)
                distance_tile(points, points.row(top), height, left, right, tile, width)
                for i in range(top, min(top + height, right - 1)):
                    first = max(left, i + 1)
                    row = tile + (i - top) * width + first - left
                    if unit == 2:  # as for the cosine, where a division would double the time
                        for j in range(right - first):
                            row[j] *= 0.5
                    elif unit != 1:
                        for j in range(right - first):
                            row[j] /= unit
                    memcpy(&out[condensed_row(n, i) + first], row, (right - first) * sizeof(double))
                left = right
            top += height
