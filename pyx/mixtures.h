/* Score Gaussian mixtures and accumulate their counts, for a block of BLOCK frames at once. Each
 * lane of a vector holds one frame. A density is one Gaussian, and a score is a log likelihood
 * to base 2. */
#ifndef PSTRAIN_MIXTURES_H
#define PSTRAIN_MIXTURES_H

#include <stddef.h>

#include "transpose.h"
#include "vector.h"

enum { BLOCK = 16, PAD = 16, EVERY_FRAME = (1 << BLOCK) - 1 };

/* The size of one feature stream, and where its values start in each kind of array. */
typedef struct {
    int n_dim;
    int first_dim;    /* the offset in a frame */
    int first_factor; /* the offset in a density's factors */
    int first_padded; /* the offset in a padded frame or mean; a multiple of PAD */
    int first_second; /* the offset of the second moments, which follow all the first moments */
} Stream;

/* A model's mixtures. Only the top_n best densities of a codebook count in each frame. */
typedef struct {
    int n_stream, n_density, n_dim, n_factor, n_padded, n_moment, top_n;
    /* Whether the scores, and the accumulated moments, use full covariance matrices. */
    int scores_full, sums_full;
    const Stream *streams;
    /* (n_codebook, n_density, n_factor). A diagonal Gaussian has a pair (a, b) for each
     * dimension, and its score is constant - sum((x a - b)^2). In a Gaussian with full
     * covariance, each a is a row of a triangular matrix, and x a is a dot product. */
    const float *factors;
    const float *constants; /* (n_codebook, n_stream, n_density) */
    const float *means;     /* (n_codebook, n_density, n_padded) */
    const float *weights;   /* (n_senone, n_stream, n_density) */
    const int32_t *n_used;  /* (n_codebook): how many densities are in use; the rest are empty */
    const int32_t *codebook_of;
} Mixtures;

/* The functions of one vector path. mixtures_body.h and moments_body.h describe each.
 *
 * The argument `densities` is (n_stream, n_density + 1, BLOCK). For each stream, it holds each
 * density's likelihood divided by that of the frame's best density. The extra last row holds the
 * best density's score. An unsigned `frames` is a mask with one bit for each frame of the block.
 * `rows` holds a pointer to each of a block's frames, which need not be consecutive. */
typedef struct {
    void (*lay_out)(const float *const *rows, int n_dim, float *columns);
    void (*pad)(const Mixtures *, const float *const *rows, float *padded_frames);
    void (*copy_lanes)(const float *from, int first, int end, float other, float *to);
    void (*evaluate)(const Mixtures *, int codebook, const float *columns, unsigned frames,
                     float *densities);
    void (*mix)(const Mixtures *, int senone, const float *densities, float *scores);
    void (*split)(const float *scores, float *mantissas, int32_t *exponents);
    void (*share)(const Mixtures *, int senone, const float *densities, const float *occupation,
                  float least, float *posteriors, float *weight_sums, float *more_weight_sums);
    void (*add_moments)(const Mixtures *, int codebook, unsigned occupied, const float *posteriors,
                        const float *padded_frames, float *occupancies, float *moments);
    float (*multiply_adds)(long n_round);
} VectorCode;

#define PATH_BODY "mixtures_body.h"
#include "each_path.h"

static const VectorCode *const VECTOR_CODE[] = EACH_PATH(&code);

/* Make the processor treat denormal floats as zero, and return its previous mode. Each denormal
 * costs some processors a hundred cycles, and values that small do not matter here. */
static inline unsigned flush_denormals(void)
{
#if defined(__x86_64__)
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | 0x8040);
    return mode;
#else
    return 0;
#endif
}

static inline void restore_denormals(unsigned mode)
{
#if defined(__x86_64__)
    _mm_setcsr(mode);
#else
    (void)mode;
#endif
}

/* Return a mask with a bit set for each frame of a block whose value in `row` is above `least`. */
static inline unsigned bits_above(const float *row, float least)
{
    typedef int32_t bits __attribute__((vector_size(16)));
    bits all = {0};
    for (int t = 0; t < BLOCK; t += 4)
        all |= (*(const quad *)(row + t) > least) & (bits){1, 2, 4, 8} << t;
    return all[0] | all[1] | all[2] | all[3];
}

/* Ask the processor to start loading some values. It does not foresee that they are needed. */
static inline void prefetch(const float *values, ptrdiff_t first, ptrdiff_t n_value)
{
    for (ptrdiff_t i = first; i < first + n_value; i += 16)
        __builtin_prefetch((const void *)((uintptr_t)values + sizeof(float) * i));
}

/* Write the BLOCK numbers that count up from `first`. */
static inline void count_up(int32_t *row, int32_t first)
{
    typedef int32_t numbers __attribute__((vector_size(16), aligned(4), may_alias));
    for (int t = 0; t < BLOCK; t += 4)
        *(numbers *)(row + t) = first + (numbers){t, t + 1, t + 2, t + 3};
}

static inline void add_row(float *total, const float *row)
{
    for (int t = 0; t < BLOCK; t += 4)
        *(quad *)(total + t) += *(const quad *)(row + t);
}

/* Return the binary exponent of a positive number: the floor of its logarithm to base 2. */
static inline int exponent_of(double positive)
{
    union { double value; int64_t bits; } number = {positive};
    return (int)(number.bits >> 52) - 1023;
}

#endif
