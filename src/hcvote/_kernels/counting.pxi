# How many rows lie within a distance of each query. Counting stops once it passes `most`.
#
# Every way of counting makes the same comparison: a power is below the radius of `power_beyond`.

cdef enum:
    QUERY_BLOCK = 64


def power_beyond(Points points, double distance, double unit):
    """The least power whose distance, divided by `unit`, is greater than `distance`."""
    cdef double power = INFINITY
    cdef uint64_t within = 0, beyond, middle
    memcpy(&beyond, &power, sizeof(double))
    while beyond - within > 1:  # positive doubles are ordered as their bits are
        middle = (within + beyond) // 2
        memcpy(&power, &middle, sizeof(double))
        if to_distance(&points.metric, power) / unit <= distance:
            within = middle
        else:
            beyond = middle
    memcpy(&power, &beyond, sizeof(double))
    return power


cdef inline double _weight_below(
    const double* powers, const double* weights, double radius
) noexcept nogil:
    """Weights are whole numbers, so the order of their sum does not matter."""
    cdef vec total = vsplat(0), limit = vsplat(radius), capped
    cdef double[LANES] lanes
    cdef int v
    for v in range(VECS):
        capped = vmin(vload(powers + v * LANES), limit)
        total = vadd(total, vif_differ(capped, limit, vload(weights + v * LANES), vsplat(0)))
    vstore(lanes, total)
    for v in range(LANES - 4):
        lanes[v] += lanes[v + 4]
    return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3])


@cython.final
cdef class TreeCounter(LeafSearch):
    """Adds to the queries' counts the weight of the targets near them. It serves one thread."""

    cdef double radius, most
    cdef double[::1] counts
    cdef double* own_counts
    cdef double[BLOCK] wide_radii  # for estimates
    cdef unsigned counting  # the queries that have not passed `most`
    cdef double* spans  # a block, then a row of zeros; NULL if the metric is not a sum of gaps

    def __init__(
        self, SearchTree queries, SearchTree targets, double radius, double most, double[::1] counts
    ):
        self.prepare(queries, targets)
        self.radius, self.most, self.counts = radius, most, counts
        if not is_divergence(&self.metric) and self.metric.formula != GUARDED_MINKOWSKI:
            self.spans = self.doubles((BLOCK + 1) * self.metric.columns)
            fill(self.spans + BLOCK * self.metric.columns, self.metric.columns, 0)

    def count(self, Py_ssize_t start, Py_ssize_t stop):
        """Count for a range of the queries' leaves, or the first part. Returns where it stopped."""
        cdef Py_ssize_t leaf, i
        cdef double reach
        with nogil:
            for leaf in range(start, stop):
                self.take_leaf(leaf)
                self.own_counts = &self.counts[leaf * BLOCK]
                self.counting = lanes_of(self.queries.n, leaf)
                for i in range(BLOCK):
                    self.radii[i] = self.radius if self.counting >> i & 1 else 0
                    if self.targets.sketch is not None:
                        reach = sqrt(self.radius) * self.queries.sketch.gain()
                        reach += self.queries.sketch.slack(leaf * BLOCK + i)
                        self.wide_radii[i] = reach * reach
                self._add_to_all(0)
                self._visit(self.tree.top, 0)
                if self.work > MOST_WORK:
                    stop = leaf + 1
                    break
        return stop

    cdef inline void _add(self, int i, double weight) noexcept nogil:
        self.own_counts[i] += weight
        if self.own_counts[i] > self.most:
            self.radii[i], self.counting = 0, self.counting & ~(1U << i)

    cdef void _add_to_all(self, double weight) noexcept nogil:
        cdef unsigned left = self.counting
        while left:
            self._add(lowest_bit(left), weight)
            left &= left - 1

    cdef void _visit(self, int height, Py_ssize_t block) noexcept nogil:
        """Count within 16 boxes: at once those that are near as a whole, then nearest first."""
        cdef const Level* level = self.tree.levels + height
        cdef Py_ssize_t at = block * BLOCK * self.metric.columns
        cdef ToBoxes boxes = ToBoxes(self.low, self.high, level.low + at, level.high + at)
        cdef double[BLOCK] bounds
        cdef unsigned whole = 0
        cdef double least
        cdef int lane
        if self.spans != NULL:
            self._farthest(boxes, bounds)
            whole = block_below(bounds, self.radius)
        if whole:
            self._add_to_all(
                _weight_below(bounds, self.targets.totals[height] + block * BLOCK, self.radius)
            )
        bounds_to(&self.metric, boxes, bounds)
        hide_label(bounds, level.labels + block * BLOCK, NO_LABEL)
        while whole:
            bounds[lowest_bit(whole)] = INFINITY
            whole &= whole - 1
        while self.counting:
            least = block_least(bounds)
            if not least < self.radius:
                break
            lane = lowest_bit(block_equal(bounds, least))
            bounds[lane] = INFINITY
            if height > 1:
                self._visit(height - 1, block * BLOCK + lane)
            else:
                self._count_leaf(block * BLOCK + lane, block_equal(bounds, block_least(bounds)))

    cdef void _farthest(self, ToBoxes boxes, double* out) noexcept nogil:
        """For 16 boxes, a power that no pair exceeds: that of the widest gap in each column."""
        cdef Py_ssize_t columns = self.metric.columns, column, at
        cdef int v
        for column in range(columns):
            for v in range(VECS):
                at = column * BLOCK + v * LANES
                vstore(self.spans + at, vmax(
                    vsub(vload(boxes.high + at), vsplat(boxes.query_low[column])),
                    vsub(vsplat(boxes.query_high[column]), vload(boxes.low + at)),
                ))
        powers_to(&self.metric, self.spans + BLOCK * columns, self.spans, 1, out)

    cdef void _count_leaf(self, Py_ssize_t other, unsigned untried) noexcept nogil:
        cdef const double* weights = self.targets.totals[0] + other * BLOCK
        cdef unsigned near
        cdef int i
        if self.targets.sketch is None:
            near = self.near_box(other)
        else:
            near = self.near_sketch(other, untried, self.wide_radii) & self.counting
        self.measure(near, other)
        while near:
            i, near = lowest_bit(near), near & (near - 1)
            self._add(i, _weight_below(self.powers + i * BLOCK, weights, self.radius))


def count_nested(
    Points points, double radius, double most, double[::1] counts, Py_ssize_t start, Py_ssize_t stop
):
    """The block nested loop: a block of queries meets its own rows, then each block in turn."""
    cdef Py_ssize_t n = points.n, step = points_in_cache(&points.metric), top, first, size
    cdef Py_ssize_t tiles = (n + step - 1) // step, turn, n_left, kept, i, j, query, near
    cdef Owner memory = Owner()
    cdef double* powers = memory.doubles(step)
    cdef Py_ssize_t[QUERY_BLOCK] left
    with nogil:
        top = start
        while top < stop:
            n_left = min(<Py_ssize_t>QUERY_BLOCK, stop - top)
            for i in range(n_left):
                left[i] = top + i
            for turn in range(tiles):
                first, kept = (top // step + turn) % tiles * step, 0
                size = min(step, n - first)
                for i in range(n_left):
                    query, near = left[i], 0
                    powers_to(
                        &points.metric, points.row(query), points.block_of(first), blocks_for(size),
                        powers,
                    )
                    for j in range(size):
                        near += powers[j] < radius
                    counts[query] += near
                    left[kept] = query
                    kept += counts[query] <= most
                n_left = kept
                if not n_left:
                    break
            top += QUERY_BLOCK


def count_condensed(
    const double[::1] distances, double distance, double[::1] counts,
    Py_ssize_t start, Py_ssize_t stop,
):
    """The nested loop on distances that are already known, for a range of blocks."""
    cdef Py_ssize_t n = counts.shape[0], stride = row_stride(n), block, i, j, near
    cdef Owner memory = Owner()
    cdef double* rows = memory.doubles(BLOCK * stride)
    with nogil:
        for block in range(start, stop):
            read_block(&distances[0], n, block, rows)
            for i in range(min(<Py_ssize_t>BLOCK, n - block * BLOCK)):
                near = 0
                for j in range(n):
                    near += rows[i * stride + j] <= distance
                counts[block * BLOCK + i] = near
