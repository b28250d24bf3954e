"""The same kernels, compiled for AVX2."""

include "_core.pyx"
