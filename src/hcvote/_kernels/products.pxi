# Sums of products of small whole numbers. BLAS would start threads of its own, whatever the call
# allows, and they would go on spinning beside ours.

cdef enum:
    EXACT_RUN = 1024  # products of up to 2**20, whose sum fits 32 bits


cdef inline void _four_products(
    const int16_t* own, const int16_t** others, Py_ssize_t count, double* totals
) noexcept nogil:
    cdef int32_t[4] sums
    cdef Py_ssize_t first, i
    cdef int k
    fill(totals, 4, 0)
    for first in range(0, count, 1024):
        memset(sums, 0, sizeof(sums))
        for i in range(first, min(first + EXACT_RUN, count)):
            for k in range(4):
                sums[k] += own[i] * others[k][i]
        for k in range(4):
            totals[k] += sums[k]


def fill_products(const int16_t[:, ::1] rows, double[:, ::1] out, Py_ssize_t top):
    """Of rows within ±1024: those of the 16 from `top` with all from there on, and their mirror."""
    cdef Py_ssize_t n = rows.shape[0], first, i
    cdef (const int16_t*)[4] others
    cdef double[4] totals
    cdef int k
    with nogil:
        for first in range(top, n, 4):
            for k in range(4):
                others[k] = &rows[min(first + k, n - 1), 0]
            for i in range(top, min(top + BLOCK, n)):
                _four_products(&rows[i, 0], others, rows.shape[1], totals)
                for k in range(min(4, n - first)):
                    out[i, first + k] = out[first + k, i] = totals[k]
