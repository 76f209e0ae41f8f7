/* Arithmetic on rows of statistics, for trees.pyx. A row holds the frame count of each block (one
 * stream of one state), then each block's sums. Every part is padded to a multiple of 8 doubles. */
#ifndef PSTRAIN_TREES_ROWS_H
#define PSTRAIN_TREES_ROWS_H

#include <stddef.h>

typedef struct {
    ptrdiff_t n_block, n_dim, head, width;
    const double *weights; /* (n_block) */
    int is_gaussian;       /* or else discrete */
} Layout;

typedef struct {
    void (*combine)(double *out, const double *a, double scale, const double *b, ptrdiff_t width);
    void (*sum)(double *out, const double *rows, const int *chosen, ptrdiff_t n, ptrdiff_t width);
    /* The weighted fit of a row; given the whole that it is part of, plus that of the rest. */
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
