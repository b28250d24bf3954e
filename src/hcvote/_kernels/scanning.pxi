# The least entry of a row, and where it lies.

cdef enum:
    BLOCK_TAG = (1 << 20) - 1

ctypedef struct Least:
    double value
    double tagged  # nearly that, with its block's number in the last bits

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


cdef inline vec _lesser_tagged(vec tagged, vec minima, size_t first) noexcept nogil:
    """A tag turns infinity into NaN, which loses. -0.0 must tie with 0.0."""
    return vmin(vtag(vabs(minima), BLOCK_TAG, first // BLOCK), tagged)


cdef inline Least least_of(const double* row, Py_ssize_t count) noexcept nogil:
    """The least of the first entries, whatever follows them."""
    cdef Py_ssize_t last = padded(count) - BLOCK, first
    cdef const double* floors = PAST_THE_END + last + BLOCK - count
    cdef vec[VECS] x
    cdef vec here, least = vsplat(INFINITY), tagged = vsplat(DBL_MAX)
    cdef int v
    for first in range(0, last, 16):
        here = block_min(row + first)
        least, tagged = vmin(least, here), _lesser_tagged(tagged, here, first)
    for v in range(VECS):
        x[v] = vmax(vload(row + last + v * LANES), vload(floors + v * LANES))
    here = lanewise_min(x)
    least, tagged = vmin(least, here), _lesser_tagged(tagged, here, last)
    return Least(vleast(least), vleast(tagged))


cdef inline Py_ssize_t place_of(const double* row, Py_ssize_t count, Least least) noexcept nogil:
    """The first place with the least entry; any of them, if it is negative."""
    cdef Py_ssize_t tag = bits_of(least.tagged) & BLOCK_TAG
    cdef Py_ssize_t first = min(tag, blocks_for(count) - 1) * BLOCK
    cdef unsigned hits = block_equal(row + first, least.value)
    if hits and first + lowest_bit(hits) < count:
        return first + lowest_bit(hits)
    for first in range(0, count, 16):  # the tag has hidden a difference in the last bits
        hits = block_equal(row + first, least.value)
        if hits:
            return first + lowest_bit(hits)
    return 0
