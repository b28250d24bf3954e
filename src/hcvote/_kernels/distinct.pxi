# Rows in lexicographic order, and the distinct ones among them.

@cython.final
cdef class SortedRows(Owner):
    """`sort` each of the parts, on any threads. Their number changes no result."""

    cdef readonly object order
    cdef readonly object is_first  # for each place, whether a new value starts there
    cdef readonly object points, widths, of_row  # once gathered; as in `Leaves`
    cdef const double[:, ::1] values
    cdef Py_ssize_t parts
    cdef Span* spans
    cdef Keyed* items
    cdef int64_t* settled  # at the first place of a run: the columns in which its rows agree
    cdef int64_t* _order
    cdef uint8_t* first

    def __init__(self, const double[:, ::1] values, Py_ssize_t parts):
        cdef Py_ssize_t n = values.shape[0]
        self.values, self.parts = values, parts
        self.order, self.is_first = np.empty(n, np.int64), np.empty(n, np.bool_)
        self._order, self.first = <int64_t*>cells_of(self.order), <uint8_t*>cells_of(self.is_first)
        self.items, self.settled = <Keyed*>self.allocate(2 * n * sizeof(Keyed)), self.integers(n)
        self.spans = <Span*>self.allocate(parts * sizeof(Span))

    def sort(self, Py_ssize_t part):
        """Returns the number of distinct rows in the part."""
        cdef Py_ssize_t n = self.values.shape[0], count = 0, stop
        cdef Keys keys = Keys(&self.values[0, 0], self.values.shape[1], n)
        cdef Span left
        with nogil:
            left = self.spans[part] = sort_part(keys, part, self.parts, self.items, self.items + n)
            self._take(self.items + left.start, left, 1)
            while left.start < left.stop:
                stop = left.start + 1
                while stop < left.stop and not self.first[stop]:
                    stop += 1
                if stop == left.start + 1 or not self._split(Span(left.start, stop)):
                    left.start, count = stop, count + 1
        return count

    cdef bint _split(self, Span run) noexcept nogil:
        """Sort a run by the next column in which its rows differ, if there is one."""
        cdef Keyed* items = self.items + run.start
        cdef const int64_t* rows = self._order + run.start
        cdef Py_ssize_t count = run.stop - run.start, column, i
        cdef bint varies = False
        for column in range(self.settled[run.start], self.values.shape[1]):
            for i in range(count):
                items[i] = Keyed(self.values[rows[i], column], rows[i])
                varies |= items[i].key != items[0].key
            if varies:
                self._take(stable_sort(items, items + self.values.shape[0], count), run, column + 1)
                break
        return varies

    cdef inline void _take(self, const Keyed* items, Span run, Py_ssize_t settled) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(run.stop - run.start):
            self._order[run.start + i], self.settled[run.start + i] = items[i].index, settled
            self.first[run.start + i] = i == 0 or items[i].key != items[i - 1].key

    def make_room(self, Py_ssize_t count):
        """For this many distinct rows."""
        self.points = np.empty((count, self.values.shape[1]))
        self.widths, self.of_row = np.empty(count, np.int64), np.empty_like(self.order)

    def gather(self, Py_ssize_t part):
        """Write a part's distinct rows, with no -0.0."""
        cdef double* points = <double*>cells_of(self.points)
        cdef int64_t* widths = <int64_t*>cells_of(self.widths)
        cdef int64_t* of_row = <int64_t*>cells_of(self.of_row)
        cdef const uint8_t* first = self.first
        cdef Py_ssize_t columns = self.values.shape[1], leaf = -1, row, i, column
        cdef Span span = self.spans[part]
        with nogil:
            for i in range(span.start):
                leaf += first[i]
            for i in range(span.start, span.stop):
                leaf, row = leaf + first[i], self._order[i]
                of_row[row], widths[leaf] = leaf, 1 if first[i] else widths[leaf] + 1
                for column in range(columns if first[i] else 0):
                    points[leaf * columns + column] = self.values[row, column] + 0.0
