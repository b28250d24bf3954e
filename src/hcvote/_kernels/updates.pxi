# How each linkage finds the distance from a merged cluster.
#
# For Ward's linkage a row holds squared distances between centroids, whose update does not depend
# on the row's own cluster. The widths come in when the row is searched. The chain has no updates
# to replay, and searches three times for each merge, so it keeps the widths in the entries.

ctypedef struct Update:
    double share  # of the dropped cluster in the mean
    double offset  # Ward's


cdef inline Update update_for(
    Linkage linkage, double kept_width, double dropped_width, double between
) noexcept nogil:
    cdef double width = kept_width + dropped_width
    cdef double share = 0.5 if linkage == WEIGHTED else dropped_width / width
    return Update(share, share * (kept_width / width) * between if linkage == WARD else 0)


cdef inline vec combined(Linkage linkage, Update update, vec x, vec y) noexcept nogil:
    """The distance from a merged cluster, given those from its kept and its dropped part."""
    if linkage == SINGLE:
        return vmin(x, y)
    if linkage == COMPLETE:
        return vmax(x, y)
    # In this form the mean of equal values is that value, so a merge brings nothing nearer.
    x = vadd(x, vmul(vsplat(update.share), vsub_on_multiplier(y, x)))
    return vsub(x, vsplat(update.offset)) if linkage == WARD else x


cdef inline double _combine_as(
    Linkage linkage, Update update, const double* kept, const double* dropped, double* out,
    Span span,
) noexcept nogil:
    cdef vec[VECS] least
    cdef vec x
    cdef Py_ssize_t first, i
    cdef int v
    for v in range(VECS):
        least[v] = vsplat(INFINITY)
    for first in range(span.start, span.stop, 16):
        for v in range(VECS):
            i = first + v * LANES
            x = combined(linkage, update, vload(kept + i), vload(dropped + i))
            vstore(out + i, x)
            least[v] = vmin(least[v], x)
    return vleast(lanewise_min(least))


cdef inline double combine(
    Linkage linkage, Update update, const double* kept, const double* dropped, double* out,
    Span span,
) noexcept nogil:
    """Write whole blocks of a merged cluster's row, and return their least entry."""
    if linkage == SINGLE:  # a constant in each call makes the compiler write a loop for it
        return _combine_as(SINGLE, update, kept, dropped, out, span)
    if linkage == COMPLETE:
        return _combine_as(COMPLETE, update, kept, dropped, out, span)
    if linkage == WARD:
        return _combine_as(WARD, update, kept, dropped, out, span)
    return _combine_as(AVERAGE, update, kept, dropped, out, span)


cdef inline double* ward_costs(
    const double* row, const double* inverse_widths, double own, Span span, double* out
) noexcept nogil:
    """What Ward's linkage compares: half the squares of its distances."""
    cdef Py_ssize_t v, i
    for v in range(vecs_for(span.stop - span.start)):
        i = span.start + v * LANES
        vstore(out + i, vdiv(vload(row + i), vadd(vload(inverse_widths + i), vsplat(own))))
    return out


cdef inline double ward_weight(double width, double other) noexcept nogil:
    """What turns the squared distance between two centroids into that of Ward's linkage."""
    return 2 * width * other / (width + other)


cdef inline void weigh_squares(
    double* row, const double* widths, double own, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        row[i] *= ward_weight(own, widths[i])


cdef inline void combine_weighed(
    double* kept, const double* dropped, const double* widths, Py_ssize_t a, Py_ssize_t b,
    Py_ssize_t count,
) noexcept nogil:
    """`combine` for rows from `weigh_squares`. Their own clusters lie at a and b."""
    cdef vec between = vsplat(kept[b]), own = vsplat(widths[b])
    cdef vec both = vsplat(widths[a] + widths[b]), x, other, unit, toward
    cdef Py_ssize_t v, i
    for v in range(vecs_for(count)):
        i = v * LANES
        x, other = vload(kept + i), vload(widths + i)
        unit = vdiv(vsplat(1), vadd(both, other))
        toward = vmul(vmul(vadd(own, other), unit), vsub(vload(dropped + i), x))
        vstore(kept + i, vadd(x, vadd(toward, vmul(vmul(other, unit), vsub(x, between)))))


cdef inline double ward_distance(double cost, Form form) noexcept nogil:
    return sqrt(2 * max(cost, 0)) / (form.scale if form.scale else 1)
