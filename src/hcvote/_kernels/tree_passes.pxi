# Linear passes over a finished tree. A parent always has a higher number than its children.

ctypedef struct Claim:  # to be picked; the fields are in order of precedence
    double lateness
    double joined_at
    int64_t width
    int64_t lowest_leaf


cdef inline bint _outranks(const Claim* a, const Claim* b) noexcept nogil:
    if a.lateness != b.lateness:
        return a.lateness > b.lateness
    if a.joined_at != b.joined_at:
        return a.joined_at > b.joined_at
    if a.width != b.width:
        return a.width > b.width
    return a.lowest_leaf < b.lowest_leaf


cdef void _replace_weakest(const Claim** heap, Py_ssize_t size, const Claim* claim) noexcept nogil:
    cdef Py_ssize_t at = 0, child = 1
    while child < size:
        child += child + 1 < size and _outranks(heap[child], heap[child + 1])
        if not _outranks(claim, heap[child]):
            break
        heap[at], at, child = heap[child], child, 2 * child + 1
    heap[at] = claim


def cast_ballot(
    const int64_t[:, ::1] nodes, const double[::1] distance, Py_ssize_t picks,
    uint8_t[::1] ballot, double[::1] lateness,
):
    """Mark the leaves under the picked nodes, and give each the greatest lateness above it.

    A node is passed over exactly when one above it outranks it. So the picks are the best of the
    nodes that lead their own way to the root, and a leaf is marked if its leader is among them.
    """
    cdef Py_ssize_t size = nodes.shape[1], root = size - 1, node, parent
    cdef Owner memory = Owner()
    cdef Claim* claims = <Claim*>memory.allocate(size * sizeof(Claim))
    cdef const Claim** leaders = <const Claim**>memory.allocate(size * sizeof(Claim*))
    cdef const Claim** heap = <const Claim**>memory.allocate(picks * sizeof(Claim*))
    cdef double* greatest = memory.doubles(size)
    cdef Claim nobody = Claim(0, INFINITY, 0, 0)  # outranks every node whose lateness is 0
    cdef Claim* claim
    with nogil:
        for node in range(size):
            claims[node].lowest_leaf = node
        for node in range(root):
            claim = claims + nodes[0, node]
            claim.lowest_leaf = min(claim.lowest_leaf, claims[node].lowest_leaf)
        for node in range(picks):
            heap[node] = &nobody
        leaders[root], greatest[root] = &nobody, 0
        for node in range(root - 1, -1, -1):
            claim, parent = claims + node, nodes[0, node]
            claim.width, claim.joined_at = nodes[2, node], distance[parent]
            claim.lateness = (nodes[1, parent] - nodes[1, node]) / <double>claim.width
            leaders[node], greatest[node] = leaders[parent], max(greatest[parent], claim.lateness)
            # A node that is already out of the running need not be recorded as a leader.
            if (
                _outranks(claim, heap[0]) and 2 * claim.width < nodes[2, root]
                and _outranks(claim, leaders[parent])
            ):
                leaders[node] = claim
                _replace_weakest(heap, picks, claim)
        for node in range(ballot.shape[0]):
            ballot[node] = leaders[node] != &nobody and not _outranks(heap[0], leaders[node])
            lateness[node] = greatest[node]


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
