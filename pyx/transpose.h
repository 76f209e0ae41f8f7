/* Transpose a matrix of floats in tiles of four by four. Every processor can transpose such a
 * tile in its registers. */
#ifndef PSTRAIN_TRANSPOSE_H
#define PSTRAIN_TRANSPOSE_H

#include <stdint.h>

typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));

static inline __attribute__((always_inline)) void transpose_tile(const float *from,
                                                                 int64_t from_stride, float *to,
                                                                 int64_t to_stride)
{
    const quad a = *(quad *)from, b = *(quad *)(from + from_stride);
    const quad c = *(quad *)(from + 2 * from_stride), d = *(quad *)(from + 3 * from_stride);
    const quad ac_low = {a[0], c[0], a[1], c[1]}, ac_high = {a[2], c[2], a[3], c[3]};
    const quad bd_low = {b[0], d[0], b[1], d[1]}, bd_high = {b[2], d[2], b[3], d[3]};
    *(quad *)to = (quad){ac_low[0], bd_low[0], ac_low[1], bd_low[1]};
    *(quad *)(to + to_stride) = (quad){ac_low[2], bd_low[2], ac_low[3], bd_low[3]};
    *(quad *)(to + 2 * to_stride) = (quad){ac_high[0], bd_high[0], ac_high[1], bd_high[1]};
    *(quad *)(to + 3 * to_stride) = (quad){ac_high[2], bd_high[2], ac_high[3], bd_high[3]};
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
