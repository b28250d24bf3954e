# Rows rounded to 16-bit integers, whose products rule out most pairs at an eighth of the cost.
#
# Measured from a common centre, a row x becomes x', a multiple of |x| / 32767 in each column. So
# |x - x'| <= e|x|, with e = sqrt(columns) / 65534. Sums of integer products are exact, and stay
# below 2**31. Let D = |x - y| and D' = |x' - y'|. As |y| <= |x| + D,
#
#     |D - D'| <= e (2|x| + D).
#
# Rounding in doubles moves D' by less than 1e-7 (|x| + |y|), which a slightly larger e covers.
#
# Short rows of whole numbers, such as flags and counts, are not rounded at all. Then D' is D to the
# last bit, and their many ties need no second look.

cdef extern from "vector.h" nogil:
    ctypedef struct ivec:  # 2 * LANES sums of 32 bits, or as many pairs of 16
        pass
    ivec izero()
    ivec iload(const int16_t* pairs)
    ivec iadd_products(ivec sums, ivec pairs, const int16_t* pair)
    vec ilower(ivec sums)
    vec iupper(ivec sums)

cdef extern from *:
    const double UNSKETCHED "1e-145"  # a shorter row counts as 0, since its squares may vanish

cdef enum:
    STEPS = 32767
    CENTRE_SAMPLE = 9
    IVECS = VECS // 2  # in a block
    TOGETHER = 2 * LANES // IVECS  # queries in one pass, whose sums take half of the registers


@cython.final
cdef class Sketch(Owner):
    """The points of a Euclidean k-d tree, leaf by leaf. Sketches to compare share one centre."""

    cdef Py_ssize_t pairs  # of columns
    cdef int16_t* codes  # a block holds two columns of the first point, of the second, and so on
    cdef double* steps
    cdef double* squares  # |x'|**2
    cdef double* centre
    cdef double error
    cdef bint exact

    def __init__(self, KdTree tree, Sketch beside=None):
        cdef Py_ssize_t columns = tree.metric.columns, size = padded(tree.n), leaf
        self.pairs = (columns + 1) // 2
        self.codes = <int16_t*>self.allocate(size * self.pairs * 2 * sizeof(int16_t))
        self.steps, self.squares = self.doubles(size), self.doubles(size)
        self.centre = self.doubles(columns)
        with nogil:
            if beside is None:
                self._find_centre(tree)
            else:
                memcpy(self.centre, beside.centre, columns * sizeof(double))
            self.exact = (beside is None or beside.exact) and self._needs_no_rounding(tree)
            self.error = 1e-6 + (0 if self.exact else sqrt(columns) / (2 * STEPS))
            for leaf in range(blocks_for(tree.n)):
                self._round(&tree.metric, tree.levels[0].low + leaf * BLOCK * columns, leaf)

    cdef void _find_centre(self, KdTree tree) noexcept nogil:
        """In each column, the median of three medians of three rows."""
        cdef const double* rows[CENTRE_SAMPLE]
        cdef Py_ssize_t column, i
        for i in range(CENTRE_SAMPLE):
            rows[i] = tree.points.row(tree.order[(2 * i + 1) * tree.n // (2 * CENTRE_SAMPLE)])
        for column in range(tree.metric.columns):
            self.centre[column] = middle_of(
                middle_of(rows[0][column], rows[3][column], rows[6][column]),
                middle_of(rows[1][column], rows[4][column], rows[7][column]),
                middle_of(rows[2][column], rows[5][column], rows[8][column]),
            )

    cdef bint _needs_no_rounding(self, KdTree tree) noexcept nogil:
        cdef Py_ssize_t size = BLOCK * tree.metric.columns, leaf, i
        cdef const double* block
        cdef double[BLOCK] squares
        cdef Py_ssize_t whole
        for leaf in range(blocks_for(tree.n)):
            block, whole = tree.levels[0].low + leaf * size, 0
            for i in range(size):
                whole += block[i] == rint(block[i])
            powers_to(&tree.metric, self.centre, block, 1, squares)
            if whole < size or block_greatest(squares) > STEPS * STEPS:
                return False
        return True

    cdef void _round(
        self, const Metric* metric, const double* block, Py_ssize_t leaf
    ) noexcept nogil:
        cdef int16_t* codes = self.codes + leaf * self.pairs * 2 * BLOCK
        cdef double* steps = self.steps + leaf * BLOCK
        cdef double[BLOCK] scales
        cdef int32_t[BLOCK] squares
        cdef int32_t[2][BLOCK] rounded
        cdef Py_ssize_t pair, half, column, i
        cdef double centre
        powers_to(metric, self.centre, block, 1, steps)
        for i in range(BLOCK):
            steps[i] = 1 if self.exact else sqrt(steps[i]) / STEPS
            scales[i], squares[i] = 1 / steps[i] if steps[i] * STEPS > UNSKETCHED else 0, 0
        for pair in range(self.pairs):
            for half in range(2):
                column = 2 * pair + half
                if column == metric.columns:
                    memset(rounded[1], 0, sizeof(rounded[1]))
                    break
                centre = self.centre[column]
                for i in range(BLOCK):  # the cast rounds down, as its operand is positive
                    rounded[half][i] = <int32_t>(
                        (block[column * BLOCK + i] - centre) * scales[i] + (STEPS + 1.5)
                    ) - (STEPS + 1)
            for i in range(BLOCK):
                codes[2 * i], codes[2 * i + 1] = rounded[0][i], rounded[1][i]
                squares[i] += rounded[0][i] * rounded[0][i] + rounded[1][i] * rounded[1][i]
            codes += 2 * BLOCK
        for i in range(BLOCK):
            self.squares[leaf * BLOCK + i] = squares[i] * steps[i] * steps[i]

    cdef inline double gain(self) noexcept nogil:
        """Either of D and D' is at most `gain` times the other, plus the query's `slack`."""
        return 1 / (1 - self.error)

    cdef inline double slack(self, Py_ssize_t entry) noexcept nogil:
        return (2 * self.error * STEPS * self.steps[entry] + 4 * UNSKETCHED) * self.gain()

    cdef unsigned estimate(
        self, Py_ssize_t leaf, Sketch to, Py_ssize_t other, Py_ssize_t following,
        const double* radii, double* out,
    ) noexcept nogil:
        """D'**2 from each point of a leaf to 16 others. Returns who has one below its radius.

        Meanwhile it fetches the leaf `following`, a part in each pass.
        """
        cdef Py_ssize_t pairs = self.pairs, pair, turn, first
        cdef const int16_t* own = self.codes + leaf * pairs * 2 * BLOCK
        cdef const int16_t* theirs = to.codes + other * pairs * 2 * BLOCK
        cdef const double* steps = to.steps + other * BLOCK
        cdef const double* squares = to.squares + other * BLOCK
        cdef const double* own_steps = self.steps + leaf * BLOCK
        cdef const double* own_squares = self.squares + leaf * BLOCK
        cdef const int16_t* ahead = to.codes + following * pairs * 2 * BLOCK
        cdef ivec[TOGETHER][IVECS] sums
        cdef ivec[IVECS] codes
        cdef vec[VECS] powers
        cdef vec factor, square, least
        cdef unsigned near = 0
        cdef int i, v
        for turn in range(BLOCK // TOGETHER):
            first = turn * TOGETHER
            for i in range(TOGETHER):
                for v in range(IVECS):
                    sums[i][v] = izero()
            for pair in range(pairs):
                prefetch(ahead)
                ahead += 2 * TOGETHER
                for v in range(IVECS):
                    codes[v] = iload(theirs + pair * 2 * BLOCK + v * 4 * LANES)
                for i in range(TOGETHER):
                    for v in range(IVECS):
                        sums[i][v] = iadd_products(
                            sums[i][v], codes[v], own + 2 * (pair * BLOCK + first + i)
                        )
            for i in range(TOGETHER):
                for v in range(IVECS):
                    powers[2 * v], powers[2 * v + 1] = ilower(sums[i][v]), iupper(sums[i][v])
                factor, square = vsplat(2 * own_steps[first + i]), vsplat(own_squares[first + i])
                for v in range(VECS):
                    powers[v] = vsub(
                        vadd(square, vload(squares + v * LANES)),
                        vmul(vmul(powers[v], factor), vload(steps + v * LANES)),
                    )
                    vstore(out + (first + i) * BLOCK + v * LANES, powers[v])
                least = lanewise_min(powers)
                near |= <unsigned>(vless(least, vsplat(radii[first + i])) != 0) << (first + i)
        return near
