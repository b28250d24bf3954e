# From merges to the arrays of a tree, and both steps at once for few items.

def write_tree(Merges merges, const int64_t[::1] widths, double unit):
    """The nodes and distances of a tree whose leaves stand for `widths` rows each."""
    if not merges.is_complete:
        raise RuntimeError("the merges do not make one tree")
    nodes, distance = np.empty((3, 2 * merges.n - 1), np.int64), np.empty(2 * merges.n - 1)
    cdef int64_t[:, ::1] node_view = nodes
    cdef double[::1] distance_view = distance
    with nogil:
        merges.write(&widths[0], unit, node_view, distance_view)
    return nodes, distance


def grow_small(Source source, linkages, const int64_t[::1] widths, double unit):
    """The stacked nodes and distances of a tree for each linkage, by Prim's algorithm or the chain.

    It is one call because, for few items, each step through Python costs more than the arithmetic.
    """
    cdef Py_ssize_t n = source.n, size = 2 * n - 1, count = len(linkages), i
    nodes, distance = np.empty((count, 3, size), np.int64), np.empty((count, size))
    cdef int64_t[:, :, ::1] node_view = nodes
    cdef double[:, ::1] distance_view = distance
    cdef Owner memory = Owner()
    cdef void** jobs = <void**>memory.allocate(count * sizeof(void*))
    cdef double* cells = memory.doubles(n * row_stride(n))  # for each chain in turn
    cdef Linkage linkage
    cdef Pooled job
    alive = []
    for i in range(count):
        linkage = linkages[i]
        if linkage == SINGLE:
            job = Prim(source, Merges(n))
        else:
            job = Chain.__new__(Chain)
            (<Chain>job).prepare(source, linkage, &widths[0], cells, n, Merges(n))
        alive.append(job)
        jobs[i] = <void*>job
    with nogil:
        for i in range(count):
            (<Pooled>jobs[i]).run(n)
            (<Pooled>jobs[i]).merges.write(&widths[0], unit, node_view[i], distance_view[i])
    return nodes, distance
