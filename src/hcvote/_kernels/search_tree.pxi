# A k-d tree whose points have weights, and the 16 points of a leaf as they search another together.

cdef enum:
    MOST_WORK = 40_000_000  # sweeps of a column, after which a search returns: about 0.1 s


@cython.final
cdef class SearchTree(Owner):
    """A tree of the first of each group of equal rows. Its points are numbered in its order."""

    cdef KdTree tree
    cdef readonly Sketch sketch  # or None
    cdef readonly Py_ssize_t n
    cdef readonly object of_row  # each row's point; undefined for the rows left out
    cdef readonly object weights
    cdef double* totals[MOST_LEVELS]  # the weight of each entry; 0 in the padding

    def __init__(
        self, KdTree tree, const int64_t[::1] rows, const uint8_t[::1] is_first,
        const int64_t[:] copies, Sketch sketch,
    ):
        # `rows` and `is_first` are as from `sort_rows`. A row weighs its `copies`, or else 1.
        cdef Py_ssize_t i, size, point = 0
        cdef int height
        self.tree, self.sketch, self.n = tree, sketch, tree.n
        self.of_row, self.weights = np.empty(tree.points.n, np.int64), np.zeros(tree.n)
        cdef int64_t[::1] of_row = self.of_row
        cdef double[::1] weights = self.weights
        for height in range(tree.top + 1):
            size = padded(tree.levels[height].count)
            self.totals[height] = self.doubles(size)
            fill(self.totals[height], size, 0)
        with nogil:
            for i in range(tree.n):
                of_row[tree.order[i]] = i
            for i in range(rows.shape[0]):
                if is_first[i]:
                    point = of_row[rows[i]]
                of_row[rows[i]] = point
                weights[point] += 1 if copies is None else copies[rows[i]]
            memcpy(self.totals[0], &weights[0], tree.n * sizeof(double))
            for height in range(tree.top):
                for i in range(tree.levels[height].count):
                    self.totals[height + 1][<size_t>i // BLOCK] += self.totals[height][i]

    cdef inline const double* row(self, Py_ssize_t point) noexcept nogil:
        return self.tree.points.row(self.tree.order[point])


def is_sketchable(Points points):
    return points.metric.formula == EUCLIDEAN or points.metric.formula == SQEUCLIDEAN


cpdef Py_ssize_t sweep_work(Points points):
    """The cost of one query against one block, in sweeps of a column by a plain formula."""
    if points.metric.formula == GUARDED_MINKOWSKI:
        return 200 * (points.metric.columns + 1)
    return (4 if is_divergence(&points.metric) else 1) * (points.metric.columns + 8)


cdef class LeafSearch(Owner):
    """One thread's scratch. A query looks for powers below its radius, so one of 0 is done."""

    cdef SearchTree queries, targets
    cdef KdTree tree  # of the targets
    cdef Metric metric
    cdef Py_ssize_t leaf
    cdef int64_t work, sweep_work
    cdef const double* block  # the queries, packed
    cdef const double* rows[BLOCK]  # and as rows
    cdef double* low  # their box
    cdef double* high
    cdef double* corners
    cdef double[BLOCK] radii
    cdef double[BLOCK * BLOCK] powers  # from each query to the leaf at hand

    cdef int prepare(self, SearchTree queries, SearchTree targets) except -1:
        cdef Py_ssize_t columns = targets.tree.metric.columns
        self.queries, self.targets = queries, targets
        self.tree, self.metric = targets.tree, targets.tree.metric
        self.sweep_work = sweep_work(self.tree.points)
        self.low = self.doubles(4 * columns)
        self.high, self.corners = self.low + columns, self.low + 2 * columns
        return 0

    cdef void take_leaf(self, Py_ssize_t leaf) noexcept nogil:
        cdef const Level* levels = self.queries.tree.levels
        cdef Py_ssize_t columns = self.metric.columns, i
        self.leaf, self.block = leaf, levels[0].low + leaf * BLOCK * columns
        for i in range(BLOCK):
            self.rows[i] = self.queries.row(min(leaf * BLOCK + i, self.queries.n - 1))
        unpack(levels[1].low, columns, leaf, self.low)
        unpack(levels[1].high, columns, leaf, self.high)

    cdef inline unsigned near_box(self, Py_ssize_t other) noexcept nogil:
        """The queries whose radius reaches the box of another leaf."""
        cdef Py_ssize_t columns = self.metric.columns
        cdef double[BLOCK] bounds
        unpack(self.tree.levels[1].low, columns, other, self.corners)
        unpack(self.tree.levels[1].high, columns, other, self.corners + columns)
        cdef ToBoxes boxes = ToBoxes(self.corners, self.corners + columns, self.block, self.block)
        bounds_to(&self.metric, boxes, bounds)
        self.work += 2 * self.sweep_work
        return block_less(bounds, self.radii)

    cdef inline unsigned near_sketch(
        self, Py_ssize_t other, unsigned untried, const double* radii
    ) noexcept nogil:
        """Estimate all powers to another leaf. Returns the queries with one below these radii.

        The first of its `untried` siblings is fetched meanwhile.
        """
        cdef Py_ssize_t following = other
        if untried:
            following += lowest_bit(untried) - other % BLOCK
        self.work += 3 * self.sweep_work
        return self.queries.sketch.estimate(
            self.leaf, self.targets.sketch, other, following, radii, self.powers
        )

    cdef inline void measure(self, unsigned near, Py_ssize_t other) noexcept nogil:
        """The powers from some queries to another leaf."""
        cdef Py_ssize_t columns = self.metric.columns
        cdef const double* block = self.tree.levels[0].low + other * BLOCK * columns
        cdef Sweeps sweeps
        cdef int i
        start_sweeps(&sweeps, &self.metric, block, 1)
        while near:
            i, near = lowest_bit(near), near & (near - 1)
            add_sweep(&sweeps, self.rows[i], Sink(&self.powers[i * BLOCK], STORE, False, 0))
            self.work += self.sweep_work
        finish_sweeps(&sweeps)
