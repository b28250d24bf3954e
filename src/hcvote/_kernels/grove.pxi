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
    void* table
    Room room


@cython.final
cdef class Grove(Crew):
    """A task is one tree; or, if they read a table of its distances, all trees of one source."""

    cdef int64_t* nodes  # stacked by place
    cdef double* distance
    cdef const int64_t[::1] widths
    cdef BallotBox box
    cdef bint tabled
    cdef Py_ssize_t n, n_seeds, threads
    cdef Seed* seeds
    cdef Span* tasks  # of the seeds
    cdef Tools* tools
    cdef list borrowed

    cdef void plant(self, Source source, linkages, places, double unit) except *:
        cdef Py_ssize_t first = self.n_seeds, last = first + len(linkages)
        if self.tools == NULL:
            self._equip(source)
        self.borrowed.append(source)
        # Single linkage is usually named first, and the shortest task should come last.
        for linkage, place in zip(linkages[::-1], places[::-1]):
            self.seeds[self.n_seeds] = Seed(<void*>source, linkage, unit, place)
            self.n_seeds += 1
            if self.n_seeds == last or not self.tabled:
                self.tasks[self.n_added], first = Span(first, self.n_seeds), self.n_seeds
                self.add_task()

    cdef void _equip(self, Source first) except *:
        cdef Py_ssize_t size = self.n * row_stride(self.n), worker
        # One array may get huge pages, and the allocator keeps it for the next call.
        buffer = np.empty(self.threads * (size + self.tabled * table_size(first)) + 8)
        cdef double* cells = aligned_cells(buffer, len(buffer) - 8)
        cdef Source source = first
        cdef Prim prim
        cdef Chain chain
        self.borrowed.append(buffer)
        self.tools = <Tools*>self.allocate(self.threads * sizeof(Tools))
        for worker in range(self.threads):
            if self.tabled:
                source = Tabled.__new__(Tabled)
                (<Tabled>source).prepare(first, cells)
                cells += table_size(first)
            merges, prim, chain = Merges(self.n), Prim.__new__(Prim), Chain.__new__(Chain)
            prim.prepare(source, merges)
            chain.prepare(source, cells, self.n, merges)
            cells += size
            self.borrowed += prim, chain
            self.tools[worker].merges, self.tools[worker].prim = <void*>merges, <void*>prim
            self.tools[worker].chain, self.tools[worker].table = <void*>chain, <void*>source
            if self.box is not None:
                self.tools[worker].room = self.box.room(self)

    cdef void perform(self, Py_ssize_t task, Py_ssize_t worker) noexcept nogil:
        cdef Span span = self.tasks[task]
        cdef Tools* tools = self.tools + worker
        cdef void* source = self.seeds[span.start].source
        cdef Py_ssize_t i
        if self.tabled:
            (<Tabled>tools.table).measure(<Computed>source)
            source = tools.table
        for i in range(span.start, span.stop):
            self._grow(<Source>source, self.seeds[i], tools)

    cdef void _grow(self, Source source, Seed seed, const Tools* tools) noexcept nogil:
        cdef int64_t* nodes = self.nodes + seed.place * 3 * (2 * self.n - 1)
        cdef double* distance = self.distance + seed.place * (2 * self.n - 1)
        (<Merges>tools.merges).clear()
        if seed.linkage == SINGLE:
            (<Prim>tools.prim).begin(source)
            (<Prim>tools.prim).run(self.n)
        else:
            (<Chain>tools.chain).begin(source, seed.linkage, &self.widths[0])
            (<Chain>tools.chain).run(self.n)
        (<Merges>tools.merges).sort_part(0, 1)
        (<Merges>tools.merges).write(&self.widths[0], seed.unit, nodes, distance)
        if self.box is not None:
            self.box.take(seed.place, nodes, distance, tools.room)


def grow_small(
    jobs, Py_ssize_t count, widths, make_tree, bint tabled, Py_ssize_t helpers=0,
    BallotBox box=None,
):
    """`make_tree(nodes, distance)` for `count` places, by Prim's algorithm or the chain.

    `jobs` yields sources of one shape, each with its linkages, their places and its unit.
    Only `Computed` ones can be `tabled`.
    """
    cdef Grove grove = Grove.__new__(Grove)
    grove.n, grove.widths, grove.box, grove.borrowed = len(widths), widths, box, []
    grove.tabled, grove.threads = tabled, 1 + helpers
    nodes = np.empty((count, 3, 2 * grove.n - 1), np.int64)
    distance = np.empty((count, 2 * grove.n - 1))
    grove.nodes, grove.distance = <int64_t*>cells_of(nodes), <double*>cells_of(distance)
    grove.seeds = <Seed*>grove.allocate(count * sizeof(Seed))
    grove.tasks = <Span*>grove.allocate(count * sizeof(Span))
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
