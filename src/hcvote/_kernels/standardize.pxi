# z-scores that no offset or unit can spoil.

from libc.math cimport frexp, ldexp


def standardize(const double[:, ::1] samples, double[:, ::1] z):
    """Write each sample's (x - mean) / SD, with divisor n - 1; 0 for a constant sample."""
    cdef Py_ssize_t sample
    with nogil:
        for sample in range(samples.shape[0]):
            standardize_sample(&samples[sample, 0], samples.shape[1], &z[sample, 0])


cdef void standardize_sample(const double* x, Py_ssize_t n, double* z) noexcept nogil:
    cdef double scale = 1, peak = 0, total, squares, shift, mean, factor
    cdef int exponent
    cdef Py_ssize_t i
    total, squares = shifted_sums(x, n, scale, x[0])
    if not 1e-240 < squares < 1e240:
        for i in range(n):
            peak = max(peak, fabs(x[i]))
        frexp(peak, &exponent)
        scale = ldexp(1, min(-exponent, 1000))
        total, squares = shifted_sums(x, n, scale, x[0] * scale)
    # The mean is rounded, so the second pass also finds what is left of it.
    shift = x[0] * scale + total / n
    total, squares = shifted_sums(x, n, scale, shift)
    mean = total / n
    squares -= total * mean
    factor = sqrt((n - 1) / squares) if squares > 0 else 0
    for i in range(n):
        z[i] = (x[i] * scale - shift - mean) * factor


cdef inline (double, double) shifted_sums(
    const double* x, Py_ssize_t n, double scale, double shift
) noexcept nogil:
    """The sum of x * scale - shift, and of its squares, in four strands on every CPU."""
    cdef double[4] totals, squares
    cdef double offset
    cdef Py_ssize_t i, k
    fill(totals, 4, 0)
    fill(squares, 4, 0)
    for i in range(n // 4):
        for k in range(4):
            offset = x[4 * i + k] * scale - shift
            totals[k] += offset
            squares[k] += offset * offset
    for i in range(n - n % 4, n):
        offset = x[i] * scale - shift
        totals[0] += offset
        squares[0] += offset * offset
    return (
        totals[0] + totals[1] + totals[2] + totals[3],
        squares[0] + squares[1] + squares[2] + squares[3],
    )
