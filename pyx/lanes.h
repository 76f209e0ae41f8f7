/* Define the vector types and helpers for one path, include the kernel's body, and undefine them
 * again. A lane is one element of a vector. Only each_path.h includes this file. */

#define floats ON_PATH(floats)
#define ints ON_PATH(ints)
#define INLINE static inline __attribute__((always_inline)) TARGET

/* These types need no alignment, so any float or int32_t pointer may be cast to point to them. */
typedef float floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t ints __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

/* AT is the vector at an address. SPLAT is a vector with the same value in every lane. */
#define AT(pointer) (*(floats *)(pointer))
#define SPLAT(value) ((value) - (floats){0})
/* Take `yes` in the lanes where `mask` is set, and `no` elsewhere. A comparison gives a mask. */
#define SELECT(mask, yes, no) ((floats)(((mask) & (ints)(yes)) | (~(mask) & (ints)(no))))

/* LARGER and SMALLER give `b` in the lanes where `a` is NaN. `b` must not be NaN. MASK_BITS has
 * one bit for each lane of a mask. */
#if LANES == 16
#define LARGER(a, b) ((floats)_mm512_max_ps(a, b))
#define SMALLER(a, b) ((floats)_mm512_min_ps(a, b))
#define MASK_BITS(mask) ((unsigned)_mm512_movepi32_mask((__m512i)(mask)))
#elif LANES == 8
#define LARGER(a, b) ((floats)_mm256_max_ps(a, b))
#define SMALLER(a, b) ((floats)_mm256_min_ps(a, b))
#define MASK_BITS(mask) ((unsigned)_mm256_movemask_ps((__m256)(mask)))
#elif defined(__aarch64__)
#define LARGER(a, b) ((floats)vmaxnmq_f32(a, b))
#define SMALLER(a, b) ((floats)vminnmq_f32(a, b))
#define MASK_BITS(mask) ((unsigned)vaddvq_s32((mask) & (ints){1, 2, 4, 8}))
#else
#define LARGER(a, b) SELECT((a) > (b), a, b)
#define SMALLER(a, b) SELECT((a) < (b), a, b)
#define MASK_BITS(mask) (((mask)[0] & 1) | ((mask)[1] & 2) | ((mask)[2] & 4) | ((mask)[3] & 8))
#endif

#include PATH_BODY

#undef floats
#undef ints
#undef INLINE
#undef AT
#undef SPLAT
#undef SELECT
#undef LARGER
#undef SMALLER
#undef MASK_BITS
#undef LANES
#undef ON_PATH
#undef TARGET
