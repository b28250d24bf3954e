# The paper's vote on finished trees. A parent always has a higher number than its children.

ctypedef struct Claim:  # to be picked; in order of precedence, and last by the node's lowest leaf
    double lateness
    double joined_at
    int64_t width
    int64_t node

ctypedef struct Room:  # by node, but for the heap of the picks
    Claim* claims
    const Claim** leaders
    const Claim** heap
    double* greatest
    int64_t* lowest_leaves
    const int64_t* parents  # NULL once `lowest_leaves` is filled
    Py_ssize_t n


cdef int64_t _lowest_leaf(Room* room, int64_t node) noexcept nogil:
    """Most trees never ask, so the first question does the work."""
    cdef int64_t* lowest = room.lowest_leaves
    cdef Py_ssize_t i
    if node < room.n:
        return node
    if room.parents != NULL:
        for i in range(2 * room.n - 1):
            lowest[i] = i
        for i in range(2 * room.n - 2):
            lowest[room.parents[i]] = min(lowest[room.parents[i]], lowest[i])
        room.parents = NULL
    return lowest[node]


cdef inline bint _outranks(Room* room, const Claim* a, const Claim* b) noexcept nogil:
    if a.lateness != b.lateness:
        return a.lateness > b.lateness
    if a.joined_at != b.joined_at:
        return a.joined_at > b.joined_at
    if a.width != b.width:
        return a.width > b.width
    return a != b and _lowest_leaf(room, a.node) < _lowest_leaf(room, b.node)


cdef void _replace_weakest(Room* room, Py_ssize_t size, const Claim* claim) noexcept nogil:
    cdef const Claim** heap = room.heap
    cdef Py_ssize_t at = 0, child = 1
    while child < size:
        child += child + 1 < size and _outranks(room, heap[child], heap[child + 1])
        if not _outranks(room, claim, heap[child]):
            break
        heap[at], at, child = heap[child], child, 2 * child + 1
    heap[at] = claim


cdef void _cast_ballot(
    const int64_t* nodes, const double* distance, Py_ssize_t picks, Room* room, uint8_t* ballot,
    double* lateness,
) noexcept nogil:
    """Mark the leaves under the picked nodes, and give each the greatest lateness above it.

    A node is passed over exactly when one above it outranks it. So the picks are the best of the
    nodes that lead their own way to the root, and a leaf is marked if its leader is among them.
    """
    cdef Py_ssize_t n = room.n, root = 2 * n - 2, node, parent
    cdef const int64_t* heights = nodes + root + 1
    cdef const int64_t* widths = heights + root + 1
    cdef const Claim** leaders = room.leaders
    cdef double* greatest = room.greatest
    cdef Claim nobody = Claim(0, INFINITY, 0, 0)  # outranks every node whose lateness is 0
    cdef Claim* claim
    cdef double late, weakest = 0
    for node in range(picks):
        room.heap[node] = &nobody
    room.parents, leaders[root], greatest[root] = nodes, &nobody, 0
    for node in range(root - 1, -1, -1):
        parent = nodes[node]
        late = (heights[parent] - heights[node]) / <double>widths[node]
        leaders[node], greatest[node] = leaders[parent], max(greatest[parent], late)
        # A node that is already out of the running need not be recorded as a leader.
        if late < weakest or 2 * widths[node] >= widths[root]:
            continue
        claim = room.claims + node
        claim[0] = Claim(late, distance[parent], widths[node], node)
        if _outranks(room, claim, room.heap[0]) and _outranks(room, claim, leaders[parent]):
            _replace_weakest(room, picks, claim)
            leaders[node], weakest = claim, room.heap[0].lateness
    for node in range(n):
        ballot[node] = leaders[node] != &nobody and not _outranks(room, room.heap[0], leaders[node])
    memcpy(lateness, greatest, n * sizeof(double))


@cython.final
cdef class BallotBox(Owner):
    """Each voter's ballot, and how late it found each leaf. The trees come first."""

    cdef readonly object ballots, lateness
    cdef uint8_t* _ballots
    cdef double* _lateness
    cdef Py_ssize_t voters, n, picks

    def __init__(self, Py_ssize_t voters, Py_ssize_t leaves, Py_ssize_t picks):
        self.ballots = np.empty((voters, leaves), np.bool_)
        self.lateness = np.empty((voters, leaves))
        self._ballots = <uint8_t*>cells_of(self.ballots)
        self._lateness = <double*>cells_of(self.lateness)
        self.voters, self.n, self.picks = voters, leaves, picks

    cdef Room room(self, Owner memory) except *:
        cdef Py_ssize_t size = 2 * self.n - 1
        return Room(
            <Claim*>memory.allocate(size * sizeof(Claim)),
            <const Claim**>memory.allocate(size * sizeof(Claim*)),
            <const Claim**>memory.allocate(self.picks * sizeof(Claim*)),
            memory.doubles(size), memory.integers(size), NULL, self.n,
        )

    cdef void take(
        self, Py_ssize_t place, const int64_t* nodes, const double* distance, Room room
    ) noexcept nogil:
        _cast_ballot(
            nodes, distance, self.picks, &room, self._ballots + place * self.n,
            self._lateness + place * self.n,
        )

    def cast(self, places, trees):
        """Take each `Tree`'s ballot. Threads may fill different places at once."""
        cdef Owner memory = Owner()
        cdef Room room = self.room(memory)
        cdef Py_ssize_t place
        cdef const int64_t[:, ::1] nodes
        cdef const double[::1] distance
        for place, tree in zip(places, trees):
            nodes, distance = tree._nodes, tree._distance
            with nogil:
                self.take(place, &nodes[0, 0], &distance[0], room)

    def scores(self):
        """Each leaf's votes, plus a fraction that grows with its mean lateness."""
        scores = np.empty(self.n)
        cdef Py_ssize_t n = self.n, voter, leaf
        cdef double* totals = <double*>cells_of(scores)
        cdef double* votes = self.doubles(n)
        cdef const uint8_t* ballots = self._ballots
        cdef const double* lateness = self._lateness
        cdef double mean
        fill(totals, n, 0)
        fill(votes, n, 0)
        for voter in range(self.voters):
            for leaf in range(n):
                totals[leaf] += lateness[voter * n + leaf]
                votes[leaf] += ballots[voter * n + leaf]
        for leaf in range(n):
            mean = totals[leaf] / self.voters
            totals[leaf] = votes[leaf] + mean / (1 + mean)
        return scores
