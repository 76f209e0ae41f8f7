/* Arithmetic on rows of statistics, for the decision trees of trees.pyx.
 *
 * A row describes one triphone, or the sum of several. It has a block for each stream of each
 * state. The row starts with the frame counts of all the blocks, which take `head` values. Each
 * block's sums follow. For a Gaussian, those are the sums of x and then of x squared. For a
 * discrete distribution, they are the count of each density. Every part is padded to a multiple
 * of 8 doubles. */
#ifndef PSTRAIN_TREES_ROWS_H
#define PSTRAIN_TREES_ROWS_H

#include <stddef.h>

typedef struct {
    ptrdiff_t n_block, n_dim, head, width;
    const double *weights; /* (n_block) */
    int is_gaussian;       /* 0 if the blocks are discrete distributions */
} Layout;

typedef struct {
    void (*combine)(double *out, const double *a, double scale, const double *b, ptrdiff_t width);
    void (*sum)(double *out, const double *rows, const int *chosen, ptrdiff_t n, ptrdiff_t width);
    /* Return a row's log likelihood in bits, with the blocks weighted. Unless `whole` is NULL,
     * add the log likelihood of `whole` minus the row, which is the other side of the split. */
    double (*fit)(const Layout *, const double *floors, const double *row, const double *whole);
} RowFunctions;

#define TWO_PI_E 17.079468445347132

#define PATH_BODY "trees_rows_path.h"
#include "each_path.h"

static inline const RowFunctions *row_functions(void)
{
    static const RowFunctions *const paths[] = EACH_PATH(&functions);
    return paths[vector_path()];
}

#endif
