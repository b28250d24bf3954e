# The nearest-neighbour chain, for every reducible linkage and every source of rows.
#
# The textbook chain updates a column of its matrix at each merge, a cache miss for each element.
# This one never touches a column. A merge is only logged, and a row replays the log, inside the
# cache, when the chain next comes to it. After t merges an up-to-date row has n - t entries, one
# for each cluster: a merge puts its result at the lower place and the last entry at the higher.
#
# So only clusters that the chain has reached need a row. When memory runs out the narrowest loses
# its row, and gets it back from its leaves, by the same arithmetic, if it is needed again.
#
# For Ward's linkage a row holds squared distances between centroids, whose update does not depend
# on the row's own cluster. The widths come in when the row is scanned.

cdef enum:
    WIDEST_REBUILT = 64
    REBUILD_ROWS = 7  # the wider child goes first, so each further row at least halves the width

ctypedef struct Step:
    int32_t kept  # places in a row; no chain could finish 2**31 clusters
    int32_t dropped
    double share  # of the dropped cluster in the mean

ctypedef struct Lineage:
    int64_t kept  # nodes: leaves, then merges in the order found
    int64_t dropped
    double offset  # Ward's

ctypedef struct Cluster:  # known by its lowest leaf
    double width
    double* row
    int64_t place
    int64_t node
    int64_t replayed
    bint in_chain


@cython.final
cdef class Chain(Owner):
    """`names` gives each of the source's items as a leaf of `merges`, if the two differ."""

    cdef Source source
    cdef Merges merges
    cdef Linkage linkage
    cdef const int64_t[::1] names
    cdef object buffer
    cdef double scale  # that keeps Ward's squares in range
    cdef Py_ssize_t n, stride, n_steps, depth, newest, n_free
    cdef Step* steps
    cdef Lineage* lineage
    cdef int64_t* n_leaves  # of each node
    cdef Cluster* clusters
    cdef int64_t* at_place
    cdef int64_t* chain
    cdef double** free_rows
    cdef double* rebuild_rows
    cdef double* minima
    cdef double* inverse_width  # by place

    def __init__(
        self, Source source, Linkage linkage, const int64_t[::1] widths, buffer, Merges merges,
        const int64_t[::1] names=None, double scale=1,
    ):
        cdef Py_ssize_t n = source.n, i
        self.source, self.linkage, self.merges, self.buffer = source, linkage, merges, buffer
        self.n, self.stride, self.names, self.scale = n, row_stride(n), names, scale
        self.n_free = min(n, (len(buffer) - 8) // self.stride - REBUILD_ROWS)
        self.rebuild_rows = aligned_cells(
            buffer, (max(self.n_free, Chain.fewest_rows(n)) + REBUILD_ROWS) * self.stride
        )
        self.steps = <Step*>self.allocate(n * sizeof(Step))
        self.lineage = <Lineage*>self.allocate(n * sizeof(Lineage))
        self.clusters = <Cluster*>self.allocate(n * sizeof(Cluster))
        self.free_rows = <double**>self.allocate(n * sizeof(double*))
        self.n_leaves = self.integers(2 * n)
        self.at_place, self.chain = self.integers(n), self.integers(n)
        self.minima, self.inverse_width = self.doubles(self.stride), self.doubles(self.stride)
        fill(self.inverse_width, self.stride, 1)
        for i in range(n):
            self.clusters[i] = Cluster(widths[i], NULL, i, i, 0, False)
            self.at_place[i], self.n_leaves[i], self.inverse_width[i] = i, 1, 1.0 / widths[i]
        for i in range(self.n_free):  # the stack hands out low rows first, so few pages are touched
            self.free_rows[self.n_free - 1 - i] = self.rebuild_rows + (REBUILD_ROWS + i) * self.stride

    @staticmethod
    def fewest_rows(Py_ssize_t n):
        """With this many rows, one of them always belongs to a cluster that can be rebuilt."""
        return min(n, n // WIDEST_REBUILT + 3)

    @staticmethod
    def buffer_size(Py_ssize_t n, rows):
        return (rows + REBUILD_ROWS) * row_stride(n) + 8

    def advance(self, Py_ssize_t scans):
        """Do up to `scans` scans, of about 3n in all. Returns how many merges are left."""
        with nogil:
            while scans > 0 and self.n_steps < self.n - 1:
                self._scan()
                scans -= 1
        return self.n - 1 - self.n_steps

    cdef inline void _push(self, int64_t cluster) noexcept nogil:
        self.chain[self.depth], self.clusters[cluster].in_chain = cluster, True
        self.depth += 1

    cdef inline void _cut_to(self, Py_ssize_t depth) noexcept nogil:
        while self.depth > depth:
            self.depth -= 1
            self.clusters[self.chain[self.depth]].in_chain = False

    cdef void _scan(self) noexcept nogil:
        """Find the top's nearest cluster. Merge if that is the one before it, else go there."""
        if self.depth == 0:
            self._push(self.newest)
        cdef Py_ssize_t count = self.n - self.n_steps
        cdef int64_t top = self.chain[self.depth - 1], other
        cdef double* row = self._current_row(top, top)
        if self.linkage == WARD:
            row = self._ward_costs(row, self.clusters[top].place, count)
        cdef double least = least_of(row, count, self.minima)
        # The previous cluster wins a tie, so the chain cannot cycle.
        if self.depth > 1:
            other = self.chain[self.depth - 2]
            if row[self.clusters[other].place] <= least:
                self._cut_to(self.depth - 2)
                self._merge(top, other, least)
                return
        other = self.at_place[place_of_least(row, count, self.minima, least, self.at_place)]
        if self.clusters[other].in_chain:  # only Ward's rounding can lead back into the chain
            self._cut_to(0)
            self._push(top)
        self._push(other)

    cdef double* _ward_costs(self, const double* row, Py_ssize_t own, Py_ssize_t count) noexcept nogil:
        cdef double* costs = self.rebuild_rows
        cdef const double* inverse = self.inverse_width
        cdef vec mine = vsplat(inverse[own])
        cdef Py_ssize_t i
        for i in range(0, count, 4):
            vstore(costs + i, vdiv(vload(row + i), vadd(vload(inverse + i), mine)))
        return costs

    cdef void _merge(self, int64_t a, int64_t b, double distance) noexcept nogil:
        self._current_row(b, a)
        cdef Cluster* kept = self.clusters + a
        cdef Cluster* dropped = self.clusters + b
        if dropped.place < kept.place:
            kept, dropped = dropped, kept
        cdef Py_ssize_t t = self.n_steps, last = self.n - 1 - t, hole = dropped.place
        cdef double width = kept.width + dropped.width, offset = 0
        cdef double share = 0.5 if self.linkage == WEIGHTED else dropped.width / width
        if self.linkage == WARD:
            offset = share * (kept.width / width) * kept.row[hole]
            distance = sqrt(2 * max(distance, 0)) / self.scale
        self.steps[t] = Step(kept.place, hole, share)
        self.lineage[t] = Lineage(kept.node, dropped.node, offset)
        self.n_leaves[self.n + t] = self.n_leaves[kept.node] + self.n_leaves[dropped.node]
        self._combine(t, kept.row, dropped.row, kept.row)
        self.free_rows[self.n_free] = dropped.row
        self.n_free += 1

        a, b = min(a, b), max(a, b)
        self.at_place[kept.place], self.inverse_width[kept.place] = a, 1 / width
        self.clusters[a] = Cluster(width, kept.row, kept.place, self.n + t, t + 1, False)
        if hole != last:
            self.at_place[hole], self.inverse_width[hole] = self.at_place[last], self.inverse_width[last]
            self.clusters[self.at_place[hole]].place = hole
        self.n_steps, self.newest = t + 1, a
        if self.names is not None:
            a, b = self.names[a], self.names[b]
        self.merges.add(a, b, distance)

    cdef void _combine(
        self, Py_ssize_t t, const double* kept, const double* dropped, double* out
    ) noexcept nogil:
        """The row of merge t's cluster, from the rows of its two parts just before."""
        cdef Py_ssize_t count = self.n - t, i
        cdef Step step = self.steps[t]
        cdef vec x, share = vsplat(step.share), offset = vsplat(self.lineage[t].offset)
        if self.linkage == COMPLETE:
            for i in range(0, count, 4):
                vstore(out + i, vmax(vload(kept + i), vload(dropped + i)))
        else:
            # In this form the mean of equal values is that value, which reducibility needs.
            for i in range(0, count, 4):
                x = vload(kept + i)
                vstore(out + i, vsub(vadd(x, vmul(share, vsub(vload(dropped + i), x))), offset))
        out[step.kept] = INFINITY
        out[step.dropped] = out[count - 1]

    cdef void _replay(self, double* row, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Apply other clusters' merges to a row, with the arithmetic of `_combine`."""
        cdef const Step* steps = self.steps
        cdef const double* last = row + self.n - 1
        cdef Py_ssize_t t
        cdef Step step
        cdef double x, y
        if self.linkage == COMPLETE:
            for t in range(start, stop):
                step = steps[t]
                x, y = row[step.kept], row[step.dropped]
                row[step.kept] = x if x > y else y
                row[step.dropped] = last[-t]
        else:
            for t in range(start, stop):
                step = steps[t]
                x = row[step.kept]
                x += step.share * (row[step.dropped] - x)
                row[step.kept] = x - self.lineage[t].offset if self.linkage == WARD else x
                row[step.dropped] = last[-t]

    cdef inline double* _current_row(self, int64_t index, int64_t pinned) noexcept nogil:
        cdef Cluster* cluster = self.clusters + index
        if cluster.row == NULL:
            cluster.row = self._free_row(pinned)
            self._build(cluster.node, self.n_steps, cluster.row, self.rebuild_rows)
        else:
            self._replay(cluster.row, cluster.replayed, self.n_steps)
        cluster.replayed = self.n_steps
        return cluster.row

    cdef double* _free_row(self, int64_t pinned) noexcept nogil:
        if self.n_free > 0:
            self.n_free -= 1
            return self.free_rows[self.n_free]
        cdef Cluster* victim = NULL
        cdef Cluster* cluster
        cdef Py_ssize_t place
        cdef int64_t rank, lowest = 1LL << 62
        for place in range(self.n - self.n_steps):
            cluster = self.clusters + self.at_place[place]
            if cluster.row != NULL and self.at_place[place] != pinned:
                rank = self.n_leaves[cluster.node] * self.n + cluster.replayed
                if rank < lowest:
                    victim, lowest = cluster, rank
        cdef double* row = victim.row
        victim.row = NULL
        return row

    cdef void _build(self, int64_t node, Py_ssize_t until, double* out, double* spare) noexcept nogil:
        """A node's row after `until` merges. The recursion is at most WIDEST_REBUILT deep."""
        cdef Py_ssize_t t = node - self.n, i
        cdef Lineage parts
        if t < 0:
            self.source.row(node, out)
            if self.linkage == WARD:
                for i in range(self.n):
                    out[i] = (out[i] * self.scale) * (out[i] * self.scale)
            out[node] = INFINITY
            self._replay(out, 0, until)
            return
        parts = self.lineage[t]
        if self.n_leaves[parts.kept] >= self.n_leaves[parts.dropped]:
            self._build(parts.kept, t, out, spare)
            self._build(parts.dropped, t, spare, spare + self.stride)
            self._combine(t, out, spare, out)
        else:
            self._build(parts.dropped, t, out, spare)
            self._build(parts.kept, t, spare, spare + self.stride)
            self._combine(t, spare, out, out)
        self._replay(out, t + 1, until)
