/* The vector code that trees_rows.h declares, compiled once for each path. It uses doubles,
 * because the gain of a split is a small difference between large sums. */

#define WIDTH (LANES / 2)
#define doubles ON_PATH(doubles)
#define longs ON_PATH(longs)
typedef double doubles __attribute__((vector_size(4 * LANES), aligned(8), may_alias));
typedef uint64_t longs __attribute__((vector_size(4 * LANES), aligned(8), may_alias));
#define ROW(pointer) (*(doubles *)(pointer))

INLINE doubles ON_PATH(at_least)(doubles x, doubles floor)
{
#if LANES == 16
    return (doubles)_mm512_max_pd(x, floor);
#elif LANES == 8
    return (doubles)_mm256_max_pd(x, floor);
#elif defined(__aarch64__)
    return (doubles)vmaxnmq_f64(x, floor);
#else
    longs above = (longs)(x > floor);
    return (doubles)((above & (longs)x) | (~above & (longs)floor));
#endif
}

/* Return log2(x). Write x = m 2^e, with m within a factor sqrt(2) of 1. Then ln m is 2 atanh((m
 * - 1) / (m + 1)), whose series converges quickly. */
INLINE doubles ON_PATH(log2_of)(doubles x)
{
    const uint64_t one = 0x3ff0000000000000, root_half = 0x3fe6a09e667f3bcd;
    longs biased = ((longs)x + (one - root_half)) >> 52;
    doubles m = (doubles)((longs)x + one - (biased << 52));
    doubles e = (doubles)(biased | 0x4330000000000000) - (0x1p52 + 1023);
    doubles s = (m - 1) / (m + 1), z = s * s, zz = z * z;
    doubles series = (1 + z * (1. / 3))
        + zz * ((1. / 5 + z * (1. / 7)) + zz * ((1. / 9 + z * (1. / 11)) + zz * (1. / 13)));
    return e + s * 2.8853900817779268 * series;
}

INLINE double ON_PATH(total)(doubles x)
{
    double even = x[0], odd = x[1];
    for (int lane = 2; lane < WIDTH; lane += 2)
        even += x[lane], odd += x[lane + 1];
    return even + odd;
}

/* Set out = a + scale * b. */
static TARGET void ON_PATH(combine)(
    double *out, const double *a, double scale, const double *b, ptrdiff_t width)
{
    for (ptrdiff_t i = 0; i < width; i += WIDTH)
        ROW(out + i) = ROW(a + i) + scale * ROW(b + i);
}

/* Write the sum of the `n` rows whose numbers are in `chosen`. `n` must be at least 1. */
static TARGET void ON_PATH(sum)(
    double *out, const double *rows, const int *chosen, ptrdiff_t n, ptrdiff_t width)
{
    const double *so_far = rows + chosen[0] * width;
    ptrdiff_t next = 1;
    for (; next + 3 <= n; next += 3, so_far = out) {
        const double *a = rows + chosen[next] * width, *b = rows + chosen[next + 1] * width;
        const double *c = rows + chosen[next + 2] * width;
        for (ptrdiff_t i = 0; i < width; i += WIDTH)
            ROW(out + i) = (ROW(so_far + i) + ROW(a + i)) + (ROW(b + i) + ROW(c + i));
    }
    for (; next < n; next++, so_far = out)
        ON_PATH(combine)(out, so_far, 1, rows + chosen[next] * width, width);
    if (n == 1)
        memcpy(out, so_far, width * sizeof *out);
}

/* Load a vector from `row` at `place`. Unless `less` is NULL, subtract that row's values. */
INLINE doubles ON_PATH(left_of)(const double *row, const double *less, ptrdiff_t place)
{
    doubles part = ROW(row + place);
    if (less)
        part -= ROW(less + place);
    return part;
}

/* Return a Gaussian block's log likelihood, as partial sums in the lanes. For n frames, it is
 * the sum over the dimensions of -n/2 log2(2 pi e variance). */
INLINE doubles ON_PATH(gaussian_block)(const Layout *layout, const double *floors,
    ptrdiff_t block, double n, const double *row, const double *less)
{
    const ptrdiff_t n_dim = layout->n_dim, sums = layout->head + 2 * block * n_dim;
    /* Dimensions for each logarithm; a longer product could underflow. */
    const ptrdiff_t run = 8 * WIDTH;
    const double *floor = floors + block * n_dim;
    const double per_frame = 1 / n;
    doubles logs = {0};
    for (ptrdiff_t start = 0; start < n_dim; start += run) {
        const ptrdiff_t stop = start + run < n_dim ? start + run : n_dim;
        doubles product = 1 + (doubles){0};
        for (ptrdiff_t d = start; d < stop; d += WIDTH) {
            doubles sum = ON_PATH(left_of)(row, less, sums + d);
            doubles squares = ON_PATH(left_of)(row, less, sums + n_dim + d);
            doubles variance = (squares - sum * sum * per_frame) * per_frame;
            product *= TWO_PI_E * ON_PATH(at_least)(variance, ROW(floor + d));
        }
        logs += ON_PATH(log2_of)(product);
    }
    return -0.5 * n * logs;
}

/* Return a discrete block's log likelihood, as partial sums in the lanes. For n frames, it is
 * the sum of c log2(c / n) over the block's counts c. */
INLINE doubles ON_PATH(discrete_block)(const Layout *layout, const double *floors,
    ptrdiff_t block, double n, const double *row, const double *less)
{
    const double per_frame = 1 / n;
    doubles sum = {0};
    for (ptrdiff_t k = block * layout->n_dim; k < (block + 1) * layout->n_dim; k += WIDTH) {
        doubles count = ON_PATH(left_of)(row, less, layout->head + k);
        sum += count * ON_PATH(log2_of)(ON_PATH(at_least)(count * per_frame, ROW(floors + k)));
    }
    return sum;
}

INLINE doubles ON_PATH(block_fit)(const Layout *layout, const double *floors,
    ptrdiff_t block, const double *row, const double *less)
{
    const double n = less ? row[block] - less[block] : row[block];
    if (!(n > 0))
        return (doubles){0};
    if (layout->is_gaussian)
        return ON_PATH(gaussian_block)(layout, floors, block, n, row, less);
    return ON_PATH(discrete_block)(layout, floors, block, n, row, less);
}

static TARGET double ON_PATH(fit)(
    const Layout *layout, const double *floors, const double *row, const double *whole)
{
    doubles fit = {0};
    for (ptrdiff_t block = 0; block < layout->n_block; block++) {
        doubles both = ON_PATH(block_fit)(layout, floors, block, row, NULL);
        if (whole)
            both += ON_PATH(block_fit)(layout, floors, block, whole, row);
        fit += layout->weights[block] * both;
    }
    return ON_PATH(total)(fit);
}

static const RowFunctions ON_PATH(functions) = {ON_PATH(combine), ON_PATH(sum), ON_PATH(fit)};

#undef WIDTH
#undef doubles
#undef longs
#undef ROW
