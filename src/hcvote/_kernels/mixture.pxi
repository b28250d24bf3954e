# EM for a mixture of two normal distributions.

from libc.math cimport exp, log


cdef struct Mixture:
    double fraction
    double mean0
    double mean1
    double sd0
    double sd1
    double log_likelihood  # less the term in 2 pi


def improve_mixtures(
    const double[:, ::1] samples, double[:, ::1] fits, bint own_means, bint own_sds, double floor,
    int steps,
):
    """Improve each sample's `Mixture` by up to `steps` EM steps. Return whether all converged."""
    cdef Py_ssize_t sample, n = samples.shape[1]
    cdef Mixture* fit
    cdef bint all_converged = True
    cdef int _
    with nogil:
        for sample in range(samples.shape[0]):
            fit = <Mixture*>&fits[sample, 0]
            for _ in range(steps):
                if em_step(&samples[sample, 0], n, fit, own_means, own_sds, floor):
                    break
            else:
                all_converged = False
            fit.log_likelihood = mixture_likelihood(&samples[sample, 0], n, fit)
    return all_converged


cdef bint em_step(
    const double* x, Py_ssize_t n, Mixture* fit, bint own_means, bint own_sds, double floor
) noexcept nogil:
    # Moments are taken about each component's own mean, which a distant one would cancel.
    cdef Mixture old = fit[0]
    cdef double prior = log(old.fraction * old.sd0 / ((1 - old.fraction) * old.sd1))
    cdef double half0 = 0.5 / (old.sd0 * old.sd0), half1 = 0.5 / (old.sd1 * old.sd1)
    cdef double n0 = 1e-100, n1 = 1e-100, sum0 = 0, sum1 = 0, squares0 = 0, squares1 = 0
    cdef double d0, d1, odds, w0, w1, move0, move1, variance0, variance1
    cdef Py_ssize_t i
    for i in range(n):
        d0, d1 = x[i] - old.mean0, x[i] - old.mean1
        odds = exp(max(-700.0, min(700.0, prior + half0 * d0 * d0 - half1 * d1 * d1)))
        w0 = 1 / (1 + odds)
        w1 = odds * w0
        n0 += w0
        n1 += w1
        sum0 += w0 * d0
        sum1 += w1 * d1
        squares0 += w0 * d0 * d0
        squares1 += w1 * d1 * d1

    move0, move1 = sum0 / n0, sum1 / n1
    if not own_means:
        move0 = move1 = (half0 * sum0 + half1 * sum1) / (half0 * n0 + half1 * n1)
    squares0 += move0 * (n0 * move0 - 2 * sum0)
    squares1 += move1 * (n1 * move1 - 2 * sum1)
    variance0, variance1 = squares0 / n0, squares1 / n1
    if not own_sds or (not own_means and variance1 < variance0):
        variance0 = variance1 = (squares0 + squares1) / n
    fit.fraction = n1 / n
    fit.mean0, fit.mean1 = old.mean0 + move0, old.mean1 + move1
    fit.sd0, fit.sd1 = sqrt(max(variance0, floor * floor)), sqrt(max(variance1, floor * floor))
    if fit.fraction > 0.5 and own_means:
        fit[0] = Mixture(n0 / n, fit.mean1, fit.mean0, fit.sd1, fit.sd0, 0)
    fit.fraction = min(fit.fraction, 0.5)
    return (
        fabs(fit.fraction - old.fraction) + fabs(move0) / fit.sd0 + fabs(move1) / fit.sd1
        + fabs(fit.sd0 / old.sd0 - 1) + fabs(fit.sd1 / old.sd1 - 1)
    ) < 1e-7


cdef double mixture_likelihood(const double* x, Py_ssize_t n, const Mixture* fit) noexcept nogil:
    cdef double weight0 = log((1 - fit.fraction) / fit.sd0), weight1 = log(fit.fraction / fit.sd1)
    cdef double half0 = 0.5 / (fit.sd0 * fit.sd0), half1 = 0.5 / (fit.sd1 * fit.sd1)
    cdef double term0, term1, total = 0, product = 1
    cdef Py_ssize_t i
    for i in range(n):
        term0 = weight0 - half0 * (x[i] - fit.mean0) * (x[i] - fit.mean0)
        term1 = weight1 - half1 * (x[i] - fit.mean1) * (x[i] - fit.mean1)
        total += max(term0, term1)
        product *= 1 + exp(-min(700.0, fabs(term0 - term1)))
        if product > 1e200:  # one logarithm serves hundreds of values
            total += log(product)
            product = 1
    return total + log(product)
