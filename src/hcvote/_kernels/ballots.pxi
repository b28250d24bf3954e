# The paper's vote on finished trees. A parent always has a higher number than its children.

ctypedef struct Claim:  # to be picked; the fields are in order of precedence
    double lateness
    double joined_at
    int64_t width
    int64_t lowest_leaf

ctypedef struct Room:  # by node, but for the heap of the picks
    Claim* claims
    const Claim** leaders
    const Claim** heap
    int64_t* lowest_leaves
    double* greatest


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


cdef void _cast_ballot(
    const int64_t[:, ::1] nodes, const double[::1] distance, Py_ssize_t picks, Room room,
    uint8_t* ballot, double* lateness,
) noexcept nogil:
    """Mark the leaves under the picked nodes, and add to each the greatest lateness above it.

    A node is passed over exactly when one above it outranks it. So the picks are the best of the
    nodes that lead their own way to the root, and a leaf is marked if its leader is among them.
    """
    cdef Py_ssize_t root = nodes.shape[1] - 1, n = root // 2 + 1, node, parent
    cdef const int64_t* parents = &nodes[0, 0]
    cdef const int64_t* heights = &nodes[1, 0]
    cdef const int64_t* widths = &nodes[2, 0]
    cdef Claim nobody = Claim(0, INFINITY, 0, 0)  # outranks every node whose lateness is 0
    cdef Claim* claim
    cdef double late
    for node in range(root + 1):
        room.lowest_leaves[node] = node
    for node in range(root):
        parent = parents[node]
        room.lowest_leaves[parent] = min(room.lowest_leaves[parent], room.lowest_leaves[node])
    for node in range(picks):
        room.heap[node] = &nobody
    room.leaders[root], room.greatest[root] = &nobody, 0
    for node in range(root - 1, -1, -1):
        parent = parents[node]
        late = (heights[parent] - heights[node]) / <double>widths[node]
        room.leaders[node] = room.leaders[parent]
        room.greatest[node] = max(room.greatest[parent], late)
        # A node that is already out of the running need not be recorded as a leader.
        if late < room.heap[0].lateness or 2 * widths[node] >= widths[root]:
            continue
        claim = room.claims + node
        claim[0] = Claim(late, distance[parent], widths[node], room.lowest_leaves[node])
        if _outranks(claim, room.heap[0]) and _outranks(claim, room.leaders[parent]):
            room.leaders[node] = claim
            _replace_weakest(room.heap, picks, claim)
    for node in range(n):
        ballot[node] = (
            room.leaders[node] != &nobody and not _outranks(room.heap[0], room.leaders[node])
        )
        lateness[node] += room.greatest[node]


def cast_ballots(trees, places, Py_ssize_t picks, uint8_t[:, ::1] ballots, double[::1] lateness):
    """Write each `Tree`'s ballot at its place, and add up the lateness of each leaf."""
    cdef Py_ssize_t size = 2 * lateness.shape[0] - 1, place
    cdef Owner memory = Owner()
    cdef Room room = Room(
        <Claim*>memory.allocate(size * sizeof(Claim)),
        <const Claim**>memory.allocate(size * sizeof(Claim*)),
        <const Claim**>memory.allocate(picks * sizeof(Claim*)),
        memory.integers(size), memory.doubles(size),
    )
    cdef const int64_t[:, ::1] nodes
    cdef const double[::1] distance
    for tree, place in zip(trees, places):
        nodes, distance = tree._nodes, tree._distance
        with nogil:
            _cast_ballot(nodes, distance, picks, room, &ballots[place, 0], &lateness[0])


def score_ballots(const uint8_t[:, ::1] ballots, const double[::1] lateness):
    """Each leaf's votes, plus a fraction that grows with its mean lateness."""
    scores = np.zeros(ballots.shape[1])
    cdef double[::1] view = scores
    cdef Py_ssize_t voter, leaf
    cdef double mean
    for voter in range(ballots.shape[0]):
        for leaf in range(ballots.shape[1]):
            view[leaf] += ballots[voter, leaf]
    for leaf in range(ballots.shape[1]):
        mean = lateness[leaf] / ballots.shape[0]
        view[leaf] += mean / (1 + mean)
    return scores
