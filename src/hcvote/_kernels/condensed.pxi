# SciPy's condensed distances, as a source of rows.

cdef enum:
    CACHED_CONDENSED = 1600  # rows whose distances need no prefetching
    LOOKAHEAD = 96  # loads that a strided read keeps in flight


cdef inline int64_t condensed_row(int64_t n, int64_t i) noexcept nogil:
    """The pair i < j lies at this offset plus j."""
    return i * (2 * n - i - 3) // 2 - 1


def greatest_distance(const double[::1] values):
    """The greatest value; or infinity, if any is negative or not a number."""
    cdef Py_ssize_t count = values.shape[0], i
    cdef vec x, least = vsplat(0), greatest = vsplat(0), zeros = vsplat(0)
    cdef const double* block
    cdef double[BLOCK] rest
    with nogil:
        for i in range(0, count, 16):
            block = &values[i]
            if i + BLOCK > count:
                fill(rest, BLOCK, 0)
                block = <double*>memcpy(rest, block, (count - i) * sizeof(double))
            least, greatest = vmin(least, block_min(block)), vmax(greatest, block_max(block))
            # A sum keeps the NaN that a minimum may lose.
            x = vadd(vload(block), vload(block + 4))
            x = vadd(x, vadd(vload(block + 8), vload(block + 12)))
            zeros = vadd(zeros, vmin(vsplat(0), x))
    return vgreatest(greatest) if vleast(least) >= 0 and vequal(zeros, zeros) == 15 else INFINITY


ctypedef struct Offsets:  # of an item in condensed distances, as the lower or the higher of a pair
    int64_t row
    int64_t column


cdef inline int64_t _cell(Offsets a, Offsets b) noexcept nogil:
    """Both offsets rise with the item. Any cell will do for an item and itself."""
    return max(0, min(a.row, b.row) + max(a.column, b.column))


@cython.final
cdef class Condensed(Source):
    """Some of the rows of SciPy's condensed distances, in any order. They are never copied."""

    cdef const double[::1] distances
    cdef const int64_t[::1] leaves
    cdef Offsets* offsets
    cdef readonly bint in_order
    cdef double _greatest

    def __init__(
        self, const double[::1] distances, Py_ssize_t n_rows, const int64_t[::1] rows,
        const int64_t[::1] leaves=None, double greatest=0,
    ):
        cdef Py_ssize_t i
        self.distances, self.n, self.in_order = distances, rows.shape[0], True
        self.metric.formula, self._greatest = CITYBLOCK, greatest  # that formula has no root
        self.pool_bytes = (self.n + LOOKAHEAD) * sizeof(Offsets)
        self.offsets = <Offsets*>self.allocate(self.pool_bytes)
        for i in range(self.n + LOOKAHEAD):
            self.offsets[i].column = rows[min(i, self.n - 1)]
            self.offsets[i].row = condensed_row(n_rows, self.offsets[i].column)
            self.in_order &= self.offsets[i].column == min(i, self.n - 1)
        if leaves is not None:
            self.leaves, self.names = leaves, &leaves[0]

    cdef double greatest(self) noexcept nogil:
        return self._greatest

    cdef void rows(self, Span items, Span targets, Form form, double* out) noexcept nogil:
        cdef const double* distances = &self.distances[0]
        cdef const Offsets* offsets = self.offsets
        cdef Py_ssize_t stop = min(targets.stop, self.n), i, j, run
        cdef Offsets own
        for i in range(items.start, items.stop):
            own, run = offsets[i], max(targets.start, min(i + 1, stop)) if self.in_order else stop
            for j in range(targets.start, run):
                prefetch(distances + _cell(own, offsets[j + LOOKAHEAD]))
                out[j] = distances[_cell(own, offsets[j])]
            memcpy(out + run, distances + (own.row + run), (stop - run) * sizeof(double))
            for j in range(stop, targets.stop):
                out[j] = out[stop - 1]
            square(out, targets, form)
            out += row_stride(self.n)

    cdef void row_to_pool(self, Py_ssize_t i, const Pool* pool, const Sink* sink) noexcept nogil:
        cdef const double* distances = &self.distances[0]
        cdef const Offsets* offsets = <Offsets*>pool.blocks
        cdef Offsets own = self.offsets[i]
        cdef bint far = self.n > CACHED_CONDENSED, store = sink.action == STORE
        cdef double* out = sink.out
        cdef Py_ssize_t place
        cdef double distance
        for place in range(pool.count):
            if far:
                prefetch(distances + _cell(own, offsets[place + LOOKAHEAD]))
            distance = distances[_cell(own, offsets[place])]
            out[place] = distance if store else min(out[place], distance)

    cdef void fill_pool(self, Pool* pool) noexcept nogil:
        Source.fill_pool(self, pool)
        memcpy(pool.blocks, self.offsets, self.pool_bytes)

    cdef void take_from(self, Pool* pool, Py_ssize_t place) noexcept nogil:
        Source.take_from(self, pool, place)
        (<Offsets*>pool.blocks)[place] = (<Offsets*>pool.blocks)[pool.count]
