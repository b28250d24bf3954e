# Points with their metric, row by row and packed in blocks.

cdef enum:
    TILE_VALUES = 2048  # of the points that a run of queries sweeps: half of a small L1 cache


cdef inline Py_ssize_t points_in_cache(const Metric* metric) noexcept nogil:
    return max(1, TILE_VALUES // (BLOCK * metric.columns)) * BLOCK


cdef inline double* packed_at(
    const double* blocks, Py_ssize_t columns, Py_ssize_t i
) noexcept nogil:
    """Where point i's first column lies. The next is BLOCK further on."""
    return <double*>blocks + (<size_t>i // BLOCK) * BLOCK * columns + <size_t>i % BLOCK


cdef inline void pack(
    double* blocks, Py_ssize_t columns, Py_ssize_t i, const double* row
) noexcept nogil:
    cdef double* place = packed_at(blocks, columns, i)
    cdef Py_ssize_t column
    for column in range(columns):
        place[column * BLOCK] = row[column]


cdef inline void unpack(
    const double* blocks, Py_ssize_t columns, Py_ssize_t i, double* row
) noexcept nogil:
    cdef const double* place = packed_at(blocks, columns, i)
    cdef Py_ssize_t column
    for column in range(columns):
        row[column] = place[column * BLOCK]


cdef void pack_rows(
    double* blocks, Py_ssize_t columns, const double* rows, const int64_t* order, Py_ssize_t n
) noexcept nogil:
    """Pack n rows, in the given order if any. Copies of the last one fill its block."""
    cdef Py_ssize_t first, column, row, j
    cdef (const double*)[BLOCK] sources
    cdef vec[LANES] tile
    cdef int i, v
    for first in range(0, n, 16):
        for i in range(BLOCK):
            row = min(first + i, n - 1)
            sources[i] = rows + (order[row] if order != NULL else row) * columns
        for j in range(columns // LANES):
            for v in range(VECS):
                for i in range(LANES):
                    tile[i] = vload(sources[v * LANES + i] + j * LANES)
                vtranspose(tile)
                for i in range(LANES):
                    vstore(blocks + (j * LANES + i) * BLOCK + v * LANES, tile[i])
        for column in range(columns // LANES * LANES, columns):
            for i in range(BLOCK):
                blocks[column * BLOCK + i] = sources[i][column]
        blocks += BLOCK * columns


@cython.final
cdef class Points(Owner):
    """One or more rows, and the formula that measures them.

    Unless `packed` they have no blocks, and serve only to grow trees, which pack their own.
    """

    cdef Metric metric
    cdef readonly Py_ssize_t n
    cdef readonly object values
    cdef readonly bint convex
    cdef const double* rows
    cdef double* blocks

    def __init__(self, values, Formula formula, double p=0, bint packed=True):
        cdef const double[:, ::1] view = values
        self.values, self.rows, self.n = values, &view[0, 0], view.shape[0]
        self.metric = Metric(formula, view.shape[1], p)
        self.convex = is_convex(&self.metric)
        if not packed:
            return
        self.blocks = self.doubles(padded(self.n) * self.metric.columns)
        if self.n * self.metric.columns < BRIEF:
            pack_rows(self.blocks, self.metric.columns, self.rows, NULL, self.n)
        else:
            with nogil:
                pack_rows(self.blocks, self.metric.columns, self.rows, NULL, self.n)

    @property
    def formula(self):
        return self.metric.formula

    cdef double greatest(self) noexcept nogil:
        return _magnitudes(self.rows, self.n * self.metric.columns)[1]

    cdef inline const double* row(self, Py_ssize_t i) noexcept nogil:
        return self.rows + i * self.metric.columns

    cdef inline const double* block_of(self, Py_ssize_t i) noexcept nogil:
        return self.blocks + (i // BLOCK) * BLOCK * self.metric.columns


cdef inline vec _load_before(const double* values, Py_ssize_t at, Py_ssize_t end) noexcept nogil:
    """A vec, repeating the last one rather than reading past the end."""
    cdef double[LANES] lanes
    cdef int i
    if at + LANES <= end:
        return vload(values + at)
    for i in range(LANES):
        lanes[i] = values[min(at + i, end - 1)]
    return vload(lanes)


cdef (double, double) _magnitudes(const double* values, Py_ssize_t count) noexcept nogil:
    cdef vec size, least = vsplat(INFINITY), greatest = vsplat(0), zero = vsplat(0)
    cdef Py_ssize_t i
    for i in range(vecs_for(count)):
        size = vabs(_load_before(values, i * LANES, count))
        least = vmin(least, vif_differ(size, zero, size, vsplat(INFINITY)))
        greatest = vmax(greatest, size)
    return vleast(least), vgreatest(greatest)


def magnitudes(const double[:, ::1] values):
    """The least magnitude above zero, and the greatest."""
    return _magnitudes(&values[0, 0], values.shape[0] * values.shape[1])
