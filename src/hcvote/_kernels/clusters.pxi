# The first merges of complete and average linkage, found with a k-d tree of the clusters.
#
# Each cluster has a box whose distance to another's is a lower bound on their linkage: a tiny one
# around its centroid if the metric is convex, else one around its points. Only clusters within the
# best linkage so far are measured exactly. Merging never brings a cluster nearer, so a nearest
# neighbour stands until one of the two changes. Complete linkage compares powers.

cdef enum:
    THINNED_COLUMNS = 4  # with more, hardly any point lies inside a cluster's corner points
    CORNERS = 16

ctypedef struct Group:  # known by its first member; members are numbered in k-d order
    double width  # 0 once merged away
    double gap  # the linkage to `nearest`
    int64_t nearest
    int64_t searched  # the count of merges when `nearest` was found
    int64_t changed  # the count of merges after its last one
    int64_t entry  # in the tree
    int64_t first  # of the members that still matter, in a linked list
    int64_t last
    int64_t count

ctypedef struct Packed:  # one cluster's members, ready for sweeps
    double* blocks
    double* weights
    double* totals
    Py_ssize_t count
    Py_ssize_t work  # in sweeps of one block


@cython.final
cdef class Clusters(Owner):
    """It starts from each entry's `nearest` one and the `powers` between them."""

    cdef Points points
    cdef Merges merges
    cdef Metric metric
    cdef bint complete
    cdef readonly bint sheds_members
    cdef readonly Py_ssize_t count, n_members, columns
    cdef Py_ssize_t next_start, largest
    cdef KdTree tree
    cdef int64_t* listed  # the clusters that were alive when the tree was built, by entry
    cdef Group* groups
    cdef int64_t* names  # each member's leaf in `merges`
    cdef int64_t* next_member
    cdef int64_t* chain
    cdef double* weights
    cdef double* rows
    cdef double* low
    cdef double* high

    def __init__(
        self, KdTree tree, const int64_t[::1] nearest, const double[::1] powers,
        const int64_t[::1] widths, Linkage linkage, Merges merges,
    ):
        cdef Py_ssize_t n = tree.n, columns = tree.metric.columns, i
        cdef double gap
        self.points, self.metric, self.merges = tree.points, tree.metric, merges
        self.complete, self.count, self.n_members, self.largest = linkage == COMPLETE, n, n, 1
        self.columns = columns
        self.sheds_members = self.complete and columns <= THINNED_COLUMNS
        if self.complete:
            merges.powers_of = tree.metric
        self.groups = <Group*>self.allocate(n * sizeof(Group))
        self.listed, self.names = self.integers(n), self.integers(n)
        self.next_member, self.chain = self.integers(n), self.integers(n)
        self.weights, self.rows = self.doubles(n), self.doubles(n * columns)
        self.low, self.high = self.doubles(n * columns), self.doubles(n * columns)
        with nogil:
            for i in range(n):
                self.names[i], self.weights[i] = tree.order[i], widths[tree.order[i]]
                gap = powers[i] if self.complete else to_distance(&self.metric, powers[i])
                self.groups[i] = Group(self.weights[i], gap, nearest[i], 0, 0, i, i, i, 1)
                self.listed[i], self.next_member[i] = i, -1
                unpack(tree.levels[0].low, columns, i, self.rows + i * columns)
            memcpy(self.low, self.rows, n * columns * sizeof(double))
            memcpy(self.high, self.rows, n * columns * sizeof(double))

    def boxes(self):
        """The low and high corners of the live clusters' boxes, for a new tree."""
        cdef Py_ssize_t columns = self.metric.columns, size = columns * sizeof(double), i
        corners = np.empty((2, self.count, columns))
        cdef double[:, :, ::1] view = corners
        with nogil:
            self.list_live(self.chain)
            for i in range(self.count):
                memcpy(&view[0, i, 0], self.low + self.chain[i] * columns, size)
                memcpy(&view[1, i, 0], self.high + self.chain[i] * columns, size)
        return corners[0], corners[1]

    cdef void list_live(self, int64_t* out) noexcept nogil:
        cdef Py_ssize_t i, count = 0
        for i in range(self.count if self.tree is None else self.tree.n):
            if self.groups[self.listed[i]].width > 0:
                out[count], count = self.listed[i], count + 1

    def use_tree(self, KdTree tree):
        """Search in a tree made from the last `boxes()`."""
        cdef Py_ssize_t entry
        self.tree, self.next_start = tree, 0
        with nogil:
            for entry in range(tree.n):
                self.listed[entry] = self.chain[tree.order[entry]]
                self.groups[self.listed[entry]].entry = entry

    cdef Packed _scratch(self, Owner memory, Py_ssize_t members) except *:
        members = padded(members)
        return Packed(
            memory.doubles(members * self.metric.columns),
            memory.doubles(members), memory.doubles(members), 0, 0,
        )

    def search(self, Py_ssize_t start, Py_ssize_t stop):
        """Renew the nearest neighbours of a range of entries. Returns the sweeps that it took."""
        cdef Owner memory = Owner()
        cdef Packed packed = self._scratch(memory, self.largest)
        cdef Py_ssize_t entry
        with nogil:
            for entry in range(start, stop):
                if self.groups[self.listed[entry]].width > 0 and self._is_stale(self.listed[entry]):
                    self._search(self.listed[entry], &packed)
        return packed.work

    cdef inline bint _is_stale(self, int64_t cluster) noexcept nogil:
        cdef const Group* group = self.groups + cluster
        return max(group.changed, self.groups[group.nearest].changed) > group.searched

    cdef void _search(self, int64_t cluster, Packed* packed) noexcept nogil:
        cdef Py_ssize_t at = cluster * self.metric.columns, entry
        cdef Group* group = self.groups + cluster
        cdef double radius = INFINITY, linkage
        cdef Search search
        self._pack(group, packed)
        group.gap, group.searched = INFINITY, self.merges.count
        start_search(&search, self.tree, self.low + at, self.high + at, group.entry, 0)
        go_straight_to(&search, group.entry)
        while True:
            entry = next_entry(&search, radius)
            if entry < 0:
                break
            if self.complete:
                linkage = self._farthest(packed, self.groups + self.listed[entry], group.gap)
            else:
                linkage = self._mean(packed, self.groups + self.listed[entry]) / group.width
            if linkage < group.gap:
                group.gap, group.nearest = linkage, self.listed[entry]
                radius = linkage if self.complete else power_above(&self.metric, linkage)
                if is_divergence(&self.metric):
                    radius = min(radius, self.metric.columns)
        packed.work += 3 * search.sweeps  # each comes with a choice among its 16 bounds

    cdef void _pack(self, const Group* group, Packed* packed) noexcept nogil:
        cdef Py_ssize_t columns = self.metric.columns, i, column
        cdef int64_t member = group.first
        cdef double* last_block = packed.blocks + (padded(group.count) - BLOCK) * columns
        for column in range(columns):
            fill(last_block + column * BLOCK, BLOCK, self.rows[member * columns + column])
        for i in range(group.count):
            pack(packed.blocks, columns, i, self.rows + member * columns)
            packed.weights[i], member = self.weights[member], self.next_member[member]
        packed.count = group.count
        packed.work += group.count // 2

    cdef double _farthest(self, Packed* packed, const Group* other, double enough) noexcept nogil:
        """The greatest power between the two clusters, or one that is `enough`."""
        cdef Py_ssize_t n_blocks = blocks_for(packed.count), done = 0, i
        cdef int64_t member = other.first
        cdef Sink sink = Sink(packed.totals, STORE, False, 0)
        cdef double farthest = 0
        cdef vec greatest
        while member >= 0 and farthest < enough:
            for i in range(done + 1):  # a look costs more than a sweep, so take ever more at once
                sweep(&self.metric, ToPoints(self._row(member), packed.blocks), n_blocks, sink)
                member, done, sink.action = self.next_member[member], done + 1, KEEP_GREATER
                if member < 0:
                    break
            greatest = block_max(packed.totals)
            for i in range(1, n_blocks):
                greatest = vmax(greatest, block_max(packed.totals + i * BLOCK))
            farthest = vgreatest(greatest)
        packed.work += (n_blocks + 1) * done
        return farthest

    cdef inline const double* _row(self, int64_t member) noexcept nogil:
        return self.rows + member * self.metric.columns

    cdef double _mean(self, Packed* packed, const Group* other) noexcept nogil:
        """The sum over the packed members of their mean distance to the other cluster."""
        cdef Py_ssize_t n_blocks = blocks_for(packed.count), i
        cdef int64_t member = other.first
        cdef double total = 0
        fill(packed.totals, n_blocks * BLOCK, 0)
        while member >= 0:
            sweep(
                &self.metric, ToPoints(self._row(member), packed.blocks), n_blocks,
                Sink(packed.totals, ADD_WEIGHTED, True, self.weights[member]),
            )
            member = self.next_member[member]
        for i in range(packed.count):
            total += packed.weights[i] * packed.totals[i]
        packed.work += (n_blocks + 1) * other.count
        return total / other.width

    cdef inline bint _is_mutual(self, int64_t cluster) noexcept nogil:
        # Comparing gaps, not names, accepts any tie, and no rounding can make a cycle without one.
        return self.groups[self.groups[cluster].nearest].gap >= self.groups[cluster].gap

    def merge_pairs(self):
        """After a search of all entries: merge the clusters that are nearest to each other."""
        cdef Py_ssize_t entry
        cdef int64_t cluster
        with nogil:
            for entry in range(self.tree.n):
                cluster = self.listed[entry]
                if (
                    self.groups[cluster].width > 0
                    and not self._is_stale(cluster) and self._is_mutual(cluster)
                ):
                    self._merge(cluster, self.groups[cluster].nearest)

    def follow_chains(self, Py_ssize_t down_to, Py_ssize_t most_work):
        """Merge along chains of nearest neighbours, where rounds would find few pairs at a time.

        Returns the sweeps that it took.
        """
        cdef Owner memory = Owner()
        cdef Packed packed = self._scratch(memory, self.n_members)
        cdef Py_ssize_t depth = 0
        cdef int64_t top, nearest
        with nogil:
            while self.count > down_to and packed.work < most_work:
                if depth == 0 or depth == self.points.n:
                    self.next_start = (self.next_start + 1) % self.tree.n
                    self.chain[0], depth = self.listed[self.next_start], 1
                top = self.chain[depth - 1]
                if self.groups[top].width == 0:
                    depth -= 1
                    continue
                if self._is_stale(top):
                    self._search(top, &packed)
                nearest = self.groups[top].nearest
                if self._is_stale(nearest):
                    self._search(nearest, &packed)
                if self._is_mutual(top):
                    self._merge(top, nearest)
                    depth -= 1
                else:
                    self.chain[depth], depth = nearest, depth + 1
        return packed.work

    cdef void _merge(self, int64_t a, int64_t b) noexcept nogil:
        cdef Py_ssize_t columns = self.metric.columns, column
        cdef Group* kept = self.groups + a
        cdef Group* dropped = self.groups + b
        cdef double share = dropped.width / (kept.width + dropped.width)
        cdef double* low = self.low + a * columns
        cdef double* high = self.high + a * columns
        for column in range(columns):
            if is_convex(&self.metric):
                low[column] = _blend(low[column], self.low[b * columns + column], share, -1)
                high[column] = _blend(high[column], self.high[b * columns + column], share, 1)
            else:
                low[column] = min(low[column], self.low[b * columns + column])
                high[column] = max(high[column], self.high[b * columns + column])
        self.tree.move(kept.entry, low, high)
        self.tree.levels[0].labels[dropped.entry] = NAN

        self.merges.add(self.names[a], self.names[b], kept.gap)
        kept.changed = dropped.changed = self.merges.count
        kept.width, dropped.width = kept.width + dropped.width, 0
        self.next_member[kept.last], kept.last = dropped.first, dropped.last
        kept.count += dropped.count
        self.count -= 1
        if self.sheds_members and kept.count > max(BLOCK, 4 << columns):
            self._drop_inner_members(kept)
        self.largest = max(self.largest, kept.count)

    cdef void _drop_inner_members(self, Group* group) noexcept nogil:
        """Forget members that cannot be an end of a farthest pair.

        Take one member towards each corner of the bounding box. If they all lie beyond a point,
        each in its own directions, then from anywhere one of them is at least as far in every
        column, and so under every metric.
        """
        cdef Py_ssize_t columns = self.metric.columns, column, corner
        cdef double[THINNED_COLUMNS] low, high, offset
        cdef Keyed[CORNERS] outermost
        cdef int64_t member = group.first, following
        cdef const double* row
        cdef double depth
        cdef bint inner
        fill(low, columns, INFINITY)
        fill(high, columns, -INFINITY)
        while member >= 0:
            row, member = self.rows + member * columns, self.next_member[member]
            for column in range(columns):
                low[column] = min(low[column], row[column])
                high[column] = max(high[column], row[column])

        member = group.first
        for corner in range(1 << columns):
            outermost[corner] = Keyed(-INFINITY, member)
        while member >= 0:
            row = self.rows + member * columns
            for column in range(columns):
                depth = high[column] - low[column]
                offset[column] = (row[column] - low[column]) / depth - 0.5 if depth > 0 else 0
            for corner in range(1 << columns):
                depth = 0
                for column in range(columns):
                    depth += offset[column] if corner >> column & 1 else -offset[column]
                if depth > outermost[corner].key:
                    outermost[corner] = Keyed(depth, member)
            member = self.next_member[member]

        for corner in range(1 << columns):
            row = self.rows + outermost[corner].index * columns
            for column in range(columns):
                if corner >> column & 1:
                    high[column] = min(high[column], row[column])
                else:
                    low[column] = max(low[column], row[column])

        self.n_members -= group.count
        member, group.first, group.count = group.first, -1, 0
        while member >= 0:
            row, following, inner = self.rows + member * columns, self.next_member[member], True
            for column in range(columns):
                inner &= low[column] <= row[column] <= high[column]
            for corner in range(1 << columns):
                inner &= member != outermost[corner].index
            if not inner:
                if group.count == 0:
                    group.last = member
                self.next_member[member], group.first = group.first, member
                group.count += 1
            member = following
        self.n_members += group.count


cdef inline double _blend(double x, double y, double share, int direction) noexcept nogil:
    """A weighted mean, pushed in one direction by more than its rounding error."""
    return x + share * (y - x) + direction * 4 * DBL_EPSILON * (fabs(x) + fabs(y))
