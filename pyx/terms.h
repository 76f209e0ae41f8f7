/* Arithmetic on rows of cepstra, four values at a time. Compilers do not vectorise loops over
 * such short rows by themselves. */
#ifndef PSTRAIN_TERMS_H
#define PSTRAIN_TERMS_H

#include "transpose.h"

#define QUAD(pointer) (*(quad *)(pointer))

static inline void subtract_from(float *row, const float *mean, int64_t width)
{
    int64_t d = 0;
    for (; d + 4 <= width; d += 4)
        QUAD(row + d) -= QUAD(mean + d);
    for (; d < width; d++)
        row[d] -= mean[d];
}

/* Write one term of the features (see `stack` in features.pyx) for n_row frames. With 1, 2 or 4
 * operands, the term is a, a - b, or (a - b) - (c - d). */
static inline void write_term(const float **operands, int n_operand, int64_t in_stride, float *out,
                              int64_t out_stride, int64_t n_row, int64_t width)
{
    const float *a = operands[0], *b = operands[n_operand > 1];
    const float *c = operands[n_operand / 2], *d = operands[n_operand - 1];
#define WRITE(AT, i)                                                                  \
    if (n_operand == 1) AT(out + i) = AT(a + row + i);                                \
    else if (n_operand == 2) AT(out + i) = AT(a + row + i) - AT(b + row + i);         \
    else AT(out + i) = (AT(a + row + i) - AT(b + row + i)) - (AT(c + row + i) - AT(d + row + i))
#define ONE(pointer) (*(pointer))
    for (int64_t row = 0; row < n_row * in_stride; row += in_stride, out += out_stride) {
        int64_t i = 0;
        for (; i + 4 <= width; i += 4)
            WRITE(QUAD, i);
        for (; i < width; i++)
            WRITE(ONE, i);
    }
#undef ONE
#undef WRITE
}

#undef QUAD
#endif
