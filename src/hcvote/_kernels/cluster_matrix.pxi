# The linkages between all clusters that are left, from one pass over their members' pairs.

@cython.final
cdef class ClusterMembers(Owner):
    """The members of the live clusters, cluster after cluster."""

    cdef Points members
    cdef bint complete
    cdef double* weights
    cdef readonly object names, widths, starts
    cdef const int64_t[::1] _starts, _widths

    def __init__(self, Clusters clusters):
        cdef Py_ssize_t count = clusters.count, columns = clusters.metric.columns, i, at = 0
        self.names, self.widths = np.empty(count, np.int64), np.empty(count, np.int64)
        self.starts, values = np.empty(count + 1, np.int64), np.empty((clusters.n_members, columns))
        self.complete = clusters.linkage == COMPLETE
        self.weights = self.doubles(clusters.n_members)
        cdef int64_t[::1] names = self.names, widths = self.widths, starts = self.starts
        cdef double[:, ::1] rows = values
        cdef const Group* group
        cdef int64_t member
        with nogil:
            clusters.list_live(&names[0])
            for i in range(count):
                group = clusters.groups + names[i]
                names[i], widths[i], starts[i] = clusters.names[names[i]], <int64_t>group.width, at
                member = group.members.first
                while member >= 0:
                    memcpy(&rows[at, 0], clusters.rows + member * columns, columns * sizeof(double))
                    self.weights[at] = clusters.weights[member]
                    member, at = clusters.next_member[member], at + 1
            starts[count] = at
        self.members = Points(values, clusters.metric.formula, clusters.metric.p)
        self._starts, self._widths = starts, widths

    def fill(
        self, double[::1] out, Py_ssize_t top, Py_ssize_t bottom, Py_ssize_t left, Py_ssize_t right
    ):
        """Fill a rectangle of the condensed linkages, where it lies right of the diagonal."""
        cdef Py_ssize_t n = self._widths.shape[0]
        cdef double* cells = &out[0]
        cdef Owner memory = Owner()
        cdef Py_ssize_t step = min(points_in_cache(&self.members.metric), 1024), a, b, first, at
        cdef double* totals = memory.doubles(step)
        cdef double* row
        with nogil:
            for a in range(top, min(bottom, right - 1)):
                first, row = max(left, a + 1), cells + condensed_row(n, a)
                fill(row + first, right - first, 0)
            # A run of members stays in the cache while every cluster of the rows sweeps it.
            at, b = self._starts[left] // BLOCK * BLOCK, left
            while at < self._starts[right]:
                while self._starts[b + 1] <= at:
                    b += 1
                for a in range(top, min(bottom, right - 1)):
                    self._add_run(
                        a, max(b, a + 1), min(at + step, self._starts[right]), at, totals,
                        cells + condensed_row(n, a),
                    )
                at += step
            for a in range(top, top if self.complete else bottom):
                row = cells + condensed_row(n, a)
                for b in range(max(left, a + 1), right):
                    row[b] /= <double>self._widths[a] * self._widths[b]

    cdef void _add_run(
        self, Py_ssize_t a, Py_ssize_t b, Py_ssize_t stop, Py_ssize_t start, double* totals,
        double* row,
    ) noexcept nogil:
        """Add to a's row its pairs with the members from `start` to `stop`, from cluster b on."""
        cdef Py_ssize_t i, j = max(start, self._starts[b]), end
        cdef Action action = KEEP_GREATER if self.complete else ADD_WEIGHTED
        cdef double total
        cdef Sweeps sweeps
        if j >= stop:
            return
        start = j // BLOCK * BLOCK
        fill(totals, padded(stop - start), 0)
        start_sweeps(
            &sweeps, &self.members.metric, self.members.block_of(start), blocks_for(stop - start)
        )
        for i in range(self._starts[a], self._starts[a + 1]):
            add_sweep(
                &sweeps, self.members.row(i),
                Sink(totals, action, not self.complete, self.weights[i]),
            )
        finish_sweeps(&sweeps)
        while j < stop:
            end, total = min(stop, self._starts[b + 1]), row[b]
            if self.complete:
                for i in range(j, end):
                    total = max(total, totals[i - start])
            else:
                for i in range(j, end):
                    total += self.weights[i] * totals[i - start]
            row[b], b, j = total, b + 1, end
