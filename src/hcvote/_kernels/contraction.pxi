# Single linkage from condensed distances, which are read only in the order in which they lie.
#
# In each of Boruvka's rounds every component joins its nearest. A component goes by the name of
# the one that it joined, which each of its later edges reaches at no greater distance. When few
# are left, the least distances between them are a smaller problem of the same kind.

ctypedef struct Nearest:  # by item, from the items before it
    double* labels  # NaN once the item has searched
    double* gaps
    double* others


cdef inline vec _offer_edges(Nearest nearest, Py_ssize_t at, vec x, vec label) noexcept nogil:
    """Offer some edges of one item to their other ends. Returns those that leave its component."""
    x = vif_differ(vload(nearest.labels + at), label, x, vsplat(INFINITY))
    cdef vec old = vload(nearest.gaps + at), new = vmin(x, old)
    vstore(nearest.gaps + at, new)
    vstore(nearest.others + at, vif_differ(new, old, label, vload(nearest.others + at)))
    return x


@cython.final
cdef class Contraction(Owner):
    cdef const double[::1] distances
    cdef Merges merges
    cdef readonly Py_ssize_t n_components
    cdef Py_ssize_t n
    cdef double* labels  # each item's component; NaN past the end
    cdef Nearest nearest
    cdef double* row
    cdef Keyed* shortest  # by component: the least edge out, and the component at its end
    cdef int64_t* names  # by component
    cdef int64_t* above

    def __init__(self, const double[::1] distances, Merges merges):
        cdef Py_ssize_t n = merges.n, room = n + 2 * LANES, i
        self.distances, self.merges, self.n, self.n_components = distances, merges, n, n
        self.labels, self.row = self.doubles(room), self.doubles(room)
        self.nearest = Nearest(self.doubles(room), self.doubles(room), self.doubles(room))
        self.shortest = <Keyed*>self.allocate(n * sizeof(Keyed))
        self.names, self.above = self.integers(n), self.integers(n)
        fill(self.labels, room, NAN)
        for i in range(n):
            self.labels[i] = self.names[i] = i
        self._start_round()

    cdef void _start_round(self) noexcept nogil:
        cdef Py_ssize_t component
        fill(self.nearest.gaps, self.n + 2 * LANES, INFINITY)
        memcpy(self.nearest.labels, self.labels, (self.n + 2 * LANES) * sizeof(double))
        for component in range(self.n_components):
            self.shortest[component], self.above[component] = Keyed(INFINITY, GONE), component

    cdef inline const double* _row(self, Py_ssize_t i) noexcept nogil:
        """Item i's distances to the later ones, by item. Two vecs past either end are safe."""
        cdef const double* row = &self.distances[0] + condensed_row(self.n, i)
        if 0 < i < self.n - 2 * LANES:
            return row
        memcpy(self.row + i + 1, row + i + 1, (self.n - i - 1) * sizeof(double))
        return self.row

    def search(self, Py_ssize_t start, Py_ssize_t stop):
        """Look at the edges from a range of items to the later ones."""
        cdef Nearest nearest = self.nearest
        cdef Py_ssize_t n = self.n, i, j, pair
        cdef const double* row
        cdef vec label, even, odd
        cdef Keyed* shortest
        with nogil:
            for i in range(start, stop):
                row, label = self._row(i), vsplat(self.labels[i])
                even = odd = vsplat(INFINITY)
                nearest.labels[i] = NAN
                for pair in range((i + 1) // (2 * LANES), (n - 1) // (2 * LANES) + 1):
                    j = 2 * pair * LANES  # aligned, or each store would stall a load
                    even = vmin(even, _offer_edges(nearest, j, vload(row + j), label))
                    odd = vmin(odd, _offer_edges(nearest, j + LANES, vload(row + j + LANES), label))
                shortest = self.shortest + <int64_t>self.labels[i]
                if nearest.gaps[i] < shortest.key:
                    shortest[0] = Keyed(nearest.gaps[i], <int64_t>nearest.others[i])
                if vleast(vmin(even, odd)) < shortest.key:
                    shortest.key = vleast(vmin(even, odd))
                    shortest.index = self._other_end(row, i, shortest.key)

    cdef inline int64_t _other_end(
        self, const double* row, Py_ssize_t i, double gap
    ) noexcept nogil:
        cdef vec own = vsplat(self.labels[i]), x
        cdef unsigned hits = 0
        i += 1 - LANES
        while not hits:
            i += LANES
            x = vif_differ(vload(self.labels + i), own, vload(row + i), vsplat(INFINITY))
            hits = vequal(x, vsplat(gap))
        return <int64_t>self.labels[i + lowest_bit(hits)]

    def join(self):
        """After all items have searched: take the shortest edges, and start the next round."""
        cdef Py_ssize_t component, other, i, count = 0
        cdef int64_t* above = self.above
        cdef Keyed* shortest = self.shortest
        with nogil:
            for component in range(self.n_components):
                other = shortest[component].index
                if find_root(above, other) != component:  # else it would close a cycle
                    above[component] = other
                    self.merges.add_edge(
                        self.names[other], self.names[component], shortest[component].key
                    )
            for component in range(self.n_components):
                if above[component] == component:
                    shortest[component].index, self.names[count] = count, self.names[component]
                    count += 1
            for i in range(self.n):
                self.labels[i] = shortest[find_root(above, <int64_t>self.labels[i])].index
            self.n_components = count
            self._start_round()

    def contract(self, double[::1] out, Py_ssize_t start, Py_ssize_t stop):
        """Lower the condensed distances between components by the edges from a range of them."""
        cdef Py_ssize_t n = self.n, count = self.n_components, component, first, cell, i, j, v
        cdef const double* labels = self.labels
        cdef double* least = self.nearest.gaps
        cdef double* by_label = self.nearest.others
        cdef const double* row
        with nogil:
            for component in range(start, stop):
                first = n
                fill(least, n, INFINITY)
                fill(by_label, count, INFINITY)
                for i in range(n):
                    if labels[i] == component:
                        row, first = self._row(i), min(first, i)
                        for v in range(vecs_for(n - i - 1)):
                            j = i + 1 + v * LANES
                            vstore(least + j, vmin(vload(least + j), vload(row + j)))
                for j in range(first + 1, n):
                    by_label[<int64_t>labels[j]] = min(by_label[<int64_t>labels[j]], least[j])
                for j in range(count):
                    if j != component:
                        cell = condensed_row(count, min(component, j)) + max(component, j)
                        out[cell] = min(out[cell], by_label[j])

    def leaves(self):
        """The name of each component."""
        leaves = np.empty(self.n_components, np.int64)
        cdef int64_t[::1] view = leaves
        memcpy(&view[0], self.names, self.n_components * sizeof(int64_t))
        return leaves
