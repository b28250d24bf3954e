# What a search for nearest neighbours finds, however it finds it.
#
# A point stands for its copies, and weighs as many. A query's radius is the least distance within
# which the points weigh `count`. Its neighbourhood is every point within that, so ties all count.

from libc.float cimport DBL_MIN
from libc.stdlib cimport realloc

cpdef enum Detail:
    RADII
    LISTS
    LISTS_PAST_COPIES  # where the radius is 0, a list goes on to count - 1 rows that are no copies

cdef enum:
    MOST_LISTED = 1 << 20  # neighbours, beyond which a search returns early


def count_blocks(Py_ssize_t n):
    """Searches take their n queries in this many blocks."""
    return blocks_for(n)


cdef inline double kth_key(Keyed* items, Py_ssize_t n, Py_ssize_t count) noexcept nogil:
    """Move the `count` smallest keys to the front, and return the greatest of them."""
    cdef double greatest = -INFINITY
    cdef Keyed[BLOCK] ordered
    cdef Py_ssize_t i
    if count < n <= BLOCK:
        _sort_block(items, n, ordered)
        memcpy(items, ordered, n * sizeof(Keyed))
        return ordered[count - 1].key
    select_smallest(items, n, count)
    for i in range(min(n, count)):
        greatest = max(greatest, items[i].key)
    return greatest


@cython.final
cdef class Neighborhoods(Owner):
    """The neighbours of the queries in blocks `start` to `stop`, if they were listed."""

    cdef readonly Py_ssize_t start, stop, size
    cdef Py_ssize_t n, capacity
    cdef int64_t* starts
    cdef Keyed* items  # distances and points

    def __init__(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t size_each):
        self.start, self.stop = start, stop
        self.grow(min((stop - start) * BLOCK * size_each, MOST_LISTED + BLOCK * size_each) + 1)
        self.starts = self.integers((stop - start) * BLOCK + 1)
        self.starts[0] = 0

    def __dealloc__(self):
        free(self.items)

    cdef int grow(self, Py_ssize_t more) except -1:
        """In place where that can be done, since touching fresh pages costs more than listing."""
        cdef Py_ssize_t capacity = 2 * self.capacity + more
        cdef Keyed* items = <Keyed*>realloc(self.items, capacity * sizeof(Keyed))
        if items == NULL:
            raise MemoryError(f"could not allocate {capacity * sizeof(Keyed):,} bytes")
        self.items, self.capacity = items, capacity
        return 0

    @property
    def queries(self):
        """The slice of the queries whose lists these are."""
        return slice(self.start * BLOCK, self.start * BLOCK + self.n)

    def as_sparse_rows(self):
        """The neighbours of one query after another, and where each query's begin."""
        points, starts = np.empty(self.size, np.int64), np.empty(self.n + 1, np.int64)
        cdef int64_t[::1] point = points, start = starts
        cdef Py_ssize_t i
        for i in range(self.size):
            point[i] = self.items[i].index
        memcpy(&start[0], self.starts, (self.n + 1) * sizeof(int64_t))
        return points, starts

    def average(
        self, const double[::1] weights, const double[::1] values, bint ratios, double[::1] out
    ):
        """For queries that are the points: a mean over the other rows in each neighbourhood.

        It is of own value / their value if `ratios`, else of max(their value, distance).
        The sums keep their rounding errors, so that points in like places get equal means.
        """
        cdef Py_ssize_t query, own, i, other
        cdef double total, lost, weight, all_weight, term, before, added
        with nogil:
            for query in range(self.n):
                own, total, lost, all_weight = self.start * BLOCK + query, 0, 0, 0
                for i in range(self.starts[query], self.starts[query + 1]):
                    other = self.items[i].index
                    if ratios:
                        term = min(values[own] / values[other], DBL_MAX * DBL_EPSILON)
                    else:
                        term = max(values[other], self.items[i].key)
                    weight = weights[other] - (other == own)
                    term, before, all_weight = term * weight, total, all_weight + weight
                    total += term
                    added = total - before
                    lost += (before - (total - added)) + (term - added)
                out[own] = max((total + lost) / all_weight, SMALLEST)


cdef class Finder(Owner):
    """Finds neighbourhoods. Searches of different blocks may run in parallel."""

    cdef Metric metric
    cdef const double[::1] weights
    cdef bint has_copies
    cdef Py_ssize_t count
    cdef Detail detail
    cdef readonly object radii
    cdef readonly object extents  # of the lists: the radii, except past copies
    cdef double[::1] radius, extent

    cdef prepare(self, Py_ssize_t n_queries, weights, Py_ssize_t count, Detail detail):
        cdef Py_ssize_t i
        self.weights, self.count, self.detail = weights, count, detail
        for i in range(self.weights.shape[0]):
            self.has_copies |= self.weights[i] != 1
        self.radius = self.extent = self.radii = self.extents = np.empty(n_queries)
        if detail == LISTS_PAST_COPIES:
            self.extent = self.extents = np.empty(n_queries)

    cdef Neighborhoods new_lists(self, Py_ssize_t start, Py_ssize_t stop):
        return Neighborhoods(start, stop, 0 if self.detail == RADII else self.count + 2)

    cdef double _weighted_kth(
        self, const Keyed* items, Py_ssize_t n, Py_ssize_t count, double kth, Keyed* spare
    ) noexcept nogil:
        """`kth` is the count-th least key if each item counts once."""
        cdef Py_ssize_t i, nearer = 0
        cdef double weight = 0
        for i in range(n if self.has_copies else 0):
            spare[nearer] = items[i]
            nearer += items[i].key < kth
        for i in range(nearer):
            weight += self.weights[spare[i].index]
        if weight < count:
            return kth
        items = stable_sort(spare, spare + nearer, nearer)
        weight = self.weights[items.index]
        while weight < count:
            items += 1
            weight += self.weights[items.index]
        return items.key

    cdef int settle(
        self, Py_ssize_t query, Keyed* items, Py_ssize_t n, double kth, Keyed* spare,
        Neighborhoods found,
    ) except -1 nogil:
        """Take the next query's neighbourhood from n candidates' powers. `spare` holds 2n."""
        cdef Metric metric = self.metric
        cdef double extent = to_distance(
            &metric, self._weighted_kth(items, n, self.count, kth, spare)
        )
        cdef Py_ssize_t i, size = found.size, count = self.count - 1
        cdef Keyed* listed
        cdef double distance
        self.radius[query] = extent
        if self.detail == RADII:
            return 0
        if extent == 0 and self.detail == LISTS_PAST_COPIES:
            for i in range(n):
                count += <Py_ssize_t>self.weights[items[i].index] if items[i].key == 0 else 0
            kth = kth_key(items, n, count)
            extent = to_distance(&metric, self._weighted_kth(items, n, count, kth, spare))
        self.extent[query] = extent
        if size + n > found.capacity:
            with gil:
                found.grow(n)
        listed = found.items
        for i in range(n):
            distance = to_distance(&metric, items[i].key)
            listed[size] = Keyed(distance, items[i].index)
            size += distance <= extent
        found.n += 1
        found.starts[found.n] = found.size = size
        return 0


cdef void read_block(
    const double* condensed, Py_ssize_t n, Py_ssize_t block, double* out
) noexcept nogil:
    """16 rows of the square matrix, `row_stride` apart.

    Together they use whole cache lines, which is up to twice as fast as `Condensed.rows`.
    """
    cdef Py_ssize_t top = block * BLOCK, bottom = min(n, top + BLOCK), stride = row_stride(n), i, j
    cdef const double* above
    for j in range(bottom):
        prefetch(condensed + condensed_row(n, min(j + 8, top)) + top)
        prefetch(condensed + condensed_row(n, min(j + 8, top)) + top + 8)
        above = condensed + condensed_row(n, j)
        for i in range(max(top, j + 1), bottom):
            out[(i - top) * stride + j] = above[i]
    for i in range(top, bottom):
        out[i] = 0
        memcpy(out + i + 1, condensed + condensed_row(n, i) + i + 1, (n - i - 1) * sizeof(double))
        fill(out + n, padded(n) - n, INFINITY)
        out += stride


cdef class RowFinder(Finder):
    """Looks through each row's powers to all rows."""

    cdef void read(self, Py_ssize_t block, double* out) noexcept nogil:
        """As `read_block`."""

    def search(self, Py_ssize_t start, Py_ssize_t stop):
        cdef Py_ssize_t n = self.radius.shape[0], block, i, size
        cdef Neighborhoods found = self.new_lists(start, stop)
        cdef double kth
        cdef Owner memory = Owner()
        cdef double* rows = memory.doubles(BLOCK * row_stride(n))
        cdef Keyed* items = <Keyed*>memory.allocate(3 * padded(n) * sizeof(Keyed))
        with nogil:
            for block in range(start, stop):
                self.read(block, rows)
                for i in range(min(<Py_ssize_t>BLOCK, n - block * BLOCK)):
                    size = self._candidates(rows + i * row_stride(n), n, items)
                    kth = kth_key(items, size, self.count)
                    self.settle(block * BLOCK + i, items, size, kth, items + n, found)
                if found.size > MOST_LISTED:
                    found.stop = block + 1
                    break
        return found

    cdef Py_ssize_t _candidates(self, const double* row, Py_ssize_t n, Keyed* items) noexcept nogil:
        """The least values of a few groups bound the neighbourhood, which spares most selecting."""
        cdef Py_ssize_t blocks = blocks_for(n), count = self.count, size = 0, block, first, i
        cdef Py_ssize_t stride = min(blocks, (count + 7) // 8)  # a group is a lane of such blocks
        cdef double[BLOCK] least
        cdef double bound = INFINITY
        cdef uint64_t near
        cdef int v, at
        for first in range(stride):
            fill(least, BLOCK, INFINITY)
            for i in range((blocks - first + stride - 1) // stride):
                block = (first + i * stride) * BLOCK
                for v in range(VECS):
                    at = v * LANES
                    vstore(least + at, vmin(vload(least + at), vload(row + block + at)))
            for i in range(BLOCK):
                items[first * BLOCK + i].key = least[i]
            if self.detail == LISTS_PAST_COPIES:
                count += count_bits(block_equal(least, 0))
        if count <= stride * BLOCK:
            # A slightly greater power may have the same root.
            bound = kth_key(items, stride * BLOCK, count) * (1 + ROUNDING_MARGIN) + DBL_MIN
        for first in range(0, blocks, 4):
            near = 0
            for block in range(first, min(first + 4, blocks)):
                near |= <uint64_t>block_below(row + block * BLOCK, bound) << (block - first) * BLOCK
            while near:
                i, near = first * BLOCK + lowest_bit(near), near & (near - 1)
                items[size] = Keyed(row[i], i)
                size += 1
        return size


@cython.final
cdef class CondensedFinder(RowFinder):
    cdef const double[::1] distances

    def __init__(self, const double[::1] distances, Py_ssize_t n, Py_ssize_t count, Detail detail):
        self.distances, self.metric.formula = distances, CITYBLOCK  # whose powers are its distances
        self.prepare(n, np.ones(n), count, detail)

    cdef void read(self, Py_ssize_t block, double* out) noexcept nogil:
        read_block(&self.distances[0], self.radius.shape[0], block, out)


@cython.final
cdef class ScanFinder(RowFinder):
    """Measures all pairs of the points, taken in `order`. For a few, that beats building a tree."""

    cdef Points points
    cdef const int64_t[::1] order
    cdef double* blocks

    def __init__(
        self, Points points, const int64_t[::1] order, weights, Py_ssize_t count, Detail detail
    ):
        self.points, self.order, self.metric = points, order, points.metric
        self.prepare(points.n, weights, count, detail)
        self.blocks = self.doubles(padded(points.n) * self.metric.columns)
        pack_rows(self.blocks, self.metric.columns, points.rows, &order[0], points.n)

    cdef void read(self, Py_ssize_t block, double* out) noexcept nogil:
        cdef Py_ssize_t n = self.points.n, count = min(<Py_ssize_t>BLOCK, n - block * BLOCK), i
        cdef Sweeps sweeps
        start_sweeps(&sweeps, &self.metric, self.blocks, blocks_for(n))
        for i in range(count):
            add_sweep(
                &sweeps, self.points.row(self.order[block * BLOCK + i]),
                Sink(out + i * row_stride(n), STORE, False, 0),
            )
        finish_sweeps(&sweeps)
        for i in range(count):
            fill(out + i * row_stride(n) + n, padded(n) - n, INFINITY)
