# Sweeps of many queries over the same blocks, made several at a time and in the order given.

ctypedef struct Sweeps:
    const Metric* metric
    Py_ssize_t n_blocks
    Py_ssize_t n_waiting
    SeveralToPoints to
    Sink[SEVERAL] sinks


cdef inline void start_sweeps(
    Sweeps* sweeps, const Metric* metric, const double* blocks, Py_ssize_t n_blocks
) noexcept nogil:
    sweeps.metric, sweeps.to.blocks, sweeps.n_blocks, sweeps.n_waiting = metric, blocks, n_blocks, 0


cdef inline void add_sweep(Sweeps* sweeps, const double* query, Sink sink) noexcept nogil:
    """All sinks must have the same action and root."""
    sweeps.to.queries[sweeps.n_waiting], sweeps.sinks[sweeps.n_waiting] = query, sink
    sweeps.n_waiting += 1
    if sweeps.n_waiting == SEVERAL:
        sweep_into(sweeps.metric, &sweeps.to, sweeps.n_blocks, sweeps.sinks)
        sweeps.n_waiting = 0


cdef inline void finish_sweeps(Sweeps* sweeps) noexcept nogil:
    cdef ToPoints to
    cdef Py_ssize_t i
    for i in range(sweeps.n_waiting):
        to = ToPoints(sweeps.to.queries[i], sweeps.to.blocks)
        sweep_into(sweeps.metric, &to, sweeps.n_blocks, sweeps.sinks + i)
    sweeps.n_waiting = 0
