# What the algorithms share that take items from a pool in an order of their own.

cdef double[2 * BLOCK] PAST_THE_END  # read from BLOCK - k, it spares k lanes and hides the rest
fill(PAST_THE_END, BLOCK, -INFINITY)
fill(PAST_THE_END + BLOCK, BLOCK, INFINITY)


cdef class Pooled(Algorithm):
    cdef Source source
    cdef Merges merges
    cdef Pool pool
    cdef double* minima

    cdef void start(self, Source source) except *:
        self.source, self.pool, self.left = source, source.full_pool(self), source.n - 1
        self.minima = self.doubles(blocks_for(source.n) * LANES)

    cdef inline double least_of(self, const double* row) noexcept nogil:
        """The least entry for the pool, whatever follows in the row's last block."""
        cdef Py_ssize_t last = padded(self.pool.count) - BLOCK, first
        cdef double* minima = self.minima
        cdef vec here, least = hidden_min(row + last, PAST_THE_END + last + BLOCK - self.pool.count)
        vstore(minima + <size_t>last // VECS, least)
        for first in range(0, last, 16):
            here = block_min(row + first)
            vstore(minima + <size_t>first // VECS, here)
            least = vmin(least, here)
        return vleast(least)

    cdef inline Py_ssize_t place_of(self, const double* row, double least) noexcept nogil:
        """After `least_of`: the first place with the least entry."""
        cdef Py_ssize_t first = first_block_with(self.minima, self.pool.count, least)
        return first + lowest_bit(block_equal(row + first, least))
