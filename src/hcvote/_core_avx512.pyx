"""The same kernels, compiled for AVX-512."""

include "_core.pyx"
