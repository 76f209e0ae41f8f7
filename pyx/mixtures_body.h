/* The vector code that mixtures.h declares, compiled once for each path. */

#define ROW (BLOCK / LANES)          /* vectors in a block */
#define N_SUM 8                      /* sums that run side by side, as the registers allow */
#define N_PART (LANES == 4 ? 2 : 4)  /* of a lone density's sum */
#define MOST_VECTORS 6               /* of a density's moments that are added together */
#define EACH_VECTOR(v) for (int v = 0; v < BLOCK; v += LANES)
#define LOWEST_SCORE (-1e9f)         /* its exponent still fits an int32 */

/* Return 2^x for x from -1/2 to 1/2. The polynomial's relative error is about 1e-7. */
INLINE floats ON_PATH(small_power)(floats x)
{
    floats tail = 0.0555075256f + x * (0.0096715126f + x * 0.0013264727f);
    return 1 + x * (0.693146978f + x * (0.240222421f + x * tail));
}

/* Return 2^x as mantissa * 2^exponent, the mantissa within a factor 1.42 of 1. */
INLINE floats ON_PATH(split_power)(floats x, ints *exponent)
{
    *exponent = __builtin_convertvector(x + SELECT(x < 0, SPLAT(-0.5f), SPLAT(0.5f)), ints);
    return ON_PATH(small_power)(x - __builtin_convertvector(*exponent, floats));
}

/* Return 2^x for x <= 0, and 0 for a value too small to matter. */
INLINE floats ON_PATH(power)(floats x)
{
    typedef uint32_t bits __attribute__((vector_size(4 * LANES)));
    floats rounded = x + 0x1.8p23f; /* which leaves the nearest whole number in its last bits */
    floats mantissa = ON_PATH(small_power)(x - (rounded - 0x1.8p23f));
    return (floats)((x > -100) & (ints)((bits)mantissa + ((bits)rounded << 23)));
}

INLINE floats ON_PATH(logarithm)(floats x)
{
    ints exponent = ((ints)x - 0x3f3504f3) >> 23; /* leaves a mantissa from sqrt(1/2) to sqrt(2) */
    floats mantissa = (floats)((ints)x - exponent * (1 << 23));
    floats z = (mantissa - 1) / (mantissa + 1), zz = z * z;
    floats atanh = z * (1 + zz * (1 / 3.f + zz * (1 / 5.f + zz * (1 / 7.f))));
    return __builtin_convertvector(exponent, floats) + atanh * 2.88539008f;
}

INLINE float ON_PATH(lane_sum)(floats x)
{
#if LANES == 16
    return _mm512_reduce_add_ps(x);
#elif LANES == 8
    __m128 half = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
    return (half[0] + half[2]) + (half[1] + half[3]);
#else
    return (x[0] + x[2]) + (x[1] + x[3]);
#endif
}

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
                floats z = AT(columns + r * LANES) * pair[0] - pair[1];
                sum[k * n_vector + r] -= z * z;
            }
    for (int k = 0; k < n_density; k++)
        for (int r = 0; r < n_vector; r++)
            AT(scores + k * BLOCK + r * LANES) = sum[k * n_vector + r];
}

/* Score a lone density. Its dimensions are summed in parts, to hide the adder's latency. */
INLINE void ON_PATH(score_one)(int n_vector, const float *columns, int n_dim, const float *factors,
                               float constant, float *scores)
{
    floats sum[N_PART][ROW] = {{{0}}};
    for (; n_dim >= N_PART; n_dim -= N_PART)
        for (int k = 0; k < N_PART; k++, columns += BLOCK, factors += 2)
            for (int r = 0; r < n_vector; r++) {
                floats z = AT(columns + r * LANES) * factors[0] - factors[1];
                sum[k][r] += z * z;
            }
    for (; n_dim; n_dim--, columns += BLOCK, factors += 2)
        for (int r = 0; r < n_vector; r++) {
            floats z = AT(columns + r * LANES) * factors[0] - factors[1];
            sum[0][r] += z * z;
        }
    for (int r = 0; r < n_vector; r++) {
        for (int k = 1; k < N_PART; k++)
            sum[0][r] += sum[k][r];
        AT(scores + r * LANES) = constant - sum[0][r];
    }
}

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

/* Return each lane's top_n-th best score, and count the scores that are better. */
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

INLINE void ON_PATH(keep_best)(float *scores, int n_score, int top_n)
{
    ints n_kept;
    floats four[4], any[top_n]; /* the usual four stay in registers */
    floats least = top_n == 4 ? ON_PATH(nth_best)(scores, n_score, 4, four, &n_kept)
                              : ON_PATH(nth_best)(scores, n_score, top_n, any, &n_kept);
    for (int k = 0; k < n_score; k++) {
        floats score = AT(scores + k * BLOCK);
        ints tie_won = (score == least) & (n_kept < top_n);
        n_kept -= tie_won;
        AT(scores + k * BLOCK) = SELECT((score > least) | tie_won, score, SPLAT(2 * LOWEST_SCORE));
    }
}

/* Turn a stream's scores into ratios to the best one: the "densities" of mixtures.h. */
INLINE void ON_PATH(relate_to_best)(float *scores, int n_used, int top_n, float *best_row)
{
    floats best = SPLAT(LOWEST_SCORE);
    for (int k = 0; k < n_used; k++) {
        floats score = AT(scores + k * BLOCK);
        AT(scores + k * BLOCK) = score = LARGER(score, SPLAT(LOWEST_SCORE)); /* NaN too */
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

/* Lay out a block as columns, (n_dim, BLOCK). Past the last frame, that one repeats. */
static TARGET void ON_PATH(lay_out)(const float *frames, int n_frame, int n_dim, float *columns)
{
    if (n_frame == BLOCK) { /* a constant, for the compiler to unroll */
        for (int d = 0; d < n_dim; d++) /* the hardware prefetcher misses the next block */
            __builtin_prefetch((const void *)((uintptr_t)frames + 4 * BLOCK * (n_dim + d)));
        transpose(frames, n_dim, BLOCK, n_dim, columns, BLOCK);
        return;
    }
    for (int d = 0; d < n_dim; d++)
        EACH_VECTOR(v)
            AT(columns + d * BLOCK + v) = SPLAT(frames[(n_frame - 1) * n_dim + d]);
    transpose(frames, n_dim, n_frame, n_dim, columns, BLOCK);
}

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

/* A state lasts a few frames, so half a block often holds all that are wanted. The densities of
 * the other half are then left as they were. */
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
    int k = 0;
    for (; k + 4 <= n_used; k += 4)
        for (int i = 0; i < 4; i++)
            sum[i] += weights[k + i] * AT(densities + (k + i) * BLOCK);
    for (; k < n_used; k++)
        sum[0] += weights[k] * AT(densities + k * BLOCK);
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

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

/* The search multiplies probabilities too small for a float, so it takes them in two parts. */
static TARGET void ON_PATH(split)(const float *scores, float *mantissas, int32_t *exponents)
{
    EACH_VECTOR(v)
        AT(mantissas + v) = ON_PATH(split_power)(AT(scores + v), (ints *)(exponents + v));
}

/* Divide a senone's occupation of each frame among its densities. Add the shares to its
 * codebook's posteriors, (n_stream, n_density, BLOCK), and their totals to the weight sums. An
 * unoccupied frame's densities may be anything: its shares come out as 0 or NaN, and are dropped. */
static TARGET void ON_PATH(share)(const Mixtures *m, int senone, const float *densities,
                                  const float *occupation, float *posteriors, float *weight_sums,
                                  float *more_weight_sums)
{
    const int n_used = m->n_used[m->codebook_of[senone]];
    for (int f = 0; f < m->n_stream; f++, densities += (m->n_density + 1) * BLOCK) {
        const int first = f * m->n_density;
        const float *weights = m->weights + (size_t)senone * m->n_stream * m->n_density + first;
        floats scale[ROW];
        EACH_VECTOR(v)
            scale[v / LANES] = AT(occupation + v) / ON_PATH(weighted_sum)(weights, densities + v, n_used);
        for (int k = 0; k < n_used; k++) {
            floats total = {0};
            EACH_VECTOR(v) {
                floats part = scale[v / LANES] * weights[k] * AT(densities + k * BLOCK + v);
                part = (floats)((part > LEAST_POSTERIOR) & (ints)part);
                AT(posteriors + (first + k) * BLOCK + v) += part;
                total += part;
            }
            float sum = ON_PATH(lane_sum)(total);
            weight_sums[first + k] += sum;
            if (more_weight_sums)
                more_weight_sums[first + k] += sum;
        }
    }
}

/* Add diagonal moments, with a dimension in each lane. `frames` has a bit for each frame to add. */
INLINE void ON_PATH(add_diagonal)(int n_vector, unsigned frames, const float *posteriors,
                                  const float *x, int stride, const float *mean, float *first,
                                  float *second)
{
    floats sum[MOST_VECTORS] = {{0}}, square_sum[MOST_VECTORS] = {{0}};
    for (; frames; frames &= frames - 1) {
        int t = __builtin_ctz(frames);
        for (int i = 0; i < n_vector; i++) {
            floats offset = AT(x + t * stride + i * LANES) - AT(mean + i * LANES);
            floats weighted = offset * posteriors[t];
            sum[i] += weighted;
            square_sum[i] += weighted * offset;
        }
    }
    for (int i = 0; i < n_vector; i++) {
        AT(first + i * LANES) += sum[i];
        AT(second + i * LANES) += square_sum[i];
    }
}

/* Add full moments. Only the lower triangle of `second`, which has padded rows, is complete. */
INLINE void ON_PATH(add_full)(int n_dim, unsigned frames, const float *posteriors, const float *x,
                              int stride, const float *mean, float *first, float *second)
{
    const int width = (n_dim + PAD - 1) / PAD * PAD;
    for (int j = 0; j < n_dim; j += LANES) {
        floats weighted[BLOCK], sum = {0};
        const float *rows[BLOCK];
        int n_frame = 0;
        for (unsigned rest = frames; rest; rest &= rest - 1, n_frame++) {
            int t = __builtin_ctz(rest);
            rows[n_frame] = x + t * stride;
            sum += weighted[n_frame] = (AT(rows[n_frame] + j) - AT(mean + j)) * posteriors[t];
        }
        AT(first + j) += sum;
        for (int i = j; i < n_dim; i++) {
            floats products = {0};
            for (int t = 0; t < n_frame; t++)
                products += weighted[t] * (rows[t][i] - mean[i]);
            AT(second + i * width + j) += products;
        }
    }
}

/* Moments are taken about the density's mean, which keeps float32 sums exact enough. */
static TARGET void ON_PATH(add_moments)(const Mixtures *m, int codebook, const float *posteriors,
                                        const float *padded_frames, float *occupancies,
                                        float *moments)
{
    const int stride = m->n_padded;
    for (int f = 0; f < m->n_stream; f++) {
        const Stream *s = &m->streams[f];
        const float *x = padded_frames + s->first_padded;
        for (int k = 0; k < m->n_used[codebook]; k++) {
            const float *p = posteriors + (f * m->n_density + k) * BLOCK;
            unsigned frames = 0;
            floats total = {0};
            EACH_VECTOR(v) {
                frames |= (unsigned)MASK_BITS(AT(p + v) > 0) << v;
                total += AT(p + v);
            }
            if (!frames)
                continue;
            occupancies[f * m->n_density + k] += ON_PATH(lane_sum)(total);
            const float *mean = m->means + ((size_t)codebook * m->n_density + k) * stride + s->first_padded;
            float *first = moments + (size_t)k * m->n_moment + s->first_padded;
            float *second = moments + (size_t)k * m->n_moment + s->first_second;
            if (m->sums_full) {
                ON_PATH(add_full)(s->n_dim, frames, p, x, stride, mean, first, second);
                continue;
            }
#define ADD(n) ON_PATH(add_diagonal)(n, frames, p, x + d, stride, mean + d, first + d, second + d)
            for (int d = 0; d < s->n_dim; d += MOST_VECTORS * LANES)
                switch ((s->n_dim - d - 1) / LANES) {
                case 0: ADD(1); break;
                case 1: ADD(2); break;
                case 2: ADD(3); break;
                case 3: ADD(4); break;
                case 4: ADD(5); break;
                default: ADD(MOST_VECTORS);
                }
#undef ADD
        }
    }
}

/* Do 12 * BLOCK independent multiply-adds a round, to measure the core's peak rate. */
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
    ON_PATH(lay_out), ON_PATH(evaluate),    ON_PATH(mix),           ON_PATH(split),
    ON_PATH(share),   ON_PATH(add_moments), ON_PATH(multiply_adds),
};

#undef ROW
#undef N_SUM
#undef N_PART
#undef MOST_VECTORS
#undef EACH_VECTOR
#undef LOWEST_SCORE
