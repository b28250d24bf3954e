# The merges that any algorithm finds, in any order, and the tree that they make.

cdef enum:
    CACHED_MERGES = 5000

ctypedef struct Ends:
    int64_t a
    int64_t b


cdef inline int64_t find_root(int64_t* above, int64_t i) noexcept nogil:
    while above[i] != i:
        above[i] = above[above[i]]
        i = above[i]
    return i


@cython.final
cdef class Merges(Owner):
    """A merge names one leaf of each of its two clusters."""

    cdef readonly Py_ssize_t n, count
    cdef Ends* ends
    cdef double* distances
    cdef Keyed* ordered  # once sorted; then as many spare ones
    cdef double* formed_at  # of the cluster that a leaf names
    cdef Metric powers_of  # the metric whose roots are still to be taken

    def __init__(self, Py_ssize_t n):
        self.n = n
        self.ends = <Ends*>self.allocate(n * sizeof(Ends))
        self.ordered = <Keyed*>self.allocate(2 * n * sizeof(Keyed))
        self.distances, self.formed_at = self.doubles(n), self.doubles(n)
        self.clear()

    @property
    def is_complete(self):
        return self.count == self.n - 1

    cdef void clear(self) noexcept nogil:
        self.count, self.powers_of.formula = 0, CITYBLOCK
        fill(self.formed_at, self.n, 0)

    cdef inline void add_edge(self, int64_t a, int64_t b, double distance) noexcept nogil:
        self.ends[self.count], self.distances[self.count] = Ends(a, b), distance
        self.count += 1

    cdef inline void add(self, int64_t kept, int64_t dropped, double distance) noexcept nogil:
        # Rounding must not put a merge below its children, or sorting would part them.
        distance = max(distance, self.formed_at[kept], self.formed_at[dropped])
        self.formed_at[kept] = distance
        self.add_edge(kept, dropped, distance)

    def sort(self, Py_ssize_t part, Py_ssize_t parts):
        """Once complete: all parts must be sorted, on any threads, before the tree is written."""
        with nogil:
            self.sort_part(part, parts)

    cdef inline void sort_part(self, Py_ssize_t part, Py_ssize_t parts) noexcept nogil:
        cdef Keys keys = Keys(self.distances, 1, self.count)
        sort_part(keys, part, parts, self.ordered, self.ordered + self.n)

    cdef void write(
        self, const int64_t* widths, double unit, int64_t* nodes, double* distance
    ) noexcept nogil:
        """Fill `distance`, divided by `unit`, and `nodes` as `describe_nodes` does."""
        cdef Py_ssize_t n = self.n, size = 2 * n - 1, step, node
        cdef int64_t* above = nodes + size  # union-find on the nodes, until heights take its place
        cdef const Keyed* ordered = self.ordered
        cdef Ends ends, roots
        for node in range(size):
            above[node] = node
        fill(distance, n, 0)
        memcpy(nodes + 2 * size, widths, n * sizeof(int64_t))
        for step in range(n - 1):
            if n > CACHED_MERGES:  # both steps to the leaves would miss the cache
                prefetch(self.ends + ordered[min(step + 16, n - 2)].index)
                ends = self.ends[ordered[min(step + 8, n - 2)].index]
                prefetch(above + ends.a)
                prefetch(above + ends.b)
            ends, node = self.ends[ordered[step].index], n + step
            # A leaf that names its cluster leads straight to it, which spares a branch.
            roots = Ends(find_root(above, above[ends.a]), find_root(above, above[ends.b]))
            above[roots.a] = above[roots.b] = above[ends.a] = above[ends.b] = node
            nodes[roots.a] = nodes[roots.b] = node
            distance[node] = ordered[step].key
        for step in range(roots_of(&self.powers_of)):
            for node in range(n, size):
                distance[node] = sqrt(distance[node])
        divide(distance + n, n - 1, unit)
        nodes[size - 1] = -1
        _describe(nodes, distance, size)


cdef void _describe(int64_t* nodes, const double* distance, Py_ssize_t size) noexcept nogil:
    cdef int64_t* heights = nodes + size
    cdef int64_t* widths = heights + size
    cdef Py_ssize_t node, parent
    for node in range(size):
        heights[node] = 1
    for node in range((size + 1) // 2, size):
        widths[node] = 0
    for node in range(size - 1):
        parent = nodes[node]
        # A merge at distance 0 adds no level.
        heights[parent] = max(heights[parent], heights[node] + (distance[parent] > 0))
        widths[parent] += widths[node]


def describe_nodes(int64_t[:, ::1] nodes, const double[::1] distance):
    """The rows of `nodes` are parent, height and width. Given parents and leaf widths, fill it."""
    with nogil:
        _describe(&nodes[0, 0], &distance[0], nodes.shape[1])


def write_tree(Merges merges, const int64_t[::1] widths, double unit):
    """The nodes and distances of a tree whose leaves stand for `widths` rows each."""
    if not merges.is_complete:
        raise RuntimeError("the merges do not make one tree")
    nodes, distance = np.empty((3, 2 * merges.n - 1), np.int64), np.empty(2 * merges.n - 1)
    cdef int64_t* node_cells = <int64_t*>cells_of(nodes)
    cdef double* distance_cells = <double*>cells_of(distance)
    with nogil:
        merges.write(&widths[0], unit, node_cells, distance_cells)
    return nodes, distance
