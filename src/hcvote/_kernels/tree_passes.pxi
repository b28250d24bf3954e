# Linear passes over a finished tree. A parent always has a higher number than its children.

def write_linkage(const int64_t[:, ::1] nodes, const double[::1] distance, double[:, ::1] out):
    """SciPy's matrix, with the lower child first."""
    cdef Py_ssize_t n = out.shape[0] + 1, node, step
    with nogil:
        for step in range(n - 1):
            out[step, 0], out[step, 1] = -1, -1
            out[step, 2], out[step, 3] = distance[n + step], nodes[2, n + step]
        for node in range(2 * n - 2):
            step = nodes[0, node] - n
            out[step, 0], out[step, 1] = out[step, 1], node


def label_clusters(const int64_t[::1] parent, Py_ssize_t n_clusters, int64_t[::1] labels):
    """Undo the last merges. Clusters are numbered in the order of their first leaves."""
    cdef Py_ssize_t size = parent.shape[0], first_undone = size - n_clusters + 1, node, count = 0
    cdef Owner memory = Owner()
    cdef int64_t* top = memory.integers(size)
    cdef int64_t* number = memory.integers(size)
    with nogil:
        for node in range(first_undone - 1, -1, -1):
            number[node] = -1
            top[node] = top[parent[node]] if 0 <= parent[node] < first_undone else node
        for node in range(labels.shape[0]):
            if number[top[node]] < 0:
                number[top[node]], count = count, count + 1
            labels[node] = number[top[node]]


def fill_centers(const int64_t[:, ::1] nodes, double[:, ::1] centers):
    """Given the leaves' rows and zeros above them, fill in each node's mean."""
    cdef Py_ssize_t node, parent, column
    cdef double share
    with nogil:
        for node in range(nodes.shape[1] - 1):
            parent = nodes[0, node]
            share = nodes[2, node] / <double>nodes[2, parent]
            for column in range(centers.shape[1]):
                centers[parent, column] += share * centers[node, column]
