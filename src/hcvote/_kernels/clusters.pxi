# Merges of complete, average and Ward's linkage, found with a k-d tree of the clusters.
#
# Each cluster has a box whose distance to another's is a lower bound on their linkage: a tiny one
# around its centroid if the metric is convex, else one around its points. Only clusters within the
# best linkage so far are measured exactly. Merging never brings a cluster nearer, so a nearest
# neighbour stands until one of the two changes. Only average linkage takes roots.

ctypedef struct Group:  # known by its first member; members are numbered in k-d order
    double width  # 0 once merged away
    double gap  # the linkage to `nearest`
    int64_t nearest
    int64_t searched  # the count of merges when `nearest` was found
    int64_t changed  # the count of merges after its last one
    int64_t entry  # in the tree
    Members members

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
    cdef Linkage linkage
    cdef readonly bint sheds_members, needs_members
    cdef readonly Py_ssize_t count, columns
    cdef public Py_ssize_t n_members
    cdef Py_ssize_t next_start, largest
    cdef double least_width  # when the tree was built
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
    cdef double[::1] offsets  # Ward's: of a centroid from its first member, which keeps the digits

    def __init__(
        self, KdTree tree, const int64_t[::1] nearest, const double[::1] powers,
        const int64_t[::1] widths, Linkage linkage, Merges merges,
    ):
        cdef Py_ssize_t n = tree.n, columns = tree.metric.columns, i
        cdef double gap
        self.points, self.metric, self.merges = tree.points, tree.metric, merges
        self.linkage, self.count, self.n_members, self.largest = linkage, n, n, 1
        self.columns, self.needs_members = columns, linkage != WARD
        self.sheds_members = linkage == COMPLETE and columns <= THINNED_COLUMNS
        if linkage != AVERAGE:
            merges.powers_of = tree.metric
        if linkage == WARD:
            self.offsets = np.zeros(n * columns)
        self.groups = <Group*>self.allocate(n * sizeof(Group))
        self.listed, self.names = self.integers(n), self.integers(n)
        self.next_member, self.chain = self.integers(n), self.integers(n)
        self.weights, self.rows = self.doubles(n), self.doubles(n * columns)
        self.low, self.high = self.doubles(n * columns), self.doubles(n * columns)
        with nogil:
            for i in range(n):
                self.names[i], self.weights[i] = tree.order[i], widths[tree.order[i]]
                gap = to_distance(&self.metric, powers[i]) if linkage == AVERAGE else powers[i]
                self.groups[i] = Group(self.weights[i], gap, nearest[i], 0, 0, i, Members(i, i, 1))
                if linkage == WARD and self.weights[i] * widths[tree.order[nearest[i]]] > 1:
                    self.groups[i].searched = -1  # copies weigh on the choice
                self.listed[i], self.next_member[i] = i, -1
                unpack(tree.levels[0].low, columns, i, self.rows + i * columns)
            memcpy(self.low, self.rows, n * columns * sizeof(double))
            memcpy(self.high, self.rows, n * columns * sizeof(double))

    def boxes(self):
        """Let go of the tree, and give the corners of the live clusters' boxes for a new one."""
        cdef Py_ssize_t columns = self.metric.columns, size = columns * sizeof(double), i
        corners = np.empty((2, self.count, columns))
        cdef double[:, :, ::1] view = corners
        with nogil:
            self.list_live(self.chain)
            for i in range(self.count):
                memcpy(&view[0, i, 0], self.low + self.chain[i] * columns, size)
                memcpy(&view[1, i, 0], self.high + self.chain[i] * columns, size)
        self.tree = None
        return corners[0], corners[1]

    cdef void list_live(self, int64_t* out) noexcept nogil:
        cdef Py_ssize_t i, count = 0
        for i in range(self.count if self.tree is None else self.tree.n):
            if self.groups[self.listed[i]].width > 0:
                out[count], count = self.listed[i], count + 1

    def use_tree(self, KdTree tree):
        """Search in a tree made from the last `boxes()`."""
        cdef Py_ssize_t entry
        self.tree, self.next_start, self.least_width = tree, 0, INFINITY
        with nogil:
            for entry in range(tree.n):
                self.listed[entry] = self.chain[tree.order[entry]]
                self.groups[self.listed[entry]].entry = entry
                self.least_width = min(self.least_width, self.groups[self.listed[entry]].width)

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
        cdef Py_ssize_t at = cluster * self.metric.columns, entry, other
        cdef Group* group = self.groups + cluster
        cdef double radius = INFINITY, linkage
        cdef Search search
        if self.needs_members:
            self._pack(group, packed)
        group.gap, group.searched = INFINITY, self.merges.count
        start_search(&search, self.tree, self.low + at, self.high + at, group.entry, 0)
        go_straight_to(&search, group.entry)
        while True:
            entry = next_entry(&search, radius)
            if entry < 0:
                break
            other = self.listed[entry]
            if self.linkage == COMPLETE:
                linkage = self._farthest(packed, self.groups + other, group.gap)
            elif self.linkage == AVERAGE:
                linkage = self._mean(packed, self.groups + other) / group.width
            else:
                linkage, packed.work = self._ward(cluster, other), packed.work + 1
            if linkage < group.gap:
                group.gap, group.nearest, radius = linkage, other, self._radius(group, linkage)
        packed.work += 3 * search.sweeps  # each comes with a choice among its 16 bounds

    cdef inline double _radius(self, const Group* group, double linkage) noexcept nogil:
        """The power from the cluster's box beyond which no other has a lesser linkage."""
        if self.linkage == WARD:
            return linkage / ward_weight(group.width, self.least_width) * (1 + ROUNDING_MARGIN)
        if self.linkage == AVERAGE:
            linkage = power_above(&self.metric, linkage)
        return min(linkage, self.metric.columns) if is_divergence(&self.metric) else linkage

    cdef inline double _between_centroids(
        self, int64_t a, int64_t b, Py_ssize_t column
    ) noexcept nogil:
        a, b = a * self.columns + column, b * self.columns + column
        return (self.rows[b] - self.rows[a]) + (self.offsets[b] - self.offsets[a])

    cdef inline double _ward(self, int64_t a, int64_t b) noexcept nogil:
        cdef double gap, power = 0
        cdef Py_ssize_t column
        for column in range(self.columns):
            gap = self._between_centroids(a, b, column)
            power += gap * gap
        return power * ward_weight(self.groups[a].width, self.groups[b].width)

    cdef void _pack(self, const Group* group, Packed* packed) noexcept nogil:
        cdef Py_ssize_t columns = self.metric.columns, i, column
        cdef int64_t member = group.members.first
        cdef double* last_block = packed.blocks + (padded(group.members.count) - BLOCK) * columns
        for column in range(columns):
            fill(last_block + column * BLOCK, BLOCK, self._row(member)[column])
        for i in range(group.members.count):
            pack(packed.blocks, columns, i, self._row(member))
            packed.weights[i], member = self.weights[member], self.next_member[member]
        packed.count = group.members.count
        packed.work += group.members.count // 2

    cdef double _farthest(self, Packed* packed, const Group* other, double enough) noexcept nogil:
        """The greatest power between the two clusters, or one that is `enough`."""
        cdef Py_ssize_t n_blocks = blocks_for(packed.count), done = 0, i
        cdef int64_t member = other.members.first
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
        cdef int64_t member = other.members.first
        cdef double total = 0
        cdef Sweeps sweeps
        fill(packed.totals, n_blocks * BLOCK, 0)
        start_sweeps(&sweeps, &self.metric, packed.blocks, n_blocks)
        while member >= 0:
            add_sweep(
                &sweeps, self._row(member),
                Sink(packed.totals, ADD_WEIGHTED, True, self.weights[member]),
            )
            member = self.next_member[member]
        finish_sweeps(&sweeps)
        for i in range(packed.count):
            total += packed.weights[i] * packed.totals[i]
        packed.work += (n_blocks + 1) * other.members.count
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
                    self.n_members -= self._shed(&self.groups[top].members)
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
        for column in range(columns if self.linkage == WARD else 0):
            self.offsets[a * columns + column] += share * self._between_centroids(a, b, column)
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
        self.count -= 1
        if not self.needs_members:
            return
        append_members(&kept.members, dropped.members, self.next_member)
        self.largest = max(self.largest, kept.members.count)

    def shed(self, Py_ssize_t start, Py_ssize_t stop):
        """After `merge_pairs`: thin the new clusters of a range. Returns the members it dropped."""
        cdef Py_ssize_t entry, dropped = 0
        cdef Group* group
        with nogil:
            for entry in range(start, stop):
                group = self.groups + self.listed[entry]
                if group.width > 0 and group.changed > group.searched:
                    dropped += self._shed(&group.members)
        return dropped

    cdef inline Py_ssize_t _shed(self, Members* members) noexcept nogil:
        cdef Py_ssize_t before = members.count
        if self.sheds_members and before > max(BLOCK, 4 << self.columns):
            drop_inner_members(members, self.next_member, self.rows, self.columns)
        return before - members.count


cdef inline double _blend(double x, double y, double share, int direction) noexcept nogil:
    """A weighted mean, pushed in one direction by more than its rounding error."""
    return x + share * (y - x) + direction * 4 * DBL_EPSILON * (fabs(x) + fabs(y))
