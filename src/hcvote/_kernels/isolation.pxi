# How far the leaves of a tree are from the crowd.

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
