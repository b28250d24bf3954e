"""CPU detection. A module of its own, since merely importing the AVX2 kernels needs AVX2."""

cdef extern from "vector.h":
    int cpu_level()


def level():
    """0 for the baseline, 1 for AVX2 and 2 for AVX-512."""
    return cpu_level()
