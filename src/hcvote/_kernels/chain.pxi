# The nearest-neighbour chain, for every reducible linkage and every source of rows.
#
# Only clusters that the chain has reached have a row. After t merges a row has n - t entries, one
# for each cluster: a merge puts its result at the lower place and the last entry at the higher.
#
# While rows are few the chain is eager. It writes each merge into all of them, and a new row reads
# its distances to their clusters from them. With many rows that misses the cache at every step, so
# the chain turns lazy: merges are only logged, and a row replays the log when it is next needed.
# A lazy chain can also drop the row of a narrow cluster when memory runs out, and build it again
# from the leaves. All three ways do the same arithmetic, and so give the same bits.
#
# For Ward's linkage a row holds squared distances between centroids, whose update does not depend
# on the row's own cluster. The widths come in when the row is scanned.

cdef enum:
    WIDEST_REBUILT = 64
    REBUILD_ROWS = 7  # the wider child goes first, so each further row at least halves the width
    EAGER_ROWS = 300  # for each unit of the cost of the source, which a lazy chain reads twice

ctypedef struct Step:
    int32_t kept  # places in a row; no chain could finish 2**31 clusters
    int32_t dropped
    double share  # of the dropped cluster in the mean

ctypedef struct Lineage:
    int64_t kept  # nodes: leaves, then merges in the order found
    int64_t dropped
    int64_t n_leaves
    double offset  # Ward's

ctypedef struct Cluster:  # known by its lowest leaf
    double width
    int64_t place
    int64_t slot  # -1 if it has no row
    int64_t node
    int64_t replayed
    bint in_chain

ctypedef struct Slot:
    double* row
    int64_t place


@cython.final
cdef class Chain(Algorithm):
    cdef Linkage linkage
    cdef const int64_t* names  # each item's leaf in `merges`, where the two differ
    cdef double scale  # if distances are squared for Ward: leaves small ones all the range there is
    cdef bint eager
    cdef Py_ssize_t n, stride, n_steps, depth, newest, n_slots, n_live, eager_rows
    cdef Step* steps
    cdef Lineage* lineage
    cdef Cluster* clusters
    cdef Slot* slots  # the live ones first
    cdef int64_t* chain
    cdef double* spare_rows
    cdef double* inverse_width  # by place

    @staticmethod
    def fewest_rows(Py_ssize_t n):
        """With this many rows, one of them always belongs to a cluster that can be rebuilt."""
        return min(n, n // WIDEST_REBUILT + 3)

    @staticmethod
    def buffer_size(Py_ssize_t n, rows):
        return (rows + REBUILD_ROWS) * row_stride(n) + 8

    def __init__(
        self, Source source, Linkage linkage, const int64_t[::1] widths, double[::1] buffer,
        Merges merges, const int64_t[::1] names=None,
    ):
        cdef Py_ssize_t rows = (buffer.shape[0] - 8) // row_stride(source.n) - REBUILD_ROWS
        rows = max(min(rows, source.n), Chain.fewest_rows(source.n))
        self.borrowed = (buffer, names)
        self.start(source, merges)
        cdef double* cells = aligned_cells(buffer, (rows + REBUILD_ROWS) * row_stride(source.n))
        self.prepare(linkage, &widths[0], cells, rows)
        if names is not None:
            self.names = &names[0]

    cdef void prepare(
        self, Linkage linkage, const int64_t* widths, double* cells, Py_ssize_t rows
    ) except *:
        cdef Py_ssize_t n = self.source.n, i
        cdef int exponent
        self.linkage, self.eager = linkage, True
        self.eager_rows = min(rows, EAGER_ROWS * min(self.source.cost + 1, 5))
        if linkage == WARD and self.source.powers_of == NULL:
            frexp(self.source.greatest(), &exponent)
            self.scale = ldexp(1, min(1000, 480 - exponent))
        self.n, self.stride, self.n_slots, self.spare_rows = n, row_stride(n), rows, cells
        self.steps = <Step*>self.allocate(n * sizeof(Step))
        self.lineage = <Lineage*>self.allocate(n * sizeof(Lineage))
        self.clusters = <Cluster*>self.allocate(n * sizeof(Cluster))
        self.slots = <Slot*>self.allocate(rows * sizeof(Slot))
        self.chain, self.inverse_width = self.integers(n), self.doubles(self.stride)
        for i in range(n):
            self.clusters[i] = Cluster(widths[i], i, -1, i, 0, False)
        for i in range(self.stride if linkage == WARD else 0):
            self.inverse_width[i] = 1.0 / widths[min(i, n - 1)]
        for i in range(rows):
            self.slots[i].row = cells + (REBUILD_ROWS + i) * self.stride

    cdef void scan(self, Py_ssize_t times) noexcept nogil:
        while times > 0 and self.pool.count > 1:
            self._scan()
            times -= 1

    cdef inline void _push(self, int64_t cluster) noexcept nogil:
        self.chain[self.depth], self.clusters[cluster].in_chain = cluster, True
        self.depth += 1

    cdef inline void _cut_to(self, Py_ssize_t depth) noexcept nogil:
        while self.depth > depth:
            self.depth -= 1
            self.clusters[self.chain[self.depth]].in_chain = False

    cdef inline void _scan(self) noexcept nogil:
        """Find the top's nearest cluster. Merge if that is the one before it, else go there."""
        if self.depth == 0:
            self._push(self.newest)
        cdef Py_ssize_t count = self.pool.count
        cdef int64_t top = self.chain[self.depth - 1], other
        cdef const double* row = self._current_row(top, top)
        if self.linkage == WARD:
            row = self._ward_costs(row, self.clusters[top].place)
        cdef double least = least_of(row, count, self.minima)
        # The previous cluster wins a tie, so the chain cannot cycle.
        if self.depth > 1:
            other = self.chain[self.depth - 2]
            if row[self.clusters[other].place] <= least:
                self._cut_to(self.depth - 2)
                self._merge(top, other, least)
                return
        other = self.pool.items[place_of_least(row, &self.pool, self.minima, least)]
        if self.clusters[other].in_chain:  # only Ward's rounding can lead back into the chain
            self._cut_to(0)
            self._push(top)
        self._push(other)

    cdef double* _ward_costs(self, const double* row, Py_ssize_t own) noexcept nogil:
        cdef double* costs = self.spare_rows
        cdef const double* inverse = self.inverse_width
        cdef vec mine = vsplat(inverse[own])
        cdef Py_ssize_t i
        for i in range(0, self.pool.count, 4):
            vstore(costs + i, vdiv(vload(row + i), vadd(vload(inverse + i), mine)))
        return costs

    cdef inline void _merge(self, int64_t a, int64_t b, double distance) noexcept nogil:
        self._current_row(b, a)
        cdef bint a_first = self.clusters[a].place < self.clusters[b].place
        cdef Cluster kept = self.clusters[a if a_first else b]
        cdef Cluster dropped = self.clusters[b if a_first else a]
        cdef Py_ssize_t t = self.n_steps, last = self.pool.count - 1, hole = dropped.place
        cdef double* row = self.slots[kept.slot].row
        cdef double width = kept.width + dropped.width, offset = 0
        cdef double share = 0.5 if self.linkage == WEIGHTED else dropped.width / width
        if self.linkage == WARD:
            offset = share * (kept.width / width) * row[hole]
            distance = 2 * max(distance, 0)
            distance = sqrt(distance) / self.scale if self.scale else distance
            self.inverse_width[kept.place] = 1 / width
            self.inverse_width[hole] = self.inverse_width[last]
        self.steps[t] = Step(kept.place, hole, share)
        cdef int64_t n_leaves = self._n_leaves(kept.node) + self._n_leaves(dropped.node)
        self.lineage[t] = Lineage(kept.node, dropped.node, n_leaves, offset)
        self._combine(t, row, self.slots[dropped.slot].row, row)

        a, b = min(a, b), max(a, b)
        self.n_steps, self.newest, self.pool.items[kept.place] = t + 1, a, a
        self.clusters[a] = Cluster(width, kept.place, kept.slot, self.n + t, t + 1, False)
        self._release(dropped.slot)
        if hole != last:
            self._move(self.clusters + self.pool.items[last], hole)
        self.source.take_from(&self.pool, hole)
        if self.eager:
            self._write_merge(row, kept.place, hole, last)
        if self.names != NULL:
            a, b = self.names[a], self.names[b]
        self.merges.add(a, b, distance)

    cdef inline int64_t _n_leaves(self, int64_t node) noexcept nogil:
        return 1 if node < self.n else self.lineage[node - self.n].n_leaves

    cdef inline void _move(self, Cluster* cluster, Py_ssize_t place) noexcept nogil:
        cluster.place = place
        if cluster.slot >= 0:
            self.slots[cluster.slot].place = place

    cdef inline void _release(self, Py_ssize_t slot) noexcept nogil:
        self.n_live -= 1
        if slot != self.n_live:
            self.slots[slot], self.slots[self.n_live] = self.slots[self.n_live], self.slots[slot]
            self.clusters[self.pool.items[self.slots[slot].place]].slot = slot

    cdef inline void _write_merge(
        self, const double* merged, Py_ssize_t kept, Py_ssize_t hole, Py_ssize_t last
    ) noexcept nogil:
        cdef const Slot* slots = self.slots
        cdef double* row
        cdef Py_ssize_t i
        for i in range(self.n_live):
            row = slots[i].row
            row[kept] = merged[slots[i].place]
            row[hole] = row[last]

    cdef inline void _combine(
        self, Py_ssize_t t, const double* kept, const double* dropped, double* out
    ) noexcept nogil:
        """The row of merge t's cluster, from the rows of its two parts just before."""
        cdef Py_ssize_t count = self.n - t, block, i
        cdef Step step = self.steps[t]
        cdef vec x, share = vsplat(step.share), offset = vsplat(self.lineage[t].offset)
        cdef int v
        for block in range(blocks_for(count)):
            for v in range(VECS):
                i = block * BLOCK + v * LANES
                x = vload(kept + i)
                if self.linkage == COMPLETE:
                    x = vmax(x, vload(dropped + i))
                else:  # in this form the mean of equal values is that value, as reducibility needs
                    x = vsub(vadd(x, vmul(share, vsub(vload(dropped + i), x))), offset)
                vstore(out + i, x)
        out[step.kept] = INFINITY
        out[step.dropped] = out[count - 1]

    cdef void _replay(self, double* row, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Apply other clusters' merges to a row, with the arithmetic of `_combine`."""
        cdef const Step* steps = self.steps
        cdef const double* last = row + self.n - 1
        cdef Py_ssize_t t
        cdef Step step
        cdef double x, y
        cdef Linkage linkage = self.linkage
        for t in range(start, stop):
            step = steps[t]
            x, y = row[step.kept], row[step.dropped]
            if linkage == COMPLETE:
                row[step.kept] = x if x > y else y
            else:
                x += step.share * (y - x)
                row[step.kept] = x - self.lineage[t].offset if linkage == WARD else x
            row[step.dropped] = last[-t]

    cdef inline double* _current_row(self, int64_t index, int64_t pinned) noexcept nogil:
        cdef Cluster* cluster = self.clusters + index
        if cluster.slot < 0:
            self._give_row(index, pinned)
        elif not self.eager:
            self._replay(self.slots[cluster.slot].row, cluster.replayed, self.n_steps)
        cluster.replayed = self.n_steps
        return self.slots[cluster.slot].row

    cdef inline void _give_row(self, int64_t index, int64_t pinned) noexcept nogil:
        cdef Cluster* cluster = self.clusters + index
        cdef Slot* slots = self.slots
        cdef Py_ssize_t i, place = cluster.place
        if self.eager and self.n_live == self.eager_rows:
            self.eager = False
            for i in range(self.n_live):
                self.clusters[self.pool.items[slots[i].place]].replayed = self.n_steps
        if self.n_live == self.n_slots:
            self._drop_a_row(pinned)
        cdef double* row = slots[self.n_live].row
        if self.eager:
            self.source.row_to_pool(index, &self.pool, row, STORE)
            self._square_for_ward(row, self.pool.count)
            for i in range(self.n_live):
                row[slots[i].place] = slots[i].row[place]
            row[place] = INFINITY
        else:
            self._build(cluster.node, self.n_steps, row, self.spare_rows)
        cluster.slot, slots[self.n_live].place = self.n_live, place
        self.n_live += 1

    cdef inline void _square_for_ward(self, double* row, Py_ssize_t count) noexcept nogil:
        cdef double scale = self.scale
        cdef Py_ssize_t i
        for i in range(count if scale else 0):
            row[i] = (row[i] * scale) * (row[i] * scale)

    cdef void _drop_a_row(self, int64_t pinned) noexcept nogil:
        """Free the row of the narrowest cluster, and among those the longest unused."""
        cdef Cluster* victim = NULL
        cdef Py_ssize_t i
        cdef int64_t index, rank, lowest = 1LL << 62
        for i in range(self.n_live):
            index = self.pool.items[self.slots[i].place]
            rank = self._n_leaves(self.clusters[index].node) * self.n
            rank += self.clusters[index].replayed
            if rank < lowest and index != pinned:
                victim, lowest = self.clusters + index, rank
        self._release(victim.slot)
        victim.slot = -1

    cdef void _build(
        self, int64_t node, Py_ssize_t until, double* out, double* spare
    ) noexcept nogil:
        """A node's row after `until` merges. The recursion is at most WIDEST_REBUILT deep."""
        cdef Py_ssize_t t = node - self.n
        if t < 0:
            self.source.row(node, out)
            self._square_for_ward(out, self.n)
            out[node] = INFINITY
            self._replay(out, 0, until)
            return
        cdef Lineage parts = self.lineage[t]
        cdef bint swap = self._n_leaves(parts.dropped) > self._n_leaves(parts.kept)
        self._build(parts.dropped if swap else parts.kept, t, out, spare)
        self._build(parts.kept if swap else parts.dropped, t, spare, spare + self.stride)
        self._combine(t, spare if swap else out, out if swap else spare, out)
        self._replay(out, t + 1, until)
