/* Find the nearest k-means centre for each frame of a block, with one frame in each vector lane.
 * This file is its own body: each_path.h includes it again for each path, with PATH_BODY
 * defined. */
#ifndef PATH_BODY

#include <math.h>
#include <stddef.h>

enum { BLOCK_FRAMES = 64 };

#define PATH_BODY "nearest.h"
#include "each_path.h"

typedef void (*nearest_function)(const float *, const float *, const float *, ptrdiff_t,
                                 ptrdiff_t, int32_t *);
static const nearest_function nearest_on_path[] = EACH_PATH(nearest);

#else

/* The inner loop scores VECTORS vectors of frames against CENTRES centres. Those sizes give as
 * many sums as fit in the registers. */
#define VECTORS 4
#define CENTRES (LANES == 16 ? 4 : 2)

/* Label each frame x with the centre c that minimises |c|^2 / 2 - x.c. That is also the centre
 * that minimises |x - c|^2, and it takes half the operations. On a tie, the first centre wins. */
static TARGET void ON_PATH(nearest)(const float *block,      /* (n_dim, BLOCK_FRAMES) */
                                    const float *centres,    /* (n_centre, n_dim) */
                                    const float *half_norms, /* (n_centre) */
                                    ptrdiff_t n_centre, ptrdiff_t n_dim,
                                    int32_t *labels)         /* (BLOCK_FRAMES), written */
{
    for (int first = 0; first < BLOCK_FRAMES; first += VECTORS * LANES) {
        floats least[VECTORS], label[VECTORS];
        for (int v = 0; v < VECTORS; v++) {
            least[v] = SPLAT(INFINITY);
            label[v] = (floats){0};
        }
        for (ptrdiff_t k = 0; k < n_centre; k += CENTRES) {
            floats score[CENTRES][VECTORS];
            const float *centre[CENTRES];
            for (int c = 0; c < CENTRES; c++) {
                /* Past the last centre, repeat an earlier one. A repeat only ties, so it never
                 * wins. */
                ptrdiff_t index = k + c < n_centre ? k + c : k;
                centre[c] = centres + index * n_dim;
                for (int v = 0; v < VECTORS; v++)
                    score[c][v] = SPLAT(half_norms[index]);
            }
            for (ptrdiff_t d = 0; d < n_dim; d++)
                for (int c = 0; c < CENTRES; c++)
                    for (int v = 0; v < VECTORS; v++)
                        score[c][v] -=
                            AT(block + d * BLOCK_FRAMES + first + v * LANES) * centre[c][d];
            for (int c = 0; c < CENTRES; c++) {
                floats index = SPLAT((float)(k + c < n_centre ? k + c : k));
                for (int v = 0; v < VECTORS; v++) {
                    label[v] = SELECT(score[c][v] < least[v], index, label[v]);
                    least[v] = SMALLER(score[c][v], least[v]);
                }
            }
        }
        for (int v = 0; v < VECTORS; v++)
            *(ints *)(labels + first + v * LANES) = __builtin_convertvector(label[v], ints);
    }
}

#undef VECTORS
#undef CENTRES

#endif
