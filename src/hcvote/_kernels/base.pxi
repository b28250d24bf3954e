# Vector primitives, helpers on blocks of 16 doubles, and memory that its owner frees.

cimport cython
from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.float cimport DBL_EPSILON, DBL_MAX
from libc.math cimport INFINITY, NAN, fabs, frexp, ldexp, pow, sqrt
from libc.stdint cimport INT32_MAX, int16_t, int32_t, int64_t, uint8_t, uint64_t, uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

import numpy as np

cdef extern from "vector.h" nogil:
    enum:
        LANES  # of a vec: 4 or 8. No result may depend on it.
    ctypedef struct vec:
        pass
    int lowest_bit(uint64_t bits)
    int count_bits(unsigned bits)
    uint64_t bits_of(double x)
    double from_bits(uint64_t bits)
    void prefetch(const void* address)
    vec vload(const double* address)
    vec vgather(const double* values, const int64_t* places)
    void vstore(double* address, vec a)
    vec vsplat(double x)
    vec vadd(vec a, vec b)
    vec vsub(vec a, vec b)
    vec vsub_on_multiplier(vec a, vec b)  # the same bits, for loops that crowd the adders
    vec vmul(vec a, vec b)
    vec vdiv(vec a, vec b)
    vec vmin(vec a, vec b)
    vec vmax(vec a, vec b)
    vec vabs(vec a)
    vec vmax_abs(vec a, vec b)  # vmax(a, vabs(b)), if a is not negative
    vec vsqrt(vec a)
    vec vsqrt_on_multiplier(vec a)  # the same bits, for loops that crowd the divider
    unsigned vless(vec a, vec b)  # a bit for each lane
    unsigned vequal(vec a, vec b)
    vec vif_differ(vec a, vec b, vec yes, vec no)  # NaN differs from nothing
    vec vtag(vec a, int64_t mask, int64_t tag)  # the tag replaces the masked bits of each lane
    double vfirst(vec a)
    double vleast(vec a)
    void vtranspose(vec* rows)

cdef enum:
    BLOCK = 16  # spelled 16 as the step of a range, which Cython needs to see as a literal
    VECS = BLOCK // LANES
    CACHE_LINE = 64
    HUGE_BYTES = 1 << 22  # from which NumPy asks for huge pages, which spare most faults
    GONE = -1  # in place of an index
    BRIEF = 10000  # values: for fewer, handing over the GIL costs more than the work

ctypedef struct Span:
    Py_ssize_t start
    Py_ssize_t stop


cdef inline Py_ssize_t blocks_for(Py_ssize_t count) noexcept nogil:
    return <size_t>(count + BLOCK - 1) // BLOCK


cdef inline Py_ssize_t padded(Py_ssize_t count) noexcept nogil:
    return blocks_for(count) * BLOCK


cdef inline Py_ssize_t vecs_for(Py_ssize_t count) noexcept nogil:
    return <size_t>(count + LANES - 1) // LANES


cdef inline unsigned lanes_of(Py_ssize_t n, Py_ssize_t block) noexcept nogil:
    """A bit for each of n points that lies in this block."""
    return (1U << min(<Py_ssize_t>BLOCK, n - block * BLOCK)) - 1


cdef inline void fill(double* values, Py_ssize_t count, double value) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        values[i] = value


cdef inline void divide(double* values, Py_ssize_t count, double unit) noexcept nogil:
    cdef Py_ssize_t i
    if unit == 2:  # as for the cosine, where a division would double the time
        for i in range(count):
            values[i] *= 0.5
    elif unit != 1:
        for i in range(count):
            values[i] /= unit


cdef inline vec lanewise_min(const vec* x) noexcept nogil:
    """Of a block's vecs."""
    return vmin(x[0], x[1]) if VECS == 2 else vmin(vmin(x[0], x[1]), vmin(x[2], x[3]))


cdef inline vec block_min(const double* block) noexcept nogil:
    cdef vec half = vmin(vload(block), vload(block + LANES))
    return half if VECS == 2 else vmin(half, vmin(vload(block + 8), vload(block + 12)))


cdef inline double block_least(const double* block) noexcept nogil:
    return vleast(block_min(block))


cdef inline vec block_max(const double* block) noexcept nogil:
    cdef vec half = vmax(vload(block), vload(block + LANES))
    return half if VECS == 2 else vmax(half, vmax(vload(block + 8), vload(block + 12)))


cdef inline double vgreatest(vec a) noexcept nogil:
    return -vleast(vsub(vsplat(0), a))


cdef inline double block_greatest(const double* block) noexcept nogil:
    return vgreatest(block_max(block))


cdef inline unsigned block_equal(const double* block, double value) noexcept nogil:
    cdef unsigned bits = 0
    cdef int v
    for v in range(VECS):
        bits |= vequal(vload(block + v * LANES), vsplat(value)) << (v * LANES)
    return bits


cdef inline unsigned block_less(const double* block, const double* limits) noexcept nogil:
    cdef unsigned bits = 0
    cdef int v
    for v in range(VECS):
        bits |= vless(vload(block + v * LANES), vload(limits + v * LANES)) << (v * LANES)
    return bits


cdef inline unsigned block_below(const double* block, double limit) noexcept nogil:
    cdef unsigned bits = 0
    cdef int v
    for v in range(VECS):
        bits |= vless(vload(block + v * LANES), vsplat(limit)) << (v * LANES)
    return bits


cdef void* cells_of(array) except? NULL:
    """The memory of an array that the caller has just made. A typed view takes far longer."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
    PyBuffer_Release(&view)
    return view.buf


cdef inline void* _next_line(void* address) noexcept:
    return <void*>((<uintptr_t>address + CACHE_LINE) & ~<uintptr_t>(CACHE_LINE - 1))


@cython.no_gc
cdef class Owner:
    """Frees what it allocated when it dies, so no error or interrupt can leak."""

    cdef char[CACHE_LINE] _margin  # between the fields of objects that different threads write
    cdef void** newest  # each allocation starts with a link to the one before
    cdef tuple arrays  # the newest large allocation, and those before

    cdef void* allocate(self, size_t n_bytes) except NULL:
        cdef void** header
        if n_bytes >= HUGE_BYTES:
            self.arrays = np.empty(n_bytes + CACHE_LINE, np.uint8), self.arrays
            return _next_line(cells_of(self.arrays[0]))
        header = <void**>malloc(n_bytes + CACHE_LINE)
        if header == NULL:
            raise MemoryError(f"could not allocate {n_bytes:,} bytes")
        header[0] = self.newest
        self.newest = header
        return _next_line(header)

    cdef double* doubles(self, Py_ssize_t count) except NULL:
        return <double*>self.allocate(count * sizeof(double))

    cdef int64_t* integers(self, Py_ssize_t count) except NULL:
        return <int64_t*>self.allocate(count * sizeof(int64_t))

    def __dealloc__(self):
        cdef void** older
        while self.newest != NULL:
            older = <void**>self.newest[0]
            free(self.newest)
            self.newest = older
