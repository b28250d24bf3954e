# Pseudo-random keys for sampling rows by their values.
#
# A cell's place is the ratio of its distances to the two ends of its column, to a few bits. No
# change of unit, sign or origin moves it, and one huge value does not make the others look alike.

cdef inline uint64_t _scramble(uint64_t bits) noexcept nogil:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline int _side(double below, double above) noexcept nogil:
    """0 in the lower half of the range, 2 in the upper, and 1 within rounding of its middle."""
    return (below * TIE_MARGIN > above) + (below > above * TIE_MARGIN)


def column_ends(const double[:, ::1] values, double[::1] low, double[::1] high):
    """Widen `low` and `high` to hold each column."""
    cdef Py_ssize_t row, j
    with nogil:
        for row in range(values.shape[0]):
            for j in range(values.shape[1]):
                low[j], high[j] = min(low[j], values[row, j]), max(high[j], values[row, j])


def count_sides(
    const double[:, ::1] values, const double[::1] low, const double[::1] high,
    int64_t[:, ::1] counts,
):
    """Add each column's cells to the count for their side of its range."""
    cdef Py_ssize_t row, j
    with nogil:
        for row in range(values.shape[0]):
            for j in range(values.shape[1]):
                counts[j, _side(values[row, j] - low[j], high[j] - values[row, j])] += 1


def key_rows(
    const double[:, ::1] values, const double[::1] low, const double[::1] high,
    const int64_t[:, ::1] counts, uint64_t seed, int bits, uint64_t[::1] keys,
):
    """The upper half of a key is the row's luck, and the lower half tells unequal rows apart.

    The luck comes from so many `bits` of the cells' places, with the count of a side standing for
    its column and direction. With 0 bits it comes from the exact values.
    """
    cdef Py_ssize_t row, j
    cdef uint64_t luck, exact, place, salt = _scramble(seed + 1)
    cdef uint64_t kept = ~<uint64_t>0 << (52 - bits)
    cdef double below, above
    with nogil:
        for row in range(values.shape[0]):
            luck = exact = salt
            for j in range(values.shape[1]):
                if low[j] == high[j]:
                    continue
                below, above = values[row, j] - low[j], high[j] - values[row, j]
                # The factor moves simple fractions off the edges of those bits.
                place = bits_of(min(below, above) / max(below, above) * 0.7853981633974483 + 0.0)
                luck += _scramble((place & kept) + salt + counts[j, _side(below, above)])
                exact = _scramble(exact + bits_of(values[row, j] + 0.0))
            keys[row] = (_scramble(luck) >> 32 << 32) | (exact >> 32) if bits else exact
