# Single linkage by Prim's spanning tree: O(n^2) time, O(n) memory, each pair read once.
#
# Every cluster of single linkage is a run of the order in which Prim takes the points. So joining
# each point to the one before it gives the same tree as joining it to its true neighbour, as long
# as tied merges keep that order.

@cython.final
cdef class Prim(Owner):
    cdef Source source
    cdef Merges merges
    cdef Pool pool
    cdef int64_t newest
    cdef double* gaps  # from the tree to each place of the pool
    cdef double* row
    cdef double* minima

    def __init__(self, Source source, Merges merges):
        cdef Py_ssize_t stride = row_stride(source.n)
        self.source, self.merges, self.pool = source, merges, source.full_pool(self)
        self.gaps, self.row = self.doubles(stride), self.doubles(stride)
        self.minima = self.doubles(stride)
        fill(self.gaps, stride, INFINITY)
        fill(self.row, stride, INFINITY)
        source.take_from(&self.pool, 0)

    def advance(self, Py_ssize_t scans):
        """Do up to `scans` scans, of n in all. Returns how many merges are left."""
        cdef double* gaps = self.gaps
        cdef double* row = self.row
        cdef Py_ssize_t i, count, place
        cdef double least
        with nogil:
            while scans > 0 and self.pool.count > 0:
                count, scans = self.pool.count, scans - 1
                self.source.row_to_pool(self.newest, &self.pool, row)
                for i in range(0, count, 4):
                    vstore(gaps + i, vmin(vload(gaps + i), vload(row + i)))
                least = least_of(gaps, count, self.minima)
                place = place_of_least(gaps, count, self.minima, least, self.pool.items)
                self.merges.add_edge(self.newest, self.pool.items[place], least)
                self.newest, gaps[place] = self.pool.items[place], gaps[count - 1]
                self.source.take_from(&self.pool, place)
        return self.pool.count
