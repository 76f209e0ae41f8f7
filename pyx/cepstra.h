/* Turn samples into cepstra. cepstra_path.h has the arithmetic, compiled for each path. */
#include "transpose.h"
#include "vector.h"

/* The front end's settings and tables. `shift` and `width` are a frame's step and length in
 * samples, and `alpha` is the pre-emphasis coefficient. */
typedef struct {
    int shift, width, n_fft, n_filter, n_out, remove_dc, remove_noise;
    float alpha;
    const float *window;    /* (width) */
    const float *roots;     /* (n_fft, 2): exp(-2 pi i k / n_fft) */
    const int32_t *places;  /* (n_fft / 2): the index at which the FFT leaves each bin */
    const int32_t *spans;   /* (n_filter, 2): each filter's first bin, and one past its last */
    const float *filters;   /* (n_filter, n_fft / 2) */
    const float *transform; /* (n_out, n_filter) */
} Plan;

/* The input and output for one recording. */
typedef struct {
    const int16_t *whole; /* 16-bit samples, or NULL */
    const float *real;    /* float samples, or NULL */
    int64_t n_sample, n_frame;
    float *out;    /* (n_frame, n_out) */
    float *levels; /* (n_frame, 2) or NULL: see note_levels in cepstra_path.h */
} Job;

#define PATH_BODY "cepstra_path.h"
#include "each_path.h"

/* The front end for each vector path. Each function returns the number of frames that have zero
 * energy, or -1 if memory could not be allocated. */
static int64_t (*const analyse_on[])(const Plan *, const Job *) = EACH_PATH(analyse);
