# The ordinary values of a column: those that its middle reaches without a leap.

cdef extern from *:
    const double SAME_VALUE "3.552713678800501e-15"  # 2**-48: what a few roundings can do
    const double TIE_MARGIN "1.000001"  # so that no value on a lattice lies exactly on a limit

ctypedef struct Distinct:
    Py_ssize_t count
    double* values
    int64_t* rows_before  # one more than there are values

ctypedef struct Stretch:  # of distinct values, with both ends included
    Py_ssize_t low
    Py_ssize_t high


cdef void _gather_distinct(const double* column, Py_ssize_t n, Distinct* out) noexcept nogil:
    cdef double size = max(fabs(column[n // 4]), fabs(column[n - 1 - n // 4]))
    cdef Py_ssize_t row
    out.count = 0
    for row in range(n):
        if row == 0 or column[row] - column[row - 1] > SAME_VALUE * max(size, fabs(column[row])):
            out.values[out.count], out.rows_before[out.count] = column[row], row
            out.count += 1
    out.rows_before[out.count] = n


cdef inline int64_t _rows(const Distinct* distinct, Py_ssize_t low, Py_ssize_t high) noexcept nogil:
    return distinct.rows_before[high + 1] - distinct.rows_before[low]


cdef inline int64_t _say(const Distinct* distinct, Py_ssize_t i, int64_t most) noexcept nogil:
    return min(most, _rows(distinct, i, i))


cdef Stretch _middle(const Distinct* distinct, int64_t most_say) noexcept nogil:
    """The central half of the rows, widened to a majority, two values and half of all the say."""
    cdef Py_ssize_t last = distinct.count - 1, n = distinct.rows_before[last + 1], i
    cdef Py_ssize_t outer = max(n // 4, <Py_ssize_t>(n > 2))
    cdef Stretch held = Stretch(0, last)
    cdef int64_t lead = 0  # the say inside, less the say outside
    cdef double below, above
    while distinct.rows_before[held.low + 1] <= outer:
        held.low += 1
    while distinct.rows_before[held.high] >= n - outer:
        held.high -= 1
    for i in range(last + 1):
        lead += _say(distinct, i, most_say) * (1 if held.low <= i <= held.high else -1)
    while held.high - held.low < last and (
        lead < 0 or held.low == held.high or 2 * _rows(distinct, held.low, held.high) <= n
    ):
        below = above = INFINITY
        if held.low > 0:
            below = distinct.values[held.low] - distinct.values[held.low - 1]
        if held.high < last:
            above = distinct.values[held.high + 1] - distinct.values[held.high]
        if held.low > 0 and below <= above * TIE_MARGIN:
            held.low -= 1
            lead += 2 * _say(distinct, held.low, most_say)
        if held.high < last and above <= below * TIE_MARGIN:
            held.high += 1
            lead += 2 * _say(distinct, held.high, most_say)
    return held


cdef inline double _tail(double side, double span) noexcept nogil:
    """How much a side of the median looks like a long tail: 0.4 if it is the shorter or even."""
    return min(1.0, 1.6 * max(0.5, side / span) ** 2) if 0 < span < INFINITY else 1


cdef inline int64_t _witnesses(
    const Distinct* distinct, Py_ssize_t end, int64_t beyond, int64_t few
) noexcept nogil:
    """Copies of the last value, with few rows `beyond`, show a bound as more values would."""
    return _rows(distinct, end, end) - 1 if beyond <= few else 0


cdef Stretch _grow(
    const Distinct* distinct, Stretch held, double median, int64_t few, double leap,
    double extra_leap,
) noexcept nogil:
    """Admit the values within a leap of the inner nine tenths of those held, until none is."""
    cdef Py_ssize_t count = 0, last = distinct.count - 1, below, above
    cdef double low, high, span, down, up
    while held.high - held.low + 1 > count:
        count = held.high - held.low + 1
        low = distinct.values[held.low + count // 20]
        high = distinct.values[held.high - count // 20]
        span = high - low
        below = count + _witnesses(distinct, held.low, _rows(distinct, 0, held.low - 1), few)
        above = count + _witnesses(distinct, held.high, _rows(distinct, held.high + 1, last), few)
        down = span * (leap + extra_leap / below * _tail(median - low, span)) * TIE_MARGIN
        up = span * (leap + extra_leap / above * _tail(high - median, span)) * TIE_MARGIN
        while held.low > 0 and distinct.values[held.low - 1] >= low - down:
            held.low -= 1
        while held.high < last and distinct.values[held.high + 1] <= high + up:
            held.high += 1
    return held


def ordinary_values(
    const double[:, ::1] columns, int64_t most_say, int64_t few, double leap, double extra_leap,
    double[:, ::1] out,
):
    """Describe the distinct ordinary values of each sorted column in a column of `out`.

    Its rows are the least, the next, the median, the next to greatest, the greatest, and their
    number. A leap is `leap + extra_leap / number` spans, or less away from a long tail or towards
    only `few` rows. No value counts for more than `most_say` rows.
    """
    cdef Py_ssize_t n = columns.shape[1], j, count, trimmed
    cdef Owner memory = Owner()
    cdef Distinct distinct = Distinct(0, memory.doubles(n), memory.integers(n + 1))
    cdef Stretch held
    cdef const double* values
    cdef double median
    with nogil:
        for j in range(columns.shape[0]):
            _gather_distinct(&columns[j, 0], n, &distinct)
            median = columns[j, (n - 1) // 2] / 2 + columns[j, n // 2] / 2
            held = _grow(&distinct, _middle(&distinct, most_say), median, few, leap, extra_leap)
            values, count = distinct.values + held.low, held.high - held.low + 1
            trimmed = count > 3
            out[0, j], out[1, j] = values[0], values[trimmed]
            out[2, j] = values[(count - 1) // 2] / 2 + values[count // 2] / 2
            out[3, j], out[4, j], out[5, j] = values[count - 1 - trimmed], values[count - 1], count
