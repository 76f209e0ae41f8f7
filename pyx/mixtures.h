/* Score and accumulate Gaussian mixtures for BLOCK frames at once, a frame in each lane.
 * Scores are logarithms to base 2. */
#ifndef PSTRAIN_MIXTURES_H
#define PSTRAIN_MIXTURES_H

#include <stddef.h>

#include "transpose.h"
#include "vector.h"

enum { BLOCK = 16, PAD = 16, EVERY_FRAME = (1 << BLOCK) - 1 };
/* A density's share of a frame below this is not counted. */
#define LEAST_POSTERIOR 1e-10f

typedef struct {
    int n_dim;
    int first_dim;    /* in a frame */
    int first_factor; /* in a density's factors */
    int first_padded; /* in a padded frame or mean, where streams start at multiples of PAD */
    int first_second; /* in a density's moments, which begin with a padded first moment */
} Stream;

typedef struct {
    int n_stream, n_density, n_dim, n_factor, n_padded, n_moment, top_n;
    int scores_full, sums_full;
    const Stream *streams;
    /* (n_codebook, n_density, n_factor). A diagonal Gaussian has a pair (a, b) for each dimension
     * and scores constant - sum((x a - b)^2); a full one has a triangular row for a. */
    const float *factors;
    const float *constants; /* (n_codebook, n_stream, n_density) */
    const float *means;     /* (n_codebook, n_density, n_padded) */
    const float *weights;   /* (n_senone, n_stream, n_density) */
    const int32_t *n_used;  /* (n_codebook): the later densities are empty slots */
    const int32_t *codebook_of;
} Mixtures;

/* "Densities" are (n_stream, n_density + 1, BLOCK): each density's value over the best one's,
 * and in the last row the score of that best. A set of `frames` has a bit for each of a block. */
typedef struct {
    void (*lay_out)(const float *frames, int n_frame, int n_dim, float *columns);
    void (*evaluate)(const Mixtures *, int codebook, const float *columns, unsigned frames,
                     float *densities);
    void (*mix)(const Mixtures *, int senone, const float *densities, float *scores);
    void (*split)(const float *scores, float *mantissas, int32_t *exponents);
    void (*share)(const Mixtures *, int senone, const float *densities, const float *occupation,
                  float *posteriors, float *weight_sums, float *more_weight_sums);
    void (*add_moments)(const Mixtures *, int codebook, unsigned occupied, const float *posteriors,
                        const float *padded_frames, float *occupancies, float *moments);
    float (*multiply_adds)(long n_round);
} VectorCode;

#define PATH_BODY "mixtures_body.h"
#include "each_path.h"

static const VectorCode *const VECTOR_CODE[] = EACH_PATH(&code);

/* Denormal floats cost some processors a hundred cycles each, and none matters here. */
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

/* Return a bit for each of a block's frames whose value is above 0. */
static inline unsigned positive_bits(const float *row)
{
    typedef int32_t bits __attribute__((vector_size(16)));
    bits all = {0};
    for (int t = 0; t < BLOCK; t += 4)
        all |= (*(const quad *)(row + t) > 0) & (bits){1, 2, 4, 8} << t;
    return all[0] | all[1] | all[2] | all[3];
}

static inline void add_row(float *total, const float *row)
{
    for (int t = 0; t < BLOCK; t += 4)
        *(quad *)(total + t) += *(const quad *)(row + t);
}

static inline int exponent_of(double positive)
{
    union { double value; int64_t bits; } number = {positive};
    return (int)(number.bits >> 52) - 1023;
}

#endif
