# Single linkage by Prim's spanning tree: O(n^2) time, O(n) memory, each pair read once.
#
# Every cluster of single linkage is a run of the order in which Prim takes the points. So joining
# each point to the one before it gives the same tree as joining it to its true neighbour, as long
# as tied merges keep that order.

@cython.final
cdef class Prim(Algorithm):
    cdef int64_t newest
    cdef double* gaps  # from the tree to each place of the pool

    def __init__(self, Source source, Merges merges):
        self.start(source, merges)
        self.gaps = self.doubles(row_stride(source.n))
        fill(self.gaps, row_stride(source.n), INFINITY)
        source.take_from(&self.pool, 0)

    cdef void scan(self, Py_ssize_t times) noexcept nogil:
        cdef Py_ssize_t place
        cdef double least
        while times > 0 and self.pool.count > 0:
            self.source.row_to_pool(self.newest, &self.pool, self.gaps, KEEP_LESSER)
            least = least_of(self.gaps, self.pool.count, self.minima)
            place = place_of_least(self.gaps, &self.pool, self.minima, least)
            self.merges.add_edge(self.newest, self.pool.items[place], least)
            self.newest, self.gaps[place] = self.pool.items[place], self.gaps[self.pool.count - 1]
            self.source.take_from(&self.pool, place)
            times -= 1
