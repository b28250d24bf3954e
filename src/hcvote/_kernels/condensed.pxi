# SciPy's condensed distances, as a source of rows.

cdef enum:
    CACHED_CONDENSED = 2000  # rows whose distances need no prefetching
    LOOKAHEAD = 96  # loads that a strided read keeps in flight
    GATHERED = 1024  # at a time; spelled out as the step of a range


cdef inline int64_t condensed_row(int64_t n, int64_t i) noexcept nogil:
    """The pair i < j lies at this offset plus j."""
    return i * (2 * n - i - 3) // 2 - 1


def greatest_distance(const double[::1] values):
    """The greatest value; or infinity, if any is negative or not a number."""
    cdef Py_ssize_t count = values.shape[0], i, v
    cdef vec total, least = vsplat(0), greatest = vsplat(0), zeros = vsplat(0)
    cdef const double* block
    cdef double[BLOCK] rest
    with nogil:
        for i in range(0, count, 16):
            block = &values[i]
            if i + BLOCK > count:
                fill(rest, BLOCK, 0)
                block = <double*>memcpy(rest, block, (count - i) * sizeof(double))
            least, greatest = vmin(least, block_min(block)), vmax(greatest, block_max(block))
            total = vload(block)  # a sum keeps the NaN that a minimum may lose
            for v in range(1, VECS):
                total = vadd(total, vload(block + v * LANES))
            zeros = vadd(zeros, vmin(vsplat(0), total))
    if vleast(least) >= 0 and vequal(zeros, zeros) == (1U << LANES) - 1:
        return vgreatest(greatest)
    return INFINITY


ctypedef struct Offsets:  # of items in condensed distances, as the lower or the higher of a pair
    int64_t* rows
    int64_t* columns


@cython.final
cdef class Condensed(Source):
    """Some of the rows of SciPy's condensed distances, in any order. They are never copied."""

    cdef const double[::1] distances
    cdef const int64_t[::1] leaves
    cdef Offsets offsets
    cdef readonly bint in_order
    cdef double _greatest

    def __init__(
        self, const double[::1] distances, Py_ssize_t n_rows, const int64_t[::1] rows,
        const int64_t[::1] leaves=None, double greatest=0,
    ):
        cdef Py_ssize_t i
        self.distances, self.n, self.in_order = distances, rows.shape[0], True
        self.metric.formula, self._greatest = CITYBLOCK, greatest  # that formula has no root
        self.pool_bytes = 2 * (padded(self.n) + LOOKAHEAD) * sizeof(int64_t)
        self.offsets = self._offsets_in(self.allocate(self.pool_bytes))
        for i in range(padded(self.n) + LOOKAHEAD):
            self.offsets.columns[i] = rows[min(i, self.n - 1)]
            self.offsets.rows[i] = condensed_row(n_rows, self.offsets.columns[i])
            self.in_order &= self.offsets.columns[i] == min(i, self.n - 1)
        if leaves is not None:
            self.leaves, self.names = leaves, &leaves[0]

    cdef inline Offsets _offsets_in(self, void* memory) noexcept nogil:
        return Offsets(<int64_t*>memory, <int64_t*>memory + padded(self.n) + LOOKAHEAD)

    cdef double greatest(self) noexcept nogil:
        return self._greatest

    cdef inline void _gather(
        self, Py_ssize_t item, Offsets targets, Span span, Action action, double* out
    ) noexcept nogil:
        """Finding the cells first, in a loop of vectors, leaves room for many loads in flight."""
        cdef const double* distances = &self.distances[0]
        cdef int64_t row = self.offsets.rows[item], column = self.offsets.columns[item]
        cdef int64_t as_higher = max(column, 1)  # so that item 0 and itself have a cell too
        cdef int64_t[GATHERED + LOOKAHEAD] cells
        cdef Py_ssize_t ahead = LOOKAHEAD if self.n > CACHED_CONDENSED else 0, first, count, v, i, k
        cdef int64_t other, lower
        cdef vec x
        for first in range(span.start, span.stop, 1024):
            count = vecs_for(min(span.stop - first, <Py_ssize_t>GATHERED))
            for i in range(count * LANES + ahead):
                other, lower = targets.columns[first + i], targets.rows[first + i] + as_higher
                cells[i] = row + other if other > column else lower
            for v in range(count):
                i = v * LANES
                if ahead:
                    for k in range(LANES):
                        prefetch(distances + cells[i + k + LOOKAHEAD])
                x = vgather(distances, cells + i)
                vstore(out + first + i, x if action == STORE else vmin(x, vload(out + first + i)))

    cdef void rows(self, Span items, Span targets, Form form, double* out) noexcept nogil:
        cdef Py_ssize_t stop = min(targets.stop, self.n), i, j, run
        for i in range(items.start, items.stop):
            run = max(targets.start, min(i + 1, stop)) if self.in_order else stop
            self._gather(i, self.offsets, Span(targets.start, run), STORE, out)
            memcpy(
                out + run, &self.distances[0] + (self.offsets.rows[i] + run),
                (stop - run) * sizeof(double),
            )
            for j in range(stop, targets.stop):
                out[j] = out[stop - 1]
            square(out, targets, form)
            out += row_stride(self.n)

    cdef void row_to_pool(self, Py_ssize_t i, const Pool* pool, const Sink* sink) noexcept nogil:
        self._gather(i, self._offsets_in(pool.blocks), Span(0, pool.count), sink.action, sink.out)

    cdef void fill_pool(self, Pool* pool) noexcept nogil:
        Source.fill_pool(self, pool)
        memcpy(pool.blocks, self.offsets.rows, self.pool_bytes)

    cdef void take_from(self, Pool* pool, Py_ssize_t place) noexcept nogil:
        cdef Offsets offsets = self._offsets_in(pool.blocks)
        Source.take_from(self, pool, place)
        offsets.rows[place] = offsets.rows[pool.count]
        offsets.columns[place] = offsets.columns[pool.count]
