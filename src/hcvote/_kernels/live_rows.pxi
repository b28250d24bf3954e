# A row of distances for each live cluster of one linkage.
#
# Items arrive in order, a batch at a time, and take the next slots. A merge puts its result in the
# lower slot and the last cluster in the higher, so the slots have no holes. There are never more
# of them than items have arrived, so one row has room for both of its parts: the distances to the
# live clusters, by slot, and from `arrived` on the distances to the items still ahead.
#
# Nothing is written down a column, which would miss the cache at every step. Arrivals and merges
# are logged, and a row replays the log when it is next needed. So when memory runs out, the row of
# a narrow cluster can be dropped, and built again from its items with the same bits.

cdef enum:
    MOST_BATCH = 32
    COLD_AFTER = 128  # arrivals
    WIDEST_REBUILT = 64
    REBUILD_ROWS = 7  # the wider child goes first, so each further row at least halves the width

ctypedef struct Step:  # a merge, as other rows see it; no run could finish 2**30 items
    int32_t kept  # slots
    int32_t dropped
    double share

ctypedef struct Moment:
    int32_t arrived
    int32_t merged

ctypedef struct Node:  # the items, then the merges
    int32_t slot  # while its cluster lives, then GONE
    int32_t n_items
    int32_t kept  # nodes
    int32_t dropped
    int32_t arrived  # when it merged

ctypedef struct Slot:
    double* row  # NULL if it was dropped
    const double* ahead  # `row`, or until the next batch the strip's row for a new item
    Moment current  # how much of the log the row knows
    int32_t node

ctypedef struct Log:
    Py_ssize_t n
    Py_ssize_t batch
    int32_t* merged_before  # by item
    Step* steps
    double* offsets  # Ward's, by step


cdef inline void _replay_as(
    Linkage linkage, Log log, double* row, Moment start, Moment stop
) noexcept nogil:
    cdef Py_ssize_t item = start.arrived, t = start.merged, until, i
    cdef double* free_slot
    cdef Step step
    while True:
        until = log.merged_before[item] if item < stop.arrived else stop.merged
        free_slot = row + min(item, log.n) - t
        while t < until:
            step = log.steps[t]
            row[step.kept] = vfirst(combined(
                linkage, Update(step.share, log.offsets[t] if linkage == WARD else 0),
                vsplat(row[step.kept]), vsplat(row[step.dropped]),
            ))
            free_slot, t = free_slot - 1, t + 1
            row[step.dropped] = free_slot[0]
        if item == stop.arrived:
            return
        until = min(item + log.batch, stop.arrived)
        for i in range(vecs_for(until - item)):
            vstore(free_slot + i * LANES, vload(row + item + i * LANES))
        item = until


cpdef Py_ssize_t fewest_rows(Py_ssize_t n):
    """With this many rows, one of them always belongs to a cluster that can be rebuilt."""
    return min(n, n // WIDEST_REBUILT + 3)


@cython.final
cdef class LiveRows(Owner):
    cdef Source source
    cdef Form form
    cdef Linkage linkage
    cdef bint short_of_rows
    cdef Py_ssize_t stride, end, n_live, n_idle
    cdef Py_ssize_t quota  # the rows that it may still take
    cdef Moment now
    cdef double touched  # keeps the compiler from dropping reads that only warm the cache
    cdef Log log
    cdef Node* nodes
    cdef Slot* slots
    cdef double** idle  # rows; the one used last comes first, while it is still in the cache
    cdef double* scratch  # REBUILD_ROWS rows

    cdef void start(
        self, Source source, Linkage linkage, Py_ssize_t batch, double* scratch, Py_ssize_t quota
    ) except *:
        cdef Py_ssize_t end = padded(source.n)
        self.source, self.linkage, self.scratch = source, linkage, scratch
        self.form = source.form_for(linkage)
        self.stride, self.end, self.quota = row_stride(source.n), end, quota
        self.log = Log(
            source.n, batch, <int32_t*>self.allocate(end * sizeof(int32_t)),
            <Step*>self.allocate(end * sizeof(Step)), self.doubles(end),
        )
        self.nodes = <Node*>self.allocate(2 * end * sizeof(Node))
        self.slots = <Slot*>self.allocate(end * sizeof(Slot))
        self.idle = <double**>self.allocate(quota * sizeof(double*))

    cdef double* provide(self, Py_ssize_t items, double* unused) noexcept nogil:
        """Take the rows that this many more items need. Returns the memory that is left."""
        while self.n_idle < items and self.quota:
            self.idle[self.n_idle], unused = unused, unused + self.stride
            self.n_idle, self.quota = self.n_idle + 1, self.quota - 1
        return unused

    cdef void admit(self, Py_ssize_t count, const double* strip) noexcept nogil:
        """Give slots to the next items. `strip` has their rows from their batch on."""
        cdef Py_ssize_t first = self.now.arrived, slot = self.n_live, i
        cdef (double*)[MOST_BATCH] rows
        cdef const double* ahead
        self.short_of_rows |= self.n_idle < count
        self.log.merged_before[first] = self.now.merged
        self.now.arrived += padded(count)
        for i in range(padded(count)):
            rows[i] = NULL if self.short_of_rows else self.scratch
        if not self.short_of_rows:
            for i in range(count):
                rows[i] = self.idle[self.n_idle - 1 - i]
            self.n_idle -= count
            self._read_columns(first, padded(count), rows)
        for i in range(count):
            ahead = strip + i * self.stride
            self._occupy(slot + i, first + i, rows[i], ahead)
            self.nodes[first + i] = Node(slot + i, 1, GONE, GONE, 0)
            if not self.short_of_rows:
                memcpy(rows[i] + slot, ahead + first, count * sizeof(double))
                rows[i][slot + i] = INFINITY
        self.n_live += count

    cdef inline void _occupy(
        self, Py_ssize_t index, int32_t node, double* row, const double* ahead
    ) noexcept nogil:
        cdef Slot* slot = self.slots + index
        slot.row, slot.ahead, slot.current, slot.node = row, ahead, self.now, node

    cdef inline void _read_columns(
        self, Py_ssize_t first, Py_ssize_t count, double** rows
    ) noexcept nogil:
        """Copy a batch of entries from every live row to the batch's rows, across."""
        cdef const Slot* slots = self.slots
        cdef Py_ssize_t last = self.n_live - 1, slot, line, v, i, j, k
        cdef (double*)[8] live
        cdef vec[8] tiles
        for slot in range(0, last + 1, 8):  # a cache line of each new row
            for k in range(8):
                live[k] = slots[min(last, slot + k)].row + first
            for line in range(0, count, 8):
                for k in range(8):
                    prefetch(slots[min(last, slot + k + BLOCK)].row + first + line)
                    prefetch(rows[line + k] + slot + BLOCK)
                for v in range(8 // LANES):
                    i = line + v * LANES
                    for k in range(8):
                        tiles[k] = vload(live[k] + i)
                    for j in range(8 // LANES):
                        vtranspose(tiles + j * LANES)
                        for k in range(LANES):
                            vstore(rows[i + k] + slot + j * LANES, tiles[j * LANES + k])

    cdef inline void leave_strip(self, Py_ssize_t index) noexcept nogil:
        cdef Slot* slot = self.slots + index
        cdef Py_ssize_t first = self.now.arrived
        if not self.short_of_rows and slot.ahead != slot.row:
            memcpy(slot.row + first, slot.ahead + first, (self.end - first) * sizeof(double))
            slot.ahead = slot.row

    cdef inline double* fetch(self, Py_ssize_t index, Py_ssize_t pinned) noexcept nogil:
        """A live cluster's row, up to date, with infinity for itself. `pinned` keeps its row."""
        cdef Slot* slot = self.slots + index
        if slot.row == NULL:
            self._rebuild(slot, pinned)
            slot.row[index] = INFINITY
        else:
            if self.now.arrived - slot.current.arrived > COLD_AFTER:
                # Reading the row in order brings it in far faster than the replay's jumps would.
                self.touched = least_in(slot.row, Span(0, self.n_live))
                self.touched += least_in(slot.row, Span(slot.current.arrived, self.now.arrived))
            self._replay(slot.row, slot.current, self.now)
        slot.current = self.now
        return slot.row

    cdef inline double merge(
        self, Py_ssize_t kept, Py_ssize_t dropped, double kept_width, double dropped_width
    ) noexcept nogil:
        """Returns the least distance from the new cluster to the items ahead."""
        cdef double* row = self.fetch(kept, kept)
        cdef double* freed = self.fetch(dropped, kept)
        cdef Slot a = self.slots[kept], b = self.slots[dropped]
        cdef Py_ssize_t t = self.now.merged
        cdef Update update = update_for(self.linkage, kept_width, dropped_width, row[dropped])
        cdef Span ahead = Span(self.now.arrived, self.end)
        cdef Node* nodes = self.nodes
        self.log.steps[t], self.log.offsets[t] = Step(kept, dropped, update.share), update.offset
        nodes[self.end + t] = Node(
            kept, nodes[a.node].n_items + nodes[b.node].n_items, a.node, b.node, self.now.arrived
        )
        nodes[a.node].slot = nodes[b.node].slot = GONE
        self.now.merged += 1
        self._occupy(kept, self.end + t, row, row)
        self.idle[self.n_idle], self.n_idle = freed, self.n_idle + 1
        combine(self.linkage, update, row, freed, row, Span(0, self.n_live))
        self.n_live -= 1
        row[kept], row[dropped] = INFINITY, row[self.n_live]
        if dropped < self.n_live:
            self.slots[dropped] = self.slots[self.n_live]
            nodes[self.slots[dropped].node].slot = dropped
        return combine(self.linkage, update, a.ahead, b.ahead, row, ahead)

    cdef inline void _replay(self, double* row, Moment start, Moment stop) noexcept nogil:
        if self.linkage == SINGLE:
            _replay_as(SINGLE, self.log, row, start, stop)
        elif self.linkage == COMPLETE:
            _replay_as(COMPLETE, self.log, row, start, stop)
        elif self.linkage == WARD:
            _replay_as(WARD, self.log, row, start, stop)
        else:
            _replay_as(AVERAGE, self.log, row, start, stop)

    cdef void _rebuild(self, Slot* slot, Py_ssize_t pinned) noexcept nogil:
        if self.n_idle == 0:
            self._drop_a_row(pinned)
        self.n_idle -= 1
        slot.ahead = slot.row = self.idle[self.n_idle]
        self._build(slot.node, self.now, slot.row, self.scratch)

    cdef void _drop_a_row(self, Py_ssize_t pinned) noexcept nogil:
        """Free the row of the narrowest cluster, and among those the longest unused."""
        cdef Slot* victim = NULL
        cdef Slot* slot
        cdef Py_ssize_t i
        cdef int64_t rank, lowest = 1LL << 62
        for i in range(self.n_live):
            slot = self.slots + i
            if slot.row != NULL and i != pinned:
                rank = self.nodes[slot.node].n_items * self.end + slot.current.merged
                if rank < lowest:
                    victim, lowest = slot, rank
        self.idle[0], self.n_idle, victim.row = victim.row, 1, NULL

    cdef void _build(
        self, Py_ssize_t index, Moment until, double* out, double* spare
    ) noexcept nogil:
        """A node's row at a later moment. The recursion is at most WIDEST_REBUILT deep."""
        cdef Node node = self.nodes[index]
        if index < self.end:
            self.source.rows(Span(index, index + 1), Span(0, self.end), self.form, out)
            self._replay(out, Moment(0, 0), until)
            return
        cdef Py_ssize_t t = index - self.end
        cdef Moment then = Moment(node.arrived, t)
        cdef bint swap = self.nodes[node.dropped].n_items > self.nodes[node.kept].n_items
        self._build(node.dropped if swap else node.kept, then, out, spare)
        self._build(node.kept if swap else node.dropped, then, spare, spare + self.stride)
        combine(
            self.linkage, Update(self.log.steps[t].share, self.log.offsets[t]),
            spare if swap else out, out if swap else spare, out, Span(0, self.end),
        )
        self._replay(out, then, until)
