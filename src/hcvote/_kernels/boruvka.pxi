# Single linkage by Boruvka's spanning tree on a k-d tree: about n log n for few columns.
#
# In each round every component takes its shortest edge. Tied edges may close a cycle, but then all
# of its edges are equal and dropping any one leaves a minimum spanning tree. The 16 points of a
# leaf search together. All lengths are powers.

cdef enum:
    RECENT = 256  # components whose shortest edge a piece of work remembers

cdef extern from *:
    const double SEARCH_STRETCH "1.5"  # looking further than needed spares later rounds a search


@cython.final
cdef class Boruvka(Owner):
    """Takes over the labels of its tree, and writes to nothing else of it."""

    cdef KdTree tree
    cdef readonly Py_ssize_t n_components
    cdef double* labels  # each point's component
    cdef unsigned* known  # by leaf: a bit for each point whose `nearest` holds
    cdef int64_t* nearest  # the nearest point of another component
    cdef double* gaps  # how far that is; if not known, a lower bound
    cdef double* shortest  # by component: the least known gap
    cdef int64_t* best  # by component: the point with that gap
    cdef int64_t* above

    def __init__(self, KdTree tree):
        cdef Py_ssize_t n = tree.n
        self.tree, self.n_components, self.labels = tree, n, tree.levels[0].labels
        self.nearest, self.best, self.above = self.integers(n), self.integers(n), self.integers(n)
        self.gaps, self.shortest = self.doubles(padded(n)), self.doubles(n)
        self.known = <unsigned*>self.allocate(blocks_for(n) * sizeof(unsigned))
        with nogil:
            memset(self.known, 0, blocks_for(n) * sizeof(unsigned))
            fill(self.gaps, padded(n), INFINITY)
            fill(self.gaps, n, 0)
            fill(self.shortest, n, INFINITY)

    def search(self, Py_ssize_t start, Py_ssize_t stop):
        """Search from a range of leaves. It reads nothing that another range writes."""
        cdef Owner memory = Owner()
        cdef double* scratch = memory.doubles((BLOCK + 4) * self.tree.metric.columns)
        cdef Keyed[RECENT] recent
        cdef Py_ssize_t leaf
        with nogil:
            memset(recent, -1, sizeof(recent))
            for leaf in range(start, stop):
                self._search_leaf(leaf, recent, scratch)

    cdef void _search_leaf(self, Py_ssize_t leaf, Keyed* recent, double* scratch) noexcept nogil:
        cdef const Metric* metric = &self.tree.metric
        cdef const Level* levels = self.tree.levels
        cdef Py_ssize_t columns = metric.columns, first = leaf * BLOCK, i, column, other
        cdef Py_ssize_t size = BLOCK * columns
        cdef const double* own = levels[0].low + leaf * size
        cdef double* low = scratch + size
        cdef double* high = low + columns
        cdef double* other_low = high + columns
        cdef double* other_high = other_low + columns
        cdef double[BLOCK] radii, bounds, powers
        cdef double limit, least, label = NO_LABEL, stretch = power_above(metric, SEARCH_STRETCH)
        cdef unsigned searching = 0, found = 0, near
        cdef int64_t component
        cdef Keyed* memo
        cdef Search search

        limit = INFINITY
        if levels[1].labels[leaf] != MIXED:
            limit = self.shortest[<int64_t>levels[1].labels[leaf]]
        near = block_below(self.gaps + first, limit) & ~self.known[leaf]
        fill(radii, BLOCK, 0)
        while near:
            i, near = lowest_bit(near), near & (near - 1)
            component = <int64_t>self.labels[first + i]
            memo, limit = recent + <size_t>component % RECENT, self.shortest[component]
            if memo.index == component:
                limit = min(limit, memo.key)
            if self.gaps[first + i] >= limit:
                continue
            if not searching:
                fill(low, columns, INFINITY)
                fill(high, columns, -INFINITY)
                label = component
            elif label != component:
                label = NO_LABEL
            searching, radii[i] = searching | 1U << i, limit * stretch
            for column in range(columns):
                scratch[i * columns + column] = least = own[column * BLOCK + i]
                low[column], high[column] = min(low[column], least), max(high[column], least)
        if not searching:
            return

        start_search(&search, self.tree, low, high, label, 1)
        go_straight_to(&search, leaf)
        while True:
            other = next_entry(&search, block_greatest(radii))
            if other < 0:
                break
            unpack(levels[1].low, columns, other, other_low)
            unpack(levels[1].high, columns, other, other_high)
            bounds_to(metric, ToBoxes(other_low, other_high, own, own), bounds)
            near = block_less(bounds, radii)
            while near:
                i, near = lowest_bit(near), near & (near - 1)
                powers_to(metric, scratch + i * columns, own + (other - leaf) * size, 1, powers)
                hide_label(powers, self.labels + other * BLOCK, self.labels[first + i])
                least = block_least(powers)
                if least < radii[i]:
                    radii[i], found = least, found | 1U << i
                    self.nearest[first + i] = other * BLOCK + lowest_bit(block_equal(powers, least))

        self.known[leaf] |= found
        while searching:
            i, searching = lowest_bit(searching), searching & (searching - 1)
            self.gaps[first + i], component = radii[i], <int64_t>self.labels[first + i]
            memo = recent + <size_t>component % RECENT
            if found >> i & 1 and (memo.index != component or radii[i] < memo.key):
                memo[0] = Keyed(radii[i], component)

    def neighbors(self):
        """After the first search: each entry's nearest one, and the power between them."""
        cdef Py_ssize_t n = self.tree.n
        return np.array(<int64_t[:n]>self.nearest), np.array(<double[:n]>self.gaps)

    def join(self, Merges merges):
        """After all leaves have searched: take the shortest edges, and start the next round."""
        cdef Py_ssize_t n = self.tree.n, i, count = 0
        cdef int64_t component, a, b
        cdef double* labels = self.labels
        cdef int64_t* nearest = self.nearest
        cdef int64_t* above = self.above
        merges.powers_of = self.tree.metric
        with nogil:
            self._find_shortest()
            for component in range(self.n_components):
                above[component] = component
            for component in range(self.n_components):
                i = self.best[component]
                a, b = find_root(above, component), find_root(above, <int64_t>labels[nearest[i]])
                if a != b:
                    above[max(a, b)] = min(a, b)
                    a, b = self.tree.order[i], self.tree.order[nearest[i]]
                    merges.add_edge(a, b, self.gaps[i])
            # Links only point down, so one pass in order numbers the new components.
            for component in range(self.n_components):
                a = above[component]
                above[component] = count if a == component else above[a]
                count += a == component
            self.n_components = count
            for i in range(n):
                labels[i] = above[<int64_t>labels[i]]
            self._find_shortest()
            self.tree.spread_labels()

    cdef void _find_shortest(self) noexcept nogil:
        """Also forgets the neighbours that have joined their point's component."""
        cdef const double* labels = self.labels
        cdef int64_t* nearest = self.nearest
        cdef Py_ssize_t leaf, i
        cdef int64_t component
        cdef unsigned known
        fill(self.shortest, self.n_components, INFINITY)
        for leaf in range(blocks_for(self.tree.n)):
            known = self.known[leaf]
            while known:
                i, known = leaf * BLOCK + lowest_bit(known), known & (known - 1)
                component = <int64_t>labels[i]
                if labels[nearest[i]] == labels[i]:
                    self.known[leaf] ^= 1U << i % BLOCK
                elif self.gaps[i] < self.shortest[component]:
                    self.shortest[component], self.best[component] = self.gaps[i], i
