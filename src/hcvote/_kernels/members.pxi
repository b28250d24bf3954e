# The members of a cluster that still matter, in a linked list.

cdef enum:
    THINNED_COLUMNS = 4  # with more, hardly any point lies inside a cluster's corner points
    CORNERS = 16

ctypedef struct Members:
    int64_t first
    int64_t last
    int64_t count


cdef inline void append_members(Members* to, Members others, int64_t* next_member) noexcept nogil:
    next_member[to.last], to.last, to.count = others.first, others.last, to.count + others.count


cdef void drop_inner_members(
    Members* members, int64_t* next_member, const double* rows, Py_ssize_t columns
) noexcept nogil:
    """Forget members that cannot be an end of a farthest pair.

    Take one member towards each corner of the bounding box. If they all lie beyond a point,
    each in its own directions, then from anywhere one of them is at least as far in every
    column, and so under every metric.
    """
    cdef Py_ssize_t column, corner
    cdef double[THINNED_COLUMNS] low, high, offset
    cdef Keyed[CORNERS] outermost
    cdef int64_t member = members.first, following
    cdef const double* row
    cdef double depth
    cdef bint inner
    fill(low, columns, INFINITY)
    fill(high, columns, -INFINITY)
    while member >= 0:
        row, member = rows + member * columns, next_member[member]
        for column in range(columns):
            low[column] = min(low[column], row[column])
            high[column] = max(high[column], row[column])

    member = members.first
    for corner in range(1 << columns):
        outermost[corner] = Keyed(-INFINITY, member)
    while member >= 0:
        row = rows + member * columns
        for column in range(columns):
            depth = high[column] - low[column]
            offset[column] = (row[column] - low[column]) / depth - 0.5 if depth > 0 else 0
        for corner in range(1 << columns):
            depth = 0
            for column in range(columns):
                depth += offset[column] if corner >> column & 1 else -offset[column]
            if depth > outermost[corner].key:
                outermost[corner] = Keyed(depth, member)
        member = next_member[member]

    for corner in range(1 << columns):
        row = rows + outermost[corner].index * columns
        for column in range(columns):
            if corner >> column & 1:
                high[column] = min(high[column], row[column])
            else:
                low[column] = max(low[column], row[column])

    member, members.first, members.count = members.first, -1, 0
    while member >= 0:
        row, following, inner = rows + member * columns, next_member[member], True
        for column in range(columns):
            inner &= low[column] <= row[column] <= high[column]
        for corner in range(1 << columns):
            inner &= member != outermost[corner].index
        if not inner:
            if members.count == 0:
                members.last = member
            next_member[member], members.first = members.first, member
            members.count += 1
        member = following
