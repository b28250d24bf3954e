# How far the rows of a tree, and rows outside it, are from the crowd.

def isolate(
    const int64_t[:, ::1] nodes, const double[::1] distance, double reach, int fade,
    double[::1] out,
):
    """For each leaf, the distance that it climbs while its cluster is narrower than `reach`.

    A climb counts in full for a lone row, and fades smoothly as the cluster widens: the sooner,
    the greater `fade` is.
    """
    cdef Py_ssize_t root = nodes.shape[1] - 1, node, parent, _
    cdef Owner memory = Owner()
    cdef double* above = memory.doubles(root + 1)
    cdef double company, weight
    with nogil:
        above[root] = 0
        for node in range(root - 1, -1, -1):
            parent, company = nodes[0, node], (nodes[2, node] - 1) / reach
            weight = max(0.0, 1 - company * company)
            for _ in range(fade):
                weight *= weight
            above[node] = above[parent] + (distance[parent] - distance[node]) * weight
        memcpy(&out[0], above, out.shape[0] * sizeof(double))


def find_nearest(
    KdTree tree, const double[:, ::1] queries, int64_t[:, ::1] nearest, double[:, ::1] distance
):
    """For each query, as many of the tree's points as `nearest` has columns, nearest first."""
    cdef Py_ssize_t last = nearest.shape[1] - 1, row, entry, at
    cdef double* powers
    cdef Search search
    with nogil:
        for row in range(queries.shape[0]):
            powers = &distance[row, 0]
            for at in range(last + 1):
                powers[at], nearest[row, at] = INFINITY, 0
            start_search(&search, tree, &queries[row, 0], &queries[row, 0], NO_LABEL, 0)
            entry = next_entry(&search, INFINITY)
            while entry >= 0:
                at = last
                while at > 0 and powers[at - 1] > search.bound:
                    powers[at], nearest[row, at] = powers[at - 1], nearest[row, at - 1]
                    at -= 1
                powers[at], nearest[row, at] = search.bound, tree.order[entry]
                entry = next_entry(&search, powers[last])
            for at in range(last + 1):
                powers[at] = to_distance(&tree.metric, powers[at])
