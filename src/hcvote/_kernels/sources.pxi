# Where rows of distances come from: points, or condensed distances.

cpdef enum Linkage:
    SINGLE
    COMPLETE
    AVERAGE
    WEIGHTED
    WARD

cdef enum:
    LOOKAHEAD = 96  # loads that a strided read keeps in flight
    CACHED_CONDENSED = 1600  # rows whose distances need no prefetching


cpdef Py_ssize_t row_stride(Py_ssize_t n) noexcept nogil:
    """Room for n values in whole blocks. An odd count of cache lines avoids conflicts."""
    return padded(n) + 8


cdef double* aligned_cells(double[::1] buffer, Py_ssize_t count) except NULL:
    if buffer.shape[0] < count + 8:
        raise ValueError("the buffer is too small")
    return <double*>((<uintptr_t>&buffer[0] + CACHE_LINE - 1) & ~<uintptr_t>(CACHE_LINE - 1))


cdef inline int64_t condensed_row(int64_t n, int64_t i) noexcept nogil:
    """The pair i < j lies at this offset plus j."""
    return i * (2 * n - i - 3) // 2 - 1


ctypedef struct Span:
    Py_ssize_t start
    Py_ssize_t stop

ctypedef struct Pool:  # the items that are left, side by side, so that a scan meets no holes
    Py_ssize_t count
    int64_t* items
    double* blocks  # their coordinates, if the source has any


ctypedef struct Form:  # in which a reader wants the distances
    bint root  # False for powers, where the source has them
    double scale  # if not 0, it wants the squares of the distances times this


cdef inline void square(double* row, Span span, Form form) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(span.start, span.stop if form.scale else 0):
        row[i] = (row[i] * form.scale) * (row[i] * form.scale)


cdef class Source(Owner):
    """A row may run on to the end of its last block, and hold anything for the item itself."""

    cdef readonly Py_ssize_t n, columns
    cdef const int64_t* names  # each item's leaf, where the two differ
    cdef Metric metric  # whose powers it can give

    cdef inline int64_t name(self, Py_ssize_t item) noexcept nogil:
        return item if self.names == NULL else self.names[item]

    cdef double greatest(self) noexcept nogil:
        """The order of magnitude of the greatest distance."""

    cdef Form form_for(self, Linkage linkage) noexcept nogil:
        """Ward's linkage gets squares, at a scale that leaves small ones all the range there is."""
        cdef int exponent
        if linkage != WARD or self.metric.formula == EUCLIDEAN:
            return Form(linkage != WARD, 0)
        frexp(self.greatest(), &exponent)
        return Form(True, ldexp(1, min(1000, 480 - exponent)))

    cdef void rows(self, Span items, Span targets, Form form, double* out) noexcept nogil:
        """Write a row for each item, `row_stride` apart, with each target at its own position.

        The targets are whole blocks. Copies of the last item fill its block.
        """

    cdef void row_to_pool(self, Py_ssize_t i, const Pool* pool, Sink sink) noexcept nogil:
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
    cdef const int64_t[::1] order
    cdef double* blocks

    def __init__(self, Points points, const int64_t[::1] order=None):
        self.points, self.n, self.columns = points, points.n, points.metric.columns
        self.metric, self.blocks = points.metric, points.blocks
        if order is not None:
            self.order, self.names = order, &order[0]
            self.blocks = self.doubles(padded(self.n) * self.columns)
            pack_rows(self.blocks, self.columns, points.rows, self.names, self.n)

    cdef double greatest(self) noexcept nogil:
        return self.points.greatest()

    cdef inline const double* _point(self, Py_ssize_t item) noexcept nogil:
        return self.points.row(self.name(item))

    cdef void rows(self, Span items, Span targets, Form form, double* out) noexcept nogil:
        cdef Py_ssize_t step = points_in_cache(&self.metric), stride = row_stride(self.n), i
        cdef Span tile = Span(targets.start, targets.start)
        cdef double* row
        while tile.stop < targets.stop:
            tile, row = Span(tile.stop, min(tile.stop + step, targets.stop)), out
            for i in range(items.start, items.stop):
                sweep(
                    &self.metric, ToPoints(self._point(i), self.blocks + tile.start * self.columns),
                    blocks_for(tile.stop - tile.start), Sink(row + tile.start, STORE, form.root, 0),
                )
                square(row, tile, form)
                row += stride

    cdef void row_to_pool(self, Py_ssize_t i, const Pool* pool, Sink sink) noexcept nogil:
        sweep(&self.metric, ToPoints(self._point(i), pool.blocks), blocks_for(pool.count), sink)

    cdef Pool full_pool(self, Owner memory) except *:
        cdef Pool pool = Source.full_pool(self, memory)
        cdef Py_ssize_t size = padded(self.n) * self.columns
        pool.blocks = <double*>memcpy(memory.doubles(size), self.blocks, size * sizeof(double))
        return pool

    cdef void take_from(self, Pool* pool, Py_ssize_t place) noexcept nogil:
        Source.take_from(self, pool, place)
        pack(pool.blocks, self.columns, place, self._point(pool.items[place]))


cdef double _greatest_distance(const double[::1] values) noexcept nogil:
    """The greatest value; or infinity, if any is negative or not a number."""
    cdef Py_ssize_t count = values.shape[0], i
    cdef vec x, least = vsplat(0), greatest = vsplat(0), zeros = vsplat(0)
    cdef const double* block
    cdef double[BLOCK] rest
    for i in range(0, count, 16):
        block = &values[i]
        if i + BLOCK > count:
            fill(rest, BLOCK, 0)
            block = <double*>memcpy(rest, block, (count - i) * sizeof(double))
        least, greatest = vmin(least, block_min(block)), vmax(greatest, block_max(block))
        # A sum keeps the NaN that a minimum may lose.
        x = vadd(vadd(vload(block), vload(block + 4)), vadd(vload(block + 8), vload(block + 12)))
        zeros = vadd(zeros, vmin(vsplat(0), x))
    return vgreatest(greatest) if vleast(least) >= 0 and vequal(zeros, zeros) == 15 else INFINITY


def are_distances(const double[::1] values):
    """Whether all values are finite and none is negative."""
    cdef double greatest
    with nogil:
        greatest = _greatest_distance(values)
    return greatest < INFINITY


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

    def __init__(
        self, const double[::1] distances, Py_ssize_t n_rows, const int64_t[::1] rows,
        const int64_t[::1] leaves=None,
    ):
        cdef Py_ssize_t i
        self.distances, self.n, self.in_order = distances, rows.shape[0], True
        self.metric.formula = CITYBLOCK  # which has no root
        self.offsets = <Offsets*>self.allocate((self.n + LOOKAHEAD) * sizeof(Offsets))
        for i in range(self.n + LOOKAHEAD):
            self.offsets[i].column = rows[min(i, self.n - 1)]
            self.offsets[i].row = condensed_row(n_rows, self.offsets[i].column)
            self.in_order &= self.offsets[i].column == min(i, self.n - 1)
        if leaves is not None:
            self.leaves, self.names = leaves, &leaves[0]

    cdef double greatest(self) noexcept nogil:
        return _greatest_distance(self.distances)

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

    cdef void row_to_pool(self, Py_ssize_t i, const Pool* pool, Sink sink) noexcept nogil:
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
            sink.out[place] = distance if sink.action == STORE else min(sink.out[place], distance)
