# The steps of the generalized ESD test.


def peel_extremes(const double[:, ::1] ordered, bint lower, bint upper, double[:, :, ::1] found):
    """Remove each sample's most extreme value again and again, in O(n).

    Only the values that can be reached need to be sorted. `found` gets five planes of samples x
    steps: statistic, mean and SD before the step, and the last low and high value removed.
    """
    cdef Py_ssize_t sample, steps = found.shape[2]
    cdef Owner owner = Owner()
    cdef double* sums = owner.doubles(4 * (steps + 1))
    with nogil:
        for sample in range(ordered.shape[0]):
            peel_sample(
                &ordered[sample, 0], ordered.shape[1], steps, lower, upper, sums,
                &found[0, sample, 0], found.shape[1] * steps,
            )


cdef void peel_sample(
    const double* x, Py_ssize_t n, Py_ssize_t steps, bint lower, bint upper, double* sums,
    double* found, Py_ssize_t plane,
) noexcept nogil:
    # Subtracting a gross outlier from a running sum would leave only rounding. So sums are built
    # outward from a pivot among the values that stay, and rebuilt before it could be removed.
    cdef Py_ssize_t first = 0, last = n - 1, step = 0, reach, left, right, i, _
    cdef double* below = sums
    cdef double* above = sums + 2 * (steps + 1)
    cdef double pivot, offset, total, squares, size, mean, sd, down, up
    cdef double low = -INFINITY, high = INFINITY
    while step < steps:
        reach = min(steps - step, (last - first) // 2)
        pivot = x[(first + last) // 2]
        total = squares = 0
        for i in range(first + reach, last - reach + 1):
            offset = x[i] - pivot
            total += offset
            squares += offset * offset
        below[0], below[1], above[0], above[1] = total, squares, 0, 0
        for i in range(1, reach + 1):
            offset = x[first + reach - i] - pivot
            below[2 * i] = below[2 * i - 2] + offset
            below[2 * i + 1] = below[2 * i - 1] + offset * offset
            offset = x[last - reach + i] - pivot
            above[2 * i] = above[2 * i - 2] + offset
            above[2 * i + 1] = above[2 * i - 1] + offset * offset

        left = right = 2 * reach
        for _ in range(reach):
            size = last - first + 1
            mean = (below[left] + above[right]) / size
            squares = below[left + 1] + above[right + 1] - size * mean * mean
            sd = sqrt(max(squares, 0.0) / (size - 1))
            down, up = mean - (x[first] - pivot), (x[last] - pivot) - mean
            if upper and (up >= down or not lower):
                offset, high = up, x[last]
                last -= 1
                right -= 2
            else:
                offset, low = down, x[first]
                first += 1
                left -= 2
            found[step] = offset / sd if sd > 0 else 0
            found[plane + step] = pivot + mean
            found[2 * plane + step] = sd
            found[3 * plane + step] = low
            found[4 * plane + step] = high
            step += 1
