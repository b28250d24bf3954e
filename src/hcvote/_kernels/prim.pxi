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
        self.prepare(source, merges)
        self.begin(source)

    cdef void prepare(self, Source source, Merges merges) except *:
        self.make_room(source)
        self.merges, self.gaps = merges, self.doubles(padded(source.n))

    cdef void begin(self, Source source) noexcept nogil:
        """Start on any source of the first one's shape."""
        source.fill_pool(&self.pool)
        self.merges.powers_of, self.left, self.newest = source.metric, source.n - 1, 0
        fill(self.gaps, padded(source.n), INFINITY)
        self.remove(0)

    cdef void run(self, Py_ssize_t items) noexcept nogil:
        cdef Py_ssize_t stop = max(0, self.left - items), place
        cdef double* gaps = self.gaps
        cdef Least least
        cdef Sink sink = Sink(gaps, KEEP_LESSER, False, 0)
        while self.pool.count > stop:
            self.measure(self.newest, &sink)
            least = least_of(gaps, self.pool.count)
            place = place_of(gaps, self.pool.count, least)
            self.merges.add_edge(
                self.leaf(self.newest), self.leaf(self.pool.items[place]), least.value
            )
            self.newest, gaps[place] = self.pool.items[place], gaps[self.pool.count - 1]
            self.remove(place)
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
