/* Accumulate mixture weight counts and Gaussian moments from the occupations (posterior
 * probabilities) of senones. Only mixtures_body.h includes this file. */

#define MOST_VECTORS 6 /* the most vectors of one density's moments that a loop accumulates */
#define FEW_DENSITIES (LANES == 16 ? 16 : 8)

/* Copy a block's frames to `padded_frames`, (BLOCK, n_padded), where each stream is padded for
 * vector loads. */
static TARGET void ON_PATH(pad)(const Mixtures *m, const float *const *rows, float *padded_frames)
{
    for (int f = 0; f < m->n_stream; f++) {
        const int n_dim = m->streams[f].n_dim;
        for (int t = 0; t < BLOCK; t++) {
            const float *from = rows[t] + m->streams[f].first_dim;
            float *to = padded_frames + t * m->n_padded + m->streams[f].first_padded;
            if (n_dim < LANES) {
                memcpy(to, from, n_dim * sizeof(float));
                continue;
            }
            for (int next = 0; next < n_dim; next += LANES) {
                const int d = next + LANES > n_dim ? n_dim - LANES : next;
                AT(to + d) = AT(from + d);
            }
        }
    }
}

/* Divide a senone's occupation of each frame among its densities. Add each density's share to
 * the codebook's `posteriors`, (n_stream, n_density, BLOCK). Add its total over the frames to
 * weight_sums, and also to more_weight_sums unless that is NULL. A share of one frame is not
 * counted unless it is above `least`.
 *
 * The densities of an unoccupied frame may hold any values. That frame's shares then come out as
 * 0 or NaN, and the comparison with `least` drops both. */
static TARGET void ON_PATH(share)(const Mixtures *m, int senone, const float *densities,
                                  const float *occupation, float least, float *posteriors,
                                  float *weight_sums, float *more_weight_sums)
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
                part = (floats)((part > least) & (ints)part);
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

/* Return a mask with a bit set for each frame in which a density's posterior is above 0. */
INLINE unsigned ON_PATH(frames_of)(const float *posteriors)
{
    unsigned frames = 0;
    EACH_VECTOR(v)
        frames |= (unsigned)MASK_BITS(AT(posteriors + v) > 0) << v;
    return frames;
}

INLINE float ON_PATH(block_sum)(const float *row)
{
    floats total = {0};
    EACH_VECTOR(v)
        total += AT(row + v);
    return ON_PATH(lane_sum)(total);
}

/* Add the first and second moments of diagonal densities. Here each lane holds one dimension.
 * Every density sums over the frames in the mask `common`. If that is 0, each density sums over
 * the frames in which it has a posterior. `occupancies` may be NULL. */
INLINE void ON_PATH(add_diagonal)(int n_vector, const Mixtures *m, int n_used, unsigned common,
                                  const float *posteriors, const float *x, const float *mean,
                                  float *occupancies, float *first, float *second)
{
    const size_t stride = m->n_padded, n_moment = m->n_moment;
    for (int k = 0; k < n_used; k++, posteriors += BLOCK, mean += stride) {
        unsigned frames = common ? common : ON_PATH(frames_of)(posteriors);
        if (!frames)
            continue;
        if (occupancies)
            occupancies[k] += ON_PATH(block_sum)(posteriors);
        floats sum[MOST_VECTORS] = {{0}}, square_sum[MOST_VECTORS] = {{0}};
        for (; frames; frames &= frames - 1) {
            const size_t t = __builtin_ctz(frames);
            for (int i = 0; i < n_vector; i++) {
                floats offset = AT(x + t * stride + i * LANES) - AT(mean + i * LANES);
                floats weighted = offset * posteriors[t];
                sum[i] += weighted;
                square_sum[i] += weighted * offset;
            }
        }
        for (int i = 0; i < n_vector; i++) {
            AT(first + k * n_moment + i * LANES) += sum[i];
            AT(second + k * n_moment + i * LANES) += square_sum[i];
        }
    }
}

/* Add the moments of one density with full covariance. The rows of the matrix `second` are
 * padded, and only its lower triangle is complete. */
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

/* Add a block's frames to the moments of a codebook's densities. The moments are taken about
 * each density's mean, which keeps the float32 sums precise enough. `occupied` has a bit for
 * each frame in which any density has a posterior. It may be 0, which is faster if each density
 * has a posterior in only a few of those frames. */
static TARGET void ON_PATH(add_moments)(const Mixtures *m, int codebook, unsigned occupied,
                                        const float *posteriors, const float *padded_frames,
                                        float *occupancies, float *moments)
{
    const size_t n_used = m->n_used[codebook];
    /* With few densities, it is faster to add zeros than to test which frames to skip. */
    const unsigned common = n_used <= FEW_DENSITIES ? occupied : 0;
    for (int f = 0; f < m->n_stream; f++, posteriors += m->n_density * BLOCK, occupancies += m->n_density) {
        const Stream *s = &m->streams[f];
        const float *x = padded_frames + s->first_padded;
        const float *mean = m->means + (size_t)codebook * m->n_density * m->n_padded + s->first_padded;
        float *first = moments + s->first_padded, *second = moments + s->first_second;
        if (m->sums_full) {
            for (size_t k = 0; k < n_used; k++) {
                const float *own = posteriors + k * BLOCK;
                const unsigned frames = ON_PATH(frames_of)(own);
                occupancies[k] += ON_PATH(block_sum)(own);
                if (frames)
                    ON_PATH(add_full)(s->n_dim, frames, own, x, m->n_padded, mean + k * m->n_padded,
                                      first + k * m->n_moment, second + k * m->n_moment);
            }
            continue;
        }
#define ADD(n) ON_PATH(add_diagonal)(n, m, n_used, common, posteriors, x + d, mean + d, \
                                     d ? NULL : occupancies, first + d, second + d)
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

#undef MOST_VECTORS
#undef FEW_DENSITIES
