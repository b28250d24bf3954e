# Points with their metric, row by row and packed in blocks.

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
    cdef Py_ssize_t i, row
    for i in range(padded(n)):
        row = min(i, n - 1)
        pack(blocks, columns, i, rows + (order[row] if order != NULL else row) * columns)


@cython.final
cdef class Points(Owner):
    """One or more rows, and the formula that measures them.

    Unless `packed` they have no blocks, and serve only to build a k-d tree, which packs its own.
    """

    cdef Metric metric
    cdef readonly Py_ssize_t n
    cdef readonly object values
    cdef const double* rows
    cdef double* blocks

    def __init__(self, values, Formula formula, double p=0, bint packed=True):
        cdef const double[:, ::1] view = values
        self.values, self.rows, self.n = values, &view[0, 0], view.shape[0]
        self.metric = Metric(formula, view.shape[1], p)
        if packed:
            self.blocks = self.doubles(padded(self.n) * self.metric.columns)
            with nogil:
                pack_rows(self.blocks, self.metric.columns, self.rows, NULL, self.n)

    cdef inline const double* row(self, Py_ssize_t i) noexcept nogil:
        return self.rows + i * self.metric.columns

    cdef inline const double* block_of(self, Py_ssize_t i) noexcept nogil:
        return self.blocks + (i // BLOCK) * BLOCK * self.metric.columns


def magnitudes(const double[:, ::1] values):
    """The least magnitude above zero, and the greatest."""
    cdef double least = INFINITY, greatest = 0, size
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(values.shape[0]):
            for j in range(values.shape[1]):
                size = fabs(values[i, j])
                least, greatest = min(least, size if size > 0 else INFINITY), max(greatest, size)
    return least, greatest
