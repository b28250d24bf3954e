# An order for the front, in which near items come at about the same time, so that few must wait.
#
# Each step takes the items that are pulled the most. The last of them then joins those that pull,
# with the inverse fourth power of the distance.

cdef enum:
    TOUR_STEP = 64


@cython.final
cdef class Tour(Pooled):
    cdef readonly object order
    cdef int64_t[::1] _order
    cdef int64_t newest
    cdef Keyed* ranked
    cdef double* distances
    cdef double* pulls  # negated
    cdef double unit

    def __init__(self, Source source):
        self.make_room(source)
        source.fill_pool(&self.pool)
        self._order = self.order = np.empty(source.n, np.int64)
        self.distances, self.pulls = self.doubles(padded(source.n)), self.doubles(padded(source.n))
        self.left, self.ranked = source.n, <Keyed*>self.allocate(source.n * sizeof(Keyed))
        fill(self.pulls, padded(source.n), 0)

    cdef void run(self, Py_ssize_t items) noexcept nogil:
        """Each step counts as one item, whose work it is."""
        while self.left and items:
            self._pull()
            self._take(min(<Py_ssize_t>TOUR_STEP, self.left))
            self.left, items = self.pool.count, items - 1

    cdef inline void _pull(self) noexcept nogil:
        cdef double* distances = self.distances
        cdef double* pulls = self.pulls
        cdef Py_ssize_t v, i
        cdef vec pull
        cdef Sink sink = Sink(distances, STORE, True, 0)
        self.measure(self.newest, &sink)
        if self.left == self.source.n:
            distances[0] = 0  # a source may give anything for the item itself
        if self.unit == 0:
            self.unit = distances[self.left // 2]
        for v in range(vecs_for(self.left)):
            i = v * LANES
            pull = _squared(_squared(vdiv(vsplat(self.unit), vload(distances + i))))
            vstore(pulls + i, vsub(vload(pulls + i), vmin(pull, vsplat(1e290))))

    cdef inline void _take(self, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t done = self.source.n - self.left, i
        cdef Keyed[TOUR_STEP] spare
        cdef Keyed* taken = self.ranked
        cdef double weakest = -INFINITY
        for i in range(self.left):
            taken[i] = Keyed(self.pulls[i], i)
        select_smallest(taken, self.left, count)
        for i in range(count):
            self._order[done + i] = self.pool.items[taken[i].index]
            if taken[i].key > weakest:
                weakest, self.newest = taken[i].key, self._order[done + i]
            taken[i].key = -taken[i].index
        taken = stable_sort(taken, spare, count)  # from the end, so that no removal moves another
        for i in range(count):
            self.pulls[taken[i].index] = self.pulls[self.pool.count - 1]
            self.remove(taken[i].index)
