# Single linkage by Boruvka's spanning tree on a k-d tree: about n log n for few columns.
#
# In each round every component takes its shortest edge. Tied edges may close a cycle, but then all
# of its edges are equal and dropping any one leaves a minimum spanning tree. The 16 points of a
# leaf search together. All lengths are powers. Components are numbered by their first points.
#
# A round is `search`, `offer`, `gather`, `join`, `relabel`, `offer` and `gather`. The steps that
# take a range of leaves read nothing that another range writes.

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
    cdef unsigned* pending  # those of them that their component has not been offered
    cdef int64_t* nearest  # the nearest point of another component
    cdef double* gaps  # how far that is; if not known, a lower bound
    cdef double* shortest  # by component: the least known gap
    cdef int64_t* best  # by component: the point with that gap
    cdef int64_t* first_leaf  # by component
    cdef int64_t* above

    def __init__(self, KdTree tree):
        cdef Py_ssize_t n = tree.n, leaves = tree.n_leaves, i
        self.tree, self.n_components, self.labels = tree, n, tree.levels[0].labels
        self.nearest, self.best, self.above = self.integers(n), self.integers(n), self.integers(n)
        self.gaps, self.shortest = self.doubles(padded(n)), self.doubles(n)
        self.known = <unsigned*>self.allocate(2 * leaves * sizeof(unsigned))
        self.pending, self.first_leaf = self.known + leaves, self.integers(n)
        with nogil:
            memset(self.known, 0, 2 * leaves * sizeof(unsigned))
            for i in range(n):
                self.first_leaf[i] = <size_t>i // BLOCK
            fill(self.gaps, padded(n), INFINITY)
            fill(self.gaps, n, 0)
            fill(self.shortest, n, INFINITY)

    def search(self, Py_ssize_t start, Py_ssize_t stop):
        """Find the neighbours that could beat their component's shortest edge."""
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

        self.known[leaf], self.pending[leaf] = self.known[leaf] | found, found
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

    def offer(self, Py_ssize_t start, Py_ssize_t stop):
        """Show the pending edges to the components that begin in this range."""
        cdef const double* labels = self.labels
        cdef Py_ssize_t leaf, i
        cdef int64_t component
        cdef unsigned pending, bit, passed, inside
        with nogil:
            for leaf in range(start, stop):
                pending, passed, inside = self.pending[leaf], 0, 0
                while pending:
                    i, bit = leaf * BLOCK + lowest_bit(pending), pending & -pending
                    pending, component = pending ^ bit, <int64_t>labels[i]
                    if labels[self.nearest[i]] == labels[i]:
                        inside |= bit
                    elif self.first_leaf[component] < start:
                        passed |= bit
                    elif self.gaps[i] < self.shortest[component]:
                        self.shortest[component], self.best[component] = self.gaps[i], i
                self.known[leaf], self.pending[leaf] = self.known[leaf] ^ inside, passed

    def gather(self):
        """Finish what the ranges of `offer` and `relabel` had to leave."""
        self.offer(0, self.tree.n_leaves)
        self.tree.spread_labels(2)

    def join(self, Merges merges):
        """Take the shortest edges, and number the components that they make."""
        cdef Py_ssize_t i, count = 0
        cdef int64_t component, a, b
        cdef const double* labels = self.labels
        cdef const int64_t* nearest = self.nearest
        cdef int64_t* above = self.above
        merges.powers_of = self.tree.metric
        with nogil:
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
                a, above[component] = above[component], count
                above[component], self.first_leaf[count] = above[a], self.first_leaf[component]
                count += a == component
            self.n_components = count
            fill(self.shortest, count, INFINITY)

    def relabel(self, Py_ssize_t start, Py_ssize_t stop):
        """Give the points their new components, to which all known edges must be offered."""
        cdef const double* leaf_labels = self.tree.levels[1].labels
        cdef double* labels
        cdef Py_ssize_t leaf, i
        with nogil:
            for leaf in range(start, stop):
                labels = self.labels + leaf * BLOCK
                self.pending[leaf] = self.known[leaf]
                if leaf_labels[leaf] != MIXED and leaf < self.tree.n_leaves - 1:
                    fill(labels, BLOCK, self.above[<int64_t>leaf_labels[leaf]])
                else:
                    for i in range(min(BLOCK, self.tree.n - leaf * BLOCK)):
                        labels[i] = self.above[<int64_t>labels[i]]
                self.tree.label_box(1, leaf)
