# The trees of several linkages from one pass over all pairs.
#
# A strip holds the distances from the next batch of items to those from that batch on. It is
# computed once, in tiles, and every linker takes it in. No matrix is ever held.

cpdef Py_ssize_t batch_for(Py_ssize_t n) noexcept nogil:
    """Larger batches read the live rows less often, and keep more clusters waiting."""
    return BLOCK if n < 1000 else MOST_BATCH


@cython.final
cdef class Front(Algorithm):
    """`merges` has an entry for each linkage; Ward's must come alone. `widths` go by the leaves."""

    cdef Source source
    cdef Form form
    cdef object borrowed  # keeps alive the linkers, and the arrays that pointers lead into
    cdef void** linkers
    cdef readonly Py_ssize_t n_linkers
    cdef Py_ssize_t batch, end, stride
    cdef double* strip
    cdef double* unused  # all linkers take their rows from here, so that few pages are touched

    @staticmethod
    def buffer_size(Py_ssize_t n, rows, n_linkages):
        """The values that give each linkage this many rows."""
        return (batch_for(n) + n_linkages * (rows + REBUILD_ROWS)) * row_stride(n) + 8

    def __init__(self, Source source, dict merges, const int64_t[::1] widths, double[::1] buffer):
        cdef Py_ssize_t n = source.n, count = len(merges), i
        source.prepare_rows()
        self.source, self.n_linkers, self.left = source, count, n
        self.batch, self.end, self.stride = batch_for(n), padded(n), row_stride(n)
        cdef Py_ssize_t share = ((buffer.shape[0] - 8) // self.stride - self.batch) // count
        share = max(share, REBUILD_ROWS + fewest_rows(n))
        self.strip = aligned_cells(buffer, (self.batch + count * share) * self.stride)
        self.unused = self.strip + (self.batch + count * REBUILD_ROWS) * self.stride
        self.linkers = <void**>self.allocate(count * sizeof(void*))
        self.borrowed = [buffer.base, widths.base]
        cdef LiveRows rows
        cdef Linker linker
        for i, (linkage, own) in enumerate(merges.items()):
            rows, linker = LiveRows.__new__(LiveRows), Linker.__new__(Linker)
            rows.start(
                source, linkage, self.batch,
                self.strip + (self.batch + i * REBUILD_ROWS) * self.stride, share - REBUILD_ROWS,
            )
            linker.start(rows, &widths[0], own)
            self.borrowed.append(linker)
            self.linkers[i] = <void*>linker
        self.form = rows.form

    cdef void run(self, Py_ssize_t items) noexcept nogil:
        cdef Py_ssize_t n = self.source.n, top = (<Linker>self.linkers[0]).rows.now.arrived
        cdef Py_ssize_t stop = min(n, top + items), i
        cdef bint unfinished = False
        while top < stop:
            self.source.rows(
                Span(top, min(n, top + self.batch)), Span(top, self.end), self.form, self.strip
            )
            for i in range(self.n_linkers):
                self.unused = (<Linker>self.linkers[i]).rows.provide(self.batch, self.unused)
            self._take(self.strip, Span(0, self.n_linkers))
            top += self.batch
        for i in range(self.n_linkers if top >= n else 0):
            (<Linker>self.linkers[i]).go_on()
            unfinished |= (<Linker>self.linkers[i]).rows.n_live > 1
        self.left = n - top if top < n else <Py_ssize_t>unfinished

    def fill(
        self, double[::1] strip, Py_ssize_t top, Py_ssize_t bottom, Py_ssize_t part,
        Py_ssize_t parts,
    ):
        """Write a part of the strip of several batches, for `link`."""
        cdef double* cells = aligned_cells(strip, (bottom - top) * self.stride)
        cdef Py_ssize_t blocks = (self.end - top) // BLOCK
        cdef Span targets = Span(
            top + blocks * part // parts * BLOCK, top + blocks * (part + 1) // parts * BLOCK
        )
        with nogil:
            self.source.rows(Span(top, bottom), targets, self.form, cells)

    def link(self, Py_ssize_t linker, double[::1] strip, Py_ssize_t top, Py_ssize_t bottom):
        """Let one linker take in a filled strip. Different linkers may do so at once."""
        cdef double* cells = aligned_cells(strip, (bottom - top) * self.stride)
        # The GIL keeps the linkers from taking the same rows.
        self.unused = (<Linker>self.linkers[linker]).rows.provide(bottom - top, self.unused)
        with nogil:
            while top < bottom:
                self._take(cells, Span(linker, linker + 1))
                top, cells = top + self.batch, cells + self.batch * self.stride

    cdef void _take(self, const double* strip, Span linkers) noexcept nogil:
        cdef Py_ssize_t top = (<Linker>self.linkers[linkers.start]).rows.now.arrived, i
        cdef Py_ssize_t count = min(self.batch, self.source.n - top)
        cdef double[MOST_BATCH] least_ahead
        for i in range(count):
            least_ahead[i] = least_in(strip + i * self.stride, Span(top + self.batch, self.end))
        for i in range(linkers.start, linkers.stop):
            (<Linker>self.linkers[i]).take(strip, least_ahead, count)
