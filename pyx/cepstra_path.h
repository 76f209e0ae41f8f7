/* The front end, compiled once for each vector path. It works on a block of LANES frames, with
 * one frame in each lane, so each step reads like the code for a single frame. Noise tracking is
 * the exception. It depends on the previous frame, so there each lane holds one mel filter. */

/* Pre-emphasise `n` samples from `start`, and write zeros past the end of the signal. The
 * product is exact in double precision. So integer and float samples give the same result,
 * whether or not the compiler uses a fused multiply-add. */
INLINE void ON_PATH(emphasise)(const Job *job, double alpha, int64_t start, int n,
                               float *restrict out)
{
    const int64_t left = job->n_sample - start;
    const int n_real = left < 0 ? 0 : left < n ? left : n;
    int i = 0;
    if (start == 0 && n_real)
        out[i++] = job->whole ? job->whole[0] : job->real[0];
    if (job->whole)
        for (int64_t s = start + i; s < start + n_real; s++)
            out[s - start] = job->whole[s] - alpha * job->whole[s - 1];
    else
        for (int64_t s = start + i; s < start + n_real; s++)
            out[s - start] = job->real[s] - alpha * job->real[s - 1];
    memset(out + n_real, 0, (n - n_real) * sizeof(float));
}

/* Window a block's frames, and pad them with zeros to the size of the FFT.
 *
 * `phases` holds the block's signal as a matrix, in which each column is one frame shift of
 * samples. One load from row n % shift at column n / shift then gives sample n of every frame.
 * So the samples that overlapping frames share need not be copied twice. */
INLINE void ON_PATH(apply_window)(const Plan *plan, const float *phases, int64_t n_column,
                                  floats *restrict frames)
{
    const int64_t width = plan->width, shift = plan->shift;
    const float *window = plan->window;
    floats mean = {0};
    if (plan->remove_dc) {
        for (int64_t n = 0; n < width; n++)
            mean += AT(phases + n % shift * n_column + n / shift);
        mean /= (float)width;
    }
    for (int64_t first = 0; first < width; first += shift, phases++) {
        const int64_t n_row = width - first < shift ? width - first : shift;
        for (int64_t row = 0; row < n_row; row++)
            frames[first + row] = (AT(phases + row * n_column) - mean) * window[first + row];
    }
    for (int64_t n = width; n < plan->n_fft; n++)
        frames[n] = (floats){0};
}

/* Store (re + i im) times `root`, a complex root of unity. A NULL root stands for 1. */
INLINE void ON_PATH(store_turned)(floats *to, floats re, floats im, const float *root)
{
    if (root) {
        const float cosine = root[0], sine = root[1];
        to[0] = re * cosine - im * sine, to[1] = re * sine + im * cosine;
    } else
        to[0] = re, to[1] = im;
}

/* Do two radix-2 steps on four complex numbers that lie `gap` vectors apart. */
INLINE void ON_PATH(butterfly)(floats *a, int64_t gap, const float *root1, const float *root2,
                               const float *root3)
{
    floats *b = a + gap, *c = b + gap, *d = c + gap;
    const floats p_re = a[0] + c[0], p_im = a[1] + c[1], q_re = a[0] - c[0], q_im = a[1] - c[1];
    const floats r_re = b[0] + d[0], r_im = b[1] + d[1], s_re = b[0] - d[0], s_im = b[1] - d[1];
    ON_PATH(store_turned)(a, p_re + r_re, p_im + r_im, NULL);
    ON_PATH(store_turned)(b, p_re - r_re, p_im - r_im, root2);
    ON_PATH(store_turned)(c, q_re + s_im, q_im - s_re, root1);
    ON_PATH(store_turned)(d, q_re - s_im, q_im + s_re, root3);
}

/* Do a complex FFT in place. The even samples are its real parts, and the odd samples its
 * imaginary parts. The output is in bit-reversed order. */
INLINE void ON_PATH(fft)(const Plan *plan, floats *z)
{
    const int64_t n_fft = plan->n_fft;
    int64_t span = n_fft;
    for (; span >= 8; span /= 4) {
        const int64_t gap = span / 4, step = 2 * n_fft / span;
        for (floats *group = z; group < z + n_fft; group += span) {
            ON_PATH(butterfly)(group, gap, NULL, NULL, NULL);
            for (int64_t j = 2; j < gap; j += 2) {
                const float *root = plan->roots + j * step;
                ON_PATH(butterfly)(group + j, gap, root, root + j * step, root + 2 * j * step);
            }
        }
    }
    if (span == 4)
        for (floats *a = z; a < z + n_fft; a += 4) {
            const floats re = a[0] - a[2], im = a[1] - a[3];
            a[0] += a[2], a[1] += a[3];
            a[2] = re, a[3] = im;
        }
}

/* Turn the output of `fft` into the power spectrum. This separates the spectra of the even and
 * the odd samples, and combines them into that of the real signal. Each bin's power replaces its
 * real part. */
INLINE void ON_PATH(take_power)(const Plan *plan, floats *z)
{
    const int n_bin = plan->n_fft / 2;
    z[0] = (z[0] + z[1]) * (z[0] + z[1]);
    for (int k = 1; k <= n_bin / 2; k++) {
        floats *low = z + 2 * plan->places[k], *high = z + 2 * plan->places[n_bin - k];
        const floats even_re = low[0] + high[0], even_im = low[1] - high[1];
        floats odd[2];
        ON_PATH(store_turned)(odd, low[1] + high[1], high[0] - low[0], plan->roots + 2 * k);
        const floats sum_re = even_re + odd[0], sum_im = even_im + odd[1];
        const floats less_re = even_re - odd[0], less_im = even_im - odd[1];
        *low = 0.25f * (sum_re * sum_re + sum_im * sum_im);
        *high = 0.25f * (less_re * less_re + less_im * less_im);
    }
}

/* Write the energy in each mel filter to `energies`, and return each frame's total. */
INLINE floats ON_PATH(apply_filters)(const Plan *plan, const floats *z, floats *energies)
{
    floats total = {0};
    for (int j = 0; j < plan->n_filter; j++) {
        const float *weights = plan->filters + (int64_t)j * (plan->n_fft / 2);
        floats energy = {0};
        for (int64_t k = plan->spans[2 * j]; k < plan->spans[2 * j + 1]; k++)
            energy += weights[k] * z[2 * plan->places[k]];
        energies[j] = energy;
        total += energy;
    }
    return total;
}

/* The state of noise tracking in each filter: the smoothed power, the noise estimate, the power
 * above the noise, a floor for that excess, and its decaying peak. */
typedef struct {
    floats power, noise, excess, floor, peak;
} ON_PATH(Tracker);

/* Move an envelope towards a value, slowly upward and quickly downward, to follow the minima. */
INLINE floats ON_PATH(lower_envelope)(floats envelope, floats value)
{
    return envelope + SELECT(value >= envelope, SPLAT(0.005f), SPLAT(0.5f)) * (value - envelope);
}

/* Update the noise tracking of LANES filters by one frame. Return the gains that remove the
 * noise. */
INLINE floats ON_PATH(track)(ON_PATH(Tracker) *state, floats energy, int is_first)
{
    if (is_first)
        *state = (ON_PATH(Tracker)){.power = energy, .noise = energy / 20, .floor = energy / 20};
    /* The lower bound prevents subnormal numbers and division by zero in digital silence. */
    state->power = LARGER(0.7f * state->power + 0.3f * energy, SPLAT(1e-20f));
    state->noise = ON_PATH(lower_envelope)(state->noise, state->power);
    const floats excess = state->excess = LARGER(state->power - state->noise, SPLAT(1.0f));
    state->floor = ON_PATH(lower_envelope)(state->floor, excess);
    const floats decayed = 0.85f * state->peak;
    state->peak = LARGER(decayed, excess);
    const floats masked = SELECT(excess < 0.85f * decayed, 0.2f * decayed, excess);
    const floats gain = LARGER(masked, state->floor) / state->power;
    return SMALLER(LARGER(gain, SPLAT(0.05f)), SPLAT(20.0f));
}

/* Write a frame's two levels: the highest ratio of power to noise in any filter, and the power
 * above the noise, summed over all filters. */
INLINE void ON_PATH(note_levels)(const ON_PATH(Tracker) *states, int n_filter, float *levels)
{
    levels[0] = levels[1] = 0;
    for (int j = 0; j < n_filter; j++) {
        const ON_PATH(Tracker) *state = states + j / LANES;
        const float ratio = state->power[j % LANES] / state->noise[j % LANES];
        levels[0] = ratio > levels[0] ? ratio : levels[0];
        levels[1] += state->excess[j % LANES];
    }
}

/* Multiply each filter's energy by its gain, averaged with the gains of four filters on each
 * side. */
INLINE void ON_PATH(apply_gains)(const floats *gains, int n_filter, floats *energies)
{
    for (int j = 0; j < n_filter; j++) {
        const int first = j < 4 ? 0 : j - 4, end = j + 5 < n_filter ? j + 5 : n_filter;
        floats sum = {0};
        for (int i = first; i < end; i++)
            sum += gains[i];
        energies[j] *= sum * (1.0f / (end - first));
    }
}

/* Return ln x for a positive x that is not subnormal. Write x = m 2^e, with m within a factor
 * sqrt(2) of 1. Then ln m = 2 (s + s^3/3 + ...), where s = (m - 1) / (m + 1). */
INLINE floats ON_PATH(logarithm)(floats x)
{
    const int32_t root_half = 0x3f3504f3;
    const ints exponent = ((ints)x - root_half) >> 23;
    const floats m = (floats)((ints)x - exponent * (1 << 23));
    const floats s = (m - 1) / (m + 1), s2 = s * s;
    const floats series = 2 + s2 * (2.0f / 3 + s2 * (2.0f / 5 + s2 * (2.0f / 7)));
    return __builtin_convertvector(exponent, floats) * 0.69314718f + s * series;
}

/* Take the logarithms of the filters' energies, and multiply them by the transform matrix. */
INLINE void ON_PATH(apply_transform)(const Plan *plan, floats *energies, floats *out)
{
    for (int j = 0; j < plan->n_filter; j++)
        energies[j] = ON_PATH(logarithm)(energies[j] + 1e-4f);
    for (int i = 0; i < plan->n_out; i++) {
        floats sum = {0};
        for (int j = 0; j < plan->n_filter; j++)
            sum += plan->transform[i * plan->n_filter + j] * energies[j];
        out[i] = sum;
    }
}

/* Compute a recording's cepstra. Return the number of frames with zero energy, or -1 if memory
 * could not be allocated. */
TARGET static int64_t ON_PATH(analyse)(const Plan *plan, const Job *job)
{
    const int shift = plan->shift, n_filter = plan->n_filter, n_out = plan->n_out;
    const int n_group = (n_filter + LANES - 1) / LANES, n_padded = n_group * LANES;
    const int n_column = LANES + (plan->width - 1) / shift;
    const int n_phase = (n_column * shift + LANES - 1) / LANES;
    const int n_vector = plan->n_fft + 2 * n_phase + 3 * n_padded + n_out + 5 * n_group;
    floats *const z = aligned_alloc(sizeof(floats), n_vector * sizeof(floats));
    if (!z)
        return -1;
    floats *const phases = z + plan->n_fft, *const signal = phases + n_phase;
    floats *const energies = signal + n_phase, *const gains = energies + n_padded;
    floats *const by_frame = gains + n_padded, *const out = by_frame + n_padded;
    ON_PATH(Tracker) *const states = (ON_PATH(Tracker) *)(out + n_out);
    memset(energies, 0, n_padded * sizeof(floats));

    int64_t n_silent = 0;
    for (int64_t first = 0; first < job->n_frame; first += LANES) {
        const int n_live = job->n_frame - first < LANES ? job->n_frame - first : LANES;
        ON_PATH(emphasise)(job, plan->alpha, first * shift, n_column * shift, (float *)signal);
        transpose((float *)signal, shift, n_column, shift, (float *)phases, n_column);
        ON_PATH(apply_window)(plan, (float *)phases, n_column, z);
        ON_PATH(fft)(plan, z);
        ON_PATH(take_power)(plan, z);
        const ints silent = ON_PATH(apply_filters)(plan, z, energies) == 0;
        n_silent += __builtin_popcount(MASK_BITS(silent) & ((1u << n_live) - 1));

        if (plan->remove_noise || job->levels) {
            transpose((float *)energies, LANES, n_padded, LANES, (float *)by_frame, n_padded);
            for (int t = 0; t < n_live; t++) {
                floats *row = by_frame + t * n_group;
                for (int g = 0; g < n_group; g++)
                    row[g] = ON_PATH(track)(states + g, row[g], first + t == 0);
                if (job->levels)
                    ON_PATH(note_levels)(states, n_filter, job->levels + 2 * (first + t));
            }
        }
        if (plan->remove_noise) {
            transpose((float *)by_frame, n_padded, LANES, n_padded, (float *)gains, LANES);
            ON_PATH(apply_gains)(gains, n_filter, energies);
        }
        ON_PATH(apply_transform)(plan, energies, out);
        transpose((float *)out, LANES, n_out, n_live, job->out + first * n_out, n_out);
    }
    free(z);
    return n_silent;
}
