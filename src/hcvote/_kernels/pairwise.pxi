# All pairwise distances, each computed once, in tiles that stay in the cache.

cdef enum:
    TILE = 64
    TILE_VALUES = 2048  # of the points that a run of queries sweeps: half of a small L1 cache
    STREAM_FROM = 1500  # rows of a square matrix that the cache cannot hold anyway


cdef inline Py_ssize_t points_in_cache(const Metric* metric) noexcept nogil:
    return max(1, TILE_VALUES // (BLOCK * metric.columns)) * BLOCK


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


cdef inline void _put(double* address, vec value, bint stream) noexcept nogil:
    if stream:
        vstream(address, value)
    else:
        vstore(address, value)


cdef void _put_mirrored(
    const double* tile, Py_ssize_t tile_stride, Py_ssize_t height, Py_ssize_t width,
    double* out, Py_ssize_t stride, bint stream,
) noexcept nogil:
    """Write the transpose of a tile whose sides are multiples of 8, by whole cache lines."""
    cdef vec[LANES] upper, lower
    cdef Py_ssize_t i, j
    cdef int k
    for j in range(0, width, 4):
        for i in range(0, height, 8):
            for k in range(LANES):
                upper[k] = vload(tile + (i + k) * tile_stride + j)
                lower[k] = vload(tile + (i + k + LANES) * tile_stride + j)
            vtranspose(upper)
            vtranspose(lower)
            for k in range(LANES):
                _put(out + (j + k) * stride + i, upper[k], stream)
                _put(out + (j + k) * stride + i + LANES, lower[k], stream)


cdef void _diagonal_tile(
    Points points, Py_ssize_t top, Py_ssize_t side, double* tile, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t at, first, rest
    cdef double* corner
    for at in range(0, side, 16):
        corner, first, rest = tile + at * stride + at, top + at, padded(side) - at - BLOCK
        distance_tile(
            points, points.row(first), min(BLOCK, side - at), first, top + side, corner, stride
        )
        _put_mirrored(corner + BLOCK, stride, BLOCK, rest, corner + BLOCK * stride, stride, False)


def fill_square(Points points, Matrix matrix, Py_ssize_t start, Py_ssize_t stop):
    """Fill bands `start` to `stop` of the matrix, right of the diagonal, and their mirrors."""
    cdef Py_ssize_t n = points.n, stride = matrix.stride
    cdef Py_ssize_t band, across, top, left, height, width, i, j
    cdef Py_ssize_t tile_stride = TILE + 8  # so that a column of the tile spreads over the cache
    cdef bint stream = n >= STREAM_FROM
    cdef Owner memory = Owner()
    cdef double* tile = memory.doubles(TILE * tile_stride)
    cdef double* corner
    with nogil:
        for band in range(start, stop):
            top = band * TILE
            height = min(TILE, n - top)
            for across in range(band, (n + TILE - 1) // TILE):
                left = across * TILE
                width, corner = padded(min(TILE, n - left)), matrix.cells + top * stride + left
                if left == top:
                    _diagonal_tile(points, top, height, tile, tile_stride)
                else:
                    distance_tile(
                        points, points.row(top), height, left, left + width, tile, tile_stride
                    )
                for i in range(height):
                    for j in range(0, width, 4):
                        _put(corner + i * stride + j, vload(tile + i * tile_stride + j), stream)
                if left > top:
                    corner = matrix.cells + left * stride + top
                    _put_mirrored(tile, tile_stride, TILE, width, corner, stride, stream)
        vstream_end()


def bands_for(Py_ssize_t n):
    return (n + TILE - 1) // TILE
