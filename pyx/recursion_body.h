/* The vector code that recursion.h declares, compiled once for each path. */

#define doubles ON_PATH(doubles)
#define longs ON_PATH(longs)
#define WIDTH (LANES == 4 ? 2 : WIDEST)
typedef double doubles __attribute__((vector_size(8 * WIDTH), aligned(8), may_alias));
typedef int64_t longs __attribute__((vector_size(8 * WIDTH), aligned(8), may_alias));

#define ROW(pointer) (*(doubles *)(pointer))
#define ONLY(mask, values) ((doubles)((mask) & (longs)(values)))
#define EITHER(mask, yes, no) ((doubles)(((mask) & (longs)(yes)) | (~(mask) & (longs)(no))))
#define FILLED(value) ((value) - (doubles){0})
/* GATHER collects one field of the emissions of a vector's states. SHIFTED gives each lane the
 * value of the state before it, and FOLLOWING that of the state after it. PAIRS interleaves two
 * vectors, alpha and emission, into the cells of half of their states. UNPAIRED does the
 * reverse: it extracts one field from two vectors of cells. */
#if LANES == 4
#define GATHER(field) {own[0]->field[lane], own[1]->field[lane]}
#define SHIFTED(before, row) ((doubles){(before)[1], (row)[0]})
#define PAIRS(a, b, half) ((doubles){(a)[half], (b)[half]})
#if defined(__aarch64__)
#define MAX(a, b) ((doubles)vmaxnmq_f64(a, b))
#else
#define MAX(a, b) EITHER((a) > (b), a, b)
#endif
#define ANY(mask) ((mask)[0] | (mask)[1])
#define BITS(mask) ((int)(((mask)[0] & 1) | ((mask)[1] & 2)))
#define FOLLOWING(row, after) SHIFTED(row, after)
#define UNPAIRED(a, b, field) PAIRS(a, b, field)
#else
#define GATHER(field) {own[0]->field[lane], own[1]->field[lane], own[2]->field[lane], own[3]->field[lane]}
#define SHIFTED(before, row) _mm256_shuffle_pd(_mm256_permute2f128_pd(before, row, 0x21), row, 5)
#define PAIRS(a, b, half) _mm256_permute2f128_pd(_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b), half ? 0x31 : 0x20)
#define MAX(a, b) ((doubles)_mm256_max_pd(a, b))
#define ANY(mask) _mm256_movemask_pd((__m256d)(mask))
#define BITS(mask) ANY(mask)
#define FOLLOWING(row, after) _mm256_shuffle_pd(row, _mm256_permute2f128_pd(row, after, 0x21), 5)
#define UNPAIRED(a, b, field) _mm256_shuffle_pd(_mm256_permute2f128_pd(a, b, 0x20), _mm256_permute2f128_pd(a, b, 0x31), field ? 15 : 0)
#endif

/* Return a vector in which every lane holds the largest value of `row`. */
INLINE doubles ON_PATH(largest)(doubles row)
{
#if LANES == 4
    return MAX(row, ((doubles){row[1], row[0]}));
#else
    row = MAX(row, _mm256_permute2f128_pd(row, row, 1));
    return MAX(row, _mm256_permute_pd(row, 5));
#endif
}

/* Do the work of Advance (see recursion.h). Inlining gives separate code for each best_path. */
INLINE int64_t ON_PATH(advance_as)(const int best_path, Recursion *r, int64_t t, int64_t stop,
                                   double beam)
{
    double *const predicted = r->predicted, *const scratch = r->scratch;
    int first = r->first & -WIDTH, end = (r->end + WIDTH - 1) & -WIDTH;
    longs n_live = {0};
    for (; t < stop && r->n_cell + end - first <= r->max_cells; t++) {
        const int lane = t & (BLOCK - 1);
        doubles top = FILLED(-0x1p31), best = {0}, carried = {0};
        /* Find the largest exponent among the emissions of the live states. */
        for (int s = first; s < end; s += WIDTH) {
            const Emission *const *own = r->emissions + s;
            const doubles exponents = GATHER(exponents);
            ROW(scratch + s) = EITHER(ROW(predicted + s) > 0, exponents, FILLED(-0x1p32));
            top = MAX(top, ROW(scratch + s));
        }
        top = ON_PATH(largest)(top);
        if (top[0] == UNSCORED)
            break;
        /* Compute the emissions relative to that exponent, and find the best alpha. */
        for (int s = first; s < end; s += WIDTH) {
            const Emission *const *own = r->emissions + s;
            const doubles mantissas = GATHER(mantissas);
            /* Build the power of two from its bits. Adding 2^52 leaves the biased exponent in
             * the last bits, and the shift moves it into place. A biased exponent of 0 gives 0. */
            const doubles biased = MAX(ROW(scratch + s) - top, FILLED(-1023.)) + (0x1p52 + 1023);
            const doubles emissions = mantissas * (doubles)((longs)biased << 52);
            ROW(scratch + s) = ONLY(ROW(predicted + s) > 0, emissions);
            best = MAX(best, ROW(predicted + s) * ROW(scratch + s));
        }
        best = ON_PATH(largest)(best);
        if (!(best[0] > 1e-305))
            return -1;

        /* Prune, rescale and store the frame. Then follow the self-loops and the onward arcs. */
        const longs best_exponent = (longs)best & (int64_t)0x7ff << 52;
        const doubles scale = (doubles)(((int64_t)2046 << 52) - best_exponent), least = beam * best;
        const int64_t offset = r->n_cell - first;
        Cell *const cells = r->cells;
        r->windows[t] = (Window){offset, (int64_t)top[0] + exponent_of(best[0]), first, end};
        r->n_cell += end - first;
        for (int s = first; s < end; s += WIDTH) {
            const doubles unscaled = ROW(predicted + s) * ROW(scratch + s);
            const longs survives = unscaled > least;
            const doubles alpha = ONLY(survives, unscaled * scale);
            const doubles emissions = ONLY(survives, ROW(scratch + s) * scale);
            ROW(cells + (offset + s)) = PAIRS(alpha, emissions, 0);
            ROW(cells + (offset + s + WIDTH / 2)) = PAIRS(alpha, emissions, 1);
            n_live -= survives;
            const doubles leaving = alpha * ROW(r->onwards + s), staying = alpha * ROW(r->self_loops + s);
            const doubles arriving = SHIFTED(carried, leaving);
            if (best_path)
                ROW(predicted + s) = MAX(arriving, staying);
            else
                ROW(predicted + s) = arriving + staying;
            carried = leaving;
        }
        ROW(predicted + end) = SHIFTED(carried, (doubles){0});
        int last = end;
        for (int a = r->far_starts[first]; a < r->far_starts[end]; a++) {
            const FarArc arc = r->far_arcs[a];
            const double arriving = cells[offset + arc.source].alpha * arc.probability;
            if (arriving > 0) {
                const double before = predicted[arc.target];
                predicted[arc.target] = !best_path ? before + arriving : before > arriving ? before : arriving;
                last = arc.target > last ? arc.target & -WIDTH : last;
            }
        }
        /* Narrow the range to the states that are live in the next frame. */
        while (last > first && !ANY(ROW(predicted + last) > 0))
            last -= WIDTH;
        while (first < last && !ANY(ROW(predicted + first) > 0))
            first += WIDTH;
        end = last + WIDTH;
    }
    for (int i = 0; i < WIDTH; i++)
        r->n_live += n_live[i];
    r->first = first, r->end = end;
    return t;
}

static TARGET int64_t ON_PATH(advance)(Recursion *r, int64_t t, int64_t end, double beam,
                                       int best_path)
{
    return best_path ? ON_PATH(advance_as)(1, r, t, end, beam) : ON_PATH(advance_as)(0, r, t, end, beam);
}

#include "backward_body.h"

#undef doubles
#undef longs
#undef WIDTH
#undef ROW
#undef ONLY
#undef EITHER
#undef FILLED
#undef GATHER
#undef SHIFTED
#undef PAIRS
#undef MAX
#undef ANY
#undef BITS
#undef FOLLOWING
#undef UNPAIRED
