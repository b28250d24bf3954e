# Threads for tasks so short that passing the GIL around would take as long as the work.

from cpython.exc cimport PyErr_CheckSignals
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
    SPINS = 3000  # tries of a lock: a little longer than falling asleep and waking up takes

ctypedef struct Helper:
    void* crew
    Py_ssize_t number
    PyThread_type_lock busy  # held until its thread is done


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
    (<Crew>helper.crew).assist(helper.number)
    PyThread_release_lock(helper.busy)


cdef class Crew(Owner):
    """Numbered tasks, on which helpers begin while the caller adds more.

    `dismiss` must follow `recruit` in the same kernel call: in Python, Ctrl-C could come between.
    """

    cdef Py_ssize_t n_added, n_taken, n_helpers
    cdef Helper* helpers
    cdef PyThread_type_lock counting  # guards the counts of tasks
    cdef PyThread_type_lock adding  # held by the caller while `is_adding`
    cdef bint is_adding

    def __cinit__(self):
        self.counting, self.adding, self.is_adding = _held_lock(), _held_lock(), True
        if self.counting == NULL or self.adding == NULL:
            raise MemoryError
        PyThread_release_lock(self.counting)

    cdef void perform(self, Py_ssize_t task, Py_ssize_t worker) noexcept nogil:
        """The caller is worker 0."""

    cdef void recruit(self, Py_ssize_t count) except *:
        """Start this many helpers, or as many as the system gives."""
        cdef Helper* helper
        self.helpers = <Helper*>self.allocate(count * sizeof(Helper))
        while self.n_helpers < count:
            helper = self.helpers + self.n_helpers
            helper[0] = Helper(<void*>self, self.n_helpers + 1, _held_lock())
            if helper.busy == NULL or <long>PyThread_start_new_thread(_assist, helper) == -1:
                _free_lock(helper.busy)
                return
            self.n_helpers += 1

    cdef void add_task(self) noexcept nogil:
        _acquire(self.counting)
        self.n_added += 1
        PyThread_release_lock(self.counting)

    cdef bint take_task(self, Py_ssize_t worker) noexcept nogil:
        """Perform the next task, if there is one."""
        _acquire(self.counting)
        cdef Py_ssize_t task = self.n_taken
        cdef bint found = task < self.n_added
        self.n_taken += found
        PyThread_release_lock(self.counting)
        if found:
            self.perform(task, worker)
        return found

    cdef void assist(self, Py_ssize_t worker) noexcept nogil:
        """Keep up with the caller. If that is slow to add tasks, sleep until it has added all."""
        cdef int misses = 0
        while misses < SPINS and not PyThread_acquire_lock(self.adding, NOWAIT_LOCK):
            misses = 0 if self.take_task(worker) else misses + 1
        if misses == SPINS:
            PyThread_acquire_lock(self.adding, WAIT_LOCK)
        PyThread_release_lock(self.adding)
        while self.take_task(worker):
            pass

    cdef void _stop_adding(self) noexcept nogil:
        if self.is_adding:
            self.is_adding = False
            PyThread_release_lock(self.adding)

    cdef void join_in(self) except *:
        """Work until all tasks are taken."""
        cdef bint found = True
        self._stop_adding()
        while found:
            PyErr_CheckSignals()
            with nogil:
                found = self.take_task(0)

    cdef void dismiss(self) noexcept:
        """Drop the tasks that nobody has taken, and wait for the others."""
        cdef Py_ssize_t i
        with nogil:
            _acquire(self.counting)
            self.n_taken = self.n_added
            PyThread_release_lock(self.counting)
            self._stop_adding()
            for i in range(self.n_helpers):
                _acquire(self.helpers[i].busy)
        for i in range(self.n_helpers):
            _free_lock(self.helpers[i].busy)

    def __dealloc__(self):
        _free_lock(self.counting)
        _free_lock(self.adding)
