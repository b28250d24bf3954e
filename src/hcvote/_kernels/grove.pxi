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
    cdef int64_t* nodes  # stacked by place
    cdef double* distance
    cdef const int64_t[::1] widths
    cdef BallotBox box
    cdef Py_ssize_t n, threads
    cdef Seed* seeds
    cdef Tools* tools
    cdef list borrowed

    cdef void plant(self, Source source, linkages, places, double unit) except *:
        if self.tools == NULL:
            self._equip(source)
        self.borrowed.append(source)
        # Single linkage is usually named first, and the shortest task should come last.
        for linkage, place in zip(linkages[::-1], places[::-1]):
            self.seeds[self.n_added] = Seed(<void*>source, linkage, unit, place)
            self.add_task()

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
        cdef int64_t* nodes = self.nodes + seed.place * 3 * (2 * self.n - 1)
        cdef double* distance = self.distance + seed.place * (2 * self.n - 1)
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


def grow_small(jobs, Py_ssize_t count, widths, make_tree, Py_ssize_t helpers=0, BallotBox box=None):
    """`make_tree(nodes, distance)` for `count` places, by Prim's algorithm or the chain.

    `jobs` yields sources of one shape, each with its linkages, their places and its unit.
    """
    cdef Grove grove = Grove.__new__(Grove)
    grove.n, grove.widths, grove.box, grove.borrowed = len(widths), widths, box, []
    nodes = np.empty((count, 3, 2 * grove.n - 1), np.int64)
    distance = np.empty((count, 2 * grove.n - 1))
    grove.nodes, grove.distance = <int64_t*>cells_of(nodes), <double*>cells_of(distance)
    grove.seeds, grove.threads = <Seed*>grove.allocate(count * sizeof(Seed)), 1 + helpers
    try:
        grove.recruit(helpers)
        for source, linkages, places, unit in jobs:
            grove.plant(source, linkages, places, unit)
        # The arrays are not filled yet, but this is work for which no helper has to wait.
        trees = [make_tree(nodes[place], distance[place]) for place in range(count)]
        grove.join_in()
    finally:
        grove.dismiss()
    return trees
