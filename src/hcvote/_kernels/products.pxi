# Sums of products of small whole numbers. BLAS would start threads of its own, whatever the call
# allows, and they would go on spinning beside ours.

cdef enum:
    EXACT_RUN = 1024  # products of up to 2**20, whose sum fits 32 bits; also a literal step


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


def multiply_rows(
    const int16_t[:, ::1] rows, double[:, ::1] out, Py_ssize_t start, Py_ssize_t stop
):
    """Write the products of a range of rows with all from that range on, and their mirror image.

    No value may lie beyond ±1024.
    """
    cdef Py_ssize_t n = rows.shape[0], first, i
    cdef (const int16_t*)[4] others
    cdef double[4] totals
    cdef int k
    with nogil:
        for first in range(start, n, 4):
            for k in range(4):
                others[k] = &rows[min(first + k, n - 1), 0]
            for i in range(start, min(stop, n)):
                _four_products(&rows[i, 0], others, rows.shape[1], totals)
                for k in range(min(4, n - first)):
                    out[i, first + k] = out[first + k, i] = totals[k]
