# The occupied cells of a grid, in a hash table.

# Cells are numbered up to this far from the origin, where rounding moves a row by under 2**-11 of a
# cell. Those at the edge also take all rows beyond it.
GRID_EDGE = 2.0**40


@cython.final
cdef class Grid:
    """Cells are numbered in the order in which they were first met."""

    cdef const double[::1] origin
    cdef double side
    cdef readonly Py_ssize_t n
    cdef int64_t[:, ::1] table  # a cell's count of rows, then its coordinates
    cdef int64_t[::1] slots  # half of them at most hold a cell; the others -1

    def __init__(self, const double[::1] origin, double side):
        self.origin, self.side = origin, side
        self.table = np.empty((1, 1 + origin.shape[0]), np.int64)
        self.slots = np.full(2, -1, np.int64)

    @property
    def cells(self):
        """For each cell, its count of rows and then its coordinates."""
        return np.asarray(self.table)[:self.n]

    def locate(self, const double[:, ::1] rows, int64_t[::1] out, bint add):
        """Write the cell of each row. Either add the rows, or write -1 where there is no cell."""
        cdef Py_ssize_t columns = self.origin.shape[0], i, column
        cdef Owner memory = Owner()
        cdef int64_t* place = memory.integers(columns)
        cdef int64_t* slot
        cdef double edge = GRID_EDGE, position
        with nogil:
            for i in range(rows.shape[0]):
                for column in range(columns):
                    position = (rows[i, column] - self.origin[column]) / self.side
                    position = min(max(position, -edge), edge)
                    place[column] = <int64_t>position - (<int64_t>position > position)
                if add and self.n == self.table.shape[0]:
                    with gil:
                        self._grow()
                slot = self._slot(place)
                if add:
                    if slot[0] < 0:
                        slot[0], self.table[self.n, 0] = self.n, 0
                        memcpy(&self.table[self.n, 1], place, columns * sizeof(int64_t))
                        self.n += 1
                    self.table[slot[0], 0] += 1
                out[i] = slot[0]

    cdef inline int64_t* _slot(self, const int64_t* place) noexcept nogil:
        cdef Py_ssize_t columns = self.origin.shape[0], column
        cdef uint64_t at = 0, differs
        for column in range(columns):
            at = (at + <uint64_t>place[column]) * 0x9E3779B97F4A7C15ULL
            at ^= at >> 29
        while True:
            at &= self.slots.shape[0] - 1
            if self.slots[at] < 0:
                break
            differs = 0
            for column in range(columns):
                differs |= self.table[self.slots[at], 1 + column] ^ place[column]
            if not differs:
                break
            at += 1
        return &self.slots[at]

    cdef int _grow(self) except -1:
        cdef Py_ssize_t cell
        table = np.empty((2 * self.n, self.table.shape[1]), np.int64)
        table[:self.n] = self.cells
        self.table, self.slots = table, np.full(4 * self.n, -1, np.int64)
        with nogil:
            for cell in range(self.n):
                self._slot(&self.table[cell, 1])[0] = cell
        return 0
