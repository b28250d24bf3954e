# One linkage's merges, made as soon as the items that have arrived prove them.
#
# A cluster waits while an item ahead is nearer than any live cluster. The others follow chains of
# nearest neighbours, and two that are nearest to each other merge. A merge brings nothing nearer,
# so a nearest neighbour stands until it merges, and its gap is a lower bound even then.
#
# Single linkage need not wait for the neighbour to agree. The merged cluster goes by the
# neighbour's name, which every later edge of the other part reaches at no greater distance.

cdef enum:
    MOST_MERGES = 1024  # in one call, so that Ctrl-C is seen

ctypedef struct Cluster:
    double ahead  # the least linkage to the items that had not arrived at `looked`
    double width
    int64_t name  # a leaf
    int32_t nearest  # a node
    int32_t looked


@cython.final
cdef class Linker(Owner):
    cdef LiveRows rows
    cdef Merges merges
    cdef Linkage linkage
    cdef Py_ssize_t n, down_to, next_review
    cdef const int64_t* widths  # by leaf
    cdef Cluster* clusters  # by slot
    cdef double* gaps  # by slot: to the nearest live cluster; minus infinity past the last
    cdef double* inverse_widths  # Ward's: laid out like a row
    cdef double* costs
    cdef int32_t* chain  # nodes
    cdef bint uneven  # whether the least entry of a row need not be the least linkage

    cdef void start(self, LiveRows rows, const int64_t* widths, Merges merges) except *:
        cdef Py_ssize_t n = rows.source.n, i
        self.rows, self.linkage, self.widths, self.merges = rows, rows.linkage, widths, merges
        self.n, self.clusters = n, <Cluster*>self.allocate(rows.end * sizeof(Cluster))
        self.gaps = self.doubles(rows.end)
        fill(self.gaps, rows.end, -INFINITY)
        self.chain = <int32_t*>self.integers(n)
        if self.linkage == WARD:
            self.inverse_widths, self.costs = self.doubles(rows.end), self.doubles(rows.end)
            for i in range(rows.end):
                self.inverse_widths[i] = 1.0 / widths[rows.source.name(min(i, n - 1))]
                self.uneven |= self.inverse_widths[i] != self.inverse_widths[0]

    cdef void take(
        self, const double* strip, const double* least_ahead, Py_ssize_t count
    ) noexcept nogil:
        """Take in the next batch of items, given their rows and the least entry past the batch."""
        cdef Py_ssize_t first = self.rows.now.arrived, slot = self.rows.n_live, i
        cdef const Node* arrivals = self.rows.nodes + first
        cdef int64_t name
        self.rows.admit(count, strip)
        for i in range(count):
            name = self.rows.source.name(first + i)
            self.clusters[slot + i] = Cluster(least_ahead[i], self.widths[name], name, 0, 0)
            if self.linkage == WARD:
                self.inverse_widths[slot + i] = self.inverse_widths[first + i]
        self.down_to = max(1, self.rows.n_live - MOST_MERGES)
        for i in range(count):
            self._search(slot + i, True)
            self._set_ahead(slot + i, least_ahead[i])
        for i in range(count):
            if arrivals[i].slot != GONE:
                self._follow(arrivals[i].slot)
        if self.rows.now.arrived >= min(self.next_review, self.n):
            self._review()
        for i in range(count):
            if arrivals[i].slot != GONE:
                self.rows.leave_strip(arrivals[i].slot)

    cdef void go_on(self) noexcept nogil:
        """Once all items have arrived: make some of the merges that are left."""
        self.down_to = max(1, self.rows.n_live - MOST_MERGES)
        self._review()

    cdef void _review(self) noexcept nogil:
        """Follow the clusters that no chain has come back to. Rarely enough to stay quadratic."""
        cdef const Cluster* clusters = self.clusters
        cdef const Node* nodes = self.rows.nodes
        cdef bint finished = self.rows.now.arrived >= self.n
        cdef Py_ssize_t slot
        self.next_review = self.rows.now.arrived + self.rows.n_live // 4
        for slot in range(self.rows.n_live if finished else 0):
            self.clusters[slot].ahead = INFINITY
        for slot in range(self.rows.n_live - 1, -1, -1):  # a merge moves only the last one
            if slot < self.rows.n_live and self.gaps[slot] <= clusters[slot].ahead and (
                finished or self.linkage == SINGLE or nodes[clusters[slot].nearest].slot == GONE
            ):
                self._follow(slot)

    cdef void _follow(self, Py_ssize_t top) noexcept nogil:
        """Merge along the chain from a slot, until it meets a cluster that must wait."""
        cdef const Node* nodes = self.rows.nodes
        cdef int32_t* chain = self.chain
        cdef Py_ssize_t depth = 0, other
        while self.rows.n_live > self.down_to and self._is_ready(top):
            other = nodes[self.clusters[top].nearest].slot
            if self.linkage != SINGLE:
                if not self._is_ready(other):
                    return
                # Comparing gaps, not names, accepts any tie, and no rounding can make a cycle.
                if self.gaps[other] < self.gaps[top]:
                    chain[depth] = self.rows.slots[top].node
                    depth, top = min(depth + 1, self.n - 1), other
                    continue
            top = self._merge(top, other)
            while depth:
                depth -= 1
                if nodes[chain[depth]].slot != GONE:
                    top = nodes[chain[depth]].slot
                    break

    cdef inline bint _is_ready(self, Py_ssize_t slot) noexcept nogil:
        """Whether the cluster's nearest neighbour has arrived. If so, `nearest` names it."""
        cdef Cluster* cluster = self.clusters + slot
        if self.gaps[slot] > cluster.ahead:
            return False
        if self.rows.nodes[cluster.nearest].slot != GONE:
            return True
        self._search(slot, False)
        if self.gaps[slot] > cluster.ahead and cluster.looked < self.rows.now.arrived:
            self._set_ahead(slot, self._least_ahead(self.rows.slots[slot].ahead))
        return self.gaps[slot] <= cluster.ahead

    cdef inline double _least_ahead(self, const double* row) noexcept nogil:
        return least_in(row, Span(self.rows.now.arrived, self.rows.end))

    cdef inline void _set_ahead(self, Py_ssize_t slot, double least) noexcept nogil:
        """From the least entry ahead in the cluster's row, which has just been fetched."""
        cdef Span ahead = Span(self.rows.now.arrived, self.rows.end)
        if self.uneven:
            least = self._least_ahead(self._ward_costs(self.rows.slots[slot].ahead, slot, ahead))
        elif self.linkage == WARD:
            least /= self.inverse_widths[slot] + 1.0 / self.widths[0]
        self.clusters[slot].ahead, self.clusters[slot].looked = least, ahead.start

    cdef inline double* _ward_costs(
        self, const double* row, Py_ssize_t slot, Span span
    ) noexcept nogil:
        return ward_costs(row, self.inverse_widths, self.inverse_widths[slot], span, self.costs)

    cdef inline void _search(self, Py_ssize_t slot, bint is_new) noexcept nogil:
        """Find the nearest live cluster. A new item also becomes the nearest of others."""
        cdef double* row = self.rows.fetch(slot, slot)
        cdef Py_ssize_t n_live = self.rows.n_live
        if self.linkage == WARD:
            row = self._ward_costs(row, slot, Span(0, n_live))
        cdef Least least = least_of(row, n_live)
        if is_new:
            self._offer(row, self.rows.slots[slot].node)
        cdef Py_ssize_t place = place_of(row, n_live, least)
        self.gaps[slot], self.clusters[slot].nearest = least.value, self.rows.slots[place].node

    cdef inline void _offer(self, const double* row, int32_t node) noexcept nogil:
        cdef double* gaps = self.gaps
        cdef Py_ssize_t n_live = self.rows.n_live, first, i
        cdef uint64_t nearer
        for first in range(0, n_live, 64):
            nearer = 0
            for i in range(first, min(first + 64, n_live), 16):
                nearer |= <uint64_t>block_less(row + i, gaps + i) << (i - first)
            while nearer:
                i, nearer = first + lowest_bit(nearer), nearer & (nearer - 1)
                gaps[i], self.clusters[i].nearest = row[i], node

    cdef inline Py_ssize_t _merge(self, Py_ssize_t top, Py_ssize_t other) noexcept nogil:
        """Returns the slot of the merged cluster."""
        cdef Py_ssize_t kept = min(top, other), dropped = max(top, other)
        cdef Py_ssize_t last = self.rows.n_live - 1
        cdef Cluster* clusters = self.clusters
        cdef double gap = self.gaps[top]
        cdef double least = self.rows.merge(
            kept, dropped, clusters[kept].width, clusters[dropped].width
        )
        clusters[kept].width += clusters[dropped].width
        if self.linkage == WARD:
            self.inverse_widths[kept] = 1 / clusters[kept].width
            self.inverse_widths[dropped] = self.inverse_widths[last]
            gap = ward_distance(gap, self.rows.form)
        if self.linkage == SINGLE:
            self.merges.add_edge(clusters[other].name, clusters[top].name, gap)
        else:
            self.merges.add(clusters[other].name, clusters[top].name, gap)
        clusters[kept].name = clusters[other].name
        clusters[dropped], self.gaps[dropped] = clusters[last], self.gaps[last]
        self.gaps[last] = -INFINITY
        self._set_ahead(kept, least)
        self._search(kept, False)
        return kept
