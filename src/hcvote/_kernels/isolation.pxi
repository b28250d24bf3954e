# How far the rows of a tree, and rows outside it, are from the crowd.

def isolate(
    const int64_t[:, ::1] nodes, const double[::1] distance, double reach, double[::1] out
):
    """For each leaf, the distance that it climbs while its cluster is narrower than `reach`.

    A climb counts in full for a lone row, and fades smoothly as the cluster widens.
    """
    cdef Py_ssize_t root = nodes.shape[1] - 1, node, parent
    cdef Owner memory = Owner()
    cdef double* above = memory.doubles(root + 1)
    cdef double company, weight
    with nogil:
        above[root] = 0
        for node in range(root - 1, -1, -1):
            parent, company = nodes[0, node], (nodes[2, node] - 1) / reach
            weight = max(0.0, 1 - company * company)
            above[node] = above[parent] + (distance[parent] - distance[node]) * weight * weight
        memcpy(&out[0], above, out.shape[0] * sizeof(double))


def find_nearest(
    KdTree tree, const double[:, ::1] queries, int64_t[::1] nearest, double[::1] distance
):
    """For each query, the nearest of the tree's points and the distance to it."""
    cdef Py_ssize_t row, entry, best
    cdef double radius
    cdef Search search
    with nogil:
        for row in range(queries.shape[0]):
            start_search(&search, tree, &queries[row, 0], &queries[row, 0], NO_LABEL, 0)
            radius, best, entry = INFINITY, 0, next_entry(&search, INFINITY)
            while entry >= 0:
                radius, best = search.bound, entry
                entry = next_entry(&search, radius)
            nearest[row], distance[row] = tree.order[best], to_distance(&tree.metric, radius)
