# Algorithms that take items one after another.

cdef class Algorithm(Owner):
    cdef readonly Py_ssize_t left  # items

    cdef void run(self, Py_ssize_t items) noexcept nogil:
        pass

    def advance(self, Py_ssize_t items):
        """Take at least this many items, or all that are left."""
        with nogil:
            self.run(items)
