# What the chain and Prim's algorithm share: they scan rows for their least entry.

cdef double[2 * BLOCK] PAST_THE_END  # read from BLOCK - k, it spares k lanes and hides the rest
fill(PAST_THE_END, BLOCK, -INFINITY)
fill(PAST_THE_END + BLOCK, BLOCK, INFINITY)


cdef inline double least_of(const double* row, Py_ssize_t count, double* minima) noexcept nogil:
    """The least of a row, whatever follows in its last block. `minima` takes 4 values a block."""
    cdef Py_ssize_t block, last = <size_t>(count - 1) // BLOCK
    cdef const double* hide = PAST_THE_END + (last + 1) * BLOCK - count
    cdef vec here, least = vsplat(INFINITY)
    cdef int v
    for v in range(VECS):
        least = vmin(least, vmax(vload(row + last * BLOCK + v * LANES), vload(hide + v * LANES)))
    vstore(minima + last * LANES, least)
    for block in range(last):
        here = block_min(row + block * BLOCK)
        vstore(minima + block * LANES, here)
        least = vmin(least, here)
    return vleast(least)


cdef inline Py_ssize_t place_of_least(
    const double* row, const Pool* pool, const double* minima, double least
) noexcept nogil:
    """After `least_of`: where the least lies. The lowest item wins a tie, wherever it stands."""
    cdef Py_ssize_t n_blocks = blocks_for(pool.count), first, block, place, best = 0
    cdef int64_t lowest = 1LL << 62
    cdef uint64_t lanes
    for first in range(0, n_blocks, 16):
        # Gathering the hits as bits spares a mispredicted branch in nearly every scan.
        lanes = 0
        for block in range(min(n_blocks, first + 16) - 1, first - 1, -1):
            lanes = lanes << LANES | vequal(vload(minima + block * LANES), vsplat(least))
        while lanes:
            block = first + lowest_bit(lanes) // LANES
            lanes &= ~(<uint64_t>15 << (block - first) * LANES)
            best = _lowest_item(
                block_equal(row + block * BLOCK, least), block * BLOCK, pool, &lowest, best
            )
    return best


cdef inline Py_ssize_t _lowest_item(
    unsigned hits, Py_ssize_t start, const Pool* pool, int64_t* lowest, Py_ssize_t best
) noexcept nogil:
    cdef Py_ssize_t place
    while hits:
        place, hits = start + lowest_bit(hits), hits & (hits - 1)
        if place < pool.count and pool.items[place] < lowest[0]:
            best, lowest[0] = place, pool.items[place]
    return best


cdef class Algorithm(Owner):
    """Merges the items of a source into one cluster, a bounded number of scans at a time."""

    cdef Source source
    cdef Merges merges
    cdef object borrowed  # keeps alive the arrays that pointers lead into
    cdef Pool pool
    cdef double* minima

    cdef void start(self, Source source, Merges merges) except *:
        self.source, self.merges, self.pool = source, merges, source.full_pool(self)
        self.minima = self.doubles(blocks_for(source.n) * LANES)
        if source.powers_of != NULL:
            merges.powers_of = source.powers_of[0]

    cdef void scan(self, Py_ssize_t times) noexcept nogil:
        pass

    def advance(self, Py_ssize_t scans):
        """Do some of the n to 3n scans. Returns how many merges are left."""
        with nogil:
            self.scan(scans)
        return self.merges.n - 1 - self.merges.count
