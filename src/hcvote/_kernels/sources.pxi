# Where a row of distances comes from: points, a square matrix, or condensed distances.

cdef enum:
    LOOKAHEAD = 96  # loads that a strided read keeps in flight
    CACHED_CONDENSED = 1600  # rows whose distances need no prefetching


cpdef Py_ssize_t row_stride(Py_ssize_t n) noexcept nogil:
    """Room for n values and a block of padding. An odd count of cache lines avoids conflicts."""
    return padded(n) + BLOCK + 8


cdef double* aligned_cells(double[::1] buffer, Py_ssize_t count) except NULL:
    if buffer.shape[0] < count + 8:
        raise ValueError("the buffer is too small")
    return <double*>((<uintptr_t>&buffer[0] + CACHE_LINE - 1) & ~<uintptr_t>(CACHE_LINE - 1))


cdef inline int64_t condensed_row(int64_t n, int64_t i) noexcept nogil:
    """The pair i < j lies at this offset plus j."""
    return i * (2 * n - i - 3) // 2 - 1


ctypedef struct Pool:  # the items that are left, side by side, so that a scan meets no gaps
    Py_ssize_t count
    int64_t* items
    double* blocks  # their coordinates, if the source has any


cdef class Source(Owner):
    """A row may run on to the end of its last block, and hold anything for the item itself."""

    cdef readonly Py_ssize_t n
    cdef readonly Py_ssize_t cost  # of an entry, relative to one that is read in order
    cdef const Metric* powers_of  # if the rows hold powers

    cdef double greatest(self) noexcept nogil:
        """The order of magnitude of the greatest distance."""

    cdef void row(self, Py_ssize_t i, double* out) noexcept nogil:
        """Distances from i to all items."""

    cdef void row_to_pool(
        self, Py_ssize_t i, const Pool* pool, double* out, Action action
    ) noexcept nogil:
        """Distances from i to the pool, to STORE or to KEEP_LESSER."""

    cdef Pool full_pool(self, Owner memory) except *:
        cdef Pool pool = Pool(self.n, memory.integers(self.n + LOOKAHEAD), NULL)
        cdef Py_ssize_t i
        for i in range(self.n + LOOKAHEAD):
            pool.items[i] = min(i, self.n - 1)
        return pool

    cdef void take_from(self, Pool* pool, Py_ssize_t place) noexcept nogil:
        """Remove an item by moving the last one to its place."""
        pool.count -= 1
        pool.items[place] = pool.items[pool.count]


@cython.final
cdef class Computed(Source):
    """Rows computed from the points when they are asked for."""

    cdef Points points

    def __init__(self, Points points, bint powers):
        self.points, self.n, self.cost = points, points.n, 1 + points.metric.columns // 4
        self.powers_of = &points.metric if powers else NULL

    cdef double greatest(self) noexcept nogil:
        return self.points.greatest()

    cdef void row(self, Py_ssize_t i, double* out) noexcept nogil:
        cdef Pool everything = Pool(self.n, NULL, self.points.blocks)
        self.row_to_pool(i, &everything, out, STORE)

    cdef void row_to_pool(
        self, Py_ssize_t i, const Pool* pool, double* out, Action action
    ) noexcept nogil:
        sweep(
            &self.points.metric, ToPoints(self.points.row(i), pool.blocks), blocks_for(pool.count),
            Sink(out, action, self.powers_of == NULL, 0),
        )

    cdef Pool full_pool(self, Owner memory) except *:
        cdef Pool pool = Source.full_pool(self, memory)
        cdef Py_ssize_t size = padded(self.n) * self.points.metric.columns
        pool.blocks = memory.doubles(size)
        memcpy(pool.blocks, self.points.blocks, size * sizeof(double))
        return pool

    cdef void take_from(self, Pool* pool, Py_ssize_t place) noexcept nogil:
        Source.take_from(self, pool, place)
        pack(pool.blocks, self.points.metric.columns, place, self.points.row(pool.items[place]))


@cython.final
cdef class Matrix(Source):
    """A square matrix in a borrowed buffer, for others to fill."""

    cdef object buffer
    cdef Points points  # that the distances come from
    cdef double* cells
    cdef Py_ssize_t stride

    def __init__(self, Py_ssize_t n, buffer, Points points):
        self.n, self.cost, self.stride = n, 1, row_stride(n)
        self.buffer, self.points = buffer, points
        self.cells = aligned_cells(buffer, padded(n) * self.stride)

    @staticmethod
    def buffer_size(Py_ssize_t n):
        return <object>padded(n) * row_stride(n) + 8

    cdef double greatest(self) noexcept nogil:
        return self.points.greatest()

    cdef void row(self, Py_ssize_t i, double* out) noexcept nogil:
        memcpy(out, self.cells + i * self.stride, self.n * sizeof(double))

    cdef void row_to_pool(
        self, Py_ssize_t i, const Pool* pool, double* out, Action action
    ) noexcept nogil:
        cdef const double* row = self.cells + i * self.stride
        cdef const int64_t* items = pool.items
        cdef double distance
        cdef Py_ssize_t place
        for place in range(pool.count):
            prefetch(row + items[place + LOOKAHEAD])
            distance = row[items[place]]
            out[place] = distance if action == STORE else min(out[place], distance)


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
    cdef Offsets* offsets

    def __init__(self, const double[::1] distances, Py_ssize_t n_rows, const int64_t[::1] rows):
        cdef Py_ssize_t i
        self.distances, self.n, self.cost = distances, rows.shape[0], 4
        self.offsets = <Offsets*>self.allocate((self.n + LOOKAHEAD) * sizeof(Offsets))
        for i in range(self.n + LOOKAHEAD):
            self.offsets[i].column = rows[min(i, self.n - 1)]
            self.offsets[i].row = condensed_row(n_rows, self.offsets[i].column)

    cdef double greatest(self) noexcept nogil:
        return _magnitudes(&self.distances[0], self.distances.shape[0])[1]

    cdef void row(self, Py_ssize_t i, double* out) noexcept nogil:
        cdef const double* distances = &self.distances[0]
        cdef const Offsets* offsets = self.offsets
        cdef Offsets own = offsets[i]
        cdef Py_ssize_t j
        for j in range(self.n):
            prefetch(distances + _cell(own, offsets[j + LOOKAHEAD]))
            out[j] = distances[_cell(own, offsets[j])]

    cdef void row_to_pool(
        self, Py_ssize_t i, const Pool* pool, double* out, Action action
    ) noexcept nogil:
        cdef const double* distances = &self.distances[0]
        cdef const Offsets* offsets = self.offsets
        cdef const int64_t* items = pool.items
        cdef Offsets own = offsets[i]
        cdef bint far = self.n > CACHED_CONDENSED
        cdef Py_ssize_t place
        cdef double distance
        for place in range(pool.count):
            if far:
                prefetch(distances + _cell(own, offsets[items[place + LOOKAHEAD]]))
            distance = distances[_cell(own, offsets[items[place]])]
            out[place] = distance if action == STORE else min(out[place], distance)
