# The nearest-neighbour chain, for inputs so small or narrow that distances are cheap.
#
# Only clusters that the chain has reached have a row. It works depth-first, so those are few, and
# each merge is written into all of them. After t merges a row has n - t entries, one for each
# cluster: a merge puts its result at the lower place and the last entry at the higher.

ctypedef struct Member:  # of the pool, by place
    double* row  # NULL until the chain reaches it
    int32_t live  # its index among those with a row
    int32_t link  # its index in the chain, or GONE

ctypedef struct Live:
    double* row
    Py_ssize_t place


@cython.final
cdef class Chain(Pooled):
    """It gives up, and leaves no merges, if it needs more rows than the buffer holds."""

    cdef Linkage linkage
    cdef Form form
    cdef object buffer
    cdef Py_ssize_t depth, n_live, n_rows, newest
    cdef Member* members
    cdef Live* live  # followed by the idle rows
    cdef int32_t* chain  # places
    cdef double* widths  # by place
    cdef bint has_copies

    def __init__(
        self, Source source, Linkage linkage, const int64_t[::1] widths, double[::1] buffer,
        Merges merges,
    ):
        cdef Py_ssize_t stride = row_stride(source.n)
        cdef Py_ssize_t rows = min(source.n, (buffer.shape[0] - 8) // stride)
        self.buffer = buffer.base
        self.prepare(source, aligned_cells(buffer, rows * stride), rows, merges)
        self.begin(source, linkage, &widths[0])

    cdef void prepare(self, Source source, double* cells, Py_ssize_t rows, Merges merges) except *:
        cdef Py_ssize_t n = source.n, stride = row_stride(n), i
        self.make_room(source)
        self.merges, self.n_rows, self.widths = merges, rows, self.doubles(stride)
        self.members = <Member*>self.allocate(n * sizeof(Member))
        self.live = <Live*>self.allocate(rows * sizeof(Live))
        self.chain = <int32_t*>self.allocate(n * sizeof(int32_t))
        fill(self.widths, stride, 1)
        for i in range(rows):
            self.live[i].row = cells + i * stride

    cdef void begin(self, Source source, Linkage linkage, const int64_t* widths) noexcept nogil:
        """Start on any source of the first one's shape."""
        cdef Py_ssize_t i
        source.fill_pool(&self.pool)
        self.linkage, self.form = linkage, source.form_for(linkage)
        self.depth = self.n_live = self.newest = 0
        self.left, self.has_copies = source.n - 1, False
        if linkage == COMPLETE and roots_of(&source.metric):  # only their order matters
            self.form.root, self.merges.powers_of = False, source.metric
        for i in range(source.n):
            self.members[i], self.widths[i] = Member(NULL, GONE, GONE), widths[source.name(i)]
            self.has_copies |= self.widths[i] > 1

    cdef void run(self, Py_ssize_t items) noexcept nogil:
        cdef Py_ssize_t stop = max(1, self.pool.count - items)
        cdef Linkage linkage = self.linkage
        while self.pool.count > stop:
            self._step(linkage)
        self.left = self.pool.count - 1

    cdef inline void _step(self, Linkage linkage) noexcept nogil:
        """Find the top's nearest cluster. Merge if that is the one before it, else go there."""
        if self.depth == 0:
            self._push(self.newest)
        cdef Py_ssize_t top = self.chain[self.depth - 1], other
        cdef const double* row = self.members[top].row
        if row == NULL:
            if self.n_live == self.n_rows:
                self.merges.clear()
                self.pool.count = 1
                return
            row = self._give_row(top)
        cdef Least least = least_of(row, self.pool.count)
        # The previous cluster wins a tie, so the chain cannot cycle.
        if self.depth > 1 and row[self.chain[self.depth - 2]] <= least.value:
            other = self.chain[self.depth - 2]
            self._cut_to(self.depth - 2)
            self._merge(linkage, min(top, other), max(top, other), least.value)
            return
        other = place_of(row, self.pool.count, least)
        if linkage == WARD and self.members[other].link != GONE:  # rounding led back
            self._cut_to(0)
            self._push(top)
        self._push(other)

    cdef inline void _push(self, Py_ssize_t place) noexcept nogil:
        self.chain[self.depth], self.members[place].link = place, self.depth
        self.depth += 1

    cdef inline void _cut_to(self, Py_ssize_t depth) noexcept nogil:
        while self.depth > depth:
            self.depth -= 1
            self.members[self.chain[self.depth]].link = GONE

    cdef inline double* _give_row(self, Py_ssize_t place) noexcept nogil:
        cdef Live* live = self.live
        cdef Py_ssize_t n_live = self.n_live, i
        cdef double* row = live[n_live].row
        cdef Sink sink = Sink(row, STORE, self.form.root, 0)
        self.measure(self.pool.items[place], &sink)
        square(row, Span(0, self.pool.count), self.form)
        if self.linkage == WARD and self.has_copies:
            weigh_squares(row, self.widths, self.widths[place], self.pool.count)
        for i in range(n_live):
            row[live[i].place] = live[i].row[place]
        row[place], live[n_live].place, self.n_live = INFINITY, place, n_live + 1
        self.members[place].row, self.members[place].live = row, n_live
        return row

    cdef inline void _merge(
        self, Linkage linkage, Py_ssize_t kept, Py_ssize_t hole, double distance
    ) noexcept nogil:
        cdef Member* members = self.members
        cdef Live* live = self.live
        cdef Member dropped = members[hole], moved
        cdef Py_ssize_t last = self.pool.count - 1, n_live = self.n_live - 1, i
        cdef double* row = members[kept].row
        cdef double* widths = self.widths
        cdef Update update
        if linkage == WARD:
            combine_weighed(row, dropped.row, widths, kept, hole, last + 1)
            distance = ward_distance(distance / 2, self.form)
        else:
            update = update_for(linkage, widths[kept], widths[hole], distance)
            combine(linkage, update, row, dropped.row, row, Span(0, last + 1))
        widths[kept], widths[hole] = widths[kept] + widths[hole], widths[last]
        self.merges.add(
            self.leaf(self.pool.items[kept]), self.leaf(self.pool.items[hole]), distance
        )

        live[dropped.live], live[n_live] = live[n_live], live[dropped.live]
        members[live[dropped.live].place].live = dropped.live
        row[kept] = INFINITY
        for i in range(n_live):
            live[i].row[kept], live[i].row[hole] = row[live[i].place], live[i].row[last]
        self.n_live, self.newest = n_live, kept
        self.remove(hole)
        moved = members[hole] = members[last]
        if hole != last and moved.row != NULL:
            live[moved.live].place = hole
        if hole != last and moved.link != GONE:
            self.chain[moved.link] = hole
