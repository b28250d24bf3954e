# What the algorithms share that take items from a pool in an order of their own.

cdef class Pooled(Algorithm):
    cdef Source source
    cdef Merges merges
    cdef Pool pool
    cdef double* minima

    cdef void start(self, Source source) except *:
        self.source, self.pool, self.left = source, source.full_pool(self), source.n - 1
        self.minima = self.doubles(blocks_for(source.n) * LANES)
