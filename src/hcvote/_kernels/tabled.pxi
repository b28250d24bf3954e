# All powers between a few points, as a source of rows that several trees share.

cdef inline Py_ssize_t table_size(Source source) noexcept:
    return padded(source.n) * (row_stride(source.n) + source.columns)


@cython.final
cdef class Tabled(Source):
    """It gives the same bits as the source that it has measured."""

    cdef void* measured  # borrowed, like a pool's source
    cdef double* cells  # n rows, padded to whole blocks
    cdef double* blocks

    cdef void prepare(self, Computed like, double* memory) noexcept:
        """`memory` holds `table_size` values."""
        self.n, self.columns = like.n, like.columns
        self.cells, self.blocks = memory, memory + padded(self.n) * row_stride(self.n)

    cdef void measure(self, Computed source) noexcept nogil:
        """Take any source of the first one's shape."""
        cdef Py_ssize_t stride = row_stride(self.n), end = padded(self.n), top
        self.measured, self.metric = <void*>source, source.metric
        source.pack(self.blocks)
        for top in range(0, self.n, 16):
            source.rows_to(
                self.blocks, Span(top, min(top + BLOCK, self.n)), Span(top, end), Form(False, 0),
                self.cells + top * stride,
            )
            self._mirror(top)

    cdef inline void _mirror(self, Py_ssize_t top) noexcept nogil:
        """Copy 16 rows, from past their own block, down their columns."""
        cdef double* cells = self.cells
        cdef vec[LANES] tile
        cdef Py_ssize_t stride = row_stride(self.n), across, down, i, j
        cdef int k
        for across in range((top + BLOCK) // LANES, vecs_for(self.n)):
            for down in range(VECS):
                i, j = top + down * LANES, across * LANES
                for k in range(LANES):
                    tile[k] = vload(cells + (i + k) * stride + j)
                vtranspose(tile)
                for k in range(LANES):
                    vstore(cells + (j + k) * stride + i, tile[k])

    cdef double greatest(self) noexcept nogil:
        return (<Source>self.measured).greatest()

    cdef void row_to_pool(self, Py_ssize_t i, const Pool* pool, const Sink* sink) noexcept nogil:
        cdef const double* row = self.cells + i * row_stride(self.n)
        cdef const int64_t* items = pool.items
        cdef double* out = sink.out
        cdef Py_ssize_t count = pool.count, v, place
        cdef int roots = roots_of(&self.metric) if sink.root else 0
        cdef bint store = sink.action == STORE
        cdef vec x
        for v in range(vecs_for(count)):
            place = v * LANES
            x = vgather(row, items + place)
            if roots:
                x = vsqrt(x) if roots == 1 else vsqrt_on_multiplier(vsqrt(x))
            vstore(out + place, x if store else vmin(x, vload(out + place)))
