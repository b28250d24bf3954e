# Several trees of a few items in one call, where each step through Python would cost more than
# the arithmetic.

def grow_small(sources, linkages, const int64_t[::1] widths, double unit):
    """The stacked nodes and distances of a tree for each source and linkage."""
    cdef Py_ssize_t n = widths.shape[0], size = 2 * n - 1, count = len(linkages), i
    nodes_array, distance_array = np.empty((count, 3, size), np.int64), np.empty((count, size))
    cdef int64_t[:, :, ::1] nodes = nodes_array
    cdef double[:, ::1] distance = distance_array
    cdef Owner memory = Owner()
    cdef void** jobs = <void**>memory.allocate(count * sizeof(void*))
    cdef double* cells = memory.doubles((n + REBUILD_ROWS) * row_stride(n))  # for each in turn
    cdef Linkage linkage
    cdef Chain chain
    algorithms = []
    for i in range(count):
        linkage = linkages[i]
        if linkage == SINGLE:
            algorithms.append(Prim(sources[i], Merges(n)))
        else:
            chain = Chain.__new__(Chain)
            chain.start(sources[i], Merges(n))
            chain.prepare(linkage, &widths[0], cells, n)
            algorithms.append(chain)
        jobs[i] = <void*>algorithms[i]
    with nogil:
        for i in range(count):
            (<Algorithm>jobs[i]).scan(PY_SSIZE_T_MAX)
            (<Algorithm>jobs[i]).merges.write(&widths[0], unit, nodes[i], distance[i])
    return nodes_array, distance_array
