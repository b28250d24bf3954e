# Where rows of distances come from, and the source that computes them from points.

cpdef enum Linkage:
    SINGLE
    COMPLETE
    AVERAGE
    WEIGHTED
    WARD


cpdef Py_ssize_t row_stride(Py_ssize_t n) noexcept nogil:
    """Room for n values in whole blocks. An odd count of cache lines avoids conflicts."""
    return padded(n) + 8


cdef double* aligned_cells(double[::1] buffer, Py_ssize_t count) except NULL:
    if buffer.shape[0] < count + 8:
        raise ValueError("the buffer is too small")
    return <double*>((<uintptr_t>&buffer[0] + CACHE_LINE - 1) & ~<uintptr_t>(CACHE_LINE - 1))


ctypedef struct Pool:  # the items that are left, side by side, so that a scan meets no holes
    void* source  # borrowed, so that a thread without the GIL may turn to another
    Py_ssize_t count
    int64_t* items
    double* blocks  # what the source needs to measure them, in a layout of its own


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
    cdef size_t pool_bytes  # of its blocks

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

    cdef void prepare_rows(self) except *:
        """Must come before `rows`."""

    cdef void rows(self, Span items, Span targets, Form form, double* out) noexcept nogil:
        """Write a row for each item, `row_stride` apart, with each target at its own position.

        The targets are whole blocks. Copies of the last item fill its block.
        """

    cdef void row_to_pool(self, Py_ssize_t i, const Pool* pool, const Sink* sink) noexcept nogil:
        """Distances from i to the pool, to STORE or to KEEP_LESSER."""

    cdef void fill_pool(self, Pool* pool) noexcept nogil:
        cdef Py_ssize_t i
        pool.source, pool.count = <void*>self, self.n
        for i in range(padded(self.n)):
            pool.items[i] = min(i, self.n - 1)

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
        self.metric = points.metric
        self.pool_bytes = padded(self.n) * self.columns * sizeof(double)
        if order is not None:
            self.order, self.names = order, &order[0]

    cdef void prepare_rows(self) except *:
        if self.blocks == NULL:
            self.blocks = <double*>self.allocate(self.pool_bytes)
            with nogil:
                self.pack(self.blocks)

    cdef void pack(self, double* blocks) noexcept nogil:
        pack_rows(blocks, self.columns, self.points.rows, self.names, self.n)

    cdef double greatest(self) noexcept nogil:
        return self.points.greatest()

    cdef inline const double* _point(self, Py_ssize_t item) noexcept nogil:
        return self.points.row(self.name(item))

    cdef void rows(self, Span items, Span targets, Form form, double* out) noexcept nogil:
        self.rows_to(self.blocks, items, targets, form, out)

    cdef void rows_to(
        self, const double* blocks, Span items, Span targets, Form form, double* out
    ) noexcept nogil:
        """`rows`, with the points packed elsewhere."""
        cdef Py_ssize_t step = points_in_cache(&self.metric), stride = row_stride(self.n), i
        cdef Span tile = Span(targets.start, targets.start)
        cdef Sweeps sweeps
        while tile.stop < targets.stop:
            tile = Span(tile.stop, min(tile.stop + step, targets.stop))
            start_sweeps(
                &sweeps, &self.metric, blocks + tile.start * self.columns,
                blocks_for(tile.stop - tile.start),
            )
            for i in range(items.stop - items.start):
                add_sweep(
                    &sweeps, self._point(items.start + i),
                    Sink(out + i * stride + tile.start, STORE, form.root, 0),
                )
            finish_sweeps(&sweeps)
            for i in range(items.stop - items.start if form.scale else 0):
                square(out + i * stride, tile, form)

    cdef void row_to_pool(self, Py_ssize_t i, const Pool* pool, const Sink* sink) noexcept nogil:
        sweep(&self.metric, ToPoints(self._point(i), pool.blocks), blocks_for(pool.count), sink[0])

    cdef void fill_pool(self, Pool* pool) noexcept nogil:
        Source.fill_pool(self, pool)
        self.pack(pool.blocks)

    cdef void take_from(self, Pool* pool, Py_ssize_t place) noexcept nogil:
        Source.take_from(self, pool, place)
        pack(pool.blocks, self.columns, place, self._point(pool.items[place]))
