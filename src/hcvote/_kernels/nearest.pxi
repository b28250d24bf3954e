# Nearest neighbours by a k-d tree. Each query gathers the points below its radius, which shrinks.
#
# With a sketch the search runs on estimates, with radii widened by the most that they can err, and
# only the last candidates are measured. If the sketch cannot tell them apart, the leaf starts again
# without it. The search ignores weights: `count` points weigh at least `count`.

cdef enum:
    MOST_RANKED = 64  # beyond this count, tallying the powers beats keeping them in order
    BINS = 128
    ORDERED_COLUMNS = 6  # with more, so many leaves are near that ordering them does not pay
    RANK_AFTER = 24  # new candidates
    MOST_WAITING = RANK_AFTER + BLOCK
    MOST_IN_DOUBT = 512  # candidates of a sketch, beyond twice the count
    CONFIRMED_TOGETHER = 8
    CONFIRMED_VECS = CONFIRMED_TOGETHER // LANES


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
        cdef Sketch sketch = self.queries.sketch
        cdef bint estimate = not (sketch is None or sketch.exact)
        cdef Py_ssize_t leaf, n, i
        with nogil:
            for leaf in range(start, stop):
                search.take_leaf(leaf)
                if not (estimate and search.gather(True)):
                    search.gather(False)
                n = min(<Py_ssize_t>BLOCK, self.queries.n - leaf * BLOCK)
                for i in range(n):
                    search.drop_far(i)
                if search.estimating:
                    search.confirm(n, self.detail == RADII and not self.has_copies)
                for i in range(n):
                    self.settle(
                        leaf * BLOCK + i, search.items + i * search.capacity, search.sizes[i],
                        search.kth[i], search.items + BLOCK * search.capacity, found,
                    )
                if found.size > MOST_LISTED or search.work > MOST_WORK:
                    found.stop = leaf + 1
                    break
        return found


ctypedef struct Tally:  # of a query's candidates, in equal steps of their powers
    double scale  # bins for each unit of power; 0 while there is no tally
    int top  # the bin of the count-th least
    Py_ssize_t below  # candidates in lower bins
    int32_t[BINS] bins


cdef inline void add_to_tally(Tally* tally, double power) noexcept nogil:
    cdef int place = <int>max(0.0, min(power * tally.scale, BINS - 1.0))
    tally.bins[place] += 1
    tally.below += place < tally.top


@cython.final
cdef class NearestSearch(LeafSearch):
    cdef Py_ssize_t count
    cdef bint with_ties, estimating, exact_sketch
    cdef Keyed* items  # `capacity` candidates for each query, then twice that to spare
    cdef Py_ssize_t capacity
    cdef Py_ssize_t[BLOCK] sizes, full_at
    cdef double[BLOCK] kth  # the count-th least power so far, or by a tally a little more
    cdef double[BLOCK] slack
    cdef double gain
    # The least powers in order, a vec of queries side by side, or NULL. New ones wait their turn.
    cdef double* ranked
    cdef double[MOST_WAITING * BLOCK] waiting
    cdef Py_ssize_t[BLOCK] n_waiting
    cdef Py_ssize_t all_waiting
    cdef Tally[BLOCK] tallies  # in their place

    def __init__(self, TreeFinder finder):
        self.prepare(finder.queries, finder.targets)
        self.count, self.with_ties = min(finder.count, self.tree.n), finder.detail != RADII
        self.exact_sketch = self.queries.sketch is not None and self.queries.sketch.exact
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
        cdef bint tallied
        cdef double widest = INFINITY
        cdef Search search
        cdef int i
        self._reset(estimating)
        start_search(&search, self.tree, self.low, self.high, NO_LABEL, 1)
        search.in_order = self.metric.columns <= ORDERED_COLUMNS
        while True:
            other = next_entry(&search, widest)
            if other < 0:
                break
            if estimating or self.exact_sketch:
                near = self.near_sketch(other, search.untried[1], self.radii)
            else:
                near = self.near_box(other)
                self.measure(near, other)
            present, tallied = lanes_of(self.tree.n, other), self.ranked == NULL and near
            while near:
                i, near = lowest_bit(near), near & (near - 1)
                self._add(i, block_below(self.powers + i * BLOCK, self.radii[i]) & present, other)
                if self.sizes[i] >= self.full_at[i]:
                    self._make_room(i)
                    widest = block_greatest(self.radii)
                    if estimating and self.sizes[i] > 2 * self.count + MOST_IN_DOUBT:
                        self._rank_waiting()
                        return 0
            if tallied:
                for i in range(VECS):
                    self._narrow(i * LANES)
                widest = block_greatest(self.radii)
            elif self.all_waiting >= RANK_AFTER:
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
            self.sizes[i], self.full_at[i], self.tallies[i].scale = 0, full_at, 0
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
        elif self.tallies[i].scale:
            self._tally(i, items, added)

    cdef inline void _tally(self, int i, const Keyed* items, Py_ssize_t n) noexcept nogil:
        cdef Tally* tally = self.tallies + i
        cdef Py_ssize_t j
        for j in range(n):
            add_to_tally(tally, items[j].key)
        while tally.below >= self.count:
            self.kth[i] = min(self.kth[i], tally.top / tally.scale * (1 + ROUNDING_MARGIN))
            tally.top -= 1
            tally.below -= tally.bins[tally.top]
        if tally.top < BINS // 8:  # the bins have become too coarse
            self.full_at[i] = 0

    cdef void _rank_waiting(self) noexcept nogil:
        """Insert without branches: each place takes the median of itself, the last and the new."""
        cdef Py_ssize_t count = self.count, v, first, i, longest, row, place
        cdef double* ranked
        cdef vec power, last, here
        if not self.all_waiting:
            return
        for v in range(VECS):
            first, ranked, longest = v * LANES, self.ranked + v * LANES * count, 0
            for i in range(LANES):
                longest = max(longest, self.n_waiting[first + i])
            for row in range(longest):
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
        """Set the radii of a vec of queries from their count-th powers."""
        cdef vec radius = vload(self.kth + first)
        if self.estimating:
            radius = vmul(vsqrt(vmax(radius, vsplat(0))), vsplat(self.gain))
            radius = _squared(vadd(radius, vload(self.slack + first)))
        elif self.with_ties:  # a slightly greater power may have the same root
            radius = vadd(vmul(radius, vsplat(1 + ROUNDING_MARGIN)), vsplat(DBL_MIN))
        vstore(self.radii + first, vmin(radius, vload(self.radii + first)))

    cdef void drop_far(self, Py_ssize_t i) noexcept nogil:
        cdef Keyed* items = self.items + i * self.capacity
        cdef Tally* tally = self.tallies + i
        cdef Py_ssize_t sure = 0
        if self.ranked == NULL:
            if tally.scale:  # only the top bin is in doubt
                self._keep_near(i)
                sure = _partition(
                    items, self.sizes[i], tally.top / tally.scale * (1 - ROUNDING_MARGIN), False
                )
                sure = sure if sure < self.count else 0
            self.kth[i] = kth_key(items + sure, self.sizes[i] - sure, self.count - sure)
            self._narrow(i // LANES * LANES)
        self._keep_near(i)

    cdef inline void _keep_near(self, Py_ssize_t i) noexcept nogil:
        cdef Keyed* items = self.items + i * self.capacity
        cdef Py_ssize_t j, kept = 0
        cdef double radius = self.radii[i]
        cdef Keyed item
        for j in range(self.sizes[i]):
            item = items[j]
            items[kept] = item
            kept += item.key <= radius
        self.sizes[i] = kept

    cdef int _make_room(self, Py_ssize_t i) except -1 nogil:
        cdef Tally* tally = self.tallies + i
        self.drop_far(i)
        if self.sizes[i] * 3 // 2 + BLOCK > self.capacity:
            with gil:
                self._grow(2 * self.capacity)
        self.full_at[i] = self.capacity - BLOCK
        memset(tally, 0, sizeof(Tally))
        if self.ranked == NULL and BINS * DBL_MIN < self.kth[i] < DBL_MAX:
            tally.scale, tally.top = (BINS - 0.5) / self.kth[i], BINS - 1
            self._tally(i, self.items + i * self.capacity, self.sizes[i])
        return 0

    cdef void confirm(self, Py_ssize_t n_queries, bint only_the_last) noexcept nogil:
        """Replace estimates with powers. If only the last matters, surely nearer ones stay."""
        cdef Keyed* batch[CONFIRMED_TOGETHER]
        cdef const double* queries[CONFIRMED_TOGETHER]
        cdef Keyed* items
        cdef Py_ssize_t[BLOCK] nearer
        cdef Py_ssize_t size = 0, first, i, j
        cdef double sure
        for i in range(n_queries):
            items = self.items + i * self.capacity
            sure = (sqrt(max(self.kth[i], 0)) - self.slack[i]) / self.gain
            nearer[i] = _partition(items, self.sizes[i], sure * sure, False) if sure > 0 else 0
            for j in range(nearer[i] if only_the_last else 0, self.sizes[i]):
                batch[size], queries[size], size = items + j, self.rows[i], size + 1
                if size == CONFIRMED_TOGETHER:
                    self._measure_pairs(queries, batch, size)
                    size = 0
        if size:
            self._measure_pairs(queries, batch, size)
        for i in range(n_queries):
            items, first = self.items + i * self.capacity, nearer[i]
            self.kth[i] = kth_key(items + first, self.sizes[i] - first, self.count - first)

    cdef void _measure_pairs(
        self, const double** queries, Keyed** items, Py_ssize_t n
    ) noexcept nogil:
        """The Euclidean powers of scattered pairs. A lane adds its columns in a sweep's order."""
        cdef Py_ssize_t columns = self.metric.columns, j, v
        cdef const double* rows[CONFIRMED_TOGETHER]
        cdef double[CONFIRMED_TOGETHER] powers
        cdef vec[CONFIRMED_VECS] totals
        for j in range(CONFIRMED_TOGETHER):
            queries[j] = queries[min(j, n - 1)]
            rows[j] = self.targets.row(items[min(j, n - 1)].index)
        for v in range(CONFIRMED_VECS):
            totals[v] = vsplat(0)
        for j in range(columns // LANES):
            _add_gaps(totals, queries, rows, j * LANES, 0)
        if columns % LANES:  # sketches have at least eight columns
            _add_gaps(totals, queries, rows, columns - LANES, LANES - columns % LANES)
        for v in range(CONFIRMED_VECS):
            vstore(powers + v * LANES, totals[v])
        for j in range(n):
            items[j].key = powers[j]


cdef inline void _add_gaps(
    vec* totals, const double** queries, const double** rows, Py_ssize_t column, int skipped
) noexcept nogil:
    """Add the terms of a vec of columns, but for the first `skipped`."""
    cdef vec[LANES] gaps
    cdef int v, j
    for v in range(CONFIRMED_VECS):
        for j in range(LANES):
            gaps[j] = vsub(
                vload(queries[v * LANES + j] + column), vload(rows[v * LANES + j] + column)
            )
        vtranspose(gaps)
        for j in range(skipped, LANES):
            totals[v] = _add_term(<Square*>NULL, totals[v], gaps[j])
