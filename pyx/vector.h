/* Choose at run time which vector instructions the kernels use. A "path" is one such choice:
 * portable code, AVX2 or AVX-512. each_path.h compiles a kernel once for each path.
 *
 * Every 64-bit Arm processor has NEON, so the portable path is compiled to it there. That path
 * names NEON's instructions only where GCC or Clang would choose slower ones. */
#ifndef PSTRAIN_VECTOR_H
#define PSTRAIN_VECTOR_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { PATH_PORTABLE, PATH_AVX2, PATH_AVX512 };

#if defined(__x86_64__)
#include <immintrin.h>
/* An initialiser for a table of functions that vector_path() indexes. */
#define EACH_PATH(name) {name##_portable, name##_avx2, name##_avx512}
#else
#define EACH_PATH(name) {name##_portable}
#endif

#if defined(__aarch64__)
#include <arm_neon.h>
#endif

/* Return the widest path that the processor has and the environment variable PSTRAIN_VECTOR
 * allows. Call this with the GIL held, so that no other thread changes the environment
 * meanwhile. */
static inline int vector_path(void)
{
#if defined(__x86_64__)
    const char *limit = getenv("PSTRAIN_VECTOR");
    if ((limit && !strcmp(limit, "portable")) || !__builtin_cpu_supports("avx2")
        || !__builtin_cpu_supports("fma"))
        return PATH_PORTABLE;
    if ((limit && !strcmp(limit, "avx2")) || !__builtin_cpu_supports("avx512f")
        || !__builtin_cpu_supports("avx512dq"))
        return PATH_AVX2;
    return PATH_AVX512;
#else
    return PATH_PORTABLE;
#endif
}

#endif
