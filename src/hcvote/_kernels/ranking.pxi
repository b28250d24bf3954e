# The rows with the highest scores.

def highest(const double[::1] scores, wanted, double above=-INFINITY):
    """The `wanted` best rows and all that tie with the last, strongest first.

    Only scores `above` that value take part, so NaN never does.
    """
    cdef Py_ssize_t n = scores.shape[0], count = min(wanted, n), found = 0, i
    cdef Owner memory = Owner()
    cdef Keyed* items = <Keyed*>memory.allocate(2 * n * sizeof(Keyed))
    cdef double last = INFINITY
    with nogil:
        for i in range(n):
            items[found] = Keyed(-scores[i], i)
            found += scores[i] > above
        select_smallest(items, found, count)
        for i in range(min(count, found)):
            last = min(last, -items[i].key)
        found = 0
        for i in range(n if count else 0):
            if scores[i] >= last and scores[i] > above:
                items[found], found = Keyed(-scores[i], i), found + 1
        items = stable_sort(items, items + n, found)
    rows = np.empty(found, np.int64)
    cdef int64_t* cells = <int64_t*>cells_of(rows)
    for i in range(found):
        cells[i] = items[i].index
    return rows
