# Threads for tasks so short that passing the GIL around would take as long as the work.

from cpython.pythread cimport (
    NOWAIT_LOCK,
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
    PyThread_start_new_thread,
    PyThread_type_lock,
)

cdef enum:
    SPINS = 10000  # about as long as falling asleep and waking up takes

ctypedef struct Helper:
    void* crew
    Py_ssize_t number
    PyThread_type_lock busy


cdef PyThread_type_lock _held_lock() noexcept:
    cdef PyThread_type_lock lock = PyThread_allocate_lock()
    if lock != NULL:
        PyThread_acquire_lock(lock, WAIT_LOCK)
    return lock


cdef void _free_lock(PyThread_type_lock lock) noexcept:
    if lock != NULL:
        PyThread_free_lock(lock)


cdef inline void _acquire(PyThread_type_lock lock) noexcept nogil:
    cdef int _spin
    for _spin in range(SPINS):
        if PyThread_acquire_lock(lock, NOWAIT_LOCK):
            return
    PyThread_acquire_lock(lock, WAIT_LOCK)


cdef void _assist(void* given) noexcept nogil:
    cdef Helper* helper = <Helper*>given
    (<Crew>helper.crew).work(helper.number)
    _acquire((<Crew>helper.crew).adding)
    PyThread_release_lock((<Crew>helper.crew).adding)
    (<Crew>helper.crew).work(helper.number)
    PyThread_release_lock(helper.busy)


cdef class Crew(Owner):
    """Numbered tasks, added in a `with` block. Helpers begin at once, and the caller at its end."""

    cdef Py_ssize_t threads, n_added, n_taken, n_helpers
    cdef Helper* helpers
    cdef PyThread_type_lock counting, adding

    cdef void perform(self, Py_ssize_t task, Py_ssize_t worker) noexcept nogil:
        """The caller is worker 0."""

    cdef void add(self) noexcept nogil:
        _acquire(self.counting)
        self.n_added += 1
        PyThread_release_lock(self.counting)

    cdef void work(self, Py_ssize_t worker) noexcept nogil:
        cdef Py_ssize_t task
        cdef bint found = True
        while found:
            _acquire(self.counting)
            task, found = self.n_taken, self.n_taken < self.n_added
            self.n_taken += found
            PyThread_release_lock(self.counting)
            if found:
                self.perform(task, worker)

    def __enter__(self):
        """Start the helpers, or as many of them as the system gives."""
        cdef Helper* helper
        self.helpers = <Helper*>self.allocate(self.threads * sizeof(Helper))
        self.counting, self.adding = _held_lock(), _held_lock()
        if self.counting == NULL or self.adding == NULL:
            raise MemoryError
        PyThread_release_lock(self.counting)
        while self.n_helpers + 1 < self.threads:
            helper = self.helpers + self.n_helpers
            helper[0] = Helper(<void*>self, self.n_helpers + 1, _held_lock())
            if helper.busy == NULL or <long>PyThread_start_new_thread(_assist, helper) == -1:
                _free_lock(helper.busy)
                break
            self.n_helpers += 1
        return self

    def __exit__(self, *_error):
        cdef Py_ssize_t i
        PyThread_release_lock(self.adding)
        with nogil:
            self.work(0)
            for i in range(self.n_helpers):
                _acquire(self.helpers[i].busy)
        for i in range(self.n_helpers):
            _free_lock(self.helpers[i].busy)

    def __dealloc__(self):
        _free_lock(self.counting)
        _free_lock(self.adding)
