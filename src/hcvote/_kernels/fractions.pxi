# Cells as fractions of their column's ordinary range.

from libc.math cimport rint

cdef extern from *:
    const double FARTHEST "1.42724769270596e+45"  # 2**150: fourth powers of distances stay finite
    const double LN2 "0.6931471805599453"
    const double ROUNDER "6755399441055744.0"  # 1.5 * 2**52: a sum with it ends in a whole number

cdef enum:
    ROWS_IN_CACHE = 64


cdef inline double _on_grid(double cell, double grid, double step) noexcept nogil:
    return rint(cell * grid) * step if grid else cell


cdef inline double _log2(double x) noexcept nogil:
    """Of a positive, normal number: its exponent, and the series of atanh for the rest."""
    cdef uint64_t exponent = (bits_of(x) + bits_of(1) - bits_of(sqrt(0.5))) >> 52
    cdef double rest = from_bits(bits_of(x) + bits_of(1) - (exponent << 52))
    cdef double ratio = (rest - 1) / (rest + 1), series = 0
    cdef int term
    for term in range(19, 0, -2):
        series = series * (ratio * ratio) + 2 / LN2 / term
    return from_bits(bits_of(ROUNDER) + exponent) - (ROUNDER + 1023) + ratio * series


cdef inline double _exp2(double x) noexcept nogil:
    """For results that are normal numbers."""
    cdef double rounded = x + ROUNDER, rest = (x - (rounded - ROUNDER)) * LN2
    cdef double series = 0, factorial = 479001600
    cdef int term
    for term in range(12, -1, -1):
        series, factorial = series * rest + 1 / factorial, factorial / term
    return from_bits(bits_of(series) + (bits_of(rounded) << 52))


def scale_cells(
    const double[:, ::1] values, const int64_t[:] used, const double[:] origin,
    const double[:] half_range, const double[:] power, double grid, double[:, ::1] out,
):
    """Write each used column as a row of `out`. Positive fractions are raised to `power`.

    Before and after that they are rounded to multiples of 1 / `grid`, a power of two, if not 0.
    """
    cdef Py_ssize_t n = values.shape[0], first = 0, size, column, i, j
    cdef double step = 1 / grid, start, unit, exponent
    cdef double* cells
    cdef double[ROWS_IN_CACHE] roots
    with nogil:
        while first < n:
            size = min(n - first, <Py_ssize_t>ROWS_IN_CACHE)
            for j in range(used.shape[0]):
                cells, column = &out[j, first], used[j]
                start, unit, exponent = origin[j] / 2, half_range[j], power[j]
                for i in range(size):
                    cells[i] = (values[first + i, column] / 2 - start) / unit
                for i in range(size):
                    cells[i] = _on_grid(max(-FARTHEST, min(FARTHEST, cells[i])), grid, step)
                if exponent < 1:  # unlike the C library's pow, these loops take several at once
                    for i in range(size):
                        roots[i] = exponent * _log2(cells[i])
                    for i in range(size):
                        roots[i] = _on_grid(_exp2(roots[i]), grid, step)
                    for i in range(size):
                        cells[i] = roots[i] if cells[i] > NEGLIGIBLE else cells[i]
            first += size


def measure_outside(
    const double[:, ::1] fractions, const double[:] power, const double[:] slack, double[:, ::1] out
):
    """Write how many slacks outside [0, 1] each fraction lies, after `power` if above."""
    cdef Py_ssize_t i, j
    cdef double cell
    with nogil:
        for j in range(fractions.shape[0]):
            for i in range(fractions.shape[1]):
                cell = fractions[j, i]
                if cell > 1:
                    out[j, i] = ((cell if power[j] == 1 else pow(cell, power[j])) - 1) / slack[j]
                else:
                    out[j, i] = -cell / slack[j] if cell < 0 else 0
