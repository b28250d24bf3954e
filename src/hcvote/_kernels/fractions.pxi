# Cells as fractions of their column's ordinary range.

from libc.math cimport rint

cdef extern from *:
    const double FARTHEST "1.42724769270596e+45"  # 2**150: fourth powers of distances stay finite

cdef enum:
    ROWS_IN_CACHE = 32


cdef inline double _on_grid(double cell, double grid, double step) noexcept nogil:
    return rint(cell * grid) * step if grid else cell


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
                for i in range(size if exponent < 1 else 0):
                    if cells[i] > 0:
                        cells[i] = _on_grid(pow(cells[i], exponent), grid, step)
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
