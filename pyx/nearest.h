/* Find the nearest centre for each frame of a block, with one frame in each vector lane. */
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

/* A tile of frame vectors and centres has as many sums as the registers hold. */
#define VECTORS 4
#define CENTRES (LANES == 16 ? 4 : 2)

/* Minimise |c|^2 / 2 - x.c, which costs half of |x - c|^2. The first of equals wins. */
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
                ptrdiff_t index = k + c < n_centre ? k + c : k; /* a repeat never wins */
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
