/* The vector code that mixtures.h declares, compiled once for each path. */

#define ROW (BLOCK / LANES)          /* vectors in a block */
#define N_SUM 8                      /* independent sums that fit in the registers at once */
#define N_PART (LANES == 4 ? 2 : 4)  /* partial sums when only one density is scored */
#define EACH_VECTOR(v) for (int v = 0; v < BLOCK; v += LANES)
/* A floor for scores, so that their exponents fit in an int32. */
#define LOWEST_SCORE (-1e9f)

#include "powers_body.h"

INLINE float ON_PATH(lane_sum)(floats x)
{
#if LANES == 16
    return _mm512_reduce_add_ps(x);
#elif LANES == 8
    __m128 half = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
    return (half[0] + half[2]) + (half[1] + half[3]);
#elif defined(__aarch64__)
    return vaddvq_f32(x);
#else
    return (x[0] + x[2]) + (x[1] + x[3]);
#endif
}

/* Score several diagonal densities together, so that each load of the frames serves them all.
 * NEON has one instruction for b - x a but none for x a - b, and their squares are equal. */
INLINE void ON_PATH(score_group)(int n_density, int n_vector, const float *columns, int n_dim,
                                 const float *factors, int stride, const float *constants,
                                 float *scores)
{
    floats sum[N_SUM];
    for (int k = 0; k < n_density; k++)
        for (int r = 0; r < n_vector; r++)
            sum[k * n_vector + r] = SPLAT(constants[k]);
    for (int d = 0; d < n_dim; d++, columns += BLOCK, factors += 2)
        for (int k = 0; k < n_density; k++)
            for (int r = 0; r < n_vector; r++) {
                const float *pair = factors + (ptrdiff_t)k * stride;
                floats z = pair[1] - AT(columns + r * LANES) * pair[0];
                sum[k * n_vector + r] -= z * z;
            }
    for (int k = 0; k < n_density; k++)
        for (int r = 0; r < n_vector; r++)
            AT(scores + k * BLOCK + r * LANES) = sum[k * n_vector + r];
}

/* Score one diagonal density. Several partial sums keep each addition from waiting for the one
 * before it. */
INLINE void ON_PATH(score_one)(int n_vector, const float *columns, int n_dim, const float *factors,
                               float constant, float *scores)
{
    floats sum[N_PART][ROW] = {{{0}}};
    for (; n_dim >= N_PART; n_dim -= N_PART)
        for (int k = 0; k < N_PART; k++, columns += BLOCK, factors += 2)
            for (int r = 0; r < n_vector; r++) {
                floats z = factors[1] - AT(columns + r * LANES) * factors[0];
                sum[k][r] += z * z;
            }
    for (; n_dim; n_dim--, columns += BLOCK, factors += 2)
        for (int r = 0; r < n_vector; r++) {
            floats z = factors[1] - AT(columns + r * LANES) * factors[0];
            sum[0][r] += z * z;
        }
    for (int r = 0; r < n_vector; r++) {
        for (int k = 1; k < N_PART; k++)
            sum[0][r] += sum[k][r];
        AT(scores + r * LANES) = constant - sum[0][r];
    }
}

/* Score one density that has a full covariance matrix. */
INLINE void ON_PATH(score_full)(int n_vector, const float *columns, int n_dim, const float *factors,
                                float constant, float *scores)
{
    for (int v = 0; v < n_vector * LANES; v += LANES) {
        floats sum = SPLAT(constant);
        const float *row = factors;
        for (int i = 0; i < n_dim; row += i + 2, i++) {
            floats z = SPLAT(-row[i + 1]);
            for (int j = 0; j <= i; j++)
                z += AT(columns + j * BLOCK + v) * row[j];
            sum -= z * z;
        }
        AT(scores + v) = sum;
    }
}

/* Return the top_n-th best score in each lane. Set n_better to the number of better scores. */
INLINE floats ON_PATH(nth_best)(const float *scores, int n_score, int top_n, floats *ranking,
                                ints *n_better)
{
    for (int i = 0; i < top_n; i++)
        ranking[i] = SPLAT(2 * LOWEST_SCORE);
    for (int k = 0; k < n_score; k++) {
        floats score = AT(scores + k * BLOCK);
        for (int i = 0; i < top_n; i++) {
            floats loser = SMALLER(ranking[i], score);
            ranking[i] = LARGER(ranking[i], score);
            score = loser;
        }
    }
    *n_better = (ints){0};
    for (int i = 0; i < top_n; i++)
        *n_better -= ranking[i] > ranking[top_n - 1];
    return ranking[top_n - 1];
}

/* In each lane, keep the top_n best scores and set the others to a very low value. Of equal
 * scores, the earlier ones are kept. */
INLINE void ON_PATH(keep_best)(float *scores, int n_score, int top_n)
{
    ints n_kept;
    floats four[4], any[top_n]; /* top_n is usually 4, and a fixed size stays in registers */
    floats least = top_n == 4 ? ON_PATH(nth_best)(scores, n_score, 4, four, &n_kept)
                              : ON_PATH(nth_best)(scores, n_score, top_n, any, &n_kept);
    for (int k = 0; k < n_score; k++) {
        floats score = AT(scores + k * BLOCK);
        ints tie_won = (score == least) & (n_kept < top_n);
        n_kept -= tie_won;
        AT(scores + k * BLOCK) = SELECT((score > least) | tie_won, score, SPLAT(2 * LOWEST_SCORE));
    }
}

/* Replace a stream's scores by likelihoods relative to the best density, as mixtures.h
 * describes. Write the best score to best_row. */
INLINE void ON_PATH(relate_to_best)(float *scores, int n_used, int top_n, float *best_row)
{
    floats best = SPLAT(LOWEST_SCORE);
    for (int k = 0; k < n_used; k++) {
        floats score = AT(scores + k * BLOCK);
        AT(scores + k * BLOCK) = score = LARGER(score, SPLAT(LOWEST_SCORE)); /* also replaces NaN */
        best = LARGER(best, score);
    }
    AT(best_row) = best;
    if (n_used == 1) {
        AT(scores) = SPLAT(1.f);
        return;
    }
    if (top_n < n_used)
        ON_PATH(keep_best)(scores, n_used, top_n);
    for (int k = 0; k < n_used; k++)
        AT(scores + k * BLOCK) = ON_PATH(power)(AT(scores + k * BLOCK) - best);
}

/* INTERLEAVED(a, b, half) alternates the values of two vectors, within each group of four lanes. It
 * takes the first or the second half of each group. QUADS fills each group of four lanes from
 * another frame: frame 0 of `rows`, then frame 4, and so on. */
#if LANES == 16
#define INTERLEAVED(a, b, half) (half ? _mm512_unpackhi_ps(a, b) : _mm512_unpacklo_ps(a, b))
#define HALF(rows, d) _mm256_loadu2_m128((rows)[4] + d, (rows)[0] + d)
#define QUADS(rows, d) _mm512_insertf32x8(_mm512_castps256_ps512(HALF(rows, d)), HALF(rows + 8, d), 1)
#elif LANES == 8
#define INTERLEAVED(a, b, half) (half ? _mm256_unpackhi_ps(a, b) : _mm256_unpacklo_ps(a, b))
#define QUADS(rows, d) _mm256_loadu2_m128((rows)[4] + d, (rows)[0] + d)
#else
#define INTERLEAVED(a, b, half) (half ? ZIP_HIGH(a, b) : ZIP_LOW(a, b))
#define QUADS(rows, d) AT((rows)[0] + d)
#endif

/* Transpose a block of frames to `columns`, (n_dim, BLOCK), four dimensions at a time. If n_dim is
 * not a multiple of four, the last four overlap those before them. */
static TARGET void ON_PATH(lay_out)(const float *const *rows, int n_dim, float *columns)
{
    if (n_dim < 4) {
        for (int d = 0; d < n_dim; d++)
            for (int t = 0; t < BLOCK; t++)
                columns[d * BLOCK + t] = rows[t][d];
        return;
    }
    EACH_VECTOR(v) {
        const float *own[LANES]; /* a local copy, which need not be reloaded after every store */
        memcpy(own, rows + v, sizeof own);
        for (int next = 0; next < n_dim; next += 4) {
            const int d = next + 4 > n_dim ? n_dim - 4 : next;
            floats quads[4];
            for (int i = 0; i < 4; i++)
                quads[i] = QUADS(own + i, d);
            for (int half = 0; half < 2; half++) {
                const floats even = INTERLEAVED(quads[0], quads[2], half);
                const floats odd = INTERLEAVED(quads[1], quads[3], half);
                AT(columns + (d + 2 * half) * BLOCK + v) = INTERLEAVED(even, odd, 0);
                AT(columns + (d + 2 * half + 1) * BLOCK + v) = INTERLEAVED(even, odd, 1);
            }
        }
    }
}

#undef INTERLEAVED
#undef HALF
#undef QUADS

/* Copy the lanes from `first` up to `end` of a block's row, and set the other lanes to `other`. All
 * BLOCK values at `from` must be readable. */
static TARGET void ON_PATH(copy_lanes)(const float *from, int first, int end, float other, float *to)
{
    static const float numbers[BLOCK] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    EACH_VECTOR(v) {
        const floats lanes = AT(numbers + v);
        AT(to + v) = SELECT((lanes >= (float)first) & (lanes < (float)end), AT(from + v), SPLAT(other));
    }
}

/* Compute a codebook's densities for n_vector vectors of frames. */
INLINE void ON_PATH(evaluate_vectors)(int n_vector, const Mixtures *m, int codebook,
                                      const float *columns, float *densities)
{
    const int n_used = m->n_used[codebook], stride = m->n_factor, most = N_SUM / n_vector;
    for (int f = 0; f < m->n_stream; f++, densities += (m->n_density + 1) * BLOCK) {
        const Stream *s = &m->streams[f];
        const float *x = columns + s->first_dim * BLOCK;
        const float *factors = m->factors + (size_t)codebook * m->n_density * stride + s->first_factor;
        const float *constants = m->constants + ((size_t)codebook * m->n_stream + f) * m->n_density;
        for (int k = 0; k < n_used;) {
            const float *own = factors + (size_t)k * stride;
            float *scores = densities + k * BLOCK;
#define SCORE(n) ON_PATH(score_group)(n, n_vector, x, s->n_dim, own, stride, constants + k, scores), k += n
            if (m->scores_full)
                ON_PATH(score_full)(n_vector, x, s->n_dim, own, constants[k++], scores);
            else if (k + most <= n_used)
                SCORE(most);
            else if (most > 2 && k + most / 2 <= n_used)
                SCORE(most / 2);
            else
                ON_PATH(score_one)(n_vector, x, s->n_dim, own, constants[k++], scores);
#undef SCORE
        }
        for (int v = 0; v < n_vector * LANES; v += LANES)
            ON_PATH(relate_to_best)(densities + v, n_used, m->top_n,
                                    densities + m->n_density * BLOCK + v);
    }
}

/* Compute a codebook's densities for the frames in the mask `frames`. A state lasts only a few
 * frames, so the wanted frames often fit in half a block. Only that half is then computed, and
 * the other densities are left unchanged. */
static TARGET void ON_PATH(evaluate)(const Mixtures *m, int codebook, const float *columns,
                                     unsigned frames, float *densities)
{
#if LANES < 16
    const int first = __builtin_ctz(frames | 1 << BLOCK / 2);
    if (frames >> first < 1 << BLOCK / 2) {
        ON_PATH(evaluate_vectors)(ROW / 2, m, codebook, columns + first, densities + first);
        return;
    }
#endif
    ON_PATH(evaluate_vectors)(ROW, m, codebook, columns, densities);
}

INLINE floats ON_PATH(weighted_sum)(const float *weights, const float *densities, int n_used)
{
    floats sum[4] = {{0}};
    ptrdiff_t k = 0; /* an int would be widened again for each load */
    for (; k + 4 <= n_used; k += 4)
        for (int i = 0; i < 4; i++)
            sum[i] += weights[k + i] * AT(densities + (k + i) * BLOCK);
    for (; k < n_used; k++)
        sum[0] += weights[k] * AT(densities + k * BLOCK);
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

/* Weight a codebook's densities by a senone's mixture weights, to give the senone's scores. */
static TARGET void ON_PATH(mix)(const Mixtures *m, int senone, const float *densities,
                                float *scores)
{
    const int n_used = m->n_used[m->codebook_of[senone]];
    EACH_VECTOR(v) {
        floats score = {0};
        for (int f = 0; f < m->n_stream; f++) {
            const float *own = densities + f * (m->n_density + 1) * BLOCK + v;
            const float *weights = m->weights + ((size_t)senone * m->n_stream + f) * m->n_density;
            score += AT(own + m->n_density * BLOCK);
            if (m->n_density > 1)
                score += ON_PATH(logarithm)(ON_PATH(weighted_sum)(weights, own, n_used));
        }
        AT(scores + v) = LARGER(score, SPLAT(LOWEST_SCORE));
    }
}

/* Convert scores to likelihoods of the form mantissa * 2^exponent. The search multiplies
 * likelihoods, and they are too small for a float. */
static TARGET void ON_PATH(split)(const float *scores, float *mantissas, int32_t *exponents)
{
    EACH_VECTOR(v)
        AT(mantissas + v) = ON_PATH(split_power)(AT(scores + v), (ints *)(exponents + v));
}

#include "moments_body.h"

/* Do 12 * BLOCK independent multiply-adds in each round, to measure the core's peak speed. */
static TARGET float ON_PATH(multiply_adds)(long n_round)
{
    floats sum[12], factor = SPLAT(1.f / (float)(n_round + 2));
    for (int i = 0; i < 12; i++)
        sum[i] = SPLAT((float)i);
    for (long round = 0; round < n_round * ROW; round++)
        for (int i = 0; i < 12; i++)
            sum[i] = sum[i] * factor + 1;
    for (int i = 1; i < 12; i++)
        sum[0] += sum[i];
    return ON_PATH(lane_sum)(sum[0]);
}

static const VectorCode ON_PATH(code) = {
    ON_PATH(lay_out), ON_PATH(pad),   ON_PATH(copy_lanes),  ON_PATH(evaluate),      ON_PATH(mix),
    ON_PATH(split),   ON_PATH(share), ON_PATH(add_moments), ON_PATH(multiply_adds),
};

#undef ROW
#undef N_SUM
#undef N_PART
#undef EACH_VECTOR
#undef LOWEST_SCORE
