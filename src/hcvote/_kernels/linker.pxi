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
    cdef Py_ssize_t n, n_live, down_to, next_review
    cdef const int64_t* widths  # by leaf
    cdef Cluster* clusters  # by slot, as are the next two
    cdef double* gaps  # to the nearest live cluster; minus infinity for a free slot
    cdef double* floors  # infinity for a free slot, which hides it from a search; else minus that
    cdef double* inverse_widths  # Ward's: laid out like a row
    cdef double* costs
    cdef double* minima
    cdef int32_t* chain
    cdef bint uneven  # whether the least entry of a row need not be the least linkage

    cdef void start(self, LiveRows rows, const int64_t* widths, Merges merges) except *:
        cdef Py_ssize_t n = rows.source.n, i
        self.rows, self.linkage, self.widths, self.merges = rows, rows.linkage, widths, merges
        self.n, self.clusters = n, <Cluster*>self.allocate(rows.end * sizeof(Cluster))
        self.gaps, self.floors = self.doubles(rows.end), self.doubles(rows.end)
        self.minima, self.chain = self.doubles(rows.end // VECS), <int32_t*>self.integers(n)
        if self.linkage == WARD:
            self.inverse_widths, self.costs = self.doubles(rows.end), self.doubles(rows.end)
            for i in range(rows.end):
                self.inverse_widths[i] = 1.0 / widths[rows.source.name(min(i, n - 1))]
                self.uneven |= self.inverse_widths[i] != self.inverse_widths[0]

    cdef void take(
        self, const double* strip, const double* least_ahead, Py_ssize_t count
    ) noexcept nogil:
        """Take in the next batch of items, given their rows and the least entry past the batch."""
        cdef Py_ssize_t first = self.rows.now.arrived, slot, i
        cdef int32_t* places = self.rows.log.slot_of + first
        cdef int64_t name
        self._find_free(places, count)
        self.rows.admit(count, strip)
        for i in range(count):
            slot, name = places[i], self.rows.source.name(first + i)
            self.clusters[slot] = Cluster(least_ahead[i], self.widths[name], name, 0, 0)
            self.floors[slot] = -INFINITY
            if self.linkage == WARD:
                self.inverse_widths[slot] = self.inverse_widths[first + i]
        self.n_live += count
        self.down_to = max(1, self.n_live - MOST_MERGES)
        for i in range(count):
            self._search(places[i], True)
            self._set_ahead(places[i], least_ahead[i])
        for i in range(count):
            if self.floors[places[i]] < 0:
                self._follow(places[i])
        if self.rows.now.arrived >= min(self.next_review, self.n):
            self._review()
        for i in range(count):
            self.rows.leave_strip(places[i])

    cdef void go_on(self) noexcept nogil:
        """Once all items have arrived: make some of the merges that are left."""
        self.down_to = max(1, self.n_live - MOST_MERGES)
        self._review()

    cdef inline void _find_free(self, int32_t* places, Py_ssize_t count) noexcept nogil:
        """The lowest free slots, so that the highest ones empty and rows stay short."""
        cdef Py_ssize_t first = 0
        cdef unsigned free_slots
        cdef int found = 0
        while self.rows.n_slots and block_least(self.floors + self.rows.n_slots - BLOCK) > 0:
            self.rows.n_slots -= BLOCK
        while found < count:
            if first == self.rows.n_slots:
                self.rows.add_slots()
                fill(self.floors + first, BLOCK, INFINITY)
                fill(self.gaps + first, BLOCK, -INFINITY)
            free_slots = block_equal(self.floors + first, INFINITY)
            while free_slots and found < count:
                places[found], found = first + lowest_bit(free_slots), found + 1
                free_slots &= free_slots - 1
            first += BLOCK

    cdef void _review(self) noexcept nogil:
        """Follow the clusters that no chain has come back to. Rarely enough to stay quadratic."""
        cdef const Cluster* clusters = self.clusters
        cdef const Node* nodes = self.rows.nodes
        cdef bint finished = self.rows.now.arrived >= self.n
        cdef Py_ssize_t slot
        self.next_review = self.rows.now.arrived + self.n_live // 4
        for slot in range(self.rows.n_slots if finished else 0):
            self.clusters[slot].ahead = INFINITY
        for slot in range(self.rows.n_slots):
            if (self.floors[slot] < 0) & (self.gaps[slot] <= clusters[slot].ahead) and (
                finished or self.linkage == SINGLE or nodes[clusters[slot].nearest].slot == GONE
            ):
                self._follow(slot)

    cdef void _follow(self, Py_ssize_t top) noexcept nogil:
        """Merge along the chain from a live slot, until it meets a cluster that must wait."""
        cdef int32_t* chain = self.chain
        cdef Py_ssize_t depth = 0, other
        while self.n_live > self.down_to and self._is_ready(top):
            other = self.rows.nodes[self.clusters[top].nearest].slot
            if self.linkage != SINGLE:
                if not self._is_ready(other):
                    return
                # Comparing gaps, not names, accepts any tie, and no rounding can make a cycle.
                if self.gaps[other] < self.gaps[top]:
                    chain[depth], depth, top = top, min(depth + 1, self.n - 1), other
                    continue
            top = self._merge(top, other)
            while depth:
                depth -= 1
                if self.floors[chain[depth]] < 0 and chain[depth] != top:
                    top = chain[depth]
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
        cdef const double* floors = self.floors
        cdef double* minima = self.minima
        cdef Py_ssize_t n_slots = self.rows.n_slots, first, place
        cdef vec here, least = vsplat(INFINITY)
        if self.linkage == WARD:
            row = self._ward_costs(row, slot, Span(0, n_slots))
        self.floors[slot] = INFINITY
        for first in range(0, n_slots, 16):
            here = hidden_min(row + first, floors + first)
            vstore(minima + <size_t>first // VECS, here)
            least = vmin(least, here)
        if is_new:
            self._offer(row, self.rows.slots[slot].node)
        self.gaps[slot] = vleast(least)
        first = first_block_with(minima, n_slots, self.gaps[slot])
        place = first + lowest_bit(
            block_equal(row + first, self.gaps[slot]) & block_equal(floors + first, -INFINITY)
            | 1U << (BLOCK - 1)
        )
        self.floors[slot] = -INFINITY
        self.clusters[slot].nearest = max(0, self.rows.slots[place].node)  # a lone cluster has none

    cdef inline void _offer(self, const double* row, int32_t node) noexcept nogil:
        cdef double* gaps = self.gaps
        cdef Py_ssize_t n_slots = self.rows.n_slots, first, i
        cdef uint64_t nearer
        for first in range(0, n_slots, 64):
            nearer = 0
            for i in range(first, min(first + 64, n_slots), 16):
                nearer |= <uint64_t>block_less(row + i, gaps + i) << (i - first)
            while nearer:
                i, nearer = first + lowest_bit(nearer), nearer & (nearer - 1)
                gaps[i], self.clusters[i].nearest = row[i], node

    cdef inline Py_ssize_t _merge(self, Py_ssize_t top, Py_ssize_t other) noexcept nogil:
        """Returns the slot of the merged cluster."""
        cdef Py_ssize_t kept = min(top, other), dropped = max(top, other)
        cdef Cluster* clusters = self.clusters
        cdef double gap = self.gaps[top]
        cdef double least = self.rows.merge(
            kept, dropped, clusters[kept].width, clusters[dropped].width
        )
        clusters[kept].width += clusters[dropped].width
        if self.linkage == WARD:
            self.inverse_widths[kept] = 1 / clusters[kept].width
            gap = ward_distance(gap, self.rows.form)
        if self.linkage == SINGLE:
            self.merges.add_edge(clusters[other].name, clusters[top].name, gap)
        else:
            self.merges.add(clusters[other].name, clusters[top].name, gap)
        clusters[kept].name = clusters[other].name
        self.floors[dropped], self.gaps[dropped] = INFINITY, -INFINITY
        self.n_live -= 1
        self._set_ahead(kept, least)
        self._search(kept, False)
        return kept
