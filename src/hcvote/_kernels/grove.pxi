# Trees of so few items that each step through Python would cost more than the arithmetic.

ctypedef struct Seed:
    void* source
    Linkage linkage
    double unit
    Py_ssize_t place

ctypedef struct Tools:  # a worker's; using them for tree after tree keeps them in its cache
    void* merges
    void* prim
    void* chain
    Room room


@cython.final
cdef class Grove(Crew):
    """Trees by Prim's algorithm or the chain. They are whole once the `with` block has ended."""

    cdef readonly object nodes, distance  # stacked by place
    cdef int64_t* _nodes
    cdef double* _distance
    cdef const int64_t[::1] widths
    cdef BallotBox box
    cdef Py_ssize_t n
    cdef Seed* seeds
    cdef Tools* tools
    cdef list borrowed

    def __init__(self, Py_ssize_t count, widths, Py_ssize_t threads, BallotBox box=None):
        self.widths, self.threads, self.box, self.borrowed = widths, threads, box, []
        self.n, self.seeds = len(widths), <Seed*>self.allocate(count * sizeof(Seed))
        self.nodes = np.empty((count, 3, 2 * self.n - 1), np.int64)
        self.distance = np.empty((count, 2 * self.n - 1))
        self._nodes = <int64_t*>cells_of(self.nodes)
        self._distance = <double*>cells_of(self.distance)

    def plant(self, Source source, linkages, places, double unit):
        """All sources must have one shape."""
        if self.tools == NULL:
            self._equip(source)
        self.borrowed.append(source)
        # The paper's single linkage comes first, and the shortest task should come last.
        for linkage, place in zip(linkages[::-1], places[::-1]):
            self.seeds[self.n_added] = Seed(<void*>source, linkage, unit, place)
            self.add()

    cdef void _equip(self, Source source) except *:
        cdef Py_ssize_t size = self.n * row_stride(self.n), worker
        cdef double* cells = self.doubles(self.threads * size)
        cdef Chain chain
        self.tools = <Tools*>self.allocate(self.threads * sizeof(Tools))
        for worker in range(self.threads):
            merges, chain = Merges(self.n), Chain.__new__(Chain)
            prim = Prim(source, merges)
            chain.prepare(source, cells + worker * size, self.n, merges)
            self.borrowed += prim, chain
            self.tools[worker].merges, self.tools[worker].prim = <void*>merges, <void*>prim
            self.tools[worker].chain = <void*>chain
            if self.box is not None:
                self.tools[worker].room = self.box.room(self)

    cdef void perform(self, Py_ssize_t task, Py_ssize_t worker) noexcept nogil:
        cdef Seed seed = self.seeds[task]
        cdef Tools tools = self.tools[worker]
        cdef int64_t* nodes = self._nodes + seed.place * 3 * (2 * self.n - 1)
        cdef double* distance = self._distance + seed.place * (2 * self.n - 1)
        (<Merges>tools.merges).clear()
        if seed.linkage == SINGLE:
            (<Prim>tools.prim).begin(<Source>seed.source)
            (<Prim>tools.prim).run(self.n)
        else:
            (<Chain>tools.chain).begin(<Source>seed.source, seed.linkage, &self.widths[0])
            (<Chain>tools.chain).run(self.n)
        (<Merges>tools.merges).write(&self.widths[0], seed.unit, nodes, distance)
        if self.box is not None:
            self.box.take(seed.place, nodes, distance, tools.room)
