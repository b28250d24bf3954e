# Every distance formula, written once: from one query to blocks of 16 points or 16 boxes.
#
# A block holds 16 values of the first column, then 16 of the second, and so on. The lanes are
# different points and each sums its columns in order, so the width of the CPU changes no bit.
# A "power" is a distance before its final root. It orders pairs as the distance does.

cpdef enum Formula:
    CITYBLOCK
    EUCLIDEAN
    SQEUCLIDEAN
    L4
    CHEBYSHEV
    DIVERGENCE  # less its factor 1/sqrt(columns); magnitudes are 0 or within 2**-140 .. 2**140
    GUARDED_DIVERGENCE  # for any magnitudes
    GUARDED_MINKOWSKI  # for any magnitudes and any p; it has no separate root

ctypedef struct Metric:
    Formula formula
    Py_ssize_t columns
    double p

cdef enum Action:
    STORE
    ADD_WEIGHTED
    KEEP_GREATER
    KEEP_LESSER

ctypedef struct Sink:
    double* out  # 16 values a block
    Action action
    bint root
    double weight

ctypedef struct ToPoints:
    const double* query
    const double* blocks

cdef enum:
    SEVERAL = 8 // VECS  # queries, whose eight sums share their loads and hide each other's latency

ctypedef struct SeveralToPoints:
    (const double*)[SEVERAL] queries
    const double* blocks

ctypedef struct ToBoxes:
    const double* query_low
    const double* query_high
    const double* low
    const double* high

ctypedef fused Targets:
    ToPoints
    SeveralToPoints
    ToBoxes

# Tags that make the compiler write one loop for each kind of term.
ctypedef struct Absolute:
    char tag
ctypedef struct Square:
    char tag
ctypedef struct Fourth:
    char tag
ctypedef struct Largest:
    char tag
ctypedef struct Ratio:
    char tag
ctypedef struct GuardedRatio:
    char tag
ctypedef struct GuardedPower:
    char tag

ctypedef fused Term:
    Absolute
    Square
    Fourth
    Largest
    Ratio
    GuardedRatio
    GuardedPower

ctypedef struct Pair:
    vec a
    vec b

cdef extern from *:
    const double SMALLEST "4.9406564584124654e-324"
    const double NEGLIGIBLE "6.2230152778611417e-61"  # 2**-200
    const double ROUNDING_MARGIN "1e-13"


cdef inline Py_ssize_t _place(Py_ssize_t column, int v) noexcept nogil:
    """Within a block. Sum v belongs to query v // VECS."""
    return column * BLOCK + v % VECS * LANES


cdef inline Pair _operands(Targets to, Py_ssize_t base, Py_ssize_t column, int v) noexcept nogil:
    """The coordinates to compare: for boxes, the nearest that the two intervals hold."""
    cdef Py_ssize_t at = base + _place(column, v)
    cdef Pair pair
    if Targets is ToPoints:
        pair.a, pair.b = vsplat(to.query[column]), vload(to.blocks + at)
    elif Targets is SeveralToPoints:
        pair.a, pair.b = vsplat(to.queries[v // VECS][column]), vload(to.blocks + at)
    else:
        pair.a = vsplat(to.query_low[column])
        pair.b = vmin(vmax(pair.a, vload(to.low + at)), vload(to.high + at))
        pair.a = vmin(vmax(pair.b, pair.a), vsplat(to.query_high[column]))
    return pair


cdef inline vec _squared(vec a) noexcept nogil:
    return vmul(a, a)


cdef inline vec _magnitude(Pair pair, double floor) noexcept nogil:
    """|a| + |b|. The floor turns 0/0 into 0, and vanishes beside any other value."""
    return vadd(vmax(vabs(pair.a), vsplat(floor)), vabs(pair.b))


cdef inline vec _two_ratios(Pair x, Pair y) noexcept nogil:
    """Two terms of the divergence for the price of one division."""
    cdef vec x_size = _magnitude(x, NEGLIGIBLE), y_size = _magnitude(y, NEGLIGIBLE)
    return vdiv(
        vadd(_squared(vmul(vsub(x.a, x.b), y_size)), _squared(vmul(vsub(y.a, y.b), x_size))),
        _squared(vmul(x_size, y_size)),
    )


cdef vec _raised(vec base, double p) noexcept nogil:
    cdef double[LANES] lanes
    cdef vec result = base
    cdef int i
    if p == 0.5:
        return vsqrt(base)
    if p == 0.25:
        return vsqrt(vsqrt(base))
    if p <= 16 and p == <int>p:
        for i in range(<int>p - 1):
            result = vmul(result, base)
        return result
    vstore(lanes, base)
    for i in range(LANES):
        lanes[i] = pow(lanes[i], p)
    return vload(lanes)


cdef inline vec _gap(
    Term* term, Targets to, Py_ssize_t base, Py_ssize_t column, int v
) noexcept nogil:
    """The difference of the operands up to its sign, and for a ratio in units of their size."""
    cdef bint balance = Term is Absolute or Term is Largest or (Term is Square and v & 1)
    cdef Pair pair = _operands(to, base, column, v)
    if Term is Ratio:
        return vdiv(vsub(pair.a, pair.b), _magnitude(pair, NEGLIGIBLE))
    elif Term is GuardedRatio:
        return vdiv(vsub(pair.a, pair.b), vmax(_magnitude(pair, 0), vsplat(SMALLEST)))
    elif Targets is ToBoxes:  # in fewer steps than finding the operands takes
        return vmax(vsplat(0), vmax(
            vsub(vload(to.low + base + _place(column, v)), vsplat(to.query_high[column])),
            vsub(vsplat(to.query_low[column]), vload(to.high + base + _place(column, v))),
        ))
    else:
        return vsub_on_multiplier(pair.a, pair.b) if balance else vsub(pair.a, pair.b)


cdef inline vec _add_term(Term* term, vec total, vec gap) noexcept nogil:
    if Term is Absolute:
        return vadd(total, vabs(gap))
    elif Term is Square or Term is Ratio or Term is GuardedRatio:
        return vadd(total, _squared(gap))
    elif Term is Fourth:
        return vadd(total, _squared(_squared(gap)))
    else:
        return vmax_abs(total, gap)


cdef vec _minkowski(
    const Metric* metric, Targets to, Py_ssize_t base, int v, vec largest
) noexcept nogil:
    """Measured in the largest gap, no term can overflow and none that matters can vanish."""
    cdef vec total = vsplat(0), unit = vmax(largest, vsplat(SMALLEST))
    cdef Py_ssize_t column
    cdef vec gap
    for column in range(metric.columns):
        gap = vabs(_gap(<GuardedPower*>NULL, to, base, column, v))
        total = vadd(total, _raised(vdiv(gap, unit), metric.p))
    return vmul(largest, _raised(total, 1 / metric.p))


cdef inline int roots_of(const Metric* metric) noexcept nogil:
    """How many square roots turn a power into the distance."""
    if metric.formula == L4:
        return 2
    return metric.formula in (EUCLIDEAN, DIVERGENCE, GUARDED_DIVERGENCE)


cdef void _sweep(
    Term* term, const Metric* metric, Targets* targets, Py_ssize_t n_blocks, const Sink* sinks
) noexcept nogil:
    """Each query has a sink. They differ only in `out` and `weight`."""
    # Structs come by address: a copy made for the call would stall on their fresh stores.
    cdef Targets to = targets[0]
    cdef Action action = sinks.action
    cdef Py_ssize_t columns = metric.columns, block, column, paired = 0, base
    cdef bint root = sinks.root and roots_of(metric)
    cdef int sums = SEVERAL * VECS if Targets is SeveralToPoints else VECS, v
    cdef vec[SEVERAL * VECS] totals
    cdef vec total
    cdef double* out
    if Term is Ratio:
        paired = columns & ~1
    for block in range(n_blocks):
        base = block * columns * BLOCK
        for v in range(sums):
            totals[v] = vsplat(0)
        for column in range(0, paired, 2):
            for v in range(sums):
                total = _two_ratios(
                    _operands(to, base, column, v), _operands(to, base, column + 1, v)
                )
                totals[v] = vadd(totals[v], total)
        for column in range(paired, columns):
            for v in range(sums):
                totals[v] = _add_term(term, totals[v], _gap(term, to, base, column, v))

        if Term is GuardedPower:
            for v in range(sums):
                totals[v] = _minkowski(metric, to, base, v, totals[v])
        if Targets is ToBoxes and (Term is Ratio or Term is GuardedRatio or Term is GuardedPower):
            # These formulas round without keeping order, so a bound needs a margin. The greatest
            # divergence is exact, and so common that it must still prune.
            for v in range(sums):
                total = vmul(totals[v], vsplat(1 - ROUNDING_MARGIN))
                if Term is not GuardedPower:
                    total = vif_differ(totals[v], vsplat(columns), total, totals[v])
                totals[v] = total
        if root:
            for v in range(sums):
                if Term is Fourth:
                    totals[v] = vsqrt_on_multiplier(vsqrt(totals[v]))
                elif Term is Ratio or v & 1:
                    totals[v] = vsqrt_on_multiplier(totals[v])
                else:
                    totals[v] = vsqrt(totals[v])

        if Targets is ToBoxes or action == STORE:
            for v in range(sums):
                vstore(sinks[v // VECS].out + _place(block, v), totals[v])
        elif action == ADD_WEIGHTED:
            for v in range(sums):
                out = sinks[v // VECS].out + _place(block, v)
                vstore(out, vadd(vload(out), vmul(vsplat(sinks[v // VECS].weight), totals[v])))
        elif action == KEEP_LESSER:
            for v in range(sums):
                out = sinks[v // VECS].out + _place(block, v)
                vstore(out, vmin(vload(out), totals[v]))
        else:
            for v in range(sums):
                out = sinks[v // VECS].out + _place(block, v)
                vstore(out, vmax(vload(out), totals[v]))


cdef inline void sweep_into(
    const Metric* metric, Targets* to, Py_ssize_t n_blocks, const Sink* sinks
) noexcept nogil:
    if metric.formula == EUCLIDEAN or metric.formula == SQEUCLIDEAN:
        _sweep(<Square*>NULL, metric, to, n_blocks, sinks)
    elif metric.formula == CITYBLOCK:
        _sweep(<Absolute*>NULL, metric, to, n_blocks, sinks)
    elif metric.formula == L4:
        _sweep(<Fourth*>NULL, metric, to, n_blocks, sinks)
    elif metric.formula == CHEBYSHEV:
        _sweep(<Largest*>NULL, metric, to, n_blocks, sinks)
    elif metric.formula == DIVERGENCE:
        _sweep(<Ratio*>NULL, metric, to, n_blocks, sinks)
    elif metric.formula == GUARDED_DIVERGENCE:
        _sweep(<GuardedRatio*>NULL, metric, to, n_blocks, sinks)
    else:
        _sweep(<GuardedPower*>NULL, metric, to, n_blocks, sinks)


cdef inline void sweep(
    const Metric* metric, ToPoints to, Py_ssize_t n_blocks, Sink sink
) noexcept nogil:
    sweep_into(metric, &to, n_blocks, &sink)


cdef inline void distances_to(
    const Metric* metric, const double* query, const double* blocks, Py_ssize_t count, double* out
) noexcept nogil:
    sweep(metric, ToPoints(query, blocks), count, Sink(out, STORE, True, 0))


cdef inline void powers_to(
    const Metric* metric, const double* query, const double* blocks, Py_ssize_t count, double* out
) noexcept nogil:
    sweep(metric, ToPoints(query, blocks), count, Sink(out, STORE, False, 0))


cdef inline void bounds_to(const Metric* metric, ToBoxes boxes, double* out) noexcept nogil:
    """For 16 boxes, a power that no pair of points in the box and the query's box falls below."""
    cdef Sink sink = Sink(out, STORE, False, 0)
    sweep_into(metric, &boxes, 1, &sink)


cdef inline double to_distance(const Metric* metric, double power) noexcept nogil:
    cdef int _root
    for _root in range(roots_of(metric)):
        power = sqrt(power)
    return power


cdef inline double power_above(const Metric* metric, double distance) noexcept nogil:
    """The power of a distance, rounded well up."""
    cdef int _root
    for _root in range(roots_of(metric)):
        distance *= distance
    return distance * (1 + ROUNDING_MARGIN)


cdef inline bint is_divergence(const Metric* metric) noexcept nogil:
    return metric.formula == DIVERGENCE or metric.formula == GUARDED_DIVERGENCE


cdef inline bint is_convex(const Metric* metric) noexcept nogil:
    """Whether two centroids are no farther apart than their clusters are on average."""
    return not is_divergence(metric) and (metric.formula != GUARDED_MINKOWSKI or metric.p >= 1)
