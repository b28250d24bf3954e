# A k-d tree with 16 children to a node, so that one sweep bounds them all.
#
# Level 0 holds the entries, points or boxes, in k-d order. Entry i of a higher level is the box
# around entries 16i to 16i + 15 of the level below. Every entry has a label: a search passes over
# its own label, and over NaN, which marks an entry as absent. A box over several labels has MIXED.

cdef enum:
    MOST_LEVELS = 12
    SPREAD_SAMPLE = 32
    ALL_LANES = 0xFFFF
    MIXED = -1
    NO_LABEL = -2  # for a search that passes over nothing


@cython.final
cdef class KdOrder(Owner):
    """Puts rows in k-d order by halving ranges. Ranges that do not overlap may run in parallel."""

    cdef const double[:, ::1] rows
    cdef bint relative
    cdef Keyed* items
    cdef readonly Py_ssize_t n

    def __init__(self, const double[:, ::1] rows, Points measured_as, const int64_t[:] chosen=None):
        cdef Py_ssize_t i
        self.rows, self.relative = rows, is_divergence(&measured_as.metric)
        self.n = rows.shape[0] if chosen is None else chosen.shape[0]
        self.items = <Keyed*>self.allocate(self.n * sizeof(Keyed))
        for i in range(self.n):
            self.items[i].index = i if chosen is None else chosen[i]

    def halve(self, Py_ssize_t start, Py_ssize_t stop):
        """Split a range of more than 16 rows. Returns where the second part starts."""
        with nogil:
            start += self._halve(self.items + start, stop - start)
        return start

    def arrange(self, Py_ssize_t start, Py_ssize_t stop):
        """Halve a range and its parts down to blocks."""
        with nogil:
            self._arrange(self.items + start, stop - start)

    def rows_in_order(self):
        order = np.empty(self.n, np.int64)
        cdef int64_t[::1] view = order
        cdef Py_ssize_t i
        for i in range(self.n):
            view[i] = self.items[i].index
        return order

    cdef void _arrange(self, Keyed* items, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t half
        while n > BLOCK:
            half = self._halve(items, n)
            self._arrange(items + half, n - half)  # the smaller part, so the depth is log n
            n = half

    cdef Py_ssize_t _halve(self, Keyed* items, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t node = BLOCK, column = self._widest_column(items, n), i
        while node * BLOCK < n:
            node *= BLOCK
        cdef Py_ssize_t half = ((n + node - 1) // node + 1) // 2 * node  # splits no node
        for i in range(n):
            items[i].key = self.rows[items[i].index, column]
        select_smallest(items, n, half)
        return half

    cdef Py_ssize_t _widest_column(self, const Keyed* items, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t count = min(n // 8 + 6, SPREAD_SAMPLE), step = n // count
        cdef Py_ssize_t column, i, widest = 0
        cdef double low, high, value, spread, greatest = 0
        for column in range(self.rows.shape[1]):
            low = high = self.rows[items[n - 1].index, column]
            for i in range(count):
                value = self.rows[items[i * step].index, column]
                low, high = min(low, value), max(high, value)
            spread = (high - low) / (fabs(high) + fabs(low)) if self.relative else high - low
            if spread > greatest:
                widest, greatest = column, spread
        return widest


ctypedef struct Level:
    Py_ssize_t count
    double* low  # packed in blocks; the same memory as `high` where the entries are points
    double* high
    double* labels


@cython.final
cdef class KdTree(Owner):
    """A tree of the points, or of boxes under their metric. Each entry is its own label."""

    cdef Points points
    cdef Metric metric
    cdef readonly Py_ssize_t n, n_leaves
    cdef int64_t* order  # the row of each entry
    cdef Level[MOST_LEVELS] levels
    cdef int top  # the level that fits in one block; at least 1

    def __init__(
        self, KdOrder order, Points points,
        const double[:, ::1] low=None, const double[:, ::1] high=None,
    ):
        cdef Py_ssize_t count = order.n, columns = points.metric.columns, i
        cdef Level* level = self.levels
        self.points, self.metric, self.n, self.top = points, points.metric, count, -1
        self.order, self.n_leaves = self.integers(count), blocks_for(count)
        while self.top < 1 or level.count > BLOCK:
            self.top += 1
            level = self.levels + self.top
            level.count, level.labels = count, self.doubles(padded(count))
            level.low = level.high = self.doubles(padded(count) * columns)
            if self.top > 0 or low is not None:
                level.high = self.doubles(padded(count) * columns)
            count = blocks_for(count)
        level = self.levels
        with nogil:
            for i in range(self.n):
                self.order[i], level.labels[i] = order.items[i].index, i
            fill(level.labels + self.n, padded(self.n) - self.n, NAN)
            if low is None:
                pack_rows(level.low, columns, points.rows, self.order, self.n)
            else:
                pack_rows(level.low, columns, &low[0, 0], self.order, self.n)
                pack_rows(level.high, columns, &high[0, 0], self.order, self.n)
            self._fit_boxes()
            self.spread_labels(1)

    cdef void _fit_boxes(self) noexcept nogil:
        cdef Py_ssize_t columns = self.metric.columns, i, column, at, to
        cdef Level* level
        cdef Level* below
        cdef int height
        for height in range(1, self.top + 1):
            level, below = self.levels + height, self.levels + height - 1
            for i in range(padded(level.count)):
                for column in range(columns):
                    at = (min(i, level.count - 1) * columns + column) * BLOCK
                    to = packed_at(level.low, columns, i) - level.low + column * BLOCK
                    level.low[to] = block_least(below.low + at)
                    level.high[to] = block_greatest(below.high + at)

    cdef void spread_labels(self, int lowest) noexcept nogil:
        """Label the boxes from this height up. No entry may be absent."""
        cdef Level* level
        cdef Py_ssize_t box
        cdef int height
        for height in range(lowest, self.top + 1):
            level = self.levels + height
            for box in range(level.count):
                self.label_box(height, box)
            fill(level.labels + level.count, padded(level.count) - level.count, NAN)

    cdef inline void label_box(self, int height, Py_ssize_t box) noexcept nogil:
        cdef const Level* below = self.levels + height - 1
        cdef const double* children = below.labels + box * BLOCK
        cdef bint alike = block_equal(children, children[0]) == lanes_of(below.count, box)
        self.levels[height].labels[box] = children[0] if alike else MIXED

    cdef void move(self, Py_ssize_t entry, const double* low, const double* high) noexcept nogil:
        """Give an entry a new box, and stretch those above it to hold it."""
        cdef Py_ssize_t columns = self.metric.columns, column
        cdef double* lows
        cdef double* highs
        cdef int height
        pack(self.levels[0].low, columns, entry, low)
        pack(self.levels[0].high, columns, entry, high)
        for height in range(1, self.top + 1):
            entry //= BLOCK
            lows = packed_at(self.levels[height].low, columns, entry)
            highs = packed_at(self.levels[height].high, columns, entry)
            for column in range(columns):
                lows[column * BLOCK] = min(lows[column * BLOCK], low[column])
                highs[column * BLOCK] = max(highs[column * BLOCK], high[column])

    def reach(self, Py_ssize_t samples, double stretch):
        """The mean number of sweeps in a search to `stretch` times a point's nearest distance."""
        cdef Owner memory = Owner()
        cdef double* query = memory.doubles(self.metric.columns)
        cdef Py_ssize_t sample, entry, sweeps = 0
        cdef double radius, factor = power_above(&self.metric, stretch)
        cdef Search search
        with nogil:
            for sample in range(samples):
                entry = (2 * sample + 1) * self.n // (2 * samples)
                unpack(self.levels[0].low, self.metric.columns, entry, query)
                start_search(&search, self, query, query, entry, 0)
                go_straight_to(&search, entry)
                radius = INFINITY
                while next_entry(&search, radius) >= 0:
                    radius = min(radius, search.bound * factor)
                sweeps += search.sweeps
        return sweeps / <double>samples


ctypedef struct Search:
    const Metric* metric
    const Level* levels
    const double* low  # the query's box; for a point, twice the point
    const double* high
    double label
    int top
    int floor  # the level whose entries it yields
    int height
    bint in_order  # whether all of a block's entries come nearest first, or only the first one
    Py_ssize_t sweeps
    double bound  # of the entry just yielded: the exact power, if both are points
    Py_ssize_t[MOST_LEVELS] block
    unsigned[MOST_LEVELS] untried  # a bit for each of the block's entries
    double[MOST_LEVELS][BLOCK] bounds


cdef inline void start_search(
    Search* search, KdTree tree, const double* low, const double* high, double label, int floor
) noexcept nogil:
    search.metric, search.levels, search.top = &tree.metric, tree.levels, tree.top
    search.low, search.high, search.label, search.floor = low, high, label, floor
    search.sweeps, search.in_order = 0, False
    _descend(search, tree.top, 0)


cdef inline void go_straight_to(Search* search, Py_ssize_t entry) noexcept nogil:
    """Just after the start: begin beside a near entry. No sweep on the way waits for another."""
    cdef size_t box
    while search.height > search.floor:
        box = entry >> 4 * (search.height - search.floor)
        search.untried[search.height] ^= 1U << box % BLOCK
        _descend(search, search.height - 1, box)


cdef inline void hide_label(double* powers, const double* labels, double label) noexcept nogil:
    """Set to infinity those of 16 powers whose entry has this label or is absent."""
    cdef int v, i
    for v in range(VECS):
        i = v * LANES
        vstore(
            powers + i,
            vif_differ(vload(labels + i), vsplat(label), vload(powers + i), vsplat(INFINITY)),
        )


cdef inline void _descend(Search* search, int height, Py_ssize_t block) noexcept nogil:
    cdef const Level* level = search.levels + height
    cdef Py_ssize_t at = block * BLOCK * search.metric.columns
    cdef double* bounds = search.bounds[height]
    if level.low == level.high and search.low == search.high:
        powers_to(search.metric, search.low, level.low + at, 1, bounds)
    else:
        bounds_to(
            search.metric, ToBoxes(search.low, search.high, level.low + at, level.high + at), bounds
        )
    hide_label(bounds, level.labels + block * BLOCK, search.label)
    search.height, search.block[height], search.sweeps = height, block, search.sweeps + 1
    search.untried[height] = ALL_LANES


cdef inline Py_ssize_t next_entry(Search* search, double radius) noexcept nogil:
    """The next entry whose bound is below the power `radius`, near ones first; then -1.

    The radius may shrink between calls, but never grow.
    """
    cdef double* bounds
    cdef Py_ssize_t lane, other, entry
    cdef unsigned near, rest
    while search.height <= search.top:
        bounds = search.bounds[search.height]
        near = search.untried[search.height] & block_below(bounds, radius)
        if not near:
            search.height += 1
            continue
        lane = lowest_bit(near)
        if search.untried[search.height] == ALL_LANES:
            lane = lowest_bit(block_equal(bounds, block_least(bounds)))
        elif search.in_order:
            rest = near & (near - 1)
            while rest:
                other, rest = lowest_bit(rest), rest & (rest - 1)
                lane = other if bounds[other] < bounds[lane] else lane
        search.untried[search.height], search.bound = near ^ 1U << lane, bounds[lane]
        entry = search.block[search.height] * BLOCK + lane
        if search.height == search.floor:
            return entry
        _descend(search, search.height - 1, entry)
    return -1
