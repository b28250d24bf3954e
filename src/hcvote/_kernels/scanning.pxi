# The least entry of a row, and where it lies.

cdef inline double least_in(const double* row, Span span) noexcept nogil:
    """The span is whole blocks."""
    cdef vec least = vsplat(INFINITY)
    cdef Py_ssize_t first
    for first in range(span.start, span.stop, 16):
        least = vmin(least, block_min(row + first))
    return vleast(least)


cdef inline vec hidden_min(const double* block, const double* floors) noexcept nogil:
    """`block_min` of the entries whose floor is minus infinity. The others have infinity."""
    cdef vec[VECS] x
    cdef int v
    for v in range(VECS):
        x[v] = vmax(vload(block + v * LANES), vload(floors + v * LANES))
    return vmin(vmin(x[0], x[1]), vmin(x[2], x[3]))


cdef inline Py_ssize_t first_block_with(
    const double* minima, Py_ssize_t count, double least
) noexcept nogil:
    """Where the first block with the least entry starts. `minima` has 4 values for each block."""
    cdef Py_ssize_t n_blocks = blocks_for(count), first, block
    cdef uint64_t lanes
    for first in range(0, n_blocks, 16):
        # Gathering the hits as bits spares a mispredicted branch in nearly every scan.
        lanes = 0
        for block in range(min(n_blocks, first + 16) - 1, first - 1, -1):
            lanes = lanes << LANES | vequal(vload(minima + block * LANES), vsplat(least))
        if lanes:
            return (first + <unsigned>lowest_bit(lanes) // LANES) * BLOCK
    return 0
