# The least entry of a row, and where it lies.

cdef double[2 * BLOCK] PAST_THE_END  # read from BLOCK - k, it spares k lanes and hides the rest
fill(PAST_THE_END, BLOCK, -INFINITY)
fill(PAST_THE_END + BLOCK, BLOCK, INFINITY)


cdef inline double least_in(const double* row, Span span) noexcept nogil:
    """The span is whole blocks."""
    cdef vec least = vsplat(INFINITY)
    cdef Py_ssize_t first
    for first in range(span.start, span.stop, 16):
        least = vmin(least, block_min(row + first))
    return vleast(least)


cdef inline double least_of(const double* row, Py_ssize_t count, double* minima) noexcept nogil:
    """The least of the first entries, whatever follows them. Notes 4 `minima` for each block."""
    cdef Py_ssize_t last = padded(count) - BLOCK, first
    cdef const double* floors = PAST_THE_END + last + BLOCK - count
    cdef vec[VECS] x
    cdef int v
    for v in range(VECS):
        x[v] = vmax(vload(row + last + v * LANES), vload(floors + v * LANES))
    cdef vec here, least = vmin(vmin(x[0], x[1]), vmin(x[2], x[3]))
    vstore(minima + <size_t>last // VECS, least)
    for first in range(0, last, 16):
        here = block_min(row + first)
        vstore(minima + <size_t>first // VECS, here)
        least = vmin(least, here)
    return vleast(least)


cdef inline Py_ssize_t place_of(
    const double* row, Py_ssize_t count, const double* minima, double least
) noexcept nogil:
    """After `least_of`: the first place with the least entry."""
    cdef Py_ssize_t n_blocks = blocks_for(count), first, block
    cdef uint64_t lanes
    for first in range(0, n_blocks, 16):
        # Gathering the hits as bits spares a mispredicted branch in nearly every scan.
        lanes = 0
        for block in range(min(n_blocks, first + 16) - 1, first - 1, -1):
            lanes = lanes << LANES | vequal(vload(minima + block * LANES), vsplat(least))
        if lanes:
            first = (first + <unsigned>lowest_bit(lanes) // LANES) * BLOCK
            return first + lowest_bit(block_equal(row + first, least))
    return 0
