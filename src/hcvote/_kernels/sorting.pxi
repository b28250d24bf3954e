# Sorting and selection of indices by a key, without branches on the data.

cdef enum:
    BUCKETS = 4096
    SORT_SAMPLE = 128
    FENCE_SAMPLE = 1024
    MOST_DIGIT_BITS = 10
    SCALE_BITS = 52 + 6  # of a double: its fraction, and 64 octaves

ctypedef struct Keyed:
    double key
    int64_t index


cdef inline void _merge_runs(
    const Keyed* left, Py_ssize_t n_left, Py_ssize_t n_right, Keyed* out
) noexcept nogil:
    cdef const Keyed* right = left + n_left
    cdef const Keyed* left_last = right - 1
    cdef const Keyed* right_last = left_last + n_right
    cdef Keyed* out_last = out + n_left + n_right - 1
    cdef Py_ssize_t _step
    cdef bint swap
    # Working from both ends at once keeps two loads in flight.
    for _step in range(min(n_left, n_right)):
        swap = right.key < left.key
        out[0] = (right if swap else left)[0]
        out, right, left = out + 1, right + swap, left + (1 - swap)
        swap = right_last.key < left_last.key
        out_last[0] = (left_last if swap else right_last)[0]
        out_last, left_last, right_last = out_last - 1, left_last - swap, right_last - (1 - swap)
    while out <= out_last:
        swap = left > left_last or (right <= right_last and right.key < left.key)
        out[0] = (right if swap else left)[0]
        out, right, left = out + 1, right + swap, left + (1 - swap)


cdef inline void _sort_block(const Keyed* items, Py_ssize_t n, Keyed* out) noexcept nogil:
    """Sort up to 16 items by counting those that come before each."""
    cdef double[BLOCK] keys
    cdef unsigned earlier
    cdef Py_ssize_t i
    for i in range(BLOCK):
        keys[i] = items[i].key if i < n else INFINITY
    for i in range(n):
        earlier = block_equal(keys, keys[i]) & ((1U << i) - 1)
        out[count_bits(earlier | block_below(keys, keys[i]))] = items[i]


cdef Keyed* _merge_sort(Keyed* items, Keyed* spare, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t run, start, middle, stop
    cdef int shift, depth = 0
    while (<Py_ssize_t>BLOCK << depth) < n:
        depth += 1
    # Run r of R covers [r * n / R, (r + 1) * n / R), so neighbours differ by one item at most.
    for shift in range(depth, -1, -1):
        stop = 0
        for run in range(<Py_ssize_t>1 << shift):
            start, stop = stop, ((run + 1) * <uint64_t>n) >> shift
            middle = ((2 * run + 1) * <uint64_t>n) >> (shift + 1)
            if shift == depth:
                _sort_block(items + start, stop - start, spare + start)
            else:
                _merge_runs(items + start, middle - start, stop - middle, spare + start)
        items, spare = spare, items
    return items


ctypedef struct Scale:  # logarithmic in the gap to the least key, down to 2**-64 of the greatest
    double low
    int64_t floor
    int shift


cdef inline size_t _code(Scale scale, double key) noexcept nogil:
    return max(0, <int64_t>bits_of(fabs(key - scale.low)) - scale.floor) >> scale.shift


cdef Keyed* _digit_sort(Keyed* items, Keyed* spare, Py_ssize_t n) noexcept nogil:
    """Sort by the two digits of a rough code, and then each run of equal codes that needs it."""
    cdef int32_t[1 << MOST_DIGIT_BITS] lower, upper
    cdef double low = INFINITY, high = -INFINITY
    cdef Py_ssize_t i, start, stop
    cdef int bits = 7
    cdef bint has_nan = False
    if n < 4 * BLOCK or n >= INT32_MAX:
        return _merge_sort(items, spare, n)
    for i in range(n):
        low, high = min(low, items[i].key), max(high, items[i].key)
        has_nan |= items[i].key != items[i].key
    if has_nan or not high - low < INFINITY:
        return _merge_sort(items, spare, n)
    while bits < MOST_DIGIT_BITS and 1 << bits < n:
        bits += 1
    cdef Scale scale = Scale(
        low, <int64_t>bits_of(fabs(high - low)) + 1 - (1LL << SCALE_BITS), SCALE_BITS - 2 * bits
    )
    cdef size_t mask = (1 << bits) - 1, code
    cdef int32_t n_lower = 0, n_upper = 0
    memset(lower, 0, sizeof(int32_t) << bits)
    memset(upper, 0, sizeof(int32_t) << bits)
    for i in range(n):
        code = _code(scale, items[i].key)
        lower[code & mask] += 1
        upper[code >> bits] += 1
    for i in range(1 << bits):
        lower[i], n_lower = n_lower, n_lower + lower[i]
        upper[i], n_upper = n_upper, n_upper + upper[i]
    for i in range(n):
        code = _code(scale, items[i].key) & mask
        spare[lower[code]], lower[code] = items[i], lower[code] + 1
    for i in range(n):
        code = _code(scale, spare[i].key) >> bits
        items[upper[code]], upper[code] = spare[i], upper[code] + 1

    stop = 1
    while stop < n:
        if items[stop].key < items[stop - 1].key:
            start, code = stop - 1, _code(scale, items[stop].key)
            while start > 0 and _code(scale, items[start - 1].key) == code:
                start -= 1
            while stop < n and _code(scale, items[stop].key) == code:
                stop += 1
            _settle(_merge_sort(items + start, spare, stop - start), items + start, stop - start)
        stop += 1
    return items


cdef inline void _settle(const Keyed* result, Keyed* home, Py_ssize_t n) noexcept nogil:
    if result != home:
        memcpy(home, result, n * sizeof(Keyed))


cdef inline Py_ssize_t _bucket(double key, double low, double scale) noexcept nogil:
    return <Py_ssize_t>min(max((key - low) * scale, 0.0), BUCKETS - 1.0)


cdef Keyed* stable_sort(Keyed* items, Keyed* spare, Py_ssize_t n) noexcept nogil:
    """Returns whichever of the two arrays holds the result."""
    cdef Py_ssize_t[BUCKETS] ends
    cdef Keyed[2 * SORT_SAMPLE] sample
    cdef Keyed* result
    cdef Py_ssize_t i, bucket, start = 0
    if n < 4 * BUCKETS:
        return _digit_sort(items, spare, n)
    # Dealing into equal steps of the bulk's range spares most levels of merging.
    for i in range(SORT_SAMPLE):
        sample[i] = items[i * (n // SORT_SAMPLE)]
    result = _merge_sort(sample, sample + SORT_SAMPLE, SORT_SAMPLE)
    cdef double low = result[1].key, scale = BUCKETS / (result[SORT_SAMPLE - 2].key - low)
    if not 0 < scale < INFINITY:
        return _digit_sort(items, spare, n)
    memset(ends, 0, sizeof(ends))
    for i in range(n):
        ends[_bucket(items[i].key, low, scale)] += 1
    for bucket in range(BUCKETS):
        ends[bucket], start = start, start + ends[bucket]
    for i in range(n):
        bucket = _bucket(items[i].key, low, scale)
        spare[ends[bucket]] = items[i]
        ends[bucket] += 1
    start = 0
    for bucket in range(BUCKETS):
        result = _digit_sort(spare + start, items + start, ends[bucket] - start)
        _settle(result, items + start, ends[bucket] - start)
        start = ends[bucket]
    return items


ctypedef struct Keys:
    const double* first
    Py_ssize_t stride
    Py_ssize_t count


cdef Span sort_part(
    Keys keys, Py_ssize_t part, Py_ssize_t parts, Keyed* out, Keyed* spare
) noexcept nogil:
    """Write one part of the keys' stable order, and return where it lies.

    Equal keys share a part, and parts touch no common memory, so that each may have a thread.
    """
    cdef Py_ssize_t i, first, below = 0
    cdef double low = _fence(keys, part, parts), high = _fence(keys, part + 1, parts), key
    cdef uint64_t inside
    for i in range(keys.count if part else 0):
        below += keys.first[i * keys.stride] < low
    cdef Span span = Span(below, below)
    for first in range(0, keys.count, 64):
        inside = 0
        for i in range(min(64, keys.count - first)):
            key = keys.first[(first + i) * keys.stride]
            inside |= <uint64_t>((not key < low) & ((key < high) | (part == parts - 1))) << i
        while inside:
            i, inside = first + lowest_bit(inside), inside & (inside - 1)
            out[span.stop], span.stop = Keyed(keys.first[i * keys.stride], i), span.stop + 1
    out, i = out + below, span.stop - below
    _settle(stable_sort(out, spare + below, i), out, i)
    return span


cdef double _fence(Keys keys, Py_ssize_t part, Py_ssize_t parts) noexcept nogil:
    """Where a part's keys begin, as judged from a sample."""
    cdef Keyed[2 * FENCE_SAMPLE] sample
    cdef Py_ssize_t i
    if part == 0 or part == parts:
        return INFINITY if part else -INFINITY
    for i in range(FENCE_SAMPLE):
        sample[i] = Keyed(keys.first[i * keys.count // FENCE_SAMPLE * keys.stride], i)
        sample[i].key = min(INFINITY, sample[i].key)  # a NaN would let parts overlap
    i = part * FENCE_SAMPLE // parts
    return _digit_sort(sample, sample + FENCE_SAMPLE, FENCE_SAMPLE)[i].key


cdef inline Py_ssize_t _partition(
    Keyed* items, Py_ssize_t n, double pivot, bint or_equal
) noexcept nogil:
    cdef Py_ssize_t first, i, below = 0
    cdef uint64_t moving
    cdef double key
    cdef Keyed item
    for first in range(0, n, 64):
        moving = 0
        for i in range(min(64, n - first)):
            key = items[first + i].key
            moving |= <uint64_t>(key <= pivot if or_equal else key < pivot) << i
        while moving:
            i, moving = first + lowest_bit(moving), moving & (moving - 1)
            item = items[i]
            items[i] = items[below]
            items[below], below = item, below + 1
    return below


cdef inline double middle_of(double a, double b, double c) noexcept nogil:
    return max(min(a, b), min(max(a, b), c))


cdef double _aim(const Keyed* items, Py_ssize_t n, Py_ssize_t count) noexcept nogil:
    """A pivot just past the wanted rank, on the side that leaves the least to do."""
    cdef Keyed[SORT_SAMPLE] sample
    cdef Py_ssize_t i, rank = count * SORT_SAMPLE // n
    for i in range(SORT_SAMPLE):
        sample[i] = items[i * (n // SORT_SAMPLE)]
    rank += 4 if 2 * count < n else -4
    select_smallest(sample, SORT_SAMPLE, rank)
    cdef double pivot = INFINITY
    for i in range(rank, SORT_SAMPLE):
        pivot = min(pivot, sample[i].key)
    return pivot


cdef void select_smallest(Keyed* items, Py_ssize_t n, Py_ssize_t count) noexcept nogil:
    """Move the `count` smallest keys to the front."""
    cdef uint64_t state = 1
    cdef double a, b, c, pivot
    cdef Py_ssize_t below
    while 0 < count < n:
        state = state * 6364136223846793005ULL + 1442695040888963407ULL
        below = ((state >> 40) * <uint64_t>n) >> 24
        a, b, c = items[below].key, items[below // 2].key, items[(below + n) // 2].key
        pivot = middle_of(a, b, c) if n < 8 * SORT_SAMPLE else _aim(items, n, count)
        below = _partition(items, n, pivot, False)
        if below == 0:
            below = _partition(items, n, pivot, True)
            if count <= below:
                return
        if count <= below:
            n = below
        else:
            items, n, count = items + below, n - below, count - below
