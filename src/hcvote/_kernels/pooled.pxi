# What the algorithms share that take items from a pool in an order of their own.

cdef class Pooled(Algorithm):
    cdef Source source  # the first one; `pool` knows the one at hand
    cdef Merges merges
    cdef Pool pool

    cdef void make_room(self, Source source) except *:
        self.source = source
        self.pool.items = self.integers(padded(source.n))
        self.pool.blocks = <double*>self.allocate(source.pool_bytes)

    @cython.final
    cdef inline void measure(self, int64_t item, const Sink* sink) noexcept nogil:
        (<Source>self.pool.source).row_to_pool(item, &self.pool, sink)

    @cython.final
    cdef inline void remove(self, Py_ssize_t place) noexcept nogil:
        (<Source>self.pool.source).take_from(&self.pool, place)

    @cython.final
    cdef inline int64_t leaf(self, int64_t item) noexcept nogil:
        return (<Source>self.pool.source).name(item)
