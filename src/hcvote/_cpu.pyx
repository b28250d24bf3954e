"""CPU detection. A module of its own, since merely importing the AVX2 kernels needs AVX2."""

cdef extern from "vector.h":
    bint cpu_has_avx2()


def has_avx2():
    return cpu_has_avx2()
