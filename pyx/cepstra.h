/* Samples to cepstra. cepstra_path.h holds the arithmetic, which is compiled for each path. */
#include "vector.h"

typedef struct {
    int shift, width, n_fft, n_filter, n_out, remove_dc, remove_noise;
    float alpha;
    const float *window;    /* (width) */
    const float *roots;     /* (n_fft, 2): exp(-2 pi i k / n_fft) */
    const int32_t *places;  /* (n_fft / 2): where the FFT leaves bin k, with its bits reversed */
    const int32_t *spans;   /* (n_filter, 2): each filter's first bin, and one past its last */
    const float *filters;   /* (n_filter, n_fft / 2) */
    const float *transform; /* (n_out, n_filter) */
} Plan;

typedef struct {
    const int16_t *whole; /* the samples are here, */
    const float *real;    /* or else here */
    int64_t n_sample, n_frame;
    float *out;    /* (n_frame, n_out) */
    float *levels; /* (n_frame, 2) or NULL: best signal-to-noise ratio, and total excess power */
} Job;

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

#define PATH_BODY "cepstra_path.h"
#include "each_path.h"

/* Each returns the number of frames that have no energy at all, or -1 for want of memory. */
static int64_t (*const analyse_on[])(const Plan *, const Job *) = EACH_PATH(analyse);
