# Nearest neighbours by a k-d tree. Each query gathers the points below its radius, which shrinks.
#
# With a sketch the search runs on estimates, with radii widened by the most that they can err, and
# only the last candidates are measured. If the sketch cannot tell them apart, the leaf starts again
# without it. The search ignores weights: `count` points weigh at least `count`.

cdef enum:
    MOST_RANKED = 128  # beyond this count, selecting now and then beats keeping the powers in order
    RANK_AFTER = 24  # new candidates
    MOST_WAITING = RANK_AFTER + BLOCK
    MOST_IN_DOUBT = 512  # candidates of a sketch, beyond twice the count
    CONFIRMED_TOGETHER = 2 * LANES


@cython.final
cdef class TreeFinder(Finder):
    """Finds each query's nearest targets. If the two trees are one, a point finds itself too."""

    cdef SearchTree queries, targets

    def __init__(self, SearchTree queries, SearchTree targets, Py_ssize_t count, Detail detail):
        self.queries, self.targets, self.metric = queries, targets, targets.tree.metric
        self.prepare(queries.n, targets.weights, count, detail)

    def search(self, Py_ssize_t start, Py_ssize_t stop):
        cdef Neighborhoods found = self.new_lists(start, stop)
        cdef NearestSearch search = NearestSearch(self)
        cdef bint sketched = self.targets.sketch is not None
        cdef Py_ssize_t leaf, n, i
        with nogil:
            for leaf in range(start, stop):
                search.take_leaf(leaf)
                if not (sketched and search.gather(True)):
                    search.gather(False)
                n = min(<Py_ssize_t>BLOCK, self.queries.n - leaf * BLOCK)
                for i in range(n):
                    search.drop_far(i)
                if search.estimating:
                    search.confirm(n, self.detail == RADII and not self.has_copies)
                for i in range(n):
                    self.settle(
                        leaf * BLOCK + i, search.items + i * search.capacity, search.sizes[i],
                        search.items + BLOCK * search.capacity, found,
                    )
                if found.size > MOST_LISTED or search.work > MOST_WORK:
                    found.stop = leaf + 1
                    break
        return found


@cython.final
cdef class NearestSearch(LeafSearch):
    cdef Py_ssize_t count
    cdef bint with_ties, estimating
    cdef Keyed* items  # `capacity` candidates for each query, then twice that to spare
    cdef Py_ssize_t capacity
    cdef Py_ssize_t[BLOCK] sizes, full_at
    cdef double[BLOCK] kth  # the count-th least power so far
    cdef double[BLOCK] slack
    cdef double gain
    # The least powers in order, four queries side by side, or NULL. New ones wait their turn.
    cdef double* ranked
    cdef double[MOST_WAITING * BLOCK] waiting
    cdef Py_ssize_t[BLOCK] n_waiting
    cdef Py_ssize_t all_waiting

    def __init__(self, TreeFinder finder):
        self.prepare(finder.queries, finder.targets)
        self.count, self.with_ties = min(finder.count, self.tree.n), finder.detail != RADII
        self._grow(min(4 * self.count + 64, self.tree.n) + BLOCK + 1)
        if self.count <= MOST_RANKED:
            self.ranked = self.doubles(self.count * BLOCK)
        fill(self.waiting, MOST_WAITING * BLOCK, INFINITY)

    cdef int _grow(self, Py_ssize_t capacity) except -1:
        cdef Keyed* items = <Keyed*>self.allocate((BLOCK + 2) * capacity * sizeof(Keyed))
        cdef int i
        for i in range(BLOCK if self.capacity else 0):
            memcpy(
                items + i * capacity, self.items + i * self.capacity, self.sizes[i] * sizeof(Keyed)
            )
        self.items, self.capacity = items, capacity
        return 0

    cdef int gather(self, bint estimating) except -1 nogil:
        """Gather the candidates of the leaf at hand. Returns 0 if estimates leave too many."""
        cdef Py_ssize_t other
        cdef unsigned near, present
        cdef double widest = INFINITY
        cdef Search search
        cdef int i
        self._reset(estimating)
        start_search(&search, self.tree, self.low, self.high, NO_LABEL, 1)
        while True:
            other = next_entry(&search, widest)
            if other < 0:
                break
            if estimating:
                near = self.near_sketch(other, self.radii)
            else:
                near = self.near_box(other)
                self.measure(near, other)
            present = lanes_of(self.tree.n, other)
            while near:
                i, near = lowest_bit(near), near & (near - 1)
                self._add(i, block_below(self.powers + i * BLOCK, self.radii[i]) & present, other)
                if self.sizes[i] >= self.full_at[i]:
                    self._make_room(i)
                    widest = block_greatest(self.radii)
                    if estimating and self.sizes[i] > 2 * self.count + MOST_IN_DOUBT:
                        self._rank_waiting()
                        return 0
            if self.all_waiting >= RANK_AFTER:
                self._rank_waiting()
                widest = block_greatest(self.radii)
        self._rank_waiting()
        return 1

    cdef void _reset(self, bint estimating) noexcept nogil:
        cdef Py_ssize_t i, n = self.queries.n - self.leaf * BLOCK
        cdef Py_ssize_t full_at = self.capacity - BLOCK if self.ranked != NULL else self.count
        self.estimating = estimating
        for i in range(BLOCK):
            self.radii[i], self.kth[i] = INFINITY if i < n else -INFINITY, INFINITY
            self.sizes[i], self.full_at[i] = 0, full_at
        if self.ranked != NULL:
            fill(self.ranked, self.count * BLOCK, INFINITY)
        if estimating:
            # The bound applies twice: from estimates to the true radius, and back.
            self.gain = self.queries.sketch.gain() * self.queries.sketch.gain()
            for i in range(BLOCK):
                self.slack[i] = 2 * self.gain * self.queries.sketch.slack(self.leaf * BLOCK + i)

    cdef inline void _add(self, int i, unsigned lanes, Py_ssize_t other) noexcept nogil:
        cdef Keyed* items = self.items + i * self.capacity + self.sizes[i]
        cdef double* waiting = self.waiting + self.n_waiting[i] * BLOCK + i
        cdef const double* powers = self.powers + i * BLOCK
        cdef Py_ssize_t lane, added = 0
        while lanes:
            lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
            items[added].key = waiting[added * BLOCK] = powers[lane]
            items[added].index = other * BLOCK + lane
            added += 1
        self.sizes[i] += added
        if self.ranked != NULL:
            self.n_waiting[i] += added
            self.all_waiting += added

    cdef void _rank_waiting(self) noexcept nogil:
        """Insert without branches: each place takes the median of itself, the last and the new."""
        cdef Py_ssize_t count = self.count, first, row, place
        cdef const Py_ssize_t* n_waiting
        cdef double* ranked
        cdef vec power, last, here
        if not self.all_waiting:
            return
        for first in range(0, BLOCK, 4):
            n_waiting, ranked = self.n_waiting + first, self.ranked + first * count
            for row in range(max(n_waiting[0], n_waiting[1], n_waiting[2], n_waiting[3])):
                power = last = vload(self.waiting + row * BLOCK + first)
                vstore(self.waiting + row * BLOCK + first, vsplat(INFINITY))
                for place in range(count):
                    here = vload(ranked + place * LANES)
                    vstore(ranked + place * LANES, vmin(here, vmax(last, power)))
                    last = here
            vstore(self.kth + first, vload(ranked + (count - 1) * LANES))
            self._narrow(first)
        memset(self.n_waiting, 0, sizeof(self.n_waiting))
        self.all_waiting = 0

    cdef inline void _narrow(self, Py_ssize_t first) noexcept nogil:
        """Set the radii of four queries from their count-th powers."""
        cdef vec radius = vload(self.kth + first)
        if self.estimating:
            radius = vmul(vsqrt(vmax(radius, vsplat(0))), vsplat(self.gain))
            radius = _squared(vadd(radius, vload(self.slack + first)))
        elif self.with_ties:  # a slightly greater power may have the same root
            radius = vadd(vmul(radius, vsplat(1 + ROUNDING_MARGIN)), vsplat(DBL_MIN))
        vstore(self.radii + first, vmin(radius, vload(self.radii + first)))

    cdef void drop_far(self, Py_ssize_t i) noexcept nogil:
        cdef Keyed* items = self.items + i * self.capacity
        cdef Py_ssize_t j, kept = 0
        cdef double radius
        cdef Keyed item
        if self.ranked == NULL:
            self.kth[i] = kth_key(items, self.sizes[i], self.count)
            self._narrow(i // LANES * LANES)
        radius = self.radii[i]
        for j in range(self.sizes[i]):
            item = items[j]
            items[kept] = item
            kept += item.key <= radius
        self.sizes[i] = kept

    cdef int _make_room(self, Py_ssize_t i) except -1 nogil:
        self.drop_far(i)
        self.full_at[i] = max(self.full_at[i], self.sizes[i] * 3 // 2)
        if self.full_at[i] + BLOCK > self.capacity:
            with gil:
                self._grow(2 * self.capacity)
        return 0

    cdef void confirm(self, Py_ssize_t n_queries, bint only_the_last) noexcept nogil:
        """Replace estimates with powers. If only the last matters, surely nearer ones get 0."""
        cdef Keyed* batch[CONFIRMED_TOGETHER]
        cdef const double* queries[CONFIRMED_TOGETHER]
        cdef Keyed* items
        cdef Py_ssize_t size = 0, first, i, j
        cdef double sure
        for i in range(n_queries):
            items, first = self.items + i * self.capacity, 0
            sure = (sqrt(max(self.kth[i], 0)) - self.slack[i]) / self.gain
            if only_the_last and sure > 0:
                first = _partition(items, self.sizes[i], sure * sure, False)
            for j in range(first):
                items[j].key = 0
            for j in range(first, self.sizes[i]):
                batch[size], queries[size], size = items + j, self.rows[i], size + 1
                if size == CONFIRMED_TOGETHER:
                    self._measure_pairs(queries, batch, size)
                    size = 0
        if size:
            self._measure_pairs(queries, batch, size)

    cdef void _measure_pairs(
        self, const double** queries, Keyed** items, Py_ssize_t n
    ) noexcept nogil:
        """The Euclidean powers of scattered pairs. A lane adds its columns in a sweep's order."""
        cdef Py_ssize_t columns = self.metric.columns, column, j
        cdef const double* rows[CONFIRMED_TOGETHER]
        cdef double[CONFIRMED_TOGETHER] powers
        cdef vec[CONFIRMED_TOGETHER] terms
        cdef vec left = vsplat(0), right = vsplat(0)
        cdef double gap
        for j in range(CONFIRMED_TOGETHER):
            queries[j] = queries[min(j, n - 1)]
            rows[j] = self.targets.row(items[min(j, n - 1)].index)
        for column in range(0, columns - 3, 4):
            for j in range(CONFIRMED_TOGETHER):
                terms[j] = vsub(vload(queries[j] + column), vload(rows[j] + column))
                terms[j] = vmul(terms[j], terms[j])
            vtranspose(terms)
            vtranspose(terms + LANES)
            for j in range(LANES):
                left, right = vadd(left, terms[j]), vadd(right, terms[LANES + j])
        vstore(powers, left)
        vstore(powers + LANES, right)
        for j in range(n):
            for column in range(columns - columns % LANES, columns):
                gap = queries[j][column] - rows[j][column]
                powers[j] += gap * gap
            items[j].key = powers[j]
