# Single linkage by Prim's spanning tree: O(n^2) time, O(n) memory, each pair read once.
#
# Every cluster of single linkage is a run of the order in which Prim takes the points. So joining
# each point to the one before it gives the same tree as joining it to its true neighbour, as long
# as tied merges keep that order.

@cython.final
cdef class Prim(Pooled):
    cdef int64_t newest
    cdef double* gaps  # from the tree to each place of the pool

    def __init__(self, Source source, Merges merges):
        self.start(source)
        merges.powers_of = source.metric
        self.merges, self.gaps = merges, self.doubles(padded(source.n))
        fill(self.gaps, padded(source.n), INFINITY)
        source.take_from(&self.pool, 0)

    cdef void run(self, Py_ssize_t items) noexcept nogil:
        cdef Py_ssize_t stop = max(0, self.left - items), place
        cdef double* gaps = self.gaps
        cdef double least
        cdef Sink sink = Sink(gaps, KEEP_LESSER, False, 0)
        while self.pool.count > stop:
            self.source.row_to_pool(self.newest, &self.pool, &sink)
            least = least_of(gaps, self.pool.count, self.minima)
            place = place_of(gaps, self.pool.count, self.minima, least)
            self.merges.add_edge(
                self.source.name(self.newest), self.source.name(self.pool.items[place]), least
            )
            self.newest, gaps[place] = self.pool.items[place], gaps[self.pool.count - 1]
            self.source.take_from(&self.pool, place)
        self.left = stop

    @property
    def order(self):
        """Once it has finished: the leaves in the order taken."""
        order = np.empty(self.source.n, np.int64)
        cdef int64_t[::1] view = order
        cdef const Ends* ends = self.merges.ends + self.merges.count - (self.source.n - 1)
        cdef Py_ssize_t i
        view[0] = self.source.name(0)
        for i in range(1, self.source.n):
            view[i] = ends[i - 1].b
        return order
