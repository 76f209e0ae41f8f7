/* Transpose a matrix of floats in tiles of four by four. Every processor can transpose such a
 * tile in its registers. */
#ifndef PSTRAIN_TRANSPOSE_H
#define PSTRAIN_TRANSPOSE_H

#include "vector.h"

typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));

/* Interleave the first halves of two vectors, or their second halves. */
#if defined(__aarch64__)
#define ZIP_LOW(a, b) vzip1q_f32(a, b)
#define ZIP_HIGH(a, b) vzip2q_f32(a, b)
#else
#define ZIP_LOW(a, b) ((quad){a[0], b[0], a[1], b[1]})
#define ZIP_HIGH(a, b) ((quad){a[2], b[2], a[3], b[3]})
#endif

static inline __attribute__((always_inline)) void transpose_tile(const float *from,
                                                                 int64_t from_stride, float *to,
                                                                 int64_t to_stride)
{
    const quad a = *(quad *)from, b = *(quad *)(from + from_stride);
    const quad c = *(quad *)(from + 2 * from_stride), d = *(quad *)(from + 3 * from_stride);
    const quad ac_low = ZIP_LOW(a, c), ac_high = ZIP_HIGH(a, c);
    const quad bd_low = ZIP_LOW(b, d), bd_high = ZIP_HIGH(b, d);
    *(quad *)to = ZIP_LOW(ac_low, bd_low);
    *(quad *)(to + to_stride) = ZIP_HIGH(ac_low, bd_low);
    *(quad *)(to + 2 * to_stride) = ZIP_LOW(ac_high, bd_high);
    *(quad *)(to + 3 * to_stride) = ZIP_HIGH(ac_high, bd_high);
}

/* Set to[column][row] = from[row][column]. If a size is not a multiple of four, the last tile
 * overlaps the one before it. */
static inline __attribute__((always_inline)) void transpose(const float *restrict from,
    int64_t from_stride, int n_row, int n_column, float *restrict to, int64_t to_stride)
{
    if (n_row < 4 || n_column < 4) {
        for (int64_t row = 0; row < n_row; row++)
            for (int64_t column = 0; column < n_column; column++)
                to[column * to_stride + row] = from[row * from_stride + column];
        return;
    }
    for (int64_t c = 0; c < n_column; c += 4)
        for (int64_t r = 0; r < n_row; r += 4) {
            const int64_t row = r + 4 > n_row ? n_row - 4 : r;
            const int64_t column = c + 4 > n_column ? n_column - 4 : c;
            transpose_tile(from + row * from_stride + column, from_stride,
                           to + column * to_stride + row, to_stride);
        }
}

#endif
